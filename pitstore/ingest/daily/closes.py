"""Finds a table's columns of prices, and reads them into `close_price`, `adjusted_price` and `open_price`."""

from dataclasses import dataclass

import numpy as np

from pitstore.errors import InputError
from pitstore.ingest.daily import names
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.columns import Header, plain
from pitstore.ingest.formats.tables import Table
from pitstore.ingest.options import PriceOptions
from pitstore.ingest.parsing import cells

LARGEST = 1e40  # no price is near it, and products of such ratios do not overflow
# What `read` may add to a batch, by the column that it comes from.
NUMBERS = {
    "close": "close_price",
    "adjusted": "adjusted_price",
    "open": "open_price",
    "split": "split_ratio",
    "split_divisor": "divisor",
    "dividend_factor": "factor",
}


@dataclass(frozen=True)
class Traits:
    """What is known of a file's prices beyond its columns."""

    is_fnspid: bool = False
    has_adjusted_closes: bool = False  # under the name of plain ones, as yfinance gives them
    is_one_file_a_day: bool = False


def find_columns(header: Header, options: PriceOptions) -> dict[str, int | None]:
    close, adjusted = names.find(header, "close", columns.CLOSE), header.find(columns.ADJUSTED_CLOSE)
    if options.close_column or (close is None and adjusted is None):
        remedy = "Name it with --close-column or, if each column is a ticker, pass --wide."
        named = header.require((), options.close_column, "closes", remedy)
        if named not in (close, adjusted):  # beside a plain close, which the open belongs with, it is the adjusted one
            close, adjusted = (named, adjusted) if close is None else (close, named)
    places: dict[str, int | None] = {"close": close, "adjusted": adjusted}
    if close is not None:  # an open cannot be set against an adjusted close
        places["open"] = names.find(header, "open", columns.OPEN)
        places["split"] = header.find(names.SPLIT)
    if adjusted is None and (divisor := header.find(names.SPLIT_DIVISOR)) is not None:
        places |= {"split_divisor": divisor, "dividend_factor": header.find(names.DIVIDEND_FACTOR)}
    return {name: place for name, place in places.items() if place is not None}


class Reader:
    """Reads the prices of one table's batches."""

    def __init__(self, table: Table, places: dict[str, int | None], options: PriceOptions, *, is_matrix: bool) -> None:
        self._table, self._is_matrix = table, is_matrix
        self._places = {name: place for name in NUMBERS if (place := places.get(name)) is not None}
        self._numbers = {name: cells.number_reader(table, place, options) for name, place in self._places.items()}

    def read(self, batch: Batch) -> None:
        """Reject the records without a positive close. Any other number that is not positive becomes NaN."""
        for name, place in self._places.items():
            numbers, column = self._numbers[name](batch[name]), plain(self._table.header.names[place])
            if column in columns.MIDPOINT_IF_NEGATIVE or (name == "close" and "permno" in batch):
                numbers = np.abs(numbers)
            if self._is_matrix and (numbers < 0).sum() > len(numbers) / 10:
                raise InputError(
                    f"{self._table.file} has many negative values. If they are returns, use `pitstore ingest returns`."
                )
            batch[NUMBERS[name]] = np.where((numbers > 1 / LARGEST) & (numbers < LARGEST), numbers, np.nan)
        for name in ("close", "adjusted"):
            if name in batch:
                batch.reject(np.isnan(batch.array(NUMBERS[name])), "no positive close", name)
        if "divisor" in batch:
            batch.reject(np.isnan(batch.array("divisor")), "no positive adjustment factor", "split_divisor")


def numbers(batch: Batch, name: str) -> np.ndarray:
    """NaN throughout, if the file has no such column."""
    return batch.array(name) if name in batch else np.full(len(batch), np.nan)


def is_usable(batch: Batch) -> np.ndarray:
    """Whether a row has the price for a close-to-close return, or both for an open-to-close one."""
    total = batch.array("adjusted_price" if "adjusted_price" in batch else "close_price")
    return np.isfinite(total) | np.isfinite(numbers(batch, "close_price") + numbers(batch, "open_price"))
