"""What the probe finds, on SYNTHETIC feeds and on the real panel."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from benchmarks import clock_cases as cases
from pitstore.reading.vantage import Vantage

DIRECTIONS = {  # model-written
    "Alder shares are trading higher": 1,
    "Birch up nearly 6% on upgrade": 1,
    "Cedar -7.5% as broker downgrades": -1,
    "Damson Mills slips as guidance is cut": -1,
    "Alder plunges": -1,
    "Profit rises 5%; shares fall": -1,
    "Elm's revenue jumps 12%": 0,
    "Fir To Rally Over 20%?": 0,
    "Gorse beats estimates and raises its outlook": 0,
    "Hazel teams up with Ivy": 0,
    "Kapok jumps 4% while Larch falls 3%": 0,
}


def test_which_headlines_report_a_move(store):
    query = "select headline, _reported_direction(lower(headline)) as direction from unnest(?) as _ (headline)"
    found = Vantage.omniscient(store._database).records(query, [list(DIRECTIONS)])
    assert {row["headline"]: row["direction"] for row in found} == DIRECTIONS


def test_z_against_pandas(priced, feed):
    news, returns = cases.earlier(feed[0], 4).assign(publisher="only"), feed[1]
    is_named = np.arange(len(news)) % 3 > 0
    cases.ingest_news(priced, news.assign(title=news["title"].where(is_named, "1" + news["title"].str[3:])))
    [source] = priced.asof().probe(record=False).sources
    test = next(test for test in source.tests if test.window == ("close", 4))

    moves = returns.assign(move=(1 + returns["close_close"]) / (1 + returns["open_close"]) - 1)
    moves["move"] -= moves["move"].clip(-0.1, 0.1).groupby(moves["date"]).transform("mean")
    moves["bell"] = moves["date"].map(cases.SESSIONS["close"].shift())
    pairs = news.assign(weight=np.where(is_named, 1, 0.2)).merge(moves, on="ticker")
    pairs["lead"] = (pairs["bell"] - pairs["published_at"]) / cases.HOUR
    pairs = pairs.query("0 < lead <= 24")
    agreement = np.where(pairs["title"].str.contains("jump"), 1, -1) * pairs["move"].clip(-0.05, 0.05)
    near, far = pairs["weight"] * (pairs["lead"] <= 4), pairs["weight"] * (pairs["lead"] > 4)
    parts = (near / near.sum() - far / far.sum()) * (agreement - np.average(agreement, weights=pairs["weight"]))
    z = parts.sum() / np.sqrt((parts.groupby(pairs["date"]).sum() ** 2).sum())

    assert (test.near, test.baseline, test.z) == pytest.approx(
        (np.average(agreement, weights=near), np.average(agreement, weights=far), z)
    )
    assert source.p_value == pytest.approx(len(source.tests) * norm.sf(source.test.z))


def size(error):
    return error.delay if error.is_in_days else error.likely


def test_each_fault_is_found_and_sized(priced, wire):
    one = wire.assign(publisher="only")
    feeds = {f"by-{hours}": cases.earlier(one, hours) for hours in (1, 24)}
    feeds |= {"true": one, "late": cases.earlier(one, -6), "cut": cases.cut_to_day(one, "UTC")}
    feeds |= {"whole": cases.earlier(wire, 4), "part": cases.earlier(wire, 4, "Bugle"), "few": one[:15]}
    feeds["silent"] = one.assign(title=one["title"].str.replace(r"jump|fall", "trade", regex=True))
    for name, news in feeds.items():
        cases.ingest_news(priced, news, name)
    dates = one["published_at"].dt.tz_convert(cases.ZONE).dt.date
    priced.ingest_articles(one.assign(published_at=dates), feed="dates")
    priced.ingest_articles(one.assign(published_at=dates - pd.Timedelta(days=2)), feed="wrong-dates")

    found = {
        feed.name: [(source.publisher, size(source.error)) for source in feed.at_fault] or feed.verdict
        for feed in priced.asof().probe(record=False).feeds
    }
    assert found == {
        **{f"by-{hours}": [(None, hours)] for hours in (1, 24)},
        "cut": [(None, 24)],
        "wrong-dates": [(None, 48)],
        "whole": [(None, 4)],
        "part": [("Bugle", 4)],
        **dict.fromkeys(("true", "late", "dates"), "passes"),
        **dict.fromkeys(("few", "silent"), "cannot tell"),
    }


@pytest.mark.parametrize(
    ("where", "size", "verdict"),
    [("close-close", 0.01, "passes"), ("open-close", 0.01, "passes"), ("next day", 0.007, "cannot tell")],
)
def test_drift_raises_no_alarm(store, feed, where, size, verdict):
    store.ingest_returns(cases.with_drift(*feed, size, where))
    cases.ingest_news(store, feed[0])
    assert store.asof().probe(record=False).verdict == verdict


def test_without_opening_prices(store, feed):
    store.ingest_returns(feed[1].drop(columns="open_close"))
    cases.ingest_news(store, feed[0], "true")
    cases.ingest_news(store, cases.earlier(feed[0], 4), "early")
    assert [found.verdict for found in store.asof().probe(record=False).feeds] == ["early", "passes"]


def test_later_rows_change_nothing(priced, new_store, feed):
    news, returns = cases.earlier(feed[0], 4), feed[1]
    cases.ingest_news(priced, news)
    shorter = new_store()
    shorter.ingest_returns(returns[returns["date"] <= "2021-04-30"])
    cases.ingest_news(shorter, news[news["published_at"] <= "2021-05-01 00:00Z"])
    then, known = (store.asof("2021-05-01 00:00Z").probe(record=False) for store in (priced, shorter))
    assert then.verdict == "early"
    assert str(then).partition("To correct")[0] == str(known).partition("To correct")[0]


@pytest.mark.slow
def test_the_panel(store, shared_data):
    store.ingest_fnspid(shared_data / "panel")
    query = (
        "select published_at, ticker, text as title, publisher from articles where publisher in ('Benzinga', 'Reuters')"
    )
    news = store.asof().sql(query)
    cases.ingest_news(store, cases.earlier(news, 4, "Benzinga"), "mixed")
    true, mixed = store.asof().probe(record=False).feeds
    assert (true.verdict, true.sources[0].catches) == ("passes", 1)
    [source] = mixed.at_fault
    assert (source.publisher, source.error.least <= 4 <= source.error.most) == ("Benzinga", True)
