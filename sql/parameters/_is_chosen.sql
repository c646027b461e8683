-- Whether a run is among those that the view was narrowed to. Without `of_runs`, all are.
create or replace temp macro _is_chosen(id) as $is_chosen
