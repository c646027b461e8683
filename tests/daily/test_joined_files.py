from datetime import date

import pandas as pd
import pytest
from support import cli, news, rows, utc, write

import pitstore
from pitstore.ingest import joined_files
from pitstore.reading.relations import public_views


@pytest.fixture(scope="module")
def store(new_store):
    store = new_store()
    store.ingest_articles(news(("2020-01-02", "NA"), ("2020-01-03", "7203"), ("2021-01-04", "LATER")))
    return store


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("ticker", ["NA", "7203"], ["NA", "7203"]),
        ("Symbol", ["7203", "9984"], ["7203", "9984"]),
        ("cusip", ["037833100", "594918104"], ["037833100", "594918104"]),
        ("long", ["1234567890123456789", "1"], ["1234567890123456789", "1"]),
        ("region", ["NA", "EU", ""], ["NA", "EU", None]),
        ("n", ["-1", "NA", "20"], [-1, None, 20]),
        ("x", ["1", "+.5", "1e3", ""], [1.0, 0.5, 1000.0, None]),
        ("flag", ["TRUE", "false"], [True, False]),
        ("since", ["2020-01-02", ""], [date(2020, 1, 2), None]),
        ("since", ["2020-02-30"], ["2020-02-30"]),
        ("at", ["2020-01-02T10:00:00-05:00", "2020-01-02 10:00Z"], [utc("2020-01-02 15:00"), utc("2020-01-02 10:00")]),
        ("since", ["2020-01-02 00:00:00", ""], [date(2020, 1, 2), None]),
    ],
)
def test_a_columns_type(tmp_path, name, cells, expected):
    file = write(tmp_path, "mine.csv", "\n".join([f"row,{name}", *(f"r,{cell}" for cell in cells)]))
    found = joined_files.read(file)[name].to_pylist()
    assert found == expected
    assert all(isinstance(want, type(got)) for got, want in zip(found, expected, strict=True))


def test_several_files_join_in_a_query_and_in_the_shell(store, tmp_path):
    sectors = write(tmp_path, "a=b.csv", "ticker;sector\nNA;banks\n7203;cars\nLATER;zinc\n")
    pd.DataFrame({"sector": ["banks", "cars"], "code": ["40", "25"]}).to_parquet(tmp_path / "codes.parquet")
    options = ["--with", f"Sectors={sectors}", "--with", f"codes={tmp_path}/codes.parquet", "--asof", "2020-06-30"]
    query = (
        "select ticker, code || '0' from articles join sectors using (ticker) left join codes using (sector) order by 1"
    )
    once = cli(store, "pitstore", "sql", query, "--format", "csv", *options).stdout.splitlines()
    assert once[1:] == ["7203,250", "NA,400"]
    script = cli(store, "pitstore", "sql", "--format", "csv", *options, input=f"{query};\nshow tables;\n.tables\n")
    assert script.stdout.splitlines() == once + 2 * ["name", *sorted([*public_views(), "codes", "sectors"])]


def test_times_without_a_zone_are_read_in_the_one_that_is_named(store, tmp_path):
    times = pd.to_datetime(["2020-01-02 10:00", "2020-07-02 10:00", None]).as_unit("ns")
    pd.DataFrame({"known": times, "day": times.normalize()}).to_parquet(tmp_path / "mine.parquet")
    options = ["--with", f"mine={tmp_path}/mine.parquet", "--timezone", "America/New_York", "--format", "csv"]
    found = cli(store, "pitstore", "sql", "select hour(known), day from mine", *options).stdout.splitlines()
    assert found[1:] == ["15,2020-01-02", "14,2020-07-02", ","]


def test_show_tables_lists_nothing_private_even_beside_a_view(store):
    listed = rows(store.asof(), "select name from (show tables) where exists(from articles) order by name")
    assert listed == [(name,) for name in public_views()]
    for query in ("show all tables", "show tables from _store", "show databases", "from duckdb_views"):
        with pytest.raises(pitstore.QueryError, match="views"):
            store.asof().sql(query)
    for query in ("from 'mine.csv'", "from read_csv('mine.csv')"):
        with pytest.raises(pitstore.QueryError, match="--with NAME=FILE"):
            store.asof().sql(query)


@pytest.mark.parametrize(
    ("option", "content", "refusal"),
    [
        ("mine.csv", "a,b\n1,2", "is not NAME=FILE"),
        ("a'b=mine.csv", "a,b\n1,2", "is not NAME=FILE"),
        ("query=mine.csv", "a,b\n1,2", "is taken"),
        ("Returns=mine.csv", "a,b\n1,2", "reserved by the store"),
        ("x=other.csv", "a,b\n1,2", "no file other.csv"),
        ("x=mine.csv", "", "is empty"),
        ("x=mine.csv", "a,A\n1,2", "several columns named 'a'"),
        ("x=mine.csv", "ticker,b\nA,2\nB\n", "record 3"),
        ("x=mine.csv", "a,b\n1,2020-01-02 10:00", "Pass --timezone"),
        ("x=mine.csv", "PAR1 cut short", "Cannot read mine.csv"),
    ],
)
def test_bad_files_are_refused(store, tmp_path, monkeypatch, option, content, refusal):
    monkeypatch.chdir(write(tmp_path, "mine.csv", content).parent)
    result = cli(store, "pitstore", "sql", "select 1", "--with", option)
    assert result.exit_code != 0
    assert refusal in result.stderr


@pytest.mark.parametrize("column", ["known", "Known.at"])
def test_a_dataframes_times_without_a_zone_never_meet_an_instant(store, column):
    """The article is available at the end of 2 January in New York, which is 05:00 UTC on the 3rd."""
    view, local = store.asof("2020-01-02"), pd.Series(pd.to_datetime(["2020-01-03 02:00"]))
    query = f'select count(*) as n from articles join mine on "{column}" <= available_at'

    def joined(times, query=query):
        return view.sql(query, mine=pd.DataFrame({column: times}))["n"].item()

    with pytest.raises(pitstore.QueryError, match=f"'{column}' in mine have no time zone"):
        joined(local)
    assert joined(local.dt.tz_localize("America/New_York")) == 0
    assert joined(local, query.replace(" <=", " at time zone 'America/New_York' <=")) == 0
    assert joined(pd.to_datetime(["2020-01-02"])) == 1
    assert joined(local, f'select count("{column}") as n from mine') == 1
