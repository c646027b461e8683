-- One row per manifest whose whole lineage is loaded, eligible or not.
-- knows_until is the latest cutoff in that lineage; an adapter inherits its ancestors' look-ahead mark.
create or replace view _checkpoints as
with recursive manifests as (
    from _store.checkpoints where _is_loaded(write_id)
),

lineage as (
    select checkpoint_id, name, null::varchar as parent, cutoff as knows_until, is_lookahead
    from manifests
    where parent_id is null

    union all

    select
        manifests.checkpoint_id,
        manifests.name,
        lineage.name,
        greatest(manifests.cutoff, lineage.knows_until),
        manifests.is_lookahead or lineage.is_lookahead
    from manifests
    inner join lineage on manifests.parent_id = lineage.checkpoint_id
)

select
    lineage.*,
    manifests.* exclude (checkpoint_id, name, is_lookahead),
    weights.revision,
    weights.fingerprint,
    if(lineage.parent is null, weights.path, _adapters_folder() || '/' || weights.path) as path,
    _allows_lookahead() or (lineage.knows_until <= as_of() and not lineage.is_lookahead) as is_visible
from lineage
inner join manifests using (checkpoint_id)
left join _store.weights as weights
    on weights.checkpoint_id = lineage.checkpoint_id and _is_loaded(weights.write_id)
