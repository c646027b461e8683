-- One row per run and available article: the newest score. A version of NaN retires one that has left the sample.
-- A score carries a copy of its article's times. Once any article has been corrected or withdrawn, the copies may be
-- stale, so the times come from the articles instead. The optimiser drops the branch that does not apply.
create or replace secure view _scores as
with revisions as not materialized (
    select run_id, article_id, version
    from _store.scores
    where is_revision and _is_loaded(write_id)
),

newest as not materialized (
    select stored.*
    from _store.scores as stored
    anti join revisions
        on stored.run_id = revisions.run_id
        and stored.article_id = revisions.article_id
        and stored.version < revisions.version
    where _is_loaded(stored.write_id)
        and not isnan(stored.score)
        and _is_chosen(stored.run_id)
        and (_allows_lookahead() or not stored.is_lookahead)
)

select *
from newest
where not _articles_changed() and available_at <= as_of()

union all

select newest.* replace (_articles.available_at as available_at, _articles.utc_day as utc_day)
from newest
inner join _articles using (article_id)
where _articles_changed() and (newest.is_lookahead or newest.cutoff < _articles.available_at)
