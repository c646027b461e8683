"""Attributes and universes, on synthetic files unless a test says that they are real."""

import lzma
from datetime import UTC, datetime
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from support import cli, news, rows, utc, write

from pitstore import InputError
from pitstore.reading.vantage import Vantage

NEW_YORK = "America/New_York"
SPELLS = "ticker,start_date,end_date\n"


def start_of(day):
    return pd.Timestamp(day, tz=NEW_YORK)


def end_of(day):
    return start_of(day) + pd.Timedelta(days=1, microseconds=-1)


def changes(view, ticker="A"):
    return rows(view, "select value, available_at from attributes where ticker = ? order by available_at", [ticker])


@pytest.fixture
def attributes(store, tmp_path):
    return lambda text, keep="v", **options: store.ingest_attributes(
        write(tmp_path, "facts.csv", text), keep=keep, **options
    )


@pytest.fixture
def universe(store, tmp_path):
    return lambda text, header=SPELLS, **options: store.ingest_universe(
        write(tmp_path, "members.csv", header + text), **{"name": "Index 5", **options}
    )


def test_values_as_vendors_write_them(store, attributes):
    text = (
        "Listings\n\nDate,Symbol,Last Sale,marketCap,Staff,CIK,Debt\n"
        '2021-01-04,na ,$159.00,"1,234","2,500",0042,0\n2021-01-04,BRK/B,halted,0.00,7,,1.5e3\n'
        "2021-02-01,NA,159,,2500,0042,(5)\n"
    )
    report = attributes(text, keep="last sale,size=marketcap,staff,cik,debt")
    query = "select ticker, name, list(value order by available_at) from attributes group by all order by all"
    assert rows(store.asof(), query) == [
        ("BRK.B", "debt", ["1500"]),
        ("BRK.B", "staff", ["7"]),
        ("NA", "cik", ["0042"]),
        ("NA", "debt", ["0", "-5"]),
        ("NA", "last_sale", ["159"]),
        ("NA", "size", ["1234", None]),
        ("NA", "staff", ["2500"]),
    ]
    assert "size (number), staff (number), cik (text)" in repr(report)
    assert "because '12bn' is not a number" in repr(attributes("date,ticker,size\n2021-03-01,A,12bn\n", keep="size"))
    kinds = Vantage(store._database, utc("2000"), load=1).records("from _attribute_names where name in ('cik', 'size')")
    assert {row["name"]: row["kind"] for row in kinds} == {"cik": "text", "size": "number"}


def test_a_late_value_never_replaces_a_newer_dated_one_and_a_restatement_waits(store, attributes):
    text = (
        "ticker,date,known_at,v\nA,2020-03-31,2020-05-01,q1\nA,2020-06-30,,q2\nA,2020-03-31,2020-06-01,q1 again\n"
        "A,2020-03-31,2020-08-01,too late\nA,2020-09-30,2020-09-01,q3\n"
    )
    attributes(text)
    days = ["2020-05-01", "2020-06-01", "2020-06-30", "2020-09-30"]
    expected = list(zip(["q1", "q1 again", "q2", "q3"], map(end_of, days), strict=True))
    assert changes(store.asof()) == expected
    assert changes(store.asof("2020-06-30 23:59")) == expected[:2]
    assert attributes(text).repeated["attributes"] == 5


def test_corrections_delays_and_withdrawal(store, attributes):
    def told(value, known, **options):
        attributes(f"ticker,date,known_at,v\nA,2020-01-02,{known},{value}\n", **options)
        return changes(store.asof())

    attributes("ticker,date,known_at,v\nA,2020-01-02,2020-02-03,x\n")
    assert told("x", "") == [("x", end_of("2020-02-03"))]
    attributes("ticker,date,known_at,v\nA,2020-01-02,2020-01-03,w\nA,2020-01-02,2020-01-04,x\n")
    assert changes(store.asof()) == [("x", end_of("2020-02-03"))]
    store.withdraw(3)
    assert told("x", "2020-01-06", known_column="known_at") == [("x", end_of("2020-01-06"))]
    assert told("", "2020-03-02") == [("x", end_of("2020-01-06")), (None, end_of("2020-03-02"))]
    assert changes(store.asof(load=1)) == [("x", end_of("2020-02-03"))]


