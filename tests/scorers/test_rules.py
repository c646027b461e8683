"""A rule sees only what was known just before the first bell after each article."""

import pandas as pd
import pytest
from scorers.scorer_kit import DAYS, Market, at, scores
from support import cli, rows

import palm
from pitstore import InputError, QueryError

pytestmark = pytest.mark.usefixtures("results_measured_when_read")

MARKET = Market()
BELLS = sorted(at(day, clock) for day in pd.bdate_range(DAYS[0], periods=40) for clock in ("09:30", "16:00"))
NEWS = MARKET.news.assign(bell=[next(bell for bell in BELLS if bell > known) for known in MARKET.news["known"]])
WEEK = {"after": at(DAYS[16], "00:00"), "until": at(DAYS[20], "23:00")}  # over a weekend and a change of the clocks
IN_WEEK = NEWS[NEWS["known"].between(WEEK["after"], WEEK["until"], inclusive="right")]
LENGTH = "select article_id, len(text) as score from articles"


def known_at(bell):
    return NEWS[NEWS["known"] < bell]


def last_return(article, days=DAYS):
    last_day = max(day for day in days if at(day, "16:00") < article.bell)
    return MARKET.returns.loc[(last_day, article.ticker), "close_close"]


CASES = {
    "row by row": (LENGTH, lambda article: len(article.title)),
    "standardised": (
        "select article_id, len(text) - avg(len(text)) over () as score from articles;",
        lambda article: len(article.title) - known_at(article.bell)["title"].str.len().mean(),
    ),
    "later news": (
        "select article_id, (select count(*) from articles as other where other.available_at > articles.available_at) as SCORE from articles -- a comment",
        lambda article: (known_at(article.bell)["known"] > article.known).sum(),
    ),
    "the clock": (
        "select article_id, epoch_us(now()) + 1 as score from articles",
        lambda article: article.bell.timestamp() * 1e6,
    ),
    "reversal": (
        "select article_id, -arg_max(close_close, end_date) as score from articles join returns using (ticker) group by all",
        lambda article: -last_return(article),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_query_yields_what_was_knowable(market, case):
    query, expected = CASES[case]
    palm.rule(market.asof(), "rule", query, **WEEK)
    assert scores(market, "rule").to_dict() == pytest.approx(
        {row.title: expected(row) for row in IN_WEEK.itertuples()}, rel=1e-14, abs=1e-9
    )
    assert rows(market.asof(), "select checkpoint, assurance, is_finished from runs") == [(None, "enforced", True)]
    for target in ("close-close", "open-close"):  # and no score is traded later than its article
        late = "from scores join articles using (article_id) where scores.return_date != articles.return_date"
        assert rows(market.asof(target=target), late) == []


@pytest.mark.parametrize(
    ("query", "is_row_wise"),
    [
        ("select a.article_id, if(text ilike '%up%', 1, 0)::double score from articles a where ticker in ('A')", True),
        ("select article_id, len(list_filter(string_split(text, ' '), lambda w: w = 'up')) score from articles", True),
        ("select article_id, list_sum([len(text), nullif(1, 2)]) as score from articles", True),
        *[
            (query, False)
            for query in (
                f"{LENGTH} order by available_at desc limit 5",
                f"{LENGTH} qualify row_number() over () = 1",
                f"{LENGTH} using sample 5",
                f"{LENGTH} tablesample 5 rows",
                f"{LENGTH} where ticker in (select ticker from returns)",
                f"{LENGTH} where available_at < as_of()",
                f"{LENGTH} where trading_date < current_date",
                f"{LENGTH} where available_at < ago(interval 1 day)",
                f"{LENGTH} union all {LENGTH}",
                "select distinct on (ticker) article_id, 1 as score from articles",
                "select max(article_id) article_id, geomean(len(text)) as score from articles",
                "select article_id, count(*) as score from articles group by all",
                "select vendor_id as article_id, 1 as score from articles",
                "select article_id, 1 as score from articles as other (id, article_id)",
            )
        ],
    ],
)
def test_only_what_takes_each_article_by_itself_runs_once(market, query, is_row_wise):
    assert market.asof().recorder.shape_of(query).is_row_wise == is_row_wise


def test_tomorrow_s_return_yields_nothing_and_is_told_why(market):
    query = "select article_id, close_close as score from articles a join returns r on r.ticker = a.ticker and end_date = return_date"
    result = cli(market, "palm", "rule", "leak", "--sql", query, "--from", "2021-03-24")
    assert "gives no article a score in time to trade" in result.output
    assert (result.exit_code, len(market.loads())) == (1, 3)


def test_a_rule_on_a_sampled_run_is_told_when_its_scores_show(market):
    palm.rule(market.asof(), "sampled", LENGTH, per_day=5)
    with pytest.raises(InputError, match="--per-day all"):
        palm.rule(market.asof(), "mix", "select article_id, score from scores", after=DAYS[-2].date())


def test_a_score_is_stored_and_shown_only_from_its_bell_and_signals_are_provisional(market):
    noon, close = at(DAYS[20], "12:30"), at(DAYS[20], "16:00")
    palm.rule(market.asof(noon), "rule", LENGTH)
    rung = set(NEWS.query("bell <= @noon")["title"])
    assert set(scores(market, "rule").index) == rung < set(NEWS.query("known <= @noon")["title"])
    n_loads, ranking = len(market.loads()), palm.signals(market.asof(noon), "rule")
    today = NEWS[NEWS["known"].between(at(DAYS[19], "16:00"), noon)]
    assert (
        ranking.set_index("ticker")["score"].to_dict()
        == today.groupby("ticker")["title"].agg(lambda texts: texts.str.len().mean()).to_dict()
    )
    assert len(market.loads()) == n_loads
    palm.rule(market.asof(), "rule", LENGTH)
    assert set(scores(market, "rule", noon).index) == rung
    assert set(scores(market, "rule", close).index) == set(NEWS.query("bell <= @close")["title"])
    assert market.audit().passed


def test_a_rule_s_report_shows_its_query_as_text(market, tmp_path):
    palm.rule(market.asof(), "rule", f"{LENGTH} where text != '<b>'", after=DAYS[-2].date())
    page = palm.report(market, "rule", output=tmp_path / "rule.html").read_text()
    assert "from articles where text != &#39;&lt;b&gt;&#39;" in page


def test_articles_that_got_no_score_are_not_asked_for_again(market):
    query = f"{LENGTH} where text like 'gains%'"
    first, again = (palm.rule(market.asof(), "rule", query).sizes[0] for _ in range(2))
    assert (first.n_prompts, again.n_prompts, len(market.loads())) == (len(NEWS), 0, 4)
    assert set(scores(market, "rule").index) == {text for text in NEWS["title"] if text.startswith("gains")}


def test_a_function_a_frame_and_another_run_make_a_rule_declared(market):
    def count_of_news(view):
        articles = view.articles()
        return pd.Series(len(articles), articles["article_id"])

    days = {"after": DAYS[-2].date()}
    palm.rule(market.asof(), "function", count_of_news, **days)
    found = scores(market, "function")
    assert found.to_dict() == {row.title: len(known_at(row.bell)) for row in NEWS.itertuples() if row.title in found}
    weights = pd.DataFrame({"ticker": ["A", "B"], "score": [1, 2]})
    palm.rule(
        market.asof(),
        "frame",
        "select article_id, score from articles join mine using (ticker)",
        frames={"mine": weights},
        **days,
    )
    palm.rule(market.asof(), "mix", "select article_id, -score as score from scores where run = 'function'", **days)
    assert scores(market, "mix").equals(-found)
    assert rows(market.asof(), "select count(*), min(assurance), max(assurance) from runs") == [
        (3, "declared", "declared")
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select article_id, 1 as value from articles", "columns article_id and score"),
        ("select article_id, text as score from articles", "has to be a number"),
        ("select article_id, [1, 2] as score from articles", "has to be a number"),
        ("select article_id, unnest([1, 2]) as score from articles", "several scores"),
        (f"{LENGTH} where false", "no score to any of these articles"),
        ("select article_id, 1 as score from _store.articles", "not an as-of view"),
        ("select article_id, nope as score from articles", "nope"),
    ],
)
def test_a_rule_that_is_refused(market, query, message):
    with pytest.raises((InputError, QueryError), match=message):
        palm.rule(market.asof(), "rule", query, after=DAYS[-2].date())
    assert len(market.loads()) == 3


@pytest.mark.parametrize("how", ["withdrawn", "delayed"])
@pytest.mark.slow
def test_a_rule_loses_the_scores_that_may_rest_on_a_row_which_has_gone(market, how):
    query, week = CASES["reversal"][0] + " having ticker != 'J'", {"after": DAYS[-4].date(), "until": DAYS[-2].date()}
    query = query.replace("group by all", "group by article_id, ticker")
    palm.rule(market.asof(), "rule", query, **week)
    palm.rule(market.asof(), "length", LENGTH, **week)
    before, lengths, day = (
        scores(market, "rule"),
        scores(market, "length"),
        MARKET.returns.loc[[DAYS[-3]]].reset_index(),
    )
    market.ingest_returns(day.assign(close_close=0.12345, known_at="2021-06-01"))  # the old values stand until then
    assert scores(market, "rule").equals(before)

    if how == "withdrawn":
        market.withdraw(2)
        market.ingest_returns(MARKET.returns.drop(DAYS[-3]).reset_index())
    else:
        market.withdraw(len(market.loads()) - 1)
        market.ingest_returns(day.assign(known_at="2021-06-01"))
        kept = set(NEWS[NEWS["bell"] <= at(DAYS[-3], "16:00")]["title"])
        assert set(scores(market, "rule").index) == kept.intersection(before.index) != set()
    assert [run.name for run in market.asof().runs() if not run.is_finished] == ["rule"]
    assert scores(market, "length").equals(lengths)

    palm.rule(market.asof(), "rule", query, **week)
    articles = NEWS[NEWS["title"].isin(before.index)].itertuples()
    expected = {article.title: -last_return(article, DAYS.drop(DAYS[-3])) for article in articles}
    assert scores(market, "rule").to_dict() == expected != before.to_dict()
    assert all(run.is_finished for run in market.asof().runs())
    assert market.audit().passed


def test_a_rule_loses_its_scores_when_both_deliveries_of_what_it_read_are_withdrawn(market):
    palm.rule(market.asof(), "rule", CASES["reversal"][0], after=DAYS[-2].date())
    again = market.ingest_returns(MARKET.returns.reset_index())
    market.withdraw(2)
    assert len(scores(market, "rule")) > 0
    market.withdraw(again.load)
    assert len(scores(market, "rule")) == 0


def test_a_row_wise_rule_is_worked_out_only_for_the_articles_that_it_scores(market):
    """Or else each part of a large job would go through the whole store."""
    outside = f"available_at <= '{WEEK['after'].isoformat()}'"
    palm.rule(
        market.asof(), "r", f"select article_id, if({outside}, error('read'), len(text)) as score from articles", **WEEK
    )
    assert scores(market, "r").to_dict() == {text: len(text) for text in scores(market, "r").index}
    assert len(scores(market, "r")) == len(IN_WEEK)
