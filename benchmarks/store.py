"""Ingest and queries at FNSPID's size, beside pandas and scipy, on SYNTHETIC files.

python -m benchmarks.store /big/disk/scratch --scale 1     # 25 GB of files, kept for the next run
python -m benchmarks.store /big/disk/scratch --genuine FOLDER     # only ingest: a sample of FNSPID, repeated to 2 GB
"""

import argparse
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pitstore
from benchmarks import synthetic_fnspid
from pitstore.ingest.fnspid import NEWS, PRICES
from pitstore.storage.database import Database

NEWS_COLUMNS = ["Date", "Article_title", "Stock_symbol", "Url", "Lsa_summary"]
GENUINE_BYTES = 2 * 10**9
N_SCORES, WINDOW = 10_000_000, {"after": "2020-12-31", "until": "2022-12-31"}


def pandas_ingest(folder: Path) -> None:
    """The baseline: the needed columns in chunks, to_datetime, drop_duplicates, Parquet. It corrects no stamp."""
    (out := folder / "parquet").mkdir(exist_ok=True)
    options: dict[str, Any] = {"usecols": NEWS_COLUMNS, "dtype": str, "keep_default_na": False, "chunksize": 100_000}
    for number, chunk in enumerate(pd.read_csv(folder / NEWS, **options)):
        chunk = chunk[chunk["Stock_symbol"] != ""]
        chunk["Date"] = pd.to_datetime(chunk["Date"], format="%Y-%m-%d %H:%M:%S UTC", utc=True)
        chunk.drop_duplicates(["Date", "Stock_symbol", "Article_title"]).to_parquet(out / f"news-{number}.parquet")
    with zipfile.ZipFile(folder / PRICES) as archive:
        names = [name for name in archive.namelist() if name.startswith("full_history/")]
        for start in range(0, len(names), 500):
            frames = []
            for name in names[start : start + 500]:
                prices = pd.read_csv(archive.open(name), usecols=["date", "open", "close", "adj close"])
                prices["date"] = pd.to_datetime(prices["date"], format="%Y-%m-%d")
                frames.append(prices.drop_duplicates("date").assign(ticker=Path(name).stem))
            pd.concat(frames).to_parquet(out / f"prices-{start}.parquet")


def our_ingest(folder: Path) -> None:
    holds, attached = [], Database.attached

    @contextmanager
    def timed_lock(database: Database, connection: Any, *, write: bool) -> Any:
        with attached(database, connection, write=write):
            start = time.perf_counter()
            yield
            holds.append((time.perf_counter() - start) * write)

    (folder / "store.duckdb").unlink(missing_ok=True)
    store = pitstore.open(folder / "store.duckdb")
    Database.attached = timed_lock
    print(store.ingest_fnspid(folder))
    print(f"longest write lock: {max(holds):.2f} s; store: {store.path.stat().st_size / 1e9:.2f} GB")


def in_own_process(function: Callable[[Path], None], folder: Path) -> float:
    """Seconds, start-up included."""
    code = f"from benchmarks.store import *; {function.__name__}(Path({str(folder)!r})); print_peak_memory()"
    print(f"{function.__name__}:", flush=True)
    return best(lambda: subprocess.run([sys.executable, "-c", code], check=True), 1)[0]


def print_peak_memory() -> None:
    """From Linux's own account, since getrusage would count the parent's peak too."""
    if (status := Path("/proc/self/status")).exists():
        print(f"peak memory: {int(status.read_text().split('VmHWM:')[1].split()[0]) * 1024 / 1e9:.2f} GB")


