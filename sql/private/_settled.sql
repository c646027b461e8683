-- The spans (after_at, until_at] of a run that a job must leave alone, because the run has gone further: an earlier
-- job saw news from after this one's as-of time, or a later load. This job's sample of them could be another one.
create or replace temp macro _settled(run, job_seen_at, job_data_load, is_sampled) as table
with further as (
    from _goals where run_id = run and state != 'undone' and (reach_at > job_seen_at or data_load > job_data_load)
),

closes as (
    -- An article at the very close belongs to the next trading date.
    select close_at - interval 1 microsecond as ends_at from _store.sessions where write_id = _calendar_write()
),

spans as (
    select distinct after_at, until_at from further

    union all

    -- The last instant that the job sees, which stands for the trading date of which it sees only the first part.
    select job_seen_at - interval 1 microsecond, job_seen_at
    where is_sampled and exists(from further where reach_at > job_seen_at)
)

from spans where not is_sampled

union all

-- A date's sample is drawn as a whole, so a date that such a span touches is left alone as a whole.
select coalesce(earlier.ends_at, after_at), coalesce(later.ends_at, until_at)
from spans
asof left join closes as earlier on spans.after_at >= earlier.ends_at
asof left join closes as later on spans.until_at <= later.ends_at
where is_sampled
