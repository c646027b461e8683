-- One row per article: its chosen version, if that was available at the as-of time.
create or replace temp secure view _articles as
select stored.*
from _store.articles as stored
anti join _chosen_versions as chosen on stored.article_id = chosen.article_id and stored.version != chosen.version
where _is_loaded(stored.write_id) and stored.available_at <= as_of()
