-- The rows of a plain kind that exist at the as-of time: for each key, the newest version that counted by then.
-- Call it within a secure view, such as: from _in_force('_store.factors', (factor, return_date), value).
-- Articles, returns and scores have views of their own, which keep the rows that have one version out of the windows.
create or replace temp macro _in_force(table_name, row_key, row_value) as table
with loaded as (
    from query_table(table_name) where _is_loaded(write_id)
)

select * exclude (settled_at, next_value) replace (settled_at as available_at)
from _timeline(loaded, row_key, available_at, row_value)
where settled_at <= as_of() and next_value is distinct from row_value
qualify version = max(version) over (partition by row_key)
