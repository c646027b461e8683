import zipfile

import pytest
from mock_hub import serving
from support import cli, news, rows, utc, write

from pitstore.ingest import fnspid

HEADER = "Unnamed: 0,Date,Article_title,Stock_symbol,Url,Publisher,Author,Article,Lsa_summary\n"
ROWS = [  # stamp, URL, available_at in UTC
    ("2020-06-05 06:30:54", "https://www.benzinga.com/news/1", "2020-06-05 14:30:54"),
    ("2020-01-06 20:00:00", "https://benzinga.com/news/2", "2020-01-07 04:00"),
    ("2020-06-05 00:00:00", "https://www.benzinga.com/news/3", "2020-06-06 05:00"),
    ("2020-01-06 00:00:00", "https://www.benzinga.com/news/4", "2020-01-07 06:00"),
    ("2020-10-31 00:00:00", "https://www.benzinga.com/news/5", "2020-11-01 06:00"),  # the second 01:00 of that night
    ("2020-06-05 00:00:00", "https://www.nasdaq.com/articles/a", "2020-06-06 03:59:59.999999"),
    ("2020-06-05 00:00:00", "https://www.nasdaq.com/articles/b-2020-06-06-0", "2020-06-07 03:59:59.999999"),
    ("2020-06-05 00:00:00", "https://www.nasdaq.com/articles/c-2020-06-01", "2020-06-06 03:59:59.999999"),
    ("2020-06-05 00:00:00", "https://www.nasdaq.com/articles/d-2020-99-99", "2020-06-06 03:59:59.999999"),
    ("2023-12-16 23:00:00", "https://www.nasdaq.com/articles/e", "2023-12-17 04:59:59.999999"),
    ("2020-06-05 06:30:54", "https://example.com/benzinga.com/f", "2020-06-05 06:30:54"),
    ("2020-06-05 06:30:54", "https://notbenzinga.com/g", "2020-06-05 06:30:54"),
    ("2020-06-05 00:00:00", "", "2020-06-06 03:59:59.999999"),
]
PRICES = "date,open,close,adj close\n2020-07-07,10,11,11\n2020-07-06,8,10,10\n2020-07-02,200,200,200\n"


@pytest.fixture
def folder(tmp_path):
    lines = [f"{n}.0,{stamp} UTC,{n:02},NA,{url},,,a body,\n" for n, (stamp, url, _) in enumerate(ROWS)]
    write(
        tmp_path, "Stock_news/nasdaq_exteral_data.csv", HEADER + "".join(lines) + "9,2020-06-05 00:00:00 UTC,x,,,,,,\n"
    )
    with zipfile.ZipFile(write(tmp_path, "Stock_price/full_history.zip", ""), "w") as archive:
        for name, text in {"na.csv": PRICES, "GOOG.csv": PRICES, "NEW.csv": "date,close\n"}.items():
            archive.writestr(f"full_history/{name}", text)
            archive.writestr(f"__MACOSX/full_history/._{name}", "\0\5\26\7")
    return tmp_path


@pytest.mark.parametrize("command", [["fnspid", "."], ["articles", "Stock_news"]])
def test_stamps_are_corrected_by_the_host(store, folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    assert "1: no ticker" in cli(store, "pitstore", "ingest", *command).stdout
    assert rows(store.asof(), "select feed, ticker, published_at, available_at from articles order by text") == [
        ("fnspid", "NA", utc(stamp), utc(available)) for stamp, _, available in ROWS
    ]


@pytest.mark.parametrize("command", [["fnspid", "."], ["prices", "Stock_price/full_history.zip"]])
def test_no_ticker_has_a_return_across_the_splice(store, folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    assert cli(store, "pitstore", "ingest", *command).exit_code == 0
    query = "select ticker, round(close_close, 9), round(open_close, 9) from returns order by ticker, end_date"
    assert rows(store.asof(), query) == [("GOOG", None, 0.25), ("GOOG", 0.1, 0.1), ("NA", None, 0.25), ("NA", 0.1, 0.1)]


@pytest.mark.parametrize("url", [{}, {"Url": ""}])
def test_a_timed_row_without_a_url_is_taken_for_benzingas(store, url):
    extract = news("2020-06-05 06:30:54 UTC", "2020-06-05 00:00:00 UTC")
    report = store.ingest_articles(extract.set_axis(["Date", "Stock_symbol", "Article_title"], axis=1).assign(**url))
    assert rows(store.asof(), "select published_at, available_at from articles order by text") == [
        (utc("2020-06-05 06:30:54"), utc("2020-06-05 14:30:54")),
        (utc("2020-06-05"), utc("2020-06-06 03:59:59.999999")),
    ]
    assert [n for remark, n in report.remarks.items() if "8 hours" in remark] == [1]


def test_an_extract_with_renamed_columns_is_known_by_its_others(store, new_store):
    extract = news(*(f"{stamp} UTC" for stamp, _, _ in ROWS)).assign(url=[url for _, url, _ in ROWS])
    extract["title"] = [f"{number:02}" for number in extract.index]
    query = "select feed, available_at from articles order by text"
    store.ingest_articles(extract.assign(lsa_summary=""))
    assert rows(store.asof(), query) == [("news", utc(available)) for _, _, available in ROWS]
    for frame, options in ((extract, {}), (extract.assign(lsa_summary=""), {"exact_times": True})):
        other = new_store()
        other.ingest_articles(frame[:1], **options)
        assert rows(other.asof(), query) == [("news", utc(ROWS[0][0]))]


def test_filters(store, folder):
    filters = ["--from", "2020-06-06", "--until", "2020-07-06", "--tickers", "na", "ZZZ", folder]
    assert "left out" in cli(store, "pitstore", "ingest", "fnspid", *filters).stdout
    assert rows(store.asof(), "select text from articles order by 1") == [("02",), ("06",)]
    assert rows(store.asof(), "select ticker, end_date::varchar from returns") == [("NA", "2020-07-06")]
    assert "nothing was stored" in cli(store, "pitstore", "ingest", "fnspid", folder, "--tickers", "ZZZ").stderr


def test_without_a_folder_it_states_size_and_licence_and_downloads_in_two_attempts(store, folder, tmp_path_factory):
    files = {name: (folder / name).read_bytes() for name in (fnspid.PRICES, fnspid.NEWS)}
    with serving({fnspid.REPOSITORY: files}, tmp_path_factory.mktemp("hub")) as hub:
        hub.cuts[fnspid.NEWS] = 500
        refusal = cli(store, "pitstore", "ingest", "fnspid").stderr
        result = cli(store, "pitstore", "ingest", "fnspid")
        assert cli(store, "pitstore", "ingest", "fnspid").exit_code == 0
    assert "Cannot download the data set Zihan1004/FNSPID" in refusal
    assert "23.8 GB" in result.stderr
    assert "non-commercial" in result.stderr
    assert len(store.asof().articles()) == len(ROWS)
    assert hub.transfers == [(fnspid.PRICES, 0), (fnspid.NEWS, 0), (fnspid.NEWS, 500)]
