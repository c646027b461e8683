-- The rows of a plain kind that exist at the as-of time: for each key, the newest version that is in force, if it was
-- available. Call it within a secure view, such as: from _in_force('_store.factors', (factor, return_date)).
-- Returns and scores follow the same rule in views of their own, which are written out for speed.
create or replace temp macro _in_force(table_name, row_key) as table
from (
    from query_table(table_name)
    where _is_loaded(write_id) and coalesce(in_force_at, available_at) <= as_of()
    qualify version = max(version) over (partition by row_key)
)
where available_at <= as_of()
