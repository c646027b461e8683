-- The folder beside the store that holds its adapters.
create or replace temp macro _adapters_folder() as $adapters_folder
