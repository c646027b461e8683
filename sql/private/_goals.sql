-- One row per write of a job whose scores still stand, with what that job set out to score.
create or replace temp view _goals as
from _store.goals
where _is_loaded(write_id)
    and _is_chosen(run_id)
    and (checkpoint_id is null or checkpoint_id in (select checkpoint_id from _checkpoints))
