-- Whether a write had become a load by the view's, and had not been withdrawn.
create or replace temp macro _is_loaded(id) as $is_loaded
