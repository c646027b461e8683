"""Other people's files, which are not part of this repository. The expected values come from pandas."""

import zipfile

import pandas as pd
import pytest
from support import cli, rows, utc


def test_the_panel(store, shared_data):
    store.ingest_fnspid(shared_data / "panel")
    source = pd.read_csv(shared_data / "panel/Stock_news/nasdaq_exteral_data.csv.gz", dtype=str)
    assert len(store.asof().articles()) == len(source.drop_duplicates(["Date", "Stock_symbol", "Article_title"]))
    with zipfile.ZipFile(shared_data / "panel/Stock_price/full_history.zip") as archive:
        prices = pd.read_csv(archive.open("full_history/PCG.csv"), index_col="date").sort_index()
    expected = prices["adj close"].pct_change().drop("2020-07-06").dropna()
    found = dict(
        rows(
            store.asof(),
            "select end_date::varchar, close_close from returns where ticker = 'PCG' and close_close is not null",
        )
    )
    assert found == pytest.approx(expected.to_dict(), abs=1e-12)


def test_genuine_fnspid_rows(store, shared_data):
    report = store.ingest_fnspid(shared_data / "fnspid-rows")
    assert (report.stored["articles"] + report.repeated["articles"], report.rejected) == (400, {})
    assert rows(store.asof(), "select bool_and(available_at > published_at + interval 1 day) from articles") == [
        (True,)
    ]
    seams = rows(store.asof(), "select ticker, end_date::varchar from returns where close_close is null")
    assert {seam for seam in seams if seam[1] != "2020-07-06"} == {("ABBV", "2020-04-02")}
    assert len(seams) == 10


@pytest.mark.parametrize(
    ("kind", "name", "options", "query", "expected"),
    [
        ("articles", "benzinga_analyst_ratings_processed.csv", [], "max(available_at) filter (ticker = 'A')", utc("2020-06-05 14:30")),
        ("articles", "AAPL_news_date_and_time_columns.csv", ["--timezone", "UTC"], "max(available_at) filter (text like 'Apple Stock: Buy, Sell, or Hold After Soaring 81%')", utc("2021-01-01 10:05")),
        ("articles", "yahoo_news_2020_processed.json.xz", ["--timezone", "UTC"], "list(ticker) filter (text like 'The fundraising landscape%')", ["GOOGL"]),
        ("prices", "yfinance_AAPL_price.csv", [], "count(*) filter (ticker = 'AAPL')", 3888),
        ("prices", "stooq_aapl_us_d.csv", ["--ticker", "AAPL", "--adjusted"], "arg_min(end_date::varchar, close_close)", "2000-09-29"),
        ("prices", "nasdaq_com_GILD.csv", ["--ticker", "GILD"], "arg_max(close_close, end_date)", pytest.approx(72.31 / 72.10 - 1)),
    ],
)  # fmt: skip
def test_other_vendors(store, shared_data, kind, name, options, query, expected):
    command = ["pitstore", "ingest", kind, shared_data / "other-layouts" / name]
    if options:
        assert options[0] in cli(store, *command).stderr
    assert cli(store, *command, *options).exit_code == 0
    assert rows(store.asof(), f"select {query} from {'articles' if kind == 'articles' else 'returns'}") == [(expected,)]
