"""Takes a vendor's daily total returns as they are, each dated by the day on which it ends."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.loader import Loader, loading
from pitstore.ingest.options import ReturnOptions
from pitstore.ingest.parsing import cells, days
from pitstore.ingest.parsing.known_at import KnownAt, known_times
from pitstore.ingest.parsing.numbers import NumberReader
from pitstore.ingest.report import IngestReport
from pitstore.storage.database import Database

CRSP_MISSING = (-55, -66, -77, -88, -99)
VALUES = ("close_close", "open_close", "delisting")


def ingest(database: Database, sources: Sources, options: ReturnOptions) -> IngestReport:
    with loading(database, live=options.live) as loader:
        loader.read(sources, options, partial(read, loader, days.Sessions(loader.calendar), options), "returns")
    return loader.report


def read(loader: Loader, sessions: days.Sessions, options: ReturnOptions, table: Table) -> None:
    header = table.header
    date = header.require(columns.DAY, options.date_column, "dates", "Name it with --date-column.")
    places = {
        "ticker": cells.ticker_column(table, options),
        "start": header.find(columns.START),
        "close_close": header.require(
            columns.RETURN, options.return_column, "returns", "Name it with --return-column."
        ),
        "open_close": header.find(columns.OPEN_CLOSE),
        "delisting": header.find(columns.DELISTING),
    }
    known = KnownAt(table, options, sessions.zone)
    places |= known.places
    loader.describe(table, {"date": date, **places})
    dates = cells.date_reader(table, date, options)
    numbers = {name: cells.number_reader(table, places[name], options) for name in VALUES}
    for batch in table.batches(date=date, **places):
        cells.read_tickers(batch, options.ticker)
        sessions.place(batch, dates)
        known.read(batch)
        if "start" in batch:
            is_daily = sessions.days(batch["start"], dates) == sessions.dates[batch.array("session") - 1]
            batch.reject(~is_daily, "does not start on the trading day before", "start")
        elif "delisting" not in batch and _is_periodic(sessions, batch):
            raise InputError(
                f"{table.file} has returns only at the ends of weeks or months, so they seem not to be daily. "
                "If they are, add a start_date column with the trading day before each."
            )
        own, within, delisting = (_fractions(batch, name, numbers[name], options.unit) for name in VALUES)
        batch["total"] = np.where(np.isnan(delisting), own, (1 + np.nan_to_num(own)) * (1 + delisting) - 1)
        batch["within"] = within
        batch.reject(np.isnan(batch.array("total")) & np.isnan(within), "no readable return", "close_close")
        batch.reject((batch.array("total") < -1) | (batch.array("within") < -1), "a loss of over 100%", "close_close")
        days.one_per_day(batch, ["total", "within"])
        every = np.arange(len(batch))
        rows = sessions.returns(batch, every, known_times(batch), batch.array("total"), batch.array("within"))
        if known.places:
            loader.remark(days.KNOWN_LATE, sessions.count_late(rows))
        loader.take("returns", rows, batch)


def _is_periodic(sessions: days.Sessions, batch: Batch) -> bool:
    session = np.unique(batch.array("session"))
    last, following = (pd.DatetimeIndex(sessions.dates[session + step]) for step in (0, 1))
    return len(session) >= 3 and any((last.to_period(period) != following.to_period(period)).all() for period in "WM")


def _fractions(batch: Batch, name: str, read_numbers: NumberReader, unit: str | None) -> np.ndarray:
    """Scale what has no percent sign. Without a unit, refuse values that look like percentages."""
    if name not in batch:
        return np.full(len(batch), np.nan)
    values = read_numbers(batch[name])
    is_bare = ~np.asarray(pc.match_substring(batch[name], "%"))
    if unit == "percent":
        return np.where(is_bare, values / 100, values)
    values = np.where(np.isin(values, CRSP_MISSING), np.nan, values)
    moves = np.abs(values[is_bare & np.isfinite(values) & (values != 0)])
    is_usually_large = name != "delisting" and len(moves) >= 3 and np.median(moves) > 0.25
    if unit is None and (is_usually_large or (values[is_bare] < -1).any()):
        row = np.nanargmin(values) if (values < -1).any() else np.nanargmax(np.abs(values))
        raise InputError(
            f"{batch.file}, record {batch['record'][row]}: returns such as '{batch[name][row]}' look like percentages. "
            "Pass --unit percent if 1.5 means 1.5%, or --unit fraction if it means 150%."
        )
    return values
