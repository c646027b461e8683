import hashlib
import uuid

import pandas as pd
import pytest
from support import news

import pitstore


def ids(frame):
    return set(frame["article_id"])


def test_an_id_is_the_md5_of_feed_ticker_stamp_and_text(store):
    store.ingest_articles(news(("2020-01-02 00:00:01Z", "a", "né")), feed="wire")
    digest = hashlib.md5("wire\x1fA\x1f1577923201000000\x1fné".encode()).hexdigest()
    assert ids(store.asof().articles()) == {str(uuid.UUID(digest))}


def test_the_sample_is_the_lowest_ids_of_each_trading_date(news_store):
    view = news_store.asof()
    for per_day in (1, 5, 50):
        assert ids(view.articles(per_day=per_day)) == ids(
            view.articles().sort_values("article_id").groupby("trading_date").head(per_day)
        )
    assert ids(view.with_target("open-close").articles(per_day=5)) == ids(view.articles(per_day=5))
    assert len(view.articles(per_day="all")) == 624


def test_the_filter_comes_before_the_sample_and_the_window_after(store):
    store.ingest_articles(news(*[(f"2020-01-02 {hour}:00Z", ticker) for hour in range(10, 20) for ticker in "AB"]))
    view = store.asof()
    assert view.articles(per_day=4, tickers="b")["ticker"].tolist() == ["B"] * 4
    assert view.articles(per_day=4, feeds=["other"]).empty
    assert view.articles(tickers=[]).empty
    early, late = view.articles(until="2020-01-02 14:00Z", per_day=6), view.articles("2020-01-02 14:00Z", per_day=6)
    assert sorted([*ids(early), *ids(late)]) == sorted(ids(view.articles(per_day=6)))


def test_the_sample_does_not_depend_on_the_order_of_ingest(news_store, store):
    from palm.demo import synthetic_corpus

    shuffled = synthetic_corpus()[0].sample(frac=1, random_state=1)
    for part in (shuffled[:200], shuffled[200:]):
        store.ingest_articles(part, feed="synthetic", timezone="America/New_York")
    assert store.asof().training_set(None, per_day=3).texts == news_store.asof().training_set(None, per_day=3).texts


def test_a_text_under_many_tickers_counts_once_for_fitting(store):
    store.ingest_articles(news(("2020-01-02", "A,B,C", "one"), ("2020-01-03", "A", "two"), ("2020-01-01", "A", "old")))
    texts = store.asof().training_set("2020-01-01")
    assert (sorted(texts.texts), texts.n_articles) == (["one", "two"], 4)


@pytest.mark.parametrize("selection", [{}, {"per_day": 5, "after": "2020-11-01"}])
def test_batches_add_up_to_the_whole(news_store, selection):
    batches = list(news_store.asof().batches(100, **selection))
    assert max(map(len, batches)) <= 112
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), news_store.asof().articles(**selection))


@pytest.mark.parametrize("per_day", [0, -1, 2.5, "many"])
def test_a_bad_sample_size(store, per_day):
    with pytest.raises(pitstore.InputError, match="--per-day"):
        store.asof().articles(per_day=per_day)
