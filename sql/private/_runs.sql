-- One row per run whose checkpoint is visible, or walk that has begun, with the load that its first scores saw.
create or replace secure view _runs as
with stored as (
    select run_id, name, checkpoint_id, base_run_id, settings, is_lookahead, min(seen_load) as seen_load,
        coalesce((settings ->> 'from')::timestamptz, '-infinity') as started_at
    from _store.runs
    where _is_loaded(write_id) and _is_chosen(run_id)
    group by run_id, name, checkpoint_id, base_run_id, settings, is_lookahead
)

select stored.*, _checkpoints.name as checkpoint
from stored
left join _checkpoints using (checkpoint_id)
where coalesce(_checkpoints.is_visible, stored.checkpoint_id is null and started_at <= as_of())
    and (_allows_lookahead() or not stored.is_lookahead)