def test_snapshots_without_dates(store, attributes):
    attributes("ticker,v\nA,old\n", date="2020-01-02")
    before = datetime.now(UTC)
    reports = [attributes(f"ticker,v\nA,{value}\n", live=True) for value in ("new", "new", "newer")]
    assert [report.repeated["attributes"] for report in reports] == [0, 1, 0]
    assert [value for value, _ in changes(store.asof())] == ["old", "new", "newer"]
    assert changes(store.asof(before)) == [("old", end_of("2020-01-02"))]


def test_rows_that_contradict_each_other_give_no_value(store, attributes):
    report = attributes("ticker,date,v\nA,2020-01-02,1\nA,2020-01-02,2\nB,2020-01-02,3\nB,2020-01-02,\nC,soon,4\n")
    assert rows(store.asof(), "select ticker, value from attributes") == [("B", "3")]
    assert report.rejected == {"no readable date": 1}


def test_spells_join_and_no_end_shows_before_its_day(store, universe):
    universe(
        "A,2010-01-04,2012-06-01\nA,2012-06-01,2015-01-02\nA,2011-01-03,2011-02-01\nA,2018-01-02,2022-03-01\n"
        "A,2018-01-02,2019-01-02\nB,2021-01-04,9999-12-31\n"
    )
    days = map(start_of, ["2010-01-04", "2015-01-02", "2018-01-02", "2022-03-01"])
    expected = list(zip(["true", "false"] * 2, days, strict=True))
    assert changes(store.asof("2022-03-01 00:00")) == expected
    assert changes(store.asof("2022-02-28")) == expected[:3]
    assert changes(store.asof("9000-01-01"), "B") == [("true", start_of("2021-01-04"))]
    assert "index_5    1 member  2010-01-04  2018-01-02" in repr(store.asof("2020-12-31").status())


def test_a_later_file_closes_and_corrects_a_spell(store, universe):
    joined = ("true", start_of("2010-01-04"))
    for end in ("", "2021-01-04", "2019-01-02"):
        universe(f"A,2010-01-04,{end}\n")
        assert changes(store.asof()) == ([joined, ("false", start_of(end))] if end else [joined])
    store.withdraw(3)
    assert changes(store.asof())[-1] == ("false", start_of("2021-01-04"))


def test_a_corrected_start_does_not_leave_the_old_one_standing(store, universe):
    early, late = "A,2010-01-04,2015-01-02\n", "A,2011-01-03,2016-01-04\n"
    universe(early)
    with pytest.raises(InputError, match=r"A\. .*`pitstore withdraw 1`"):
        universe(late + "B,2011-01-03,\n")
    assert rows(store.asof(), "select distinct ticker from attributes") == [("A",)]

    for text in (early + late, late, early, "A,2011-01-03,2017-01-03\n", "A,2017-01-03,2018-01-02\n"):
        universe(text)
    assert changes(store.asof()) == [("true", start_of("2010-01-04")), ("false", start_of("2018-01-02"))]


def test_a_spell_with_a_time_of_day_does_not_show_before_it(store, universe):
    universe("A,2020-06-19T21:15Z,2021-03-01T22:00Z\nB,2020-06-19T04:00Z,9999-12-31 23:59:59\nC,20200619.0,\n")
    assert changes(store.asof()) == [("true", utc("2020-06-19 21:15")), ("false", utc("2021-03-01 22:00"))]
    for ticker in "BC":
        assert changes(store.asof(), ticker) == [("true", start_of("2020-06-19"))]
    with pytest.raises(InputError, match="--timezone"):
        universe("D,2020-06-19 17:15,\n")


