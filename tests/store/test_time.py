"""The rules of time, with answers read off a calendar. New York is UTC-5 in winter and UTC-4 in summer."""

import json
import os
import subprocess
from datetime import date, datetime

import pandas as pd
import pytest
from support import BIN, news, rows, utc, write

import pitstore

TRADING_DATES = [
    # stamp, close-close, open-close, paper
    ("2020-11-30 15:59:59-05:00", "2020-11-30", "2020-12-01", "2020-12-01"),  # 20:59 UTC is past the paper's close
    ("2020-11-30 16:00:00-05:00", "2020-12-01", "2020-12-01", "2020-12-01"),  # on the bell is too late
    ("2020-11-30 09:29:59-05:00", "2020-11-30", "2020-11-30", "2020-11-30"),
    ("2020-11-30 09:30:00-05:00", "2020-11-30", "2020-12-01", "2020-11-30"),
    ("2020-11-27 12:59:59-05:00", "2020-11-27", "2020-11-30", "2020-11-27"),  # a half day closes at 13:00
    ("2020-11-27 13:00:00-05:00", "2020-11-30", "2020-11-30", "2020-11-27"),
    ("2020-11-26 10:00:00-05:00", "2020-11-27", "2020-11-27", "2020-11-27"),  # Thanksgiving
    ("2018-12-05 10:00:00-05:00", "2018-12-06", "2018-12-06", "2018-12-06"),  # a day of mourning
    ("2020-10-12 10:00:00-04:00", "2020-10-12", "2020-10-13", "2020-10-12"),  # Columbus Day is an ordinary one
    ("2020-03-06 20:30:00Z", "2020-03-06", "2020-03-09", "2020-03-09"),  # 15:30, before the clocks go forward
    ("2020-03-09 20:30:00Z", "2020-03-10", "2020-03-10", "2020-03-10"),  # 16:30, after
    ("2020-10-30 20:30:00Z", "2020-11-02", "2020-11-02", "2020-11-02"),  # 16:30, before they go back
    ("2020-11-02 20:30:00Z", "2020-11-02", "2020-11-03", "2020-11-03"),  # 15:30, after
    ("2020-12-01", "2020-12-02", "2020-12-02", "2020-12-01"),
    ("2020-12-01 00:00:00 UTC", "2020-12-02", "2020-12-02", "2020-12-01"),
    ("2020-12-01T00:00:00+09:00", "2020-12-02", "2020-12-02", "2020-12-01"),
    ("2020-12-01 00:00:01 UTC", "2020-12-01", "2020-12-01", "2020-12-01"),  # the evening before, and meant so
    ("1969-12-30 23:00:00Z", "1969-12-31", "1969-12-31", "1969-12-31"),
]


@pytest.mark.parametrize(("column", "target"), list(enumerate(["close-close", "open-close", "paper"], 1)))
def test_trading_dates(store, column, target):
    store.ingest_articles(news(*[(row[0], "A", row[0]) for row in TRADING_DATES]))
    view = store.asof(target=target, allow_lookahead=target == "paper")
    expected = {row[0]: row[column] for row in TRADING_DATES}
    assert dict(rows(view, "select text, trading_date::varchar from articles")) == expected
    assert dict(zip(view.articles()["text"], view.articles()["trading_date"].astype(str), strict=True)) == expected


@pytest.mark.parametrize(
    ("when", "instant"),
    [
        ("2020-11-30", "2020-12-01 04:59:59.999999"),
        (date(2020, 7, 1), "2020-07-02 03:59:59.999999"),
        (pd.Timestamp("2020-07-01"), "2020-07-01 04:00"),  # any clock is taken at its word
        (datetime(2020, 7, 1), "2020-07-01 04:00"),
        ("2020-07-01 00:00", "2020-07-01 04:00"),
        ("20200701", "2020-07-02 03:59:59.999999"),
        ("2020-03-08", "2020-03-09 03:59:59.999999"),
        ("2020-11-01", "2020-11-02 04:59:59.999999"),
        ("2020-11-30 16:00", "2020-11-30 21:00"),
        (datetime(2020, 7, 1, 16), "2020-07-01 20:00"),
        ("2020-11-30T16:00Z", "2020-11-30 16:00"),
        ("2020-11-30 00:00:00 UTC", "2020-11-30 00:00"),  # as an as-of time, the instant shows less than the day
    ],
)
def test_asof_times(store, when, instant):
    assert store.asof(when).asof == utc(instant)


