"""A midnight names a day, row by row. New York is UTC-5 in winter and UTC-4 in summer; California is 3 hours behind."""

import pytest
from support import cli, news, rows, utc, write

import pitstore

PLACEHOLDERS = [
    # stamp, its day, and the last instant of that day in New York
    ("2020-01-06T05:00:00Z", "2020-01-06", "2020-01-07 04:59:59.999999"),
    ("2020-07-06T04:00:00Z", "2020-07-06", "2020-07-07 03:59:59.999999"),
    ("2020-01-05 19:00:00-05:00", "2020-01-06", "2020-01-07 04:59:59.999999"),
    ("Mon, 06 Jan 2020 08:00:00 GMT", "2020-01-06", "2020-01-07 04:59:59.999999"),
    ("Mon, 06 Jul 2020 07:00:00 GMT", "2020-07-06", "2020-07-07 03:59:59.999999"),
    ("2020-01-06T00:00:00+09:00", "2020-01-06", "2020-01-07 04:59:59.999999"),
    ("1578286800", "2020-01-06", "2020-01-07 04:59:59.999999"),
]
TRUE_CLOCKS = ["2020-01-06 05:00:01", "2020-07-06 05:00", "2020-07-06 08:00", "2020-01-06 07:00", "2020-01-06 06:00"]
QUERY = "select published_at, available_at, is_date_only from articles order by text"


@pytest.mark.parametrize(("stamp", "day", "end"), PLACEHOLDERS)
def test_one_midnight_among_true_clocks_is_a_day(store, stamp, day, end):
    report = store.ingest_articles(news(stamp, *(f"{clock}Z" for clock in TRUE_CLOCKS)))
    assert rows(store.asof(), QUERY) == [(utc(day), utc(end), True), *((utc(c), utc(c), False) for c in TRUE_CLOCKS)]
    assert [n for remark, n in report.remarks.items() if "--exact-times" in remark] == [1]


def test_outside_the_americas_a_pacific_midnight_lasts_the_pacific_day(tmp_path):
    store = pitstore.open(tmp_path / "tokyo.duckdb", market="XTKS")
    store.ingest_articles(news("2020-01-06T08:00Z", "2020-01-06T00:00-08:00", "2020-01-05T15:00Z", "2020-01-06T05:00Z"))
    ends = ["2020-01-07 07:59:59.999999"] * 2 + ["2020-01-06 14:59:59.999999", "2020-01-06 05:00"]
    assert [row[1] for row in rows(store.asof(), QUERY)] == list(map(utc, ends))


def test_exact_times_takes_every_clock_at_its_word(store, tmp_path):
    file = write(tmp_path, "n.csv", news("2020-01-06T05:00:00Z", "2020-01-06 00:00", "2020-01-06").to_csv())
    assert "--timezone" in cli(store, "pitstore", "ingest", "articles", file, "--exact-times").stderr
    assert cli(store, "pitstore", "ingest", "articles", file, "--exact-times", "--timezone", "UTC").exit_code == 0
    available = ["2020-01-06 05:00", "2020-01-06 00:00", "2020-01-07 04:59:59.999999"]
    assert [row[1] for row in rows(store.asof(), QUERY)] == list(map(utc, available))


@pytest.mark.parametrize("first", [False, True])
def test_reading_a_file_both_ways_stores_each_article_once_at_its_later_time(store, first):
    for exact_times in (first, not first, first):
        store.ingest_articles(news("2020-01-06T05:00:00Z", "2020-01-06T00:00:00Z"), exact_times=exact_times)
    assert [row[1:] for row in rows(store.asof(), QUERY)] == [(utc("2020-01-07 04:59:59.999999"), True)] * 2


def test_fnspids_clocks_cannot_be_declared_true(store):
    frame = news("2020-01-06 00:00:00 UTC").set_axis(["Date", "Stock_symbol", "Article_title"], axis=1)
    with pytest.raises(pitstore.InputError, match="Drop --exact-times"):
        store.ingest_articles(frame, exact_times=True)


def test_a_daily_delivery_and_a_longer_file_agree(store, shared_data):
    cases = shared_data.parent / "cases"
    store.ingest_articles(cases / "midnight-in-short-file/news.csv", feed="a")
    report = store.ingest_articles(cases / "midnight-in-short-file/three-days.csv", feed="a")
    assert (report.stored["articles"], report.repeated["articles"]) == (1, 5)
    store.ingest_articles(cases / "google-news-placeholder-clock/news.csv", feed="b")
    dates = rows(store.asof(), "select strftime(trading_date, '%m-%d') from articles where feed = 'b' order by 1")
    assert [day for (day,) in dates] == ["02-02", "02-21", "05-03", "05-06", "05-07", "05-07"]
