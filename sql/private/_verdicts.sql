-- One row per probed checkpoint, among verdicts whose text was available at the as-of time.
-- A contradiction stands until its load is withdrawn: a weaker probe that passes later does not undo it.
create or replace temp view _verdicts as
select checkpoint_id, verdict, p_value, evidence, available_at
from _store.verdicts
where _is_loaded(write_id) and available_at <= as_of()
qualify row_number() over (partition by checkpoint_id order by verdict = 'contradicts' desc, write_id desc) = 1
