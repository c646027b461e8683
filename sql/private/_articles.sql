-- One row per article: its newest version, if that version was available at the as-of time.
create or replace temp secure view _articles as
with revisions as (
    select article_id, version
    from _store.articles
    where is_revision and _is_loaded(write_id)
)

select stored.*
from _store.articles as stored
anti join revisions
    on stored.article_id = revisions.article_id and stored.version < revisions.version
where _is_loaded(stored.write_id) and stored.available_at <= as_of()