def best(function: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def ingest(folder: Path, scale: float) -> None:
    theirs, ours = in_own_process(pandas_ingest, folder), in_own_process(our_ingest, folder)
    print(f"ingest: pandas {theirs:.1f} s, pitstore {ours:.1f} s, ratio {theirs / ours:.2f}")


def write_repeated(sample: Path, folder: Path) -> None:
    """FNSPID's own rows have longer bodies than the synthetic ones, and neither side keeps those."""
    for name in ("Stock_news", "Stock_price"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(sample / PRICES, folder / PRICES)
    header, _, rows = (sample / NEWS).read_bytes().partition(b"\n")
    with (folder / NEWS).open("wb") as file:
        file.writelines([header + b"\n", *[rows] * (GENUINE_BYTES // len(rows))])


def fill(folder: Path, scale: float) -> None:
    """Add random scores of the default sample of two years, in as many runs as it takes."""
    view = pitstore.open(folder / "store.duckdb").asof()
    articles, rng = view.articles(**WINDOW, per_day=100), np.random.default_rng(0)
    pitstore.open(folder / "store.duckdb").add_checkpoint("random", cutoff="2020-12-31")
    for number in range(len(view.sql("from runs")), round(N_SCORES / len(articles))):
        run = view.plan_run(f"run-{number}", "random", {}, articles["available_at"].min())
        view.record_scores(run, "random", articles[["article_id"]].assign(score=rng.normal(size=len(articles))))


def queries(folder: Path, scale: float) -> None:
    from scipy.stats import spearmanr

    store = pitstore.open(folder / "store.duckdb")
    view, ticker = store.asof(), synthetic_fnspid.tickers(scale)[1]
    month = "from articles where ticker = ? and trading_date between '2019-03-01' and '2019-03-31'"
    for name, function in {
        "training set, two years": lambda: store.asof("2020-11-30").training_set("2018-11-30").texts,
        "training set, twelve years": lambda: store.asof("2020-11-30").training_set("2008-11-30").texts,
        "one ticker's month": lambda: view.sql(month, [ticker]),
        "daily_ic, one run": lambda: view.sql("from daily_ic where run = 'run-7'"),
        "the same, as of its middle": lambda: store.asof("2021-12-31").sql("from daily_ic where run = 'run-7'"),
        "run_summary, one run": lambda: view.sql("from run_summary where run = 'run-7'"),
        "compare two runs": lambda: view.compare("run-7", "run-8"),
        "status": lambda: view.status().feeds,
    }.items():
        seconds, result = best(function)
        print(f"{name}: {seconds:.2f} s ({len(result):,} rows)")
    print(f"audit: {best(store.audit, 1)[0]:.2f} s")

    fetching, scores = best(lambda: view.sql("select run, trading_date, score, forward_return from scores").dropna(), 1)

    def with_scipy() -> pd.Series:
        days = scores.groupby(["run", "trading_date"])
        return days.apply(
            lambda day: spearmanr(day["score"], day["forward_return"]).statistic if len(day) >= 8 else None
        )

    (theirs, expected), (ours, found) = best(with_scipy, 1), best(lambda: view.sql("from daily_ic"), 2)
    error = (found.set_index(["run", "trading_date"])["ic"] - expected.dropna()).abs().max(skipna=False)
    [n_scores] = view.sql("select count(*) as n from scores")["n"]
    print(
        f"daily_ic of {n_scores:,} scores: scipy {theirs:.1f} s after {fetching:.1f} s to fetch them; SQL {ours:.2f} s"
    )
    print(
        f"daily_ic ratio: {theirs / ours:.1f}, or {(theirs + fetching) / ours:.1f} with the fetch; "
        f"largest difference {error:.1e}"
    )


def main() -> None:
    steps = {"generate": synthetic_fnspid.write, "ingest": ingest, "fill": fill, "queries": queries}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=0.1, help="the share of FNSPID's size")
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    parser.add_argument("--genuine", type=Path, help="a folder with some of FNSPID's rows, in its layout")
    arguments = parser.parse_args()
    if arguments.genuine:
        write_repeated(arguments.genuine, arguments.folder / "genuine")
        ingest(arguments.folder / "genuine", arguments.scale)
        return
    folder = arguments.folder / f"fnspid-{arguments.scale:g}"
    for step in arguments.steps:
        if step != "generate" or not (folder / "store.duckdb").exists():
            steps[step](folder, arguments.scale)


if __name__ == "__main__":
    main()
