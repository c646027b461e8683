-- Gives each version in a relation the time from which it counts, and the value of the version after it.
--
-- A version holds only the time that its own file gave. The rules between versions are applied here, at each reading, so
-- that a withdrawn load leaves no trace in the loads after it:
--   * a version is never earlier than the ones before it,
--   * unless it, or one since those, has its time from a known-at column that the user named;
--   * and nothing is ever earlier than a time that --live gave.
--
-- A version whose next_value is its own value was only re-timed by the next, which takes its place. Any other stands
-- until the next one counts. A live ingest re-times nothing: it only says when the value reached us.
create or replace temp macro _timeline(relation, row_key, own_time, row_value) as table
with eras as (
    select
        *,
        max(if(time_source = 'named', write_id, null)) over in_order as era,
        max(if(time_source = 'live', own_time, null)) over in_order as live_at,
        lead(if(time_source = 'live', null, row_value)) over in_order as next_value
    from query_table(relation)
    window in_order as (partition by row_key order by version)
)

select * exclude (era, live_at), greatest(live_at, max(own_time) over (partition by row_key, era order by version)) as settled_at
from eras
