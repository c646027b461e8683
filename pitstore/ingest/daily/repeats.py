"""Leaves one row for each ticker and day. A day that a file repeats loses only the values that differ."""

from collections.abc import Callable, Sequence

import numpy as np

from pitstore.ingest.formats.batch import Batch

DIFFERENT = "different values for one ticker and day"
PARTLY_DIFFERENT = "days that appear twice for a ticker with different values; only the value that differs was left out"


def sort(batch: Batch) -> None:
    """Order the rows by a `key` that is one higher on a ticker's next trading day. Equal rows keep their order."""
    ticker = batch["ticker"].dictionary_encode().indices.to_numpy().astype(np.int64)
    batch["key"] = key = ticker << 32 | batch.array("session")
    if not (np.diff(key) >= 0).all():
        batch.table = batch.table.take(np.argsort(key, kind="stable"))


def merge(batch: Batch, values: Sequence[str], is_usable: Callable[[Batch], np.ndarray]) -> np.ndarray:
    """Sort and merge. A value that differs becomes NaN, and if the day is then of no use, its records are rejected.

    Returns the places of the days that lost a value and are still of use.
    """
    sort(batch)
    is_first = np.diff(batch.array("key"), prepend=-1) != 0
    if is_first.all():
        return np.arange(0)
    firsts, day_of_row = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    repeated = batch.table
    if "known_at" in batch:  # the row that was known last gives the time
        descending = ~batch.array("known_at").view(np.int64)  # a minus sign would overflow on NaT
        latest_first = np.lexsort((descending, day_of_row))
        batch.table = repeated.take(latest_first[firsts])
    else:
        batch.table = repeated.take(firsts)

    if "paid_at" in batch:
        batch["paid_at"] = np.fmax.reduceat(repeated["paid_at"].to_numpy(), firsts)

    differs = np.full(len(firsts), False)
    for name in values:
        numbers = repeated[name].to_numpy()
        lowest, highest = np.fmin.reduceat(numbers, firsts), np.fmax.reduceat(numbers, firsts)
        batch[name] = np.where(lowest == highest, lowest, np.nan)
        differs |= lowest < highest
    is_lost = differs & ~is_usable(batch)
    if is_lost.any():
        lost = repeated.filter(is_lost[day_of_row])
        batch.note(lost["record"].combine_chunks(), DIFFERENT, lost["date"].combine_chunks())
    return np.flatnonzero(differs & ~is_lost)