@pytest.mark.parametrize("when", ["yesterday", "11/12/2020", "2020-02-30", "", 2020, pd.NaT, "9999-12-31"])
def test_unreadable_asof_times(store, when):
    with pytest.raises(pitstore.InputError, match="Write 2020-11-30"):
        store.asof(when)


def test_a_row_exists_from_the_instant_that_it_is_available(store):
    store.ingest_articles(news("2020-11-30 16:00:00-05:00", "2020-11-30"))
    times = ["2020-11-30 15:59:59.999999", "2020-11-30 16:00", "2020-11-30 23:59:59", "2020-11-30"]
    assert [len(store.asof(when).articles()) for when in times] == [0, 1, 1, 2]
    assert len(store.asof().articles(after="2020-11-30 16:00")) == 1


def test_a_return_is_available_at_the_close_that_ends_it(store):
    store.ingest_prices(pd.DataFrame({"date": ["2020-11-25", "2020-11-27"], "adj close": [100, 110]}), ticker="A")
    assert rows(store.asof("2020-11-27 12:59"), "from returns") == []
    assert rows(store.asof("2020-11-27 13:00"), "from returns") == [
        ("A", date(2020, 11, 25), date(2020, 11, 27), pytest.approx(0.1), None, utc("2020-11-27 18:00"))
    ]


def test_sql_respects_the_offset_of_a_literal(store):
    store.ingest_articles(news("2020-11-30 20:00:00Z"))
    assert rows(store.asof(), "select count(*) from articles where available_at < '2020-11-30 16:00:00-05:00'") == [
        (1,)
    ]


def test_the_host_zone_and_locale_change_nothing(new_store, tmp_path):
    file = write(tmp_path, "n.csv", "date,ticker,title\n2020-11-30,A,x\n2020-11-30 15:00,A,y\n1 Dec 2020 1:00 AM,A,z\n")
    query = "select text, available_at, available_at::date as day, year(available_at) as year from articles order by 1"
    environment = os.environ | {"TZ": "Asia/Tokyo", "LC_ALL": "th_TH.UTF-8", "PITSTORE": str(new_store().path)}
    for command in (
        ["ingest", "articles", file, "--timezone", "America/New_York"],
        ["sql", query, "--asof", "2020-11-30", "--format", "json"],
    ):
        done = subprocess.run([BIN / "pitstore", *command], env=environment, capture_output=True, check=True)
    assert json.loads(done.stdout) == [
        {"text": "x", "available_at": "2020-12-01T04:59:59.999999+00:00", "day": "2020-12-01", "year": 2020},
        {"text": "y", "available_at": "2020-11-30T20:00:00+00:00", "day": "2020-11-30", "year": 2020},
    ]


def test_another_market_has_its_own_zone_and_calendar(tmp_path):
    store = pitstore.open(tmp_path / "london.duckdb", market="XLON")
    store.ingest_articles(news("2020-08-28 15:29:00Z", "2020-08-28 15:30:00Z", "2020-11-25"))
    assert rows(store.asof(), "select available_at, trading_date from articles order by 1") == [
        (utc("2020-08-28 15:29"), date(2020, 8, 28)),
        (utc("2020-08-28 15:30"), date(2020, 9, 1)),  # past the summer bank holiday
        (utc("2020-11-25 23:59:59.999999"), date(2020, 11, 26)),
    ]
    with pytest.raises(pitstore.StoreError, match="a store for XLON"):
        pitstore.open(store.path, market="XNYS")


