"""Reads a DataFrame as text cells, a batch at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pitstore.ingest.formats import spelling
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.columns import plain
from pitstore.ingest.formats.table import Table

BATCH_ROWS = 100_000


def table(file: str, frame: pd.DataFrame) -> Table:
    """The frame's columns, and the levels of its index that are named or hold dates."""
    if frame.columns.nlevels == 2:
        frame = _stack_tickers(frame)
    names = [str(name) for name in frame.columns]
    series = [values for _, values in frame.items()]
    for level in range(frame.index.nlevels):
        index = frame.index.get_level_values(level)
        name = _index_name(index)
        if name is not None and plain(name) not in map(plain, names):
            names.append(name)
            series.append(index.to_series())

    def read(wanted: dict[str, int]) -> Iterator[Batch]:
        for start in range(0, len(frame), BATCH_ROWS):
            stop = min(start + BATCH_ROWS, len(frame))
            cells = {name: spelling.of_series(series[place].iloc[start:stop]) for name, place in wanted.items()}
            yield Batch(file, cells, np.arange(start, stop) + 1)

    return Table(file, names, read)


def _stack_tickers(frame: pd.DataFrame) -> pd.DataFrame:
    """yfinance gives a column for each field and ticker, in either order. Give a row for each day and ticker."""
    second_level = {plain(str(name)) for name in frame.columns.get_level_values(1)}
    level_names = ["ticker", None] if "close" in second_level else [None, "ticker"]
    return frame.rename_axis(columns=level_names).stack("ticker").dropna(how="all")


def _index_name(index: pd.Index) -> str | None:
    if index.name:
        return str(index.name)
    if isinstance(index, pd.DatetimeIndex):
        return "date"
    return None