def test_an_end_that_was_known_late_counts_from_then(store, universe):
    header = "ticker,start_date,end_date,known_at\n"
    universe("A,2010-01-04,,2010-02-01\nA,2010-01-04,2020-01-02,2020-03-02\nB,2010-01-04,,\n", header)
    assert changes(store.asof()) == [("true", end_of("2010-02-01")), ("false", end_of("2020-03-02"))]
    before = datetime.now(UTC)
    universe("B,2010-01-04,2020-01-02\n", live=True)
    [joined, left] = changes(store.asof(), "B")
    assert (joined, left[0], left[1] > before) == (("true", start_of("2010-01-04")), "false", True)


@pytest.mark.parametrize("aliases_come_first", [True, False])
def test_a_company_keeps_its_attributes_under_each_name(store, attributes, universe, aliases_come_first):
    steps = [
        lambda: store.ingest_aliases(pd.DataFrame({"alias": ["FB"], "ticker": "META", "end_date": "2022-06-09"})),
        lambda: store.ingest_articles(news(("2021-03-01T15:00Z", "BRK-B"))),
        lambda: universe("FB,2013-12-23,2022-06-09\nMETA,2022-06-09,\nBRK.B,2010-02-16,\n"),
        lambda: attributes("ticker,date,v\nFB,2021-01-04,x\nMETA,2022-07-01,x\nFB,2025-07-01,y\nBRK/B,2021-01-04,z\n"),
    ]
    for step in steps if aliases_come_first else reversed(steps):
        step()
    assert changes(store.asof(), "META") == [("true", start_of("2013-12-23")), ("x", end_of("2021-01-04"))]
    assert changes(store.asof(), "FB") == [("y", end_of("2025-07-01"))]
    query = "select ticker, value from articles join attributes using (ticker) order by value"
    assert rows(store.asof(), query) == [("BRK-B", "true"), ("BRK-B", "z")]


def test_refusals(store, attributes, universe):
    attributes("ticker,date,v\nA,2020-01-02,1\n")
    universe("A,2010-01-04,\n")
    for message, call in {
        "--date": lambda: attributes("ticker,v\nA,1\n"),
        "--decimal": lambda: attributes('ticker,date,v\nA,2020-01-02,"1,234"\n'),
        "--keep": lambda: attributes("", keep=()),
        "a universe called index_5": lambda: attributes("ticker,date,v\nA,2020-01-02,1\n", keep="index_5=v"),
        "an attribute called v": lambda: universe("A,2010-01-04,\n", name="V"),
        "--name": lambda: universe("", name=None),
        "--end-column": lambda: universe("A,2010-01-04,2012-01-03\n", "ticker,from,thru\n"),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
    assert len(store.loads()) == 3


def test_the_real_files_against_pandas(store, shared_data, tmp_path):
    with lzma.open(shared_data / "securities/listings_monthly.csv.xz") as whole:
        listings = write(tmp_path, "listings.csv", b"".join(islice(whole, 32_000)))  # the first months
    spells = shared_data / "securities/sp500_ticker_start_end.csv"
    assert cli(store, "pitstore", "ingest", "attributes", listings, "--keep", "marketCap").exit_code == 0
    assert cli(store, "pitstore", "ingest", "universe", spells, "--name", "sp500").exit_code == 0
    day = "2021-03-15"
    found = store.asof(day).sql(
        "select name, ticker, arg_max_null(value, available_at) as value from attributes group by all"
    )
    found = found.dropna().set_index(["name", "ticker"])["value"]

    listed = pd.read_csv(listings, keep_default_na=False, na_values={"marketCap": ""}).query("known_at < @day")
    listed["ticker"] = listed["symbol"].str.strip().str.replace(r"/([A-Z]{1,2})$", r".\1", regex=True)
    last = listed.sort_values("known_at").drop_duplicates("ticker", keep="last").set_index("ticker")["marketCap"]
    assert found["marketcap"].astype(float).to_dict() == last.replace(0, np.nan).dropna().to_dict()
    members = pd.read_csv(spells).fillna("9999").query("start_date <= @day < end_date")["ticker"]
    assert set(found["sp500"].index[found["sp500"] == "true"]) == set(members)
