-- The names of the visible checkpoints.
create or replace secure view _eligible as
select checkpoint_id, name
from _checkpoints
where is_visible
