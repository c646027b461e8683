"""Times every feature, through the command line and through the Python API, on SYNTHETIC news.

    python -m benchmarks.commands --tickers 10 1000     # 15,000 and 1,500,000 headlines over five years

The model is a tiny random one, so that what shows is the time around it. `benchmarks.models` times real ones.
"""

import argparse
import logging
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import exchange_calendars
import numpy as np
import pandas as pd

import palm
import pitstore
from palm.demo import EVENTS, PRODUCTS
from pitstore.terminal import grid
from tests.support import write_tiny_gpt2

ASOF, LATE = "2020-11-30", "2023-11-30"
RULE = "select article_id, (text ilike '%record%')::integer - (text ilike '%weak%')::integer as score from articles"
REPLAYED = """
    select article_id, -arg_max(close_close, end_date) as score
    from articles join returns using (ticker)
    where end_date > today() - 7
    group by article_id
"""
STUDY = f'checkpoints = ["tiny"]\nasof = {LATE}\nuntil = 2023-12-31\nsteps = 20\n[arms.rank]\nrank = [1, 4]\n'

Features = Iterator[tuple[str, Callable[[], object]]]


def write_inputs(n_tickers: int) -> None:
    rng, n = np.random.default_rng(1), 1500 * n_tickers
    tickers = np.array([f"T{number}" for number in range(n_tickers)])
    events = [event.format(product) for group in EVENTS.values() for event in group for product in PRODUCTS]
    stamps = pd.to_datetime(rng.integers(1_546_400_000, 1_703_700_000, n), unit="s", utc=True)
    news = pd.DataFrame({"id": range(n), "published_at": stamps, "ticker": rng.choice(tickers, n)})
    news["title"] = news["ticker"] + " " + rng.choice(events, n) + " " + rng.integers(99, size=n).astype(str)
    news.to_csv("news.csv", index=False)
    later = news.loc[stamps > "2021-01-01", ["id"]]
    later.assign(score=rng.normal(size=len(later))).to_csv("scores.csv", index=False)
    days = exchange_calendars.get_calendar("XNYS", start="2019-01-01", end="2023-12-31").sessions
    returns = pd.DataFrame(rng.normal(0, 0.02, (len(days), n_tickers)), days.rename("date"), tickers)
    for name, frame in (("return", returns), ("close", 100 * (1 + returns).cumprod())):
        frame.round(4).rename_axis(columns="ticker").stack().rename(name).to_csv(f"{name}s.csv")
    _write_side_data(tickers, days, rng)
    Path("study.toml").write_text(STUDY)
    for seed, name in enumerate(("tiny", "other")):
        write_tiny_gpt2(Path(name), seed)


def _write_side_data(tickers: np.ndarray, days: pd.DatetimeIndex, rng: np.random.Generator) -> None:
    facts = pd.MultiIndex.from_product([tickers, days[::21]], names=["ticker", "date"]).to_frame()
    facts["sector"], facts["market_cap"] = facts["ticker"].str[-1] + "s", rng.lognormal(22, 1, len(facts))
    facts.to_csv("facts.csv", index=False)
    members = pd.DataFrame({"ticker": tickers[1:], "start_date": days[0], "end_date": None})
    members.to_csv("members.csv", index=False)
    pd.DataFrame({"alias": "OLD" + tickers[:5], "ticker": tickers[:5]}).to_csv("aliases.csv", index=False)
    factors = pd.DataFrame(rng.normal(0, 0.01, (len(days), 3)), days.rename("date"), ["mkt_rf", "smb", "hml"])
    factors.round(4).to_csv("factors.csv")


