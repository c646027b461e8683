"""Turns daily prices into returns. The prices are not kept: adjusted levels contain later splits and dividends."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath

import numpy as np
import pandas as pd
import pyarrow as pa

from pitstore.errors import InputError
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import DATA_SUFFIXES, Sources, Table
from pitstore.ingest.loader import Loader, loading
from pitstore.ingest.options import PriceOptions
from pitstore.ingest.parsing import cells, days
from pitstore.ingest.parsing.cells import Filter
from pitstore.ingest.parsing.known_at import KnownAt, known_times
from pitstore.ingest.report import IngestReport
from pitstore.storage.database import Database

# FNSPID joins two downloads here. A split between them leaves no mark in the ratio that finds other seams.
FNSPID_SEAM = np.datetime64("2020-07-06")
FNSPID_FOLDER = "full_history"
FNSPID_COLUMNS = {"date", "open", "high", "low", "close", "adjclose", "volume"}
# How far from each ratio a split can land, given the day's own move. 3:2 is narrow: real falls of a third abound.
SPLITS = {1.5: 0.04} | dict.fromkeys((2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100), 0.12)
SYMBOL = re.compile(r"\^?[A-Z]{1,5}([.-][A-Z]{1,2})?")
NOT_SYMBOLS = re.compile("BARS|CLOSE|DAILY|DATA|EOD|FILE|INPUT|NEW|OHLCV?|OLD|PRICE|PX|QUOTE|STOCK|TABLE|TEST")
TOO_SHORT = (
    "prices that gave no return, because the previous trading day is missing from their file "
    "(a file has to overlap the previous one by a day)"
)
AT_SEAM = "close-to-close returns skipped, because the prices are adjusted differently before and after that day"
NO_DIVIDENDS = "files with no adjusted close, whose returns lack any dividends that the closes do"


def ingest(database: Database, sources: Sources, options: PriceOptions) -> IngestReport:
    with loading(database, live=options.live) as loader:
        loader.read(sources, options, partial(read, loader, days.Sessions(loader.calendar), options, None), "returns")
    return loader.report


def read(loader: Loader, sessions: days.Sessions, options: PriceOptions, fnspid: Filter | None, table: Table) -> None:
    """Read one file. `fnspid` is the filter of an FNSPID ingest, whose files are all named after their tickers."""
    is_fnspid = fnspid is not None or _is_from_fnspid(table)
    if fnspid and fnspid.tickers is not None and _stem(table) not in fnspid.tickers:
        loader.leave_out(1)
        return
    for series, ticker, n_header_rows in _series(table):
        known = KnownAt(series, options, sessions.zone)
        places = _find_columns(series, options) | known.places
        batch = series.whole(**places)
        batch.keep(batch.array("record") > n_header_rows)
        if not len(batch):
            loader.account(batch, 0)
            continue
        if places["ticker"] is None:
            ticker = options.ticker or ticker or (_stem(table) if is_fnspid else _ticker_from_name(table))
        if not is_fnspid:
            loader.describe(series, places | ({"ticker": repr(ticker)} if places["ticker"] is None else {}))
        cells.read_tickers(batch, ticker)
        sessions.place(batch, cells.date_reader(series, places["date"] or 0, options))
        known.read(batch)
        for name in ("close", "adjusted", "open"):
            if name in batch:
                batch[f"{name}_price"] = cells.number_reader(series, places[name], options)(batch[name])
        for name in ("close", "adjusted"):
            if name in batch:
                batch.reject(~(batch.array(f"{name}_price") > 0), "no positive close", name)
        rows = _returns(loader, sessions, batch, options, is_fnspid=is_fnspid)
        if known.places:
            loader.remark(days.KNOWN_LATE, sessions.count_late(rows))
        if fnspid:
            kept = rows.filter(fnspid.has_time(rows["available_at"].to_numpy()))
            loader.leave_out(len(rows) - len(kept))
            rows = kept
        loader.take("returns", rows, batch)


def _is_from_fnspid(table: Table) -> bool:
    """FNSPID's prices are known by the exact name of their folder and by their columns, together."""
    if Path(table.file).absolute().parent.name != FNSPID_FOLDER:
        return False
    names = {columns.plain(name) for name in table.header.names}
    return {"date", "open", "close", "adjclose"} <= names <= FNSPID_COLUMNS


def _series(table: Table) -> Iterator[tuple[Table, str | None, int]]:
    """The table itself or, under yfinance's three header rows, a table for each ticker and where they end."""
    names = table.header.names
    if names[0] == "Price":
        head = next(table.batches(**{str(place): place for place in range(len(names))})).table[:2].to_pylist()
        if [row["0"] for row in head] == ["Ticker", "Date"]:
            owners = [head[0][str(place)] for place in range(len(names))]
            for ticker in dict.fromkeys(filter(None, owners[1:])):
                own = [name if owner == ticker else "" for name, owner in zip(names, owners, strict=True)]
                yield table.renamed(["Date", *own[1:]]), ticker, head[1]["record"]
            return
    yield table, None, 0


