"""`--delay` and `--override-zone`, and the options that are refused before a file is read."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from support import cli, news, rows, utc, write

from pitstore import InputError

NEW_YORK = "America/New_York"
NEWS = news("2024-02-01T16:21:59Z", "2024-07-01T16:05:00Z", "2024-07-02")
END_OF_DAY = utc("2024-07-03 03:59:59.999999")
AS_WRITTEN = [utc("2024-02-01 16:21:59"), utc("2024-07-01 16:05"), END_OF_DAY]
IN_NEW_YORK = [utc("2024-02-01 21:21:59"), utc("2024-07-01 20:05"), END_OF_DAY]


def column(view, name="available_at"):
    return [value for (value,) in rows(view, f"select {name} from articles order by text")]


@pytest.mark.parametrize("delay", ["90m", "1.5h", "1h 30min", "1 Hour 30 minutes", "+5400s", timedelta(minutes=90)])
def test_a_delay_as_people_write_it(store, delay):
    store.ingest_articles(NEWS, delay=delay)
    assert column(store.asof()) == [time + timedelta(minutes=90) for time in AS_WRITTEN]


def test_a_delay_corrects_stored_articles_in_place_and_only_once(store):
    first = store.ingest_articles(NEWS)
    assert store.ingest_articles(NEWS, delay="4h").corrected["articles"] == 3
    assert store.ingest_articles(NEWS, delay="4h").repeated["articles"] == 3
    store.ingest_articles(NEWS)
    assert column(store.asof()) == [time + timedelta(hours=4) for time in AS_WRITTEN]
    assert column(store.asof(), "article_id") == column(store.asof(load=first.load), "article_id")
    assert column(store.asof(load=first.load)) == AS_WRITTEN


def test_one_publisher_s_delay(store):
    frame = NEWS.assign(source=["Wire", "SlowPost.", None])
    with pytest.raises(InputError, match="publisher 'slopost', which no article has"):
        store.ingest_articles(frame, delay="SloPost=4h")
    with pytest.raises(InputError, match="--keep publisher=COLUMN"):
        store.ingest_articles(NEWS, delay="Slow Post=4h")
    report = store.ingest_articles(frame, delay=["slow post=4h", "1min"])
    assert column(store.asof()) == [
        time + timedelta(minutes=n) for time, n in zip(AS_WRITTEN, (1, 240, 1), strict=True)
    ]
    assert report.options == ["--delay", "slow post=4h", "--delay", "1min"]
    assert store.ingest_articles(frame[:1], delay=["Slow Post=4h", "1min"]).repeated["articles"] == 1


@pytest.mark.parametrize(
    "stamps",
    [
        ["2024-02-01T16:21:59Z", "2024-07-01 16:05+09:00"],
        ["1706804519", "1719849900"],
        ["2024-02-01 16:21:59", "1 Jul 2024 4:05 PM CST"],
    ],
)
def test_an_overridden_zone(store, stamps):
    store.ingest_articles(news(*stamps, "2024-07-02"), timezone=NEW_YORK, override_zone=True)
    assert column(store.asof()) == IN_NEW_YORK


def test_overriding_the_zone_corrects_stored_articles_in_place(store):
    first = store.ingest_articles(NEWS)
    report = store.ingest_articles(NEWS, timezone=NEW_YORK, override_zone=True)
    assert (report.stored["articles"], report.corrected["articles"]) == (0, 2)
    assert store.ingest_articles(NEWS, timezone=NEW_YORK, override_zone=True).repeated["articles"] == 3
    assert column(store.asof(), "article_id") == column(store.asof(load=first.load), "article_id")
    store.withdraw(first.load)
    assert column(store.asof()) == IN_NEW_YORK


def test_under_an_overridden_zone_a_known_at_time_takes_its_later_reading(store):
    frame = news("2024-02-01T10:00Z").assign(received_at="2024-02-01T03:00Z")
    store.ingest_articles(frame, timezone="Asia/Tokyo", override_zone=True)
    assert column(store.asof()) == [utc("2024-02-01 03:00")]


def test_a_time_zone_that_no_clock_is_in_is_refused(store):
    with pytest.raises(InputError, match="add --override-zone"):
        store.ingest_articles(NEWS, timezone=NEW_YORK)
    assert column(store.asof()) == []
    store.ingest_articles(NEWS, timezone="UTC")
    store.ingest_articles(news("2024-02-01T11:21:59-05:00"), timezone=NEW_YORK)
    report = store.ingest_articles(NEWS.assign(first_seen="2020-01-01 09:00"), timezone=NEW_YORK)
    assert column(store.asof()) == AS_WRITTEN
    assert "not in --timezone: 2" in repr(report)


@pytest.mark.parametrize(
    ("options", "hours"),
    [
        ({}, [5, 4, 0]),
        ({"timezone": "Etc/UTC"}, [5, 4, 0]),
        ({"delay": "1h"}, [6, 5, 1]),
        ({"delay": "MarketWatch=5h"}, [10, 9, 0]),
        ({"timezone": NEW_YORK, "override_zone": True}, [5, 4, 5]),
        ({"exact_times": True}, [0, 0, 0]),
    ],
)
def test_finnhubs_marketwatch_times_are_new_yorks(store, options, hours):
    written = [AS_WRITTEN[0], AS_WRITTEN[1], AS_WRITTEN[0]]
    frame = news(*(str(int(time.timestamp())) for time in written)).set_axis(
        ["datetime", "related", "headline"], axis=1
    )
    publishers = ["MarketWatch", "MarketWatch", "Wire"]
    store.ingest_articles(frame.assign(category="x", source=publishers), **options)
    assert column(store.asof()) == [time + timedelta(hours=n) for time, n in zip(written, hours, strict=True)]
    assert column(store.asof(), "publisher") == publishers


def test_finnhubs_correction_moves_neither_a_bare_date_nor_a_later_known_at_time(store):
    frame = news("2024-07-02", "2024-07-01T16:05Z").set_axis(["datetime", "related", "headline"], axis=1)
    store.ingest_articles(frame.assign(category="x", source="MarketWatch", known_at=["", "2024-07-01T22:00Z"]))
    assert column(store.asof()) == [END_OF_DAY, utc("2024-07-01 22:00")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("articles --delay 4", "30min, 4h or 1d"),
        ("articles --delay=-4h", "no minus sign"),
        ("articles --delay 400d", "up to 366 days"),
        ("articles --delay 1h --delay 2h", "two different delays"),
        ("articles --override-zone", "needs --timezone"),
        ("articles --keep text", "vendor_text=text"),
        ("articles --feed a,b", "comma"),
        ("articles --time-column a --time-column b --time-column c", "a date and a time of day"),
        ("prices --timezone Mars/Olympus", "Unknown time zone"),
        ("returns --ticker A --ticker-column b", "not both"),
    ],
)
def test_a_mistake_in_the_options_is_reported_before_a_file_is_read_or_a_store_made(tmp_path, options, message):
    result = cli(SimpleNamespace(path=tmp_path / "new.duckdb"), "pitstore", "ingest", *options.split(), "missing.csv")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert message in result.output


@pytest.mark.parametrize(
    ("stamp", "first", "second"),
    [
        ("16:30", {"timezone": "UTC"}, {"timezone": NEW_YORK}),
        ("16:30Z", {"timezone": NEW_YORK, "override_zone": True}, {}),
    ],
)
def test_a_file_is_not_stored_again_under_another_zone(store, tmp_path, stamp, first, second):
    file = write(tmp_path, "news.csv", f"published_at,ticker,title\n2024-03-04 {stamp},A,x\n")
    store.ingest_articles(file, **first)
    with pytest.raises(InputError, match="pitstore withdraw 1"):
        store.ingest_articles(file, **second)
    file.write_text(file.read_text().replace("03-04", "03-07"))
    assert store.ingest_articles(file, **second).stored["articles"] == 1


def test_a_publisher_is_delayed_whatever_else_is_kept(store):
    store.ingest_articles(NEWS[:1].assign(source="Portal", publisher="Wire"), keep="source", delay="Wire=1h")
    assert column(store.asof()) == [AS_WRITTEN[0] + timedelta(hours=1)]