def features(store: pitstore.Store) -> Features:
    """Each command, with the call that does the same."""
    now = store.asof()
    yield "pitstore --help", lambda: None
    yield "palm --help", lambda: None
    yield "pitstore ingest articles news.csv", lambda: store.ingest_articles("news.csv")
    yield "pitstore ingest prices closes.csv", lambda: store.ingest_prices("closes.csv")
    yield "pitstore ingest returns returns.csv", lambda: store.ingest_returns("returns.csv")
    yield "pitstore withdraw 3", lambda: store.withdraw(3)
    for name, cutoff in (("tiny", "2019-01-01"), ("other", "2018-01-01")):
        yield (
            f"pitstore checkpoints add {name} --source {name} --cutoff {cutoff}",
            lambda name=name, cutoff=cutoff: store.add_checkpoint(name, source=name, cutoff=cutoff),
        )
    yield "pitstore checkpoints list", now.checkpoints
    yield (
        "pitstore ingest scores scores.csv --checkpoint other --run outside",
        lambda: store.ingest_scores("scores.csv", checkpoint="other", run="outside"),
    )
    yield "pitstore status", now.status
    yield "pitstore loads", store.loads
    yield "pitstore rejections", store.rejections
    yield "pitstore sql 'from daily_ic'", lambda: now.sql("from daily_ic")
    yield "pitstore sql 'from run_summary'", lambda: now.sql("from run_summary")
    yield "pitstore sql 'from articles' -o all.parquet", lambda: now.sql("from articles")
    yield f"palm fit --asof {ASOF} --name a --steps 20", lambda: palm.fit(store.asof(ASOF), name="a", steps=20)
    yield "palm score a --dry-run", lambda: palm.score(now, "a", dry_run=True)
    yield f"palm score a --from {LATE}", lambda: palm.score(now, "a", after=LATE)
    yield f"palm score a --from {LATE} --anonymize", lambda: palm.score(now, "a", after=LATE, anonymize=True)
    yield "palm compare outside outside", lambda: palm.compare(now, "outside", "outside")
    yield f"palm walk --from {LATE} --every month --steps 20", lambda: palm.walk(now, LATE, every="month", steps=20)
    yield "palm signals walk", lambda: palm.signals(now, "walk")
    yield "palm probe tiny --reference other", lambda: palm.probe(now, "tiny", reference="other")
    yield "palm study study.toml", lambda: palm.study(store, "study.toml")
    yield "palm report study", lambda: palm.report(store, "study")
    yield "palm report outside", lambda: palm.report(store, "outside")
    yield from _signals_of_ones_own(store)
    yield from _side_data_and_slices(store)
    yield "palm leaderboard", lambda: palm.leaderboard(now)
    yield "pitstore runs list", now.runs
    yield "pitstore runs drop head", lambda: store.drop_run("head")
    yield "pitstore export views.duckdb", lambda: now.export("api-views.duckdb")
    yield (
        "pitstore export some.duckdb --views scores,daily_ic",
        lambda: now.export("api-some.duckdb", "scores,daily_ic"),
    )
    yield "pitstore probe", now.probe
    yield "pitstore audit", store.audit


def _signals_of_ones_own(store: pitstore.Store) -> Features:
    now = store.asof()
    yield (
        f"palm rule tone --from 2022-12-31 --sql {shlex.quote(RULE)}",
        lambda: palm.rule(now, "tone", RULE, after="2022-12-31"),
    )
    yield (
        f"palm rule reversal --from {LATE} --sql {shlex.quote(REPLAYED)}",
        lambda: palm.rule(now, "reversal", REPLAYED, after=LATE),
    )
    yield (
        f"palm fit --asof {LATE} --head ridge --base words --name head",
        lambda: palm.fit(store.asof(LATE), "words", head="ridge", name="head"),
    )
    yield "palm score head", lambda: palm.score(now, "head")


def _side_data_and_slices(store: pitstore.Store) -> Features:
    keep = "sector,market_cap"
    yield f"pitstore ingest attributes facts.csv --keep {keep}", lambda: store.ingest_attributes("facts.csv", keep=keep)
    yield (
        "pitstore ingest universe members.csv --name members",
        lambda: store.ingest_universe("members.csv", name="members"),
    )
    yield "pitstore ingest aliases aliases.csv", lambda: store.ingest_aliases("aliases.csv")
    yield "pitstore ingest factors factors.csv", lambda: store.ingest_factors("factors.csv")
    yield (
        "palm report tone --where 'members and is_fresh' --neutralize past_return --weight market_cap",
        lambda: palm.report(store, "tone", where="members and is_fresh", neutralize="past_return", weight="market_cap"),
    )


def time_command(command: str) -> str:
    program, *words = shlex.split(command)
    start = time.perf_counter()
    done = subprocess.run([Path(sys.executable).with_name(program), *words], capture_output=True, text=True)
    if done.returncode not in (0, 3, 4):  # the last two are a probe's verdicts
        raise SystemExit(f"{command}: {done.stderr}")
    return f"{time.perf_counter() - start:.2f}"


def time_call(call: Callable[[], object]) -> str:
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickers", type=int, nargs="+", default=[10, 1000], help="with 1,500 headlines each")
    logging.disable(logging.WARNING)
    os.environ.pop("PITSTORE", None)
    for n_tickers in parser.parse_args().tickers:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(n_tickers)
            pitstore.open()
            rows = [
                [command.partition(" --sql")[0], time_command(command), time_call(call)]
                for command, call in features(pitstore.open("api.duckdb"))
            ]
        print(grid([f"{1500 * n_tickers:,} headlines", "command, s", "call, s"], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