def _find_columns(table: Table, options: PriceOptions) -> dict[str, int | None]:
    header = table.header
    close, adjusted = header.find(columns.CLOSE), header.find(columns.ADJUSTED_CLOSE)
    named = header.require(
        columns.ADJUSTED_CLOSE + columns.CLOSE, options.close_column, "closes", "Name it with --close-column."
    )
    if named not in (close, adjusted):  # beside a plain close, which the open belongs with, it is the adjusted one
        close, adjusted = (named, adjusted) if close is None else (close, named)
    return {
        "date": header.require(columns.DAY, options.date_column, "dates", "Name it with --date-column."),
        "ticker": cells.ticker_column(table, options, is_needed=False),
        "close": close,
        "adjusted": adjusted,
        "open": None if close is None else header.find(columns.OPEN),  # an open cannot be set against an adjusted close
    }


def _stem(table: Table) -> str:
    name = PurePath(table.file).name
    while PurePath(name).suffix.lower() in DATA_SUFFIXES:
        name = PurePath(name).stem
    return name.upper()


def _ticker_from_name(table: Table) -> str:
    stem = _stem(table)
    if not SYMBOL.fullmatch(stem) or NOT_SYMBOLS.fullmatch(stem):
        raise InputError(f"{table.file} has no ticker column, and is not named after a ticker. Pass --ticker.")
    return stem


def _returns(
    loader: Loader, sessions: days.Sessions, batch: Batch, options: PriceOptions, *, is_fnspid: bool
) -> pa.Table:
    present = [name for name in ("close_price", "adjusted_price", "open_price") if name in batch]
    ticker, session = days.one_per_day(batch, present), batch.array("session")
    end = np.flatnonzero((np.diff(ticker) == 0) & (np.diff(session) == 1)) + 1
    loader.remark(TOO_SHORT, len(batch) - len(end) - len(pd.unique(ticker[end])))  # a series' first row is no loss

    close = batch.array("close_price" if "close" in batch else "adjusted_price")
    adjusted = batch.array("adjusted_price" if "adjusted" in batch else "close_price")
    growth = adjusted[end] / adjusted[end - 1]
    if "adjusted" in batch:
        is_surely_wrong = _is_seam(close, adjusted, end)
        is_left_out = is_surely_wrong.copy()
        if is_fnspid:  # every ticker is in doubt on that day, but only a jump is surely no return
            at_seam = np.flatnonzero(sessions.dates[session[end]] == FNSPID_SEAM)
            is_left_out[at_seam] = True
            is_surely_wrong[at_seam] |= _is_near_split(growth[at_seam])
        loader.remark(AT_SEAM, is_left_out.sum())
    else:
        is_left_out = np.full(len(end), False) if options.adjusted else _is_near_split(growth)
        is_surely_wrong = is_left_out
        if options.adjusted is None and is_left_out.any():
            raise _split_doubt(batch, end[is_left_out][0], growth[is_left_out][0])
        loader.remark("close-to-close returns left out as splits", is_left_out.sum())
        if len(end):
            loader.remark(NO_DIVIDENDS, 1)

    opens = batch.array("open_price")[end] if "open" in batch else np.full(len(end), np.nan)
    open_close = close[end] / np.where(opens > 0, opens, np.nan) - 1
    known = known_times(batch)
    rows = sessions.returns(
        batch,
        end,
        np.fmax(known[end - 1], known[end]),  # a return is known once both of its prices are
        close_close=np.where(is_left_out, np.nan, growth - 1),
        open_close=open_close,
        left_out=np.where(is_surely_wrong, growth - 1, np.nan) if is_surely_wrong.any() else None,
    )
    has_nothing = is_left_out & ~is_surely_wrong & ~np.isfinite(open_close)
    return rows.filter(~has_nothing) if has_nothing.any() else rows


def _is_seam(close: np.ndarray, adjusted: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Within one download, adjusted close ÷ close never falls by more than rounding explains."""
    ratio = adjusted / close
    fall = 1 - ratio[end] / ratio[end - 1]
    is_seam = fall > 2e-5  # beyond single precision and six significant digits
    rows = end[is_seam]
    if len(rows):
        is_seam[is_seam] = fall[is_seam] > 2e-5 + _rounding(close, rows) + _rounding(adjusted, rows)
    return is_seam


def _rounding(prices: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The largest relative error in the ratio of two prices, given how many decimals they seem to have."""
    pair = np.stack([prices[end - 1], prices[end]])
    fits = [(np.abs(pair.round(decimals) - pair) <= 1e-12 * pair).all(axis=0) for decimals in range(2, 7)]
    return np.select(fits, [0.5 / 10**decimals for decimals in range(2, 7)], 0.0) * (1 / pair).sum(axis=0)


def _is_near_split(growth: np.ndarray) -> np.ndarray:
    size = np.maximum(growth, 1 / growth)
    return ((size > 7) & (size < 1100)) | np.any(
        [(np.abs(size / ratio - 1) <= room) & ((growth < 1) | (ratio >= 2)) for ratio, room in SPLITS.items()], axis=0
    )


def _split_doubt(batch: Batch, row: int, growth: float) -> InputError:
    return InputError(
        f"{batch.file}, record {batch['record'][row]}: {batch['ticker'][row]} moves {growth - 1:+.0%} on "
        f"{batch['day'][row]}, which is near a split ratio, and the file has no adjusted close. If its closes are "
        "adjusted for splits, pass --adjusted to keep such returns; if not, pass --unadjusted to leave them out."
    )
