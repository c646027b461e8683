-- The visible checkpoints.
create or replace temp secure view _eligible as
select checkpoint_id, name, standing
from _checkpoints
where is_visible
