-- Whether a manifest's write is loaded. A job that is pinned to old data may use a model that is newer to the store.
create or replace temp macro _is_registered(id) as $is_registered
