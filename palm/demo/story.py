"""`palm demo`: the main job with a real model, a trained head and a caught clock, all on small synthetic data."""

from collections.abc import Iterator
from pathlib import Path

import pitstore
from palm.demo.corpus import early_feed, synthetic_corpus
from palm.jobs.fit import fit
from palm.jobs.score import score
from palm.machine import Machine
from pitstore import Store
from pitstore.terminal import grid

BASE, DECISION_DATE = "distilgpt2", "2020-11-30"
HOURS_EARLY = 4


def run(folder: Path, steps: int = 60, memory: str | None = None) -> Iterator[str]:
    """Run the demo in stores of its own, yielding the story as it goes."""
    store = pitstore.open(folder / "demo.duckdb", memory=memory)
    yield from _ingest(store)
    yield from _fit_and_score_an_adapter(store, steps)
    yield from _fit_and_score_a_head(store)
    # In the first store, the early feed would be scored with the rest, and would fail its audit.
    yield from _catch_a_clock(pitstore.open(folder / "early-feed.duckdb", memory=memory), folder / "wire.csv")
    yield f"\nExplore the scores: pitstore sql --store {store.path}"


def _ingest(store: Store) -> Iterator[str]:
    articles, returns = synthetic_corpus()
    yield (
        f"1. Ingest {len(articles)} SYNTHETIC headlines, and synthetic returns with a strong effect planted in them.\n"
        "   No real signal is that strong, so expect the runs below to be flagged as suspect, as they should be."
    )
    if not _has_returns(store):
        store.ingest_articles(articles, feed="synthetic", timezone="America/New_York")
        store.ingest_returns(returns)


def _fit_and_score_an_adapter(store: Store, steps: int) -> Iterator[str]:
    yield f"\n2. Fit an adapter: teach the real {BASE} the news up to {DECISION_DATE}, in {steps} steps."
    machine = Machine()
    adapter = fit(store.asof(DECISION_DATE), BASE, steps=steps, machine=machine)
    yield str(adapter)

    yield "\n3. Score the later news. The data is synthetic, so these figures say nothing about markets.\n"
    result = score(store.asof(), adapter, machine=machine)
    yield str(result)

    query = "select trading_date::varchar, ic, n_articles from daily_ic where run = ? order by 1 limit 5"
    rows = store.asof().sql(query, [result.run]).itertuples(index=False)
    yield "\n4. Ask SQL for each day's IC, the rank correlation of scores with the returns that followed.\n"
    yield grid(["trading_date", "ic", "n_articles"], [[day, f"{ic:+.3f}", str(n)] for day, ic, n in rows])

    yield "\n5. Try to look ahead: score November's news, which the adapter has read."
    try:
        score(store.asof(), adapter, after="2020-10-31")
    except pitstore.LookaheadError as refusal:
        yield f"Refused: {refusal}"


def _fit_and_score_a_head(store: Store) -> Iterator[str]:
    yield (
        f"\n6. Train a head, a ridge regression of returns on word counts, and score the later news with it.\n"
        f"   palm fit --asof {DECISION_DATE} --head ridge --base words\n"
    )
    head = fit(store.asof(DECISION_DATE), "words", head="ridge")
    yield str(head)
    yield f"\n{score(store.asof(), head)}"


def _catch_a_clock(store: Store, news_file: Path) -> Iterator[str]:
    articles, returns = early_feed(HOURS_EARLY)
    yield (
        f"\n7. Catch a wrong clock. A second store gets {len(articles):,} SYNTHETIC headlines about price moves,\n"
        f"   with timestamps that are {HOURS_EARLY} hours too early. The probe has only the prices to go by.\n"
        f"   pitstore probe --store {store.path}\n"
    )
    if not _has_returns(store):
        articles.to_csv(news_file, index=False)  # from a file, so that the probe's remedy is a command to paste
        store.ingest_articles(news_file, feed="wire")
        store.ingest_returns(returns)
    yield str(store.asof().probe(record=False))


def _has_returns(store: Store) -> bool:
    """Returns are ingested last, so a store that has them is ready."""
    return bool(store.asof().status().returns["returns"])
