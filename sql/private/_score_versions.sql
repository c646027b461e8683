-- The versions of scores that have not been re-timed by another, each with the known_at that it settles on.
-- Only a score that has several versions, and a time of its own in one of them, needs a timeline.
create or replace temp view _score_versions as
with loaded as not materialized (
    from _store.scores where _is_loaded(write_id) and _is_chosen(run_id)
),

retimed as not materialized (
    select run_id, article_id
    from loaded
    semi join (from loaded where is_revision) using (run_id, article_id)
    where known_at is not null
),

history as (
    from loaded semi join retimed using (run_id, article_id)
)

from loaded
anti join retimed using (run_id, article_id)

union all

select * exclude (settled_at, next_value) replace (settled_at as known_at)
from _timeline(history, (run_id, article_id), known_at, (score, is_dropped))
where next_value is distinct from (score, is_dropped)
