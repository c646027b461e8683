-- One row per checkpoint that is eligible at the as-of time. `training` is an adapter's manifest, as JSON.
create or replace secure view checkpoints as
select
    name,
    suite,
    parent,
    cutoff,
    (epoch(as_of()) - epoch(cutoff)) / (365.25 * 86400) as staleness_years,
    coalesce(path, if(starts_with(source, '/'), source, null)) as path,
    source,
    revision,
    fingerprint,
    training::json as training,
    _verdicts.verdict,
    is_lookahead or knows_until > as_of() as is_lookahead
from _checkpoints
left join _verdicts using (checkpoint_id)
where is_visible
