-- The load that the view is pinned to, or else the newest.
create or replace temp macro _load() as $load
