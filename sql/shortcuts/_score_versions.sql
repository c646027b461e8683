-- While: not (exists(from _store.scores where is_revision) and exists(from _store.scores where known_at is not null))
create or replace temp view _score_versions as
from _store.scores where _is_loaded(write_id) and _is_chosen(run_id)