def test_a_closure_that_the_calendar_learns_of_later_is_a_load(store, monkeypatch):
    from dataclasses import replace

    from pitstore.storage import calendars

    store.ingest_articles(news("2020-12-02 10:00:00-05:00"))
    old = calendars.build("XNYS")
    sessions = old.sessions.filter([day != date(2020, 12, 2) for day in old.sessions["session_date"].to_pylist()])
    monkeypatch.setattr(calendars, "version", lambda package: "999")
    monkeypatch.setattr(calendars, "build", lambda market: replace(old, library_version="999", sessions=sessions))
    store.ingest_prices(pd.DataFrame({"date": ["2020-12-01", "2020-12-03"], "adj close": [100, 101]}), ticker="A")
    assert rows(store.asof(), "select trading_date from articles") == [(date(2020, 12, 3),)]
    assert rows(store.asof(load=1), "select trading_date from articles") == [(date(2020, 12, 2),)]
    assert rows(store.asof(), "select start_date from returns") == [(date(2020, 12, 1),)]


def test_an_hourly_backtest_never_sees_more_and_then_less(store):
    store.ingest_articles(news("2020-01-06 10:00-05:00"))
    hours = pd.date_range("2020-01-05 23:00", periods=13, freq="h")
    assert [len(store.asof(hour).articles()) for hour in hours] == [0] * 11 + [1] * 2


def test_the_present_of_a_query_is_its_asof_time(store):
    view = store.asof("2020-11-30 22:00")
    instants = "now(), current_timestamp, get_current_timestamp(), transaction_timestamp(), ago(interval 0 days)"
    assert rows(view, f"select unnest([{instants}])") == [(utc("2020-12-01 03:00"),)] * 5
    assert rows(view, "select unnest([current_date, current_date(), today()])") == [(date(2020, 11, 30),)] * 3
    assert rows(view, "select localtimestamp, hour(localtime), hour(current_time)") == [
        (datetime(2020, 12, 1, 3), 3, 3)
    ]
    for query in ("select system.main.now()", "select age(available_at) from articles"):
        with pytest.raises(pitstore.QueryError, match="wall clock"):
            view.sql(query)


@pytest.mark.parametrize("target", ["close-close", "open-close"])
def test_whatever_carries_a_forward_return_carries_the_day_on_which_it_ends(news_store, target):
    view = news_store.asof(target=target)
    articles = view.articles()
    base = view.plan_run("base", "tiny", {}, "2020-10-18")
    for run in (base, view.plan_run("r", "tiny", {}, "2020-10-18", base)):
        view.record_scores(run, "tiny", articles[["article_id"]].assign(score=articles.index * 37 % 101))
    returns = view.sql("from returns").set_index(["ticker", "end_date"])[target.replace("-", "_")]
    for name in ("scores", "ticker_days", "largest_returns", "horizon_returns where horizon = 1"):
        found = view.sql(f"from {name}").dropna(subset="forward_return").set_index(["ticker", "return_date"])
        assert found["forward_return"].tolist() == returns[found.index].tolist() != []

    book = view.sql("from daily_book where run = 'r' and unit = 'article'")
    assert book["market_return"].tolist() == pytest.approx(
        returns.groupby("end_date").mean()[book["return_date"]].tolist()
    )
    days = "select distinct trading_date, return_date from {} order by all"
    for name in ("daily_portfolio", "daily_gains", "daily_base_book", "daily_quantiles where horizon = 1"):
        assert rows(view, days.format(name)) == rows(view, days.format("daily_book"))
    # Monday's news is traded at Monday's close or Tuesday's open, and then held to the close of Friday.
    query = "select min(return_date) from horizon_returns where horizon = 4"
    assert rows(view, query) == [(date(2020, 10, 23),)]


def test_a_cutoff_in_the_hour_that_the_clocks_repeat_is_the_later_one(store):
    assert store.add_checkpoint("m", cutoff="2020-11-01 01:30").cutoff == utc("2020-11-01 06:30")
