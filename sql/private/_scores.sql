-- One row per run and article: the newest score that showed at the as-of time, unless it had left the sample.
-- A score shows with its article, or from its known_at. One from a sample shows only once that sample could be drawn,
-- since whether it is in it depends on the rest of its trading date's news.
-- A score carries a copy of its article's times. Once any article has been corrected or withdrawn, the copies may be
-- stale, so the times come from the articles instead. The optimiser drops the branch that does not apply.
create or replace temp secure view _scores as
with revisions as not materialized (
    select run_id, article_id, version
    from _store.scores
    where is_revision
        and _is_loaded(write_id)
        and _is_chosen(run_id)
        and case
            when in_force_at is not null then in_force_at <= as_of()  -- a delay hides the older version from then on
            else (known_at is null or known_at <= as_of()) and (drawn_at is null or drawn_at <= as_of())
        end
),

newest as not materialized (
    select stored.*
    from _store.scores as stored
    anti join revisions
        on stored.run_id = revisions.run_id
        and stored.article_id = revisions.article_id
        and stored.version < revisions.version
    where _is_loaded(stored.write_id)
        and _is_chosen(stored.run_id)
        and not stored.is_dropped
        and (stored.known_at is null or stored.known_at <= as_of())
        and (stored.drawn_at is null or stored.drawn_at <= as_of())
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
