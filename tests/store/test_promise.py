"""The promise itself: rows that became available after T change nothing that is seen as of T."""

import shutil
from datetime import timedelta

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import every_view, rows, utc

import palm
import pitstore
from palm.demo import synthetic_corpus

T = utc("2020-11-18 17:00")  # noon in New York: later rows share its trading date, and compete for its sample
TICKERS = ["ELM", "FIR", "NEW"]
SEEDED = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
FAILING_QUERIES = ["from articles where text::integer = 1", "select error(max(text)) from articles", "from nowhere"]

delays = st.sampled_from([timedelta(microseconds=1), timedelta(hours=1)]) | st.timedeltas(
    timedelta(hours=2), timedelta(days=60)
)
later_articles = st.lists(
    st.tuples(
        delays, st.sampled_from(TICKERS), st.sampled_from(["Elm reports record chip sales", "zzz", "0"]), st.booleans()
    ),
    min_size=1,
    max_size=30,
)
later_returns = st.lists(
    st.tuples(
        st.sampled_from(["2020-11-18", "2020-11-19", "2020-12-01"]), st.sampled_from(TICKERS), st.floats(-0.2, 0.2)
    ),
    min_size=1,
    max_size=9,
    unique_by=lambda row: row[:2],
)
later_loads = st.lists(
    st.tuples(st.just("articles"), later_articles)
    | st.tuples(st.just("returns"), later_returns)
    | st.tuples(st.just("checkpoint"), delays),
    min_size=1,
    max_size=4,
)

# Synthetic side data, as a store might come to hold it. `add_side_data` cuts it to what was known at a time.
FACTS = pd.DataFrame(
    [
        ("ELM", "2020-10-01", "2020-10-02 12:00Z", "chips", 5),
        ("ELM", "2020-10-01", "2020-11-18 17:00:00.000001Z", "restated", 6),
        ("FIR", "2020-10-30", "2020-11-05 12:00Z", "timber", 7),
        ("FIR", "2020-10-01", "2020-11-10 12:00Z", "older", 8),
        ("FIR", "2020-11-02", "2020-11-25 12:00Z", "", 0),
        ("NEW", "2020-11-30", "2020-12-01 12:00Z", "later", 9),
    ],
    columns=["ticker", "date", "known_at", "sector", "market_cap"],
)
SPELLS = pd.DataFrame(
    [("ELM", "2019-01-02", "2020-11-19"), ("FIR", "2020-01-02", "2020-11-04"), ("FIR", "2020-11-20", "2022-01-03")],
    columns=["ticker", "start_date", "end_date"],
)


def add_side_data(store, until):
    today = f"{until.tz_convert('America/New_York'):%Y-%m-%d}"
    store.ingest_attributes(FACTS[FACTS["known_at"].map(pd.Timestamp) <= until], keep="sector,market_cap")
    spells = SPELLS.assign(end_date=SPELLS["end_date"].where(SPELLS["end_date"] <= today))
    store.ingest_universe(spells[spells["start_date"] <= today], name="members")
    days = pd.bdate_range("2020-10-19", "2020-11-25")
    factors = pd.DataFrame({"date": days, "mkt_rf": (days.day % 7 - 3) / 1000})
    store.ingest_factors(factors[(days + pd.Timedelta(hours=16)).tz_localize("America/New_York") <= until])


def add(store, number, kind, drawn):
    if kind == "articles":
        # Some are stamped long before T, but were known only after it.
        stamps = [T - timedelta(days=9) if is_late else T + delay for delay, _, _, is_late in drawn]
        frame = pd.DataFrame(drawn, columns=["delay", "ticker", "title", "is_late"])
        store.ingest_articles(
            frame.assign(published_at=stamps, known_at=T + frame["delay"]), feed=["synthetic", "other"][number % 2]
        )
        score(store, after=T)
    elif kind == "returns":
        store.ingest_returns(pd.DataFrame(drawn, columns=["date", "ticker", "ret"]), unit="fraction")
    else:
        store.add_checkpoint(f"later-{number}", source="someone/model", cutoff=T + drawn)


