"""Places daily records on the trading calendar, and makes rows of the returns table from them."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.parsing import cells, known_at, stamps
from pitstore.ingest.parsing.dates import DateReader
from pitstore.storage import clocks
from pitstore.storage.calendars import Calendar

KNOWN_LATE = "returns that count only from their known-at time, which is after their close"


class Sessions:
    """The calendar as arrays. A session is known by its index, so consecutive trading days differ by one."""

    def __init__(self, calendar: Calendar) -> None:
        self.market, self.zone = calendar.market, ZoneInfo(calendar.timezone)
        self.dates = calendar.sessions["session_date"].to_numpy()
        self.closes = calendar.sessions["close_at"].to_numpy()

    def days(self, texts: pa.Array, dates: DateReader) -> np.ndarray:
        """A bar's date is as written. Only an instant other than midnight is moved into market time."""
        try:
            return texts.cast(pa.date32()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            stamp = stamps.read(texts, dates, None, self.zone)
        local = clocks.to_clock(stamp.instant, self.zone)
        return np.where(stamp.is_date_only | np.isnat(stamp.instant), stamp.day, local.astype("datetime64[D]"))

    def place(self, batch: Batch, dates: DateReader) -> None:
        """Give each record its `session`, and reject those that have none that has closed."""
        batch["day"] = self.days(batch["date"], dates)
        cells.reject_unreadable(batch, batch["day"].is_null(), "date", "date")
        days = batch.array("day")
        batch["session"] = session = np.searchsorted(self.dates, days).clip(1, len(self.dates) - 1)
        batch.reject(self.dates[session] != days, f"not a trading day of {self.market}", "date")
        batch.reject(self.closes[batch.array("session")] > np.datetime64("now"), "the day has not closed yet", "date")

    def returns(
        self,
        batch: Batch,
        ends: np.ndarray,
        known: np.ndarray,
        close_close: np.ndarray,
        open_close: np.ndarray,
        left_out: np.ndarray | None = None,
    ) -> pa.Table:
        """Rows for the returns that end at these places in a batch. NaN stands for none.

        `left_out` is a change in price that is no return, such as a split.
        """
        session = batch.array("session")[ends]
        rows = {
            "ticker": batch["ticker"].take(ends),
            "start_date": self.dates[session - 1],
            "end_date": self.dates[session],
            "close_close": _nullable(close_close),
            "open_close": _nullable(open_close),
            "left_out": pa.nulls(len(ends), pa.float64()) if left_out is None else _nullable(left_out),
            "available_at": cells.instants(np.fmax(self.closes[session], known)),
            "is_stated": known_at.is_stated(batch)[ends],
        }
        return pa.table(rows)

    def count_late(self, rows: pa.Table) -> int:
        """How many of those rows are available only after their close."""
        closes = self.closes[np.searchsorted(self.dates, rows["end_date"].to_numpy())]
        return int((rows["available_at"].to_numpy() > closes).sum())


def _nullable(values: np.ndarray) -> pa.Array:
    return pa.array(values, mask=~np.isfinite(values))


def one_per_day(batch: Batch, values: list[str]) -> np.ndarray:
    """Sort by ticker and day, drop exact repeats, and reject days that disagree. Returns a number for each ticker."""
    ticker = batch["ticker"].dictionary_encode().indices.to_numpy().astype(np.int64)
    batch["key"] = key = ticker << 32 | batch.array("session")
    if "known_at" in batch:  # of exact repeats, the one that was known last is kept
        batch.table = batch.table.take(np.lexsort((~batch.array("known_at").view(np.int64), key)))
    else:
        batch.table = batch.table.take(np.argsort(key, kind="stable"))
    if (np.diff(batch.array("key")) == 0).any():
        batch.keep(~batch.table.select(["key", *values]).to_pandas().duplicated())
        batch.reject(
            pd.Series(batch.array("key")).duplicated(keep=False), "different values for one ticker and day", "date"
        )
    return batch.array("key") >> 32
