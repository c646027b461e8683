"""Articles that release 0.1.0 stored too early keep their id and time, until their load is withdrawn."""

import json

import duckdb
from support import news, rows, utc

QUERY = "select article_id, available_at from articles"
OLD_REMARK = "timed rows of FNSPID that cannot be corrected without its Url column, and may be 8 hours early"


def store_as_written(store, stamp, remarks):
    """One article as 0.1.0 left it, whatever the columns of its file."""
    store.ingest_articles(news(stamp))
    with duckdb.connect(store.path) as connection:
        connection.execute("update articles set has_exact_times = null")
        connection.execute("update loads set detail = ? where load = 1", [json.dumps({"remarks": remarks})])
    return rows(store.asof(), QUERY)


def test_an_fnspid_extract(store):
    [(article_id, _)] = stored = store_as_written(store, "2020-06-05 06:30:54 UTC", {OLD_REMARK: 1})
    extract = news("2020-06-05 06:30:54 UTC").set_axis(["Date", "Stock_symbol", "Article_title"], axis=1)
    assert store.ingest_articles(extract).repeated["articles"] == 1
    assert rows(store.asof(), QUERY) == stored
    [remark] = store.audit().remarks
    assert "1 article from an FNSPID file" in remark
    assert "(1, 2)" in remark

    store.withdraw(1)
    store.withdraw(2)
    store.ingest_articles(extract)
    assert (rows(store.asof(), QUERY), store.audit().remarks) == ([(article_id, utc("2020-06-05 14:30:54"))], [])


def test_an_fnspid_extract_with_renamed_columns(store):
    stored = store_as_written(store, "2020-06-05 06:30:54 UTC", {})
    extract = news("2020-06-05 06:30:54 UTC").assign(Url="https://www.benzinga.com/news/1", Lsa_summary="")
    assert store.ingest_articles(extract).repeated["articles"] == 1
    assert rows(store.asof(), QUERY) == stored


def test_finnhubs_marketwatch(store):
    [(article_id, _)] = stored = store_as_written(store, "1709569860", {})
    file = news("1709569860").set_axis(["datetime", "related", "headline"], axis=1)
    file = file.assign(category="company", source="MarketWatch")
    assert store.ingest_articles(file).repeated["articles"] == 1
    assert rows(store.asof(), QUERY) == stored

    store.ingest_articles(file, delay="MarketWatch=1s")
    assert rows(store.asof(), QUERY) == [(article_id, utc("2024-03-04 21:31:01"))]
