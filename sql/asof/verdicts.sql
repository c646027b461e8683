-- One row per listed checkpoint whose cutoff has been probed: 'passes', 'contradicts' or 'cannot tell'.
create or replace temp secure view verdicts as
select _checkpoints.name as checkpoint, verdict, p_value, evidence::json as evidence, available_at
from _verdicts
inner join _checkpoints using (checkpoint_id)
where _checkpoints.is_listed