def score(store, after=None):
    articles = store.asof().articles(after)
    store.ingest_scores(articles[["article_id"]].assign(score=articles["text"].str.len()), checkpoint="tiny", run="r")


def refusal(call):
    with pytest.raises(pitstore.PitstoreError) as caught:
        call()
    return str(caught.value)


def views(view):
    return every_view(view, runs="select * exclude (load) from runs")


def observe(view):
    return {
        **views(view),
        "open-close": rows(view.with_target("open-close"), "from run_summary"),
        "statistics": rows(view, "select column_name, min, max, count from (summarize articles)"),
        "sample": view.articles(per_day=3).to_csv(),
        "texts": view.training_set(None, per_day=3).digest,
        "status": repr(view.status()),
        "refusals": [
            refusal(lambda: view.sql(FAILING_QUERIES[1])),
            refusal(lambda: view.sql(FAILING_QUERIES[2])),
            "zzz" in refusal(lambda: view.sql(FAILING_QUERIES[0])),
            refusal(lambda: view.lineage("nothing")),
            refusal(lambda: view.compare("r", "nothing")),
            refusal(lambda: palm.fit(view, per_day=1)),
            refusal(lambda: palm.score(view, "tiny", after=T, until="2021-12-31")),
        ],
    }


def build(store, tiny_gpt2, until):
    articles, returns = synthetic_corpus()
    known = articles["published_at"].dt.tz_localize("America/New_York") <= until
    closed = (returns["date"] + pd.Timedelta(hours=16)).dt.tz_localize("America/New_York") <= until
    store.ingest_articles(articles[known], feed="synthetic", timezone="America/New_York")
    store.ingest_returns(returns[closed])
    store.add_checkpoint("tiny", source=tiny_gpt2, cutoff="2020-10-01")
    score(store)
    return store


def adapter_bytes(store):
    adapter = palm.fit(store.asof(T), steps=3, per_day=9)
    return adapter.key, {file.name: file.read_bytes() for file in adapter.path.iterdir()}


@pytest.fixture(scope="module")
def original(new_store, tiny_gpt2):
    store = build(new_store(), tiny_gpt2, T)
    add_side_data(store, T)
    seen = observe(store.asof(T))
    add_side_data(store, utc("2022-12-31"))  # so each example has this among its later rows
    return store, seen, adapter_bytes(build(new_store(), tiny_gpt2, T))


@settings(max_examples=3, **SEEDED)
@given(later_loads)
def test_later_rows_change_nothing(original, tmp_path_factory, loads):
    source, seen, weights = original
    store = pitstore.open(shutil.copy(source.path, tmp_path_factory.mktemp("later")))
    for number, load in enumerate(loads):
        add(store, number, *load)
    assert observe(store.asof(T)) == seen
    assert adapter_bytes(store) == weights


@pytest.fixture(scope="module")
def whole(new_store, tiny_gpt2):
    store = build(new_store(), tiny_gpt2, utc("2021-12-31"))
    add_side_data(store, utc("2022-12-31"))
    return store


@settings(max_examples=2, **SEEDED)
@given(
    st.integers(0, 24 * 25).map(lambda hours: utc("2020-10-27 20:00") + timedelta(hours=hours)),
    st.sampled_from(["close-close", "open-close"]),
)
@pytest.mark.slow
def test_a_view_equals_a_store_that_never_held_later_rows(whole, new_store, tiny_gpt2, when, target):
    never = build(new_store(), tiny_gpt2, when)
    add_side_data(never, when)
    assert views(whole.asof(when, target=target)) == views(never.asof(when, target=target))
    for name in ("articles", "returns", "attributes", "factors"):  # and the cut itself is the right one
        assert rows(whole.asof(when), f"from {name} order by all") == rows(never.asof(), f"from {name} order by all")
