-- One row per run that had begun by the as-of time and whose checkpoint is listed, with the load that it first saw.
-- A walk has no checkpoint of its own. It takes the worst standing of its periods, but only those periods are hidden.
create or replace temp table _listed_runs as
with stored as (
    select
        run_id, name, checkpoint_id, base_run_id, settings,
        -- A run is of the kind that began it, whoever has added to it since.
        arg_min_null(kind, write_id) as kind,
        arg_min_null(scorer, write_id) as scorer,
        arg_min_null(starts_at, write_id) as starts_at,
        is_lookahead as is_marked,
        min(seen_load) as seen_load,
        if(bool_or(is_declared), 'declared', 'enforced') as assurance
    from _store.runs
    where _is_loaded(write_id) and _is_chosen(run_id)
    group by all
),

tainted_periods as (
    select run_id, arg_min(taint, cutoff) as taint
    from _goals
    inner join _checkpoints using (checkpoint_id)
    where standing = 'tainted'
    group by run_id
),

judged as (
    select
        stored.*,
        _checkpoints.name as checkpoint,
        coalesce(_checkpoints.taint, tainted_periods.taint) as taint,
        stored.checkpoint_id is null or _checkpoints.is_visible as is_visible
    from stored
    left join _checkpoints using (checkpoint_id)
    left join tainted_periods using (run_id)
    where (stored.checkpoint_id is null or _checkpoints.is_listed)
        and (starts_at is null or starts_at <= as_of())
        and (_allows_lookahead() or not is_marked)
)

select
    *,
    case when taint is not null then 'tainted' when is_marked then 'marked' else 'clean' end as standing,
    standing != 'clean' and _allows_lookahead() as shows_lookahead
from judged
