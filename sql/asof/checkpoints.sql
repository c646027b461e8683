-- One row per checkpoint that is eligible at the as-of time. `training` is an adapter's manifest, as JSON.
create or replace temp secure view checkpoints as
select
    name,
    suite,
    parent,
    cutoff,
    staleness_years,
    coalesce(path, if(starts_with(source, '/'), source, null)) as path,
    source,
    revision,
    fingerprint,
    training::json as training,
    _verdicts.verdict,
    shows_lookahead as is_lookahead,
    standing
from _checkpoints
left join _verdicts using (checkpoint_id)
where is_visible
