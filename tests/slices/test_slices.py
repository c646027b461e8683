"""--where, --neutralize and --weight against pandas and statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from support import cli, news, rows

import palm
import pitstore
from pitstore.reading.vantage import Vantage

SCORES = "select vendor_id as id, score from scores inner join articles using (article_id) where run = 'score'"


def daily_ic(articles, score="score"):
    days = articles.groupby("trading_date").filter(lambda day: len(day) >= 8)
    return days.groupby("trading_date").apply(lambda day: spearmanr(day[score], day["forward"]).statistic)


def test_a_condition_sees_each_value_as_it_stood_and_every_measure_follows(world):
    articles = world.articles
    view = (
        world.store.asof(where="publisher = 'Reuters' or (\"index\" and Sector = 'c')")
        .where("market_cap > 5e9")
        .weight("Market Cap")
    )
    is_wanted = (articles["publisher"] == "Reuters") | (articles["index"] & (articles["sector"] == "c"))
    expected = articles[is_wanted & (articles["market_cap"] > 5e9)]
    found = view.of_runs("score").sql_all(scores=SCORES, ic="from daily_ic order by trading_date", all="from articles")
    assert set(found["scores"]["id"]) == set(expected["id"])
    assert_allclose(found["ic"]["ic"], daily_ic(expected))
    assert len(found["all"]) == len(articles)


@pytest.mark.parametrize(
    ("names", "formula"),
    [
        ("sector,past_return,ln(market_cap)", "C(sector) + past_return + np.log(market_cap)"),
        (["sic", "session"], "C(sector):C(published_at.dt.hour)"),  # a code is a group, though it is a number
        ("past_volatility, 2 * past_volatility", "past_volatility"),
    ],
)
def test_a_neutral_score_is_the_residual_of_its_days_regression(world, names, formula):
    needed = [name for name in ("sector", "market_cap") if name in formula]
    articles = world.articles.dropna(subset=needed).set_index("id")
    days = [day for _, day in articles.groupby("trading_date")][::9]
    expected = pd.concat([smf.ols(f"score ~ {formula}", day).fit().resid for day in days])
    found = world.store.asof(neutralize=names).of_runs("score").sql(SCORES).set_index("id")["score"]
    assert set(found.index) == set(articles.index)
    assert_allclose(found[expected.index], expected, atol=1e-9)


def test_a_score_that_its_controls_explain_has_no_ic_left(world, new_store):
    store, articles = new_store(), world.articles[:300]
    # A name like a code's makes no groups of numbers that are not whole.
    store.ingest_articles(articles[["id", "published_at", "ticker", "title", "score"]], keep="tone_group=score")
    store.ingest_returns(world.returns)
    store.add_checkpoint("outside", cutoff="2020-12-31")
    store.ingest_scores(articles[["id"]].assign(score=0.1 + articles["score"] / 3), checkpoint="outside", run="r")
    query = "select count(distinct score) > 1, (select count(*) > 0 from daily_ic) from scores"
    assert rows(store.asof(neutralize="tone_group"), query) == [(False, False)]
    store.ingest_scores(articles[["id"]].assign(score=articles["score"] ** 3), checkpoint="outside", run="cube")
    assert rows(store.asof(neutralize="tone_group").of_runs("cube"), query) == [(True, True)]


def test_rounding_decides_no_side_and_no_rank(world):
    articles = world.articles.dropna(subset="sector")
    residuals = articles["vote"] - articles.groupby(["trading_date", "sector", "publisher"], dropna=False)[
        "vote"
    ].transform("mean")
    sides = np.sign(residuals[articles["publisher"].notna()].round(9)).groupby(articles["trading_date"])
    view = world.store.asof().of_runs("vote")
    book = view.neutralize("sector,publisher").sql("from daily_portfolio order by trading_date")
    assert book["n_long"].tolist() == sides.apply(lambda day: (day > 0).sum()).tolist()
    assert book["n_short"].tolist() == sides.apply(lambda day: (day < 0).sum()).tolist()
    assert rows(view.of_runs("score").neutralize("ticker"), "select distinct score from ticker_days") == [(0,)]


def test_weights_divide_each_side_and_leave_its_share_of_the_book(world):
    def book(day):
        side = np.sign(day["score"] - day["score"].mean())
        return side * day["market_cap"] / day.groupby(side)["market_cap"].transform("mean") / len(day)

    articles = world.articles.dropna(subset="market_cap")
    articles = articles.assign(position=pd.concat([book(day) for _, day in articles.groupby("trading_date")]))
    held = articles.pivot_table("position", "trading_date", "ticker", "sum", fill_value=0)
    tickers = articles.groupby(["trading_date", "ticker"])[["score", "market_cap", "forward"]].mean().reset_index()
    tickers["earned"] = tickers["market_cap"] * tickers["forward"]
    top = tickers[tickers.groupby("trading_date")["score"].transform(pd.qcut, 5, labels=False) == 4]
    top = top.groupby("trading_date")[["earned", "market_cap"]].sum()

    view = world.store.asof(weight="market_cap * 1e20").of_runs("score")
    found = view.sql_all(
        book="from daily_book where unit = 'article' order by trading_date",
        top="from daily_quantiles where horizon = 1 and quantile = 5 order by trading_date",
    )
    returns = (articles["position"] * articles["forward"]).groupby(articles["trading_date"]).sum()
    assert_allclose(found["book"]["portfolio_return"], returns, atol=1e-14)
    assert_allclose(found["book"]["turnover"], (held - held.shift(fill_value=0)).abs().sum(axis=1))
    assert_allclose(found["book"]["ic"], daily_ic(articles))
    assert_allclose(found["top"]["mean_return"], top["earned"] / top["market_cap"])


def test_commands_say_what_the_slice_is_and_what_it_cost(world):
    articles = world.articles
    is_open = articles["publisher"] != "O'Wire"
    n_lost = (is_open & articles[["publisher", "sector"]].isna().any(axis=1)).sum()
    note = (
        "Slice: only articles where publisher != 'O''Wire'; scores net of sector. "
        f"It measures {is_open.sum() - n_lost:,} of the {len(articles):,} scores of score; it leaves out "
        f"{n_lost} articles with a missing value (publisher for {articles['publisher'].isna().sum()}, "
        f"sector for {(is_open & articles['sector'].isna()).sum()})."
    )
    options = "--where", "publisher != 'O''Wire'", "--neutralize", "sector"
    assert note in cli(world.store, "palm", "compare", "score", "vote", *options).stdout
    assert note in cli(world.store, "pitstore", "sql", "from run_summary", *options).stderr


@pytest.mark.parametrize(
    ("slice", "error", "words"),
    [
        ({"where": "abs(Forward_Return) < 0.5"}, pitstore.LookaheadError, "cannot use forward_return"),
        ({"weight": "abs(reaction_return)"}, pitstore.LookaheadError, "cannot use reaction_return"),
        ({"where": "ticker in (select ticker from returns)"}, pitstore.QueryError, "no subquery"),
        ({"neutralize": "count(*) over (partition by ticker)"}, pitstore.QueryError, "no subquery, window"),
        ({"where": "true) from scores where (true"}, pitstore.QueryError, "one SQL expression"),
        ({"where": "unnest([true, true])"}, pitstore.QueryError, "one value for each article"),
        ({"where": "_load() > 0"}, pitstore.QueryError, "refused"),
        (
            {"where": 'publisher = "Reuters"'},
            pitstore.QueryError,
            "has no column or attribute 'reuters'.*sector.*is_fresh.*single quotes",
        ),
        ({"where": "sector ="}, pitstore.QueryError, "not a SQL expression"),
        ({"where": "market_cap"}, pitstore.QueryError, "true or false"),
        ({"weight": "sector"}, pitstore.QueryError, "a number"),
    ],
)
def test_refusals(world, slice, error, words):
    with pytest.raises(error, match=re.compile(words, re.S)):
        world.store.asof(**slice).sql("from daily_ic")


def test_a_slice_hides_no_suspect_and_depends_on_no_later_row(world, new_store):
    end = world.days[45]
    store, articles = new_store(), world.articles.query("trading_date <= @end")
    store.ingest_articles(articles[["id", "published_at", "ticker", "title"]])
    store.ingest_returns(world.returns.query("date <= @end"))
    store.add_checkpoint("outside", cutoff="2020-12-31")
    store.ingest_scores(articles[["id", "score"]], checkpoint="outside", run="score")
    view = store.asof()
    leak = view.recorder.plan_run("leak", "outside", {}, "2021-01-01", origin=pitstore.Origin(may_be_coarse=False))
    signs = (
        view.articles().merge(articles, left_on="vendor_id", right_on="id").assign(score=lambda own: own["forward"] > 0)
    )
    view.record_scores(leak, "outside", signs[["article_id", "score"]].astype({"score": float}))
    chosen = {"where": "is_fresh", "neutralize": "past_return,session", "weight": "past_volatility"}
    own, expected = (
        each.asof(f"{end:%F}", **chosen).of_runs("score").sql("from run_summary") for each in (world.store, store)
    )
    assert own["days"][0] == 23
    pd.testing.assert_frame_equal(own, expected, check_exact=True)
    assert rows(store.asof(where="false"), "select run from runs where is_suspect") == [("leak",)]


def test_sessions_and_fresh_stories(store):
    story = "Acme beats forecasts as cloud sales rise for a third quarter"
    cases = [
        ("2021-03-01 09:29", "A", story, "overnight", True),
        ("2021-03-01 09:30", "A", f"UPDATE 1-{story.upper()}!", "intraday", False),
        ("2021-03-01 15:59", "B", story, "intraday", True),  # another company
        ("2021-03-01 16:00", "A", "Acme names a new chief for its cloud unit", "overnight", True),
        ("2021-03-06 12:00", "B", story.replace("third", "fourth"), "overnight", False),  # a Saturday
        ("2021-03-08 09:31", "A", story, "intraday", True),  # a minute over seven days
        ("2021-03-09", "A", story, None, False),
    ]
    store.ingest_articles(news(*(case[:3] for case in cases)), timezone="America/New_York")
    query = "select session, is_fresh from article_facts inner join articles using (article_id) order by available_at"
    assert rows(store.asof(), query) == [case[3:] for case in cases]


def test_the_past_return_ends_before_the_reaction_and_takes_no_later_correction(world, store):
    days = world.days[:23]
    returns = pd.DataFrame({"date": days, "ret": np.arange(23) / 100})
    store.ingest_returns(returns, ticker="A")
    store.ingest_returns(returns[10:11].assign(ret=0.5, known_at=f"{days[21]:%F} 12:00-05:00"), ticker="A")
    stamps = [f"{days[14]:%F} 10:00", f"{days[21]:%F} 11:00", f"{days[21]:%F} 16:00", f"{days[21]:%F}"]
    store.ingest_articles(news(*stamps), timezone="America/New_York")
    first, corrected = returns["ret"], returns["ret"].mask(returns.index == 10, 0.5)
    query = "select past_return from article_facts inner join articles using (article_id) order by available_at"
    expected = [np.nan, *((1 + window).prod() - 1 for window in (first[1:21], corrected[2:22], corrected[1:21]))]
    assert_allclose(store.asof().sql(query)["past_return"], expected)


def test_coarse_scores_are_measured_and_compared(world):
    gains = palm.compare(world.store.asof(), "vote", "score").iloc[0]
    assert gains["ic"] == pytest.approx(daily_ic(world.articles, "vote").mean())
    assert gains["days"] == world.articles["trading_date"].nunique()
    fifths = (
        "select score, list(distinct quantile) from horizon_returns where run = 'mostly 0' and horizon = 1 group by 1"
    )
    first = world.articles.drop_duplicates(["trading_date", "ticker"])
    place = first.groupby("trading_date").cumcount()
    votes = first[["id"]].assign(score=(place < 5).astype(int) - (place > 17))
    world.store.ingest_scores(votes, checkpoint="outside", run="mostly 0")
    assert sorted(rows(world.store.asof(), fifths)) == [(-1, [1]), (0, [3]), (1, [5])]
    assert "Most scores of mostly 0 are tied" in world.store.asof(neutralize="sector").of_runs("mostly 0").slice_note()
    with pytest.raises(pitstore.InputError, match="The slice leaves too few"):
        palm.compare(world.store.asof(where="ticker < 'T03'"), "vote", "score")


def test_a_rule_on_side_data_is_enforced_and_loses_its_scores_with_that_data(store):
    store.ingest_articles(news("2021-03-01 10:00Z", "2021-03-02 10:00Z"))
    store.ingest_attributes(pd.DataFrame({"ticker": "A", "date": ["2021-02-01", "2021-03-01"], "x": [1, 2]}), keep="x")
    latest = """
        select article_id, arg_max(value::double, attributes.available_at) as score
        from articles inner join attributes using (ticker) group by article_id
    """
    palm.rule(store.asof(), "latest", latest)
    query = "select score, assurance from scores inner join runs using (run) order by available_at"
    assert rows(store.asof(), query) == [(1, "enforced"), (2, "enforced")]
    store.withdraw(2)
    assert rows(store.asof(), query) == []


def test_a_name_that_is_also_a_clock_function(store):
    store.ingest_articles(news(("2021-03-01 10:00Z", "A"), ("2021-03-01 10:00Z", "B"), ("2021-03-01 10:00Z", "C")))
    store.ingest_attributes(pd.DataFrame({"ticker": ["A", "B"], "date": "2021-02-01", "age": [3, 30]}), keep="age")
    store.add_checkpoint("outside", cutoff="2020-12-31")
    store.ingest_scores(store.asof().articles()[["article_id"]].assign(score=1), checkpoint="outside", run="r")
    view = store.asof("2021-03-05", where="age > 10 and trading_date > current_date - 7")
    assert rows(view, "select ticker, n_unwanted, n_missing from scores, slice_coverage") == [("B", 1, 1)]


def test_an_attribute_named_size_gives_way_to_a_market_value(store):
    facts = pd.DataFrame({"ticker": ["A"], "date": "2021-02-01", "size": "small", "me": 5})
    store.ingest_attributes(facts, keep="size,me")
    found = Vantage.omniscient(store._database).records("select name, market_value from _market_values")
    assert found == [{"name": "me", "market_value": 5}]
