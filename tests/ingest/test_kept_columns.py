"""`--keep`: a file's other columns, stored beside each article."""

import duckdb
import pandas as pd
import pytest
from support import chunk_articles, news, rows, write

from pitstore import InputError
from pitstore.reading import export
from pitstore.terms import ARTICLE_COLUMNS

NEWS = news("2020-01-06 15:00Z", "2020-01-07 15:00Z", "2020-01-08 15:00Z")


def kept(view, columns):
    return rows(view, f"select {columns} from articles order by text")


def test_kept_columns_are_numbers_or_text_as_written(store):
    frame = NEWS.assign(
        **{
            "Source Name": ['A "B"\\', "Café", None],
            "Relevance": [0.5, None, 2],
            "cik": ["0012", "34", "5"],
            "url": "u",
        }
    )
    report = store.ingest_articles(frame, keep=["source name,RELEVANCE", "filer=cik"])
    expected = [('A "B"\\', 0.5, "0012"), ("Café", None, "34"), (None, 2.0, "5")]
    assert kept(store.asof(), "source_name, relevance, filer") == expected
    assert store.asof().articles()["filer"].tolist() == ["0012", "34", "5"]
    assert kept(store.asof("2020-01-06"), "relevance") == [(0.5,)]
    assert "columns left out: 'url'" in repr(report)


def test_decimal_commas_are_numbers_and_other_commas_are_text(store, tmp_path):
    text = "date;ticker;title;relevance;tags\n2020-01-06;A;x;0,85;1,2\n2020-01-07;A;y;1 250,5;oil,gas\n"
    store.ingest_articles(write(tmp_path, "news.csv", text), keep="relevance,tags")
    assert kept(store.asof(), "relevance, tags") == [(0.85, "1,2"), (1250.5, "oil,gas")]


def test_a_later_file_adds_and_corrects_values_and_a_withdrawal_leaves_no_trace(store):
    first = store.ingest_articles(NEWS)
    ids = kept(store.asof(), "article_id, available_at")
    added = store.ingest_articles(NEWS.assign(publisher="P"), keep="publisher")
    scored = store.ingest_articles(NEWS.assign(relevance=[1, 2, 3]), keep="relevance")
    corrected = store.ingest_articles(NEWS[:1].assign(publisher="Q"), keep="publisher")
    assert store.ingest_articles(NEWS).repeated["articles"] == 3
    assert kept(store.asof(), "article_id, available_at") == ids
    assert kept(store.asof(), "publisher, relevance") == [("Q", 1), ("P", 2), ("P", 3)]
    assert kept(store.asof(load=scored.load), "publisher") == [("P",)] * 3
    assert "publisher" not in store.asof(load=first.load).articles()
    store.withdraw(added.load)
    assert kept(store.asof(), "publisher, relevance") == [("Q", 1), (None, 2), (None, 3)]
    store.withdraw(corrected.load)
    store.withdraw(scored.load)
    assert set(store.asof().articles()) == set(ARTICLE_COLUMNS) - {"kept"}
    assert kept(store.asof(), "article_id, available_at") == ids


def test_a_value_that_is_restated_live_does_not_rewrite_the_past(store):
    store.ingest_articles(NEWS.assign(relevance=1), keep="relevance")
    store.ingest_articles(NEWS.assign(relevance=9, id=["a", "b", "c"]), keep="relevance", live=True)
    assert kept(store.asof("2020-02-01"), "relevance") == [(1,)] * 3


@pytest.mark.parametrize("how", ["together", "chunks", "commands"])
def test_of_copies_the_last_value_counts_however_they_are_split(store, monkeypatch, how):
    copies = [NEWS[:1].assign(publisher=name) for name in ("B", "A", None)]
    if how == "chunks":
        chunk_articles(monkeypatch, 1)
    for sources in {"together": [pd.concat(copies)], "chunks": [copies], "commands": copies}[how]:
        store.ingest_articles(sources, keep="publisher")
    assert kept(store.asof(), "publisher") == [("A",)]


def test_a_column_is_text_once_any_load_has_put_text_in_it(store):
    store.ingest_articles(NEWS[:1].assign(rank=[7]), keep="rank")
    store.ingest_articles(NEWS[1:2].assign(rank=[None]), keep="rank")
    assert kept(store.asof(), "rank") == [(7.0,), (None,)]
    store.ingest_articles(NEWS[2:].assign(rank=["top"]), keep="rank")
    assert kept(store.asof(), "rank") == [("7",), (None,), ("top",)]


@pytest.mark.parametrize("name", ['x"; drop table y; --', "it's", "$asof", "select", "a/b~c", "_articles", "来源"])
def test_a_column_s_name_stays_text(store, name):
    store.ingest_articles(NEWS.assign(**{name: "v"}), keep=name)
    assert store.asof().sql("from articles").iloc[:, -1].tolist() == ["v"] * 3


@pytest.mark.parametrize(
    ("keep", "message"),
    [("ticker", "vendor_ticker=ticker"), ("a=title,a=ticker", "name of its own"), ("nope", "no column 'nope'")],
)
def test_what_cannot_be_kept(store, keep, message):
    with pytest.raises(InputError, match=message):
        store.ingest_articles(NEWS, keep=keep)


def test_each_ticker_s_article_keeps_its_own_relevance(new_store, tmp_path):
    items = [{"ticker": "a", "relevance_score": "0.9"}, {"ticker": "B", "relevance_score": 0.2}, {"ticker": "C"}]
    frame = pd.DataFrame({"time_published": ["2020-01-06"], "title": "x", "ticker_sentiment": [items]})
    for source in (frame, write(tmp_path, "feed.json", f'{{"feed": {frame.to_json(orient="records")}}}')):
        store = new_store()
        store.ingest_articles(source, keep="relevance=ticker_sentiment.relevance_score")
        assert rows(store.asof(), "select ticker, relevance from articles order by 1") == [
            ("A", 0.9),
            ("B", 0.2),
            ("C", None),
        ]


def test_a_value_is_not_moved_to_before_it_was_known(store):
    first = NEWS[:1].assign(relevance=0.1, known_at="2020-01-07")
    for frame in (first, first.assign(relevance=0.9, known_at="2020-06-01")):
        store.ingest_articles(frame, keep="relevance")
    store.ingest_articles(first, known_column="known_at")
    assert kept(store.asof("2020-01-08"), "relevance") == [(0.1,)]


def test_a_column_named_run_does_not_keep_its_articles_out_of_an_export(store, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "public_views", lambda: ["articles", "daily_ic"])
    store.ingest_articles(news("2020-01-02").assign(run="morning"), keep="run")
    with duckdb.connect(store.asof().export(tmp_path / "out.duckdb")) as exported:
        assert exported.execute("select run from articles").fetchall() == [("morning",)]
