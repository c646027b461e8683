-- The spans (after_at, until_at] of a run to which a job must not add, because an earlier job saw more than it does:
-- news from after its as-of time, or a later load. Its own sample of them would be another one.
create or replace temp macro _settled(run, job_seen_at, job_data_load, is_sampled) as table
with further as (
    from _goals where run_id = run and state != 'undone' and (reach_at > job_seen_at or data_load > job_data_load)
)

select distinct after_at, until_at from further

union all

-- The trading date in which the job's time falls. It sees only a part of that date, and the run has gone past it.
select max(close_at) - interval 1 microsecond, job_seen_at
from _store.sessions
where write_id = _calendar_write() and close_at <= job_seen_at
having is_sampled and exists(from further where reach_at > job_seen_at)
