"""Reads the values of attributes. A column holds numbers if all of its cells do, and each is then spelled plainly."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest.formats import columns, spelling
from pitstore.ingest.formats.batch import SHOWN_CHARACTERS
from pitstore.ingest.options import AttributeOptions
from pitstore.ingest.parsing import cells, numbers

# No listed company is worth nothing, so under these names 0 stands for a value that the vendor lacks.
MONEY = re.compile(
    r".*((market|mkt)(cap|val|equity).*|mcap.*|price(usd)?)|me|mve?|cap|dlycap|size|lastsale|"
    + "|".join(columns.CLOSE + columns.ADJUSTED_CLOSE)
)
NO_RESULT = r"(?i)^(#[a-z][\w/]+[!?]|(?-i:-?inf|-?Inf(inity)?))$"  # a failed calculation, as in #DIV/0!


class Values(NamedTuple):
    texts: pa.Array  # null where unknown
    are_numbers: bool
    n_empty: int
    n_zeros: int = 0  # that stand for unknown
    n_unreadable: int = 0
    first_text: str = ""  # that is no number
    is_mostly_numbers: bool = True


class ValueReader:
    """Reads the kept columns of one file, which it is given by their names in the store."""

    def __init__(self, file: str, kept: dict[str, pa.Array], options: AttributeOptions) -> None:
        self._file, self._options = file, options
        self._columns = {name: _without_missing(column).dictionary_encode() for name, column in kept.items()}
        self._is_number = {name: numbers.are_numbers(column.dictionary) for name, column in self._columns.items()}

    def read(self, name: str) -> Values:
        """A stray word makes a column text, unless it is one of prices or market values."""
        column, is_number = self._columns[name], self._is_number[name]
        is_money = self._is_money(name)
        if not is_money:
            is_number = is_number & ~numbers.are_ids(column.dictionary)
        n_cells = np.bincount(column.indices.drop_null().to_numpy(), minlength=len(is_number))  # of each distinct text
        n_texts = int(n_cells[~is_number].sum())
        first_text = column.dictionary.filter(~is_number)[0].as_py()[:SHOWN_CHARACTERS] if n_texts else ""
        is_mostly_numbers = n_texts < int(n_cells.sum()) / 2
        if n_texts and not (is_money and is_mostly_numbers):
            return Values(
                column.dictionary_decode(),
                are_numbers=False,
                n_empty=column.null_count,
                first_text=first_text,
                is_mostly_numbers=is_mostly_numbers,
            )

        values = np.full(len(is_number), np.nan)
        values[is_number] = self._numbers(column.dictionary.filter(is_number))
        is_zero = (values == 0) & is_money
        texts = spelling.of_array(pa.array(values, mask=np.isnan(values) | is_zero)).take(column.indices)
        return Values(
            texts,
            are_numbers=True,
            n_empty=column.null_count,
            n_zeros=int(n_cells[is_zero].sum()),
            n_unreadable=n_texts,
            first_text=first_text,
        )

    def _is_money(self, name: str) -> bool:
        return any(MONEY.fullmatch(columns.plain(each)) for each in (name, self._options.kept_names()[name]))

    def _numbers(self, distinct: pa.Array) -> np.ndarray:
        """Where a column does not show its decimal mark, as with only 1,234, the file's other numbers may."""
        decimal = self._options.decimal
        try:
            values = numbers.NumberReader(self._file, decimal, lambda: [distinct])(distinct)
        except InputError:
            values = numbers.NumberReader(self._file, decimal, self._all_numbers)(distinct)
        if decimal and np.isnan(values).any():
            unread = distinct.filter(np.isnan(values))[0]
            raise InputError(f"{self._file} holds '{unread}', which is not a number under --decimal {decimal}")
        return values

    def _all_numbers(self) -> Iterator[pa.Array]:
        for name, column in self._columns.items():
            if self._is_number[name].all():
                yield column.dictionary
                if pc.any(pc.starts_with(column.dictionary, "$")).as_py():
                    yield pa.array(["0.5"])  # dollars are written with a point


def _without_missing(column: pa.Array) -> pa.Array:
    return cells.without_missing(pc.if_else(pc.match_substring_regex(column, NO_RESULT), "", column))
