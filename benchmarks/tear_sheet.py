"""Set the desk views against alphalens-reloaded on the same real input: agreement, then time, the sides taking turns.

python -m benchmarks.tear_sheet --data FNSPID_FOLDER
"""

import contextlib
import io
import statistics
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

import pitstore
from palm.reports.tear_sheet import tear_sheet
from pitstore.terminal import grid

RUN = "words"
GOOD, BAD = "beat|upgrade|rise|gain|buy|strong|record", "miss|downgrade|fall|drop|sell|weak|cut"


class Results(NamedTuple):
    """Each has a column for each horizon."""

    ic: pd.DataFrame  # by date
    quantiles: pd.DataFrame  # by quantile: the mean excess return


def add_word_list_run(store: pitstore.Store, after: str, run: str = RUN) -> None:
    """A word-list signal on the real headlines. Seeded noise breaks its ties, which alphalens cannot bin."""
    articles = store.asof().articles(after, per_day=100)
    text, noise = articles["text"].str.lower(), np.random.default_rng(0).normal(0, 0.1, len(articles))
    scores = articles[["article_id"]].assign(score=text.str.count(GOOD) - text.str.count(BAD) + noise)
    store.add_checkpoint("word-list", cutoff="2018-12-31")
    store.ingest_scores(scores, checkpoint="word-list", run=run)


def alphalens_input(view: pitstore.View, data: Path) -> tuple[pd.Series, pd.DataFrame]:
    """The factor, averaged by pandas from the articles' scores, and adjusted closes straight from the price files."""
    scores = view.sql("select trading_date as date, ticker as asset, score from scores where run = ?", [RUN])
    factor = scores.astype({"date": "datetime64[ns]"}).groupby(["date", "asset"])["score"].mean()
    with zipfile.ZipFile(data / "Stock_price" / "full_history.zip") as archive:
        closes = {
            Path(name).stem.upper(): pd.read_csv(archive.open(name), index_col="date")["adj close"]
            for name in archive.namelist()
            if name.endswith(".csv") and "__MACOSX" not in name
        }
    prices = pd.DataFrame(closes).sort_index()
    prices.index = pd.DatetimeIndex(prices.index).as_unit("ns")
    return factor, prices


def theirs(factor: pd.Series, prices: pd.DataFrame, horizons: Sequence[int]) -> Results:
    from alphalens import performance, utils

    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        data = utils.get_clean_factor_and_forward_returns(factor, prices, periods=horizons, filter_zscore=None)
        frames = performance.factor_information_coefficient(data), performance.mean_return_by_quantile(data)[0]
    return Results(*(frame.set_axis(list(horizons), axis=1).dropna() for frame in frames))


def ours(view: pitstore.View, name: str, horizons: Sequence[int]) -> pd.DataFrame:
    return view.sql(f"from {name} where run = ? and horizon in ({', '.join(map(str, horizons))})", [RUN])


def disagreement(view: pitstore.View, factor: pd.Series, prices: pd.DataFrame, horizon: int) -> list[float]:
    """The days compared, and the largest differences in a day's IC, the mean IC and a quantile's mean return.

    One horizon at a time: alphalens drops a row from every horizon if the longest is not known.
    """
    ic, quantiles = (frame[horizon] for frame in theirs(factor, prices, [horizon]))
    daily = ours(view, "daily_horizon_ic", [horizon]).set_index("trading_date")["ic"]
    summary = ours(view, "horizon_summary", [horizon]).iloc[0]
    excess = summary[[f"excess_{fifth}" for fifth in range(1, 6)]].to_numpy(float)
    differences = daily - ic, summary["ic"] - ic.mean(), excess - quantiles.to_numpy()
    return [len(daily), *(float(np.abs(np.asarray(difference)).max()) for difference in differences)]


def daily_series(view: pitstore.View, horizons: Sequence[int]) -> list[pd.DataFrame]:
    return [ours(view, name, horizons) for name in ("daily_horizon_ic", "daily_quantiles")]


def race(sides: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Each side's median seconds."""
    seconds: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, taken in zip(sides, seconds, strict=True):
            start = time.perf_counter()
            side()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in seconds]


@click.command()
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), help="In FNSPID's layout.")
@click.option("--from", "after", default="2020-12-31")
@click.option("--other-runs", default=9, help="Further runs in the store, which the queries have to pass over.")
@click.option("--rounds", default=3)
def main(data: Path, after: str, other_runs: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = pitstore.open(Path(folder, "benchmark.duckdb"))
        store.ingest_fnspid(data)
        for run in [RUN, *(f"other-{number}" for number in range(other_runs))]:
            add_word_list_run(store, after, run)
        view = store.asof()
        factor, prices = alphalens_input(view, data)
        click.echo(f"{len(factor):,} ticker-days, in a store of {other_runs + 1} runs\n")
        rows = [[str(h), *(f"{x:.3g}" for x in disagreement(view, factor, prices, h))] for h in (1, 5, 10, 20)]
        click.echo(
            grid(["horizon", "days", "largest difference in a day's IC", "in the mean", "in a quantile"], rows) + "\n"
        )
        rows = []
        for label, horizons in (("1", [1]), ("1, 5, 10", [1, 5, 10]), ("1 to 20", list(range(1, 21)))):
            sides = partial(ours, view, "horizon_summary"), partial(daily_series, view), partial(theirs, factor, prices)
            *own, other = race([partial(side, horizons) for side in sides], rounds)
            rows.append([label, f"{other:.2f}", *(cell for s in own for cell in (f"{s:.2f}", f"{s / other:.3f}"))])
        click.echo(
            grid(["horizons", "alphalens, s", "horizon_summary, s", "ratio", "two daily views, s", "ratio"], rows)
        )
        click.echo(f"\nThe whole tear sheet: {race([lambda: tear_sheet(view, RUN).html()], rounds)[0]:.1f} s")


if __name__ == "__main__":
    main()
