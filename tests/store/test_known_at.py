"""Every kind of row honours a known-at time, and a later file makes none earlier unless the user names that column."""

from datetime import date

import pandas as pd
import pytest
from support import news, rows, utc

import palm

LATE, LATER = "2020-01-08 15:00Z", "2020-01-09 15:00Z"


def add_article(store, columns, **options):
    return store.ingest_articles(news("2020-01-03 15:00Z").assign(id="x", **columns), **options)


def add_return(store, columns, value=0.1, **options):
    frame = pd.DataFrame({"ticker": ["A"], "date": "2020-01-03", "ret": value})
    return store.ingest_returns(frame.assign(**columns), **options)


def add_prices(store, columns, **options):
    frame = pd.DataFrame({"ticker": "A", "date": ["2020-01-02", "2020-01-03"], "adj close": [100, 110]})
    return store.ingest_prices(frame.assign(**columns), **options)


def add_score(store, columns, value=1.0, **options):
    if not store.asof().checkpoints():
        add_article(store, {})
        store.add_checkpoint("m", cutoff="2019-12-31")
    frame = pd.DataFrame({"id": ["x"], "score": value})
    return store.ingest_scores(frame.assign(**columns), checkpoint="m", run="r", **options)


KINDS = pytest.mark.parametrize(
    ("add", "view"),
    [(add_article, "articles"), (add_return, "returns"), (add_prices, "returns"), (add_score, "scores")],
)


def check_known_from(store, view, when):
    query = f"select available_at from {view}"
    just_before = pd.Timestamp(when) - pd.Timedelta(microseconds=1)
    assert [rows(store.asof(time), query) for time in (just_before, when)] == [[], [(pd.Timestamp(when),)]]


@KINDS
def test_a_row_does_not_exist_before_it_was_known(store, add, view):
    assert "known-at time 'Known At'" in str(add(store, {"Known At": LATE}))
    check_known_from(store, view, LATE)


@KINDS
def test_a_later_file_delays_a_row_until_it_is_withdrawn(store, add, view):
    add(store, {})
    before = rows(store.asof("2020-01-03"), f"from {view}")
    delays = [add(store, {"known_at": when}).load for when in (LATE, LATER)]
    check_known_from(store, view, LATER)
    assert rows(store.asof("2020-01-03"), f"from {view}") == []
    for load in delays:
        store.withdraw(load)
    assert rows(store.asof("2020-01-03"), f"from {view}") == before != []


@KINDS
def test_only_a_named_known_at_column_makes_a_row_earlier(store, add, view):
    add(store, {"known_at": LATER})
    add(store, {})
    add(store, {"known_at": LATE})
    add(store, {"updated": LATE})
    add(store, {"updated": LATE}, known_column="updated")
    check_known_from(store, view, LATER)
    add(store, {"got": LATE}, known_column="got")
    check_known_from(store, view, LATE)


@KINDS
def test_a_delay_survives_the_withdrawal_of_the_first_delivery(store, add, view):
    first = add(store, {}).load
    add(store, {})
    add(store, {"known_at": LATE})
    store.withdraw(first)
    check_known_from(store, view, LATE)


@pytest.mark.parametrize(
    ("add", "query"), [(add_return, "select close_close from returns"), (add_score, "select score from scores")]
)
def test_an_old_value_stands_until_its_restatement_was_known(store, add, query):
    add(store, {}, value=0.1)
    add(store, {"known_at": LATE}, value=0.2)
    assert [rows(store.asof(when), query) for when in ("2020-01-07", LATE)] == [[(0.1,)], [(0.2,)]]


def test_a_return_waits_for_both_of_its_prices(store):
    add_prices(store, {"known_at": [LATER, LATE]})
    check_known_from(store, "returns", LATER)


def test_a_live_score_counts_from_its_ingest(store):
    before = store.asof()
    add_score(store, {}, live=True)
    assert (len(rows(before, "from scores")), len(rows(store.asof(), "from scores"))) == (0, 1)


@pytest.mark.parametrize(
    ("target", "trading_date", "return_date", "earned"),
    [("close-close", 8, 9, 0.09), ("open-close", 9, 9, -0.09)],
)
def test_a_late_score_earns_the_return_after_it_was_known(store, target, trading_date, return_date, earned):
    days = pd.bdate_range("2020-01-03", "2020-01-10")
    store.ingest_returns(
        pd.DataFrame({"ticker": "A", "date": days, "ret": days.day / 100, "open_close": days.day / -100})
    )
    add_score(store, {"known_at": LATE})
    assert rows(
        store.asof(target=target), "select available_at, trading_date, return_date, forward_return from scores"
    ) == [(utc("2020-01-08 15:00"), date(2020, 1, trading_date), date(2020, 1, return_date), earned)]


def test_a_late_score_is_not_set_against_a_return_from_before_it_was_known(news_store):
    articles = news_store.asof().articles()
    scores = articles[["article_id"]].assign(score=articles.index * 37 % 101)
    news_store.ingest_scores(scores, checkpoint="tiny", run="prompt")
    is_late = articles["trading_date"] > "2020-10-21"
    late = scores.assign(known_at=articles["available_at"] + is_late.astype(int) * pd.Timedelta(days=7))
    news_store.ingest_scores(late, checkpoint="tiny", run="late")
    assert palm.compare(news_store.asof(), "prompt", "late")["days"].tolist() == [3, 3]


@KINDS
@pytest.mark.parametrize(
    "mistake", [({"known_at": LATE}, {}), ({"got": LATE}, {"known_column": "got"}), ({"updated": "2023-01-05"}, {})]
)
@pytest.mark.slow
def test_a_withdrawn_time_leaves_no_trace_in_the_loads_after_it(store, add, view, mistake):
    add(store, {})
    add(store, {"known_at": LATER})
    load = add(store, mistake[0], **mistake[1]).load
    for _ in range(2):
        add(store, {})  # as a nightly ingest does
    store.withdraw(load)
    check_known_from(store, view, LATER)


@KINDS
def test_a_delay_survives_the_withdrawal_of_an_earlier_delay(store, add, view):
    add(store, {})
    load = add(store, {"known_at": LATE}).load
    add(store, {"known_at": LATER})
    store.withdraw(load)
    check_known_from(store, view, LATER)
    assert rows(store.asof("2020-01-07"), f"from {view}") == []


@KINDS
def test_nothing_makes_a_live_row_earlier(store, add, view):
    before = store.asof()
    add(store, {}, live=True)
    add(store, {})
    add(store, {"got": LATE}, known_column="got")
    assert (len(rows(before, f"from {view}")), len(rows(store.asof(), f"from {view}"))) == (0, 1)


def test_each_of_a_days_two_returns_is_delayed_or_restated_by_itself(new_store):
    def seen(*deliveries):
        store = new_store()
        for value, columns in deliveries:
            add_return(store, columns, value=value)
        return rows(store.asof("2020-01-08 12:00"), "select close_close, open_close from returns")

    assert seen((0.1, {}), (0.1, {"open_close": 0.05, "known_at": LATER})) == []
    assert seen((0.1, {"open_close": 0.05}), (0.2, {"open_close": 0.05, "known_at": LATER})) == [(0.1, 0.05)]
    assert seen((0.1, {}), (0.2, {"known_at": LATE}), (0.2, {"known_at": LATER})) == [(0.1, None)]
