-- The spans (after_at, until_at] of a run that a job must leave alone, because the run has gone further: an earlier
-- job saw news from after this one's as-of time, or a later load. This job's sample of them could be another one.
create or replace temp macro _settled(run, job_seen_at, job_data_load, is_sampled) as table
with further as (
    from _goals where run_id = run and state != 'undone' and (reach_at > job_seen_at or data_load > job_data_load)
),

-- The trading date in which the job's time falls, of which it sees only the first part.
open_date as (
    select max(close_at) - interval 1 microsecond as after_at, job_seen_at as until_at
    from _store.sessions
    where write_id = _calendar_write() and close_at <= job_seen_at
)

select distinct after_at, until_at from further

union all

from open_date where is_sampled and exists(from further where reach_at > job_seen_at)
