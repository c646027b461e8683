"""Streams the records of CSV and its relatives as text cells."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pitstore.errors import InputError
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.files import File, wrong_encoding
from pitstore.ingest.formats.layouts import Layout
from pitstore.ingest.formats.table import MISSHAPEN, SHORT_ROW, Table

MAX_RECORD_BYTES = 16 * 2**20  # also the size of a block: a record has to fit in one
QUOTES = "Mend the file or, if it never quotes its cells, pass --no-quotes."
# Appended as a last record. If it is not read as one, a quote was left open and has swallowed the end of the file.
END_MARK = "\x1fend-of-file\x1f"
DOS_END_OF_FILE = "\x1a"

type OddRow = pyarrow.csv.InvalidRow  # a row with more or fewer cells than the header


def table(file: File, layout: Layout) -> Table:
    found = Table(file.name, layout.names, partial(_batches, file, layout), partial(_check_quotes, file, layout))
    found.rows_above = layout.rows_above
    return found


def _batches(file: File, layout: Layout, wanted: dict[str, int]) -> Iterator[Batch]:
    odd_rows: list[OddRow] = []
    last_number = 0  # as Arrow counts rows: from the one below the header
    with file.open_utf8() as stream, ThreadPoolExecutor(1) as thread:
        stream.read(layout.n_bytes)
        for block in _one_ahead(_gathered(_parse(file.name, stream, layout, wanted, odd_rows)), thread):
            set_aside = odd_rows.copy()  # the reader may run ahead, so some of these belong to later blocks
            numbers = _row_numbers(len(block), last_number, set_aside)
            if len(block):
                last_number = int(numbers[-1])
            passed = [row for row in set_aside if row.number < last_number]
            del odd_rows[: len(passed)]

            cells = {name: _decoded(file.name, block[str(place)]) for name, place in wanted.items()}
            yield Batch(file.name, cells, numbers + layout.n_lines)
            if passed:
                yield _mend(file.name, passed, layout, wanted)

    if not odd_rows or odd_rows[-1].text != END_MARK:
        record = layout.n_lines + max([last_number, *(row.number for row in odd_rows)])
        raise InputError(
            f"{file.name}, record {record}: a quote is opened and never closed, so the rest cannot be read. {QUOTES}"
        )
    odd_rows.pop()
    if odd_rows:
        yield _mend(file.name, odd_rows, layout, wanted)


def _parse(
    file: str, stream: IO[bytes], layout: Layout, wanted: dict[str, int], odd_rows: list[OddRow]
) -> Iterator[pa.RecordBatch]:
    """Yield the wanted columns as bytes, named by their places. Other rows than regular ones go to `odd_rows`."""

    def set_aside(row: OddRow) -> str:
        odd_rows.append(row)
        return "skip"

    width = max(len(layout.names), 2)  # so that the end mark is always an odd row
    included = [str(place) for place in sorted(set(wanted.values()))]
    read_options = pyarrow.csv.ReadOptions(
        use_threads=False, block_size=MAX_RECORD_BYTES, column_names=[str(place) for place in range(width)]
    )
    parse_options = pyarrow.csv.ParseOptions(
        delimiter=layout.separator,
        quote_char='"' if layout.has_quotes else False,
        escape_char=layout.escape or False,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    convert_options = pyarrow.csv.ConvertOptions(
        include_columns=included, column_types=dict.fromkeys(included, pa.binary())
    )
    try:
        with _without_decoding_traceback():
            reader = pyarrow.csv.open_csv(_source(stream), read_options, parse_options, convert_options)
        while True:
            with _without_decoding_traceback():
                block = next(reader, None)
            if block is None:
                return
            yield block
    except pa.ArrowInvalid as error:  # Arrow has one class for these, and only its wording tells them apart
        raise InputError(
            f"{file} has a record over the limit of {MAX_RECORD_BYTES // 2**20} MiB, a quote left open, "
            "or a row of the wrong length that needs --encoding."
        ) from error


@contextmanager
def _without_decoding_traceback() -> Iterator[None]:
    """Arrow prints one for an odd row that is not UTF-8, before it raises the error that we explain."""
    hook = sys.unraisablehook
    sys.unraisablehook = lambda failure: None if failure.exc_type is UnicodeDecodeError else hook(failure)
    try:
        yield
    finally:
        sys.unraisablehook = hook


def _decoded(file: str, cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:
        raise wrong_encoding(file) from None


def _row_numbers(n_rows: int, last_number: int, odd_rows: list[OddRow]) -> np.ndarray:
    """The next `n_rows` numbers that no odd row has."""
    taken = np.array([row.number for row in odd_rows], dtype=np.int64)
    candidates = last_number + 1 + np.arange(n_rows + len(taken))
    return candidates[~np.isin(candidates, taken)][:n_rows]


def _gathered(blocks: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join blocks, which hold few rows where most of a file is in columns that are not wanted."""
    held: list[pa.RecordBatch] = []
    for block in blocks:
        held.append(block)
        if sum(part.nbytes for part in held) >= MAX_RECORD_BYTES:
            yield pa.concat_batches(held)
            held = []
    if held:
        yield pa.concat_batches(held)


def _one_ahead(blocks: Iterator[pa.RecordBatch], thread: ThreadPoolExecutor) -> Iterator[pa.RecordBatch]:
    """Parse the next block while the caller works on this one."""
    coming = thread.submit(next, blocks, None)
    while (block := coming.result()) is not None:
        coming = thread.submit(next, blocks, None)
        yield block


def _mend(file: str, rows: list[OddRow], layout: Layout, wanted: dict[str, int]) -> Batch:
    """Take the rows that have only empty cells to spare, and mark those that lack cells. Others cannot be read."""
    width = len(layout.names)
    n_needed = max(place for place, name in enumerate(layout.names) if name.strip()) + 1
    texts: dict[str, list[str]] = {name: [] for name in [*wanted, SHORT_ROW]}
    records: list[int] = []
    unreadable: list[OddRow] = []
    for row in rows:
        cells = _split(row.text, layout)
        if not cells or any(spare.strip() for spare in cells[width:]):
            unreadable.append(row)
            continue
        records.append(row.number + layout.n_lines)
        for name, place in wanted.items():
            texts[name].append(cells[place] if place < len(cells) else "")
        is_short = len(cells) < n_needed
        texts[SHORT_ROW].append(row.text.strip(DOS_END_OF_FILE + layout.separator) if is_short else "")

    columns = {name: pa.array(column, pa.string()) for name, column in texts.items()}
    batch = Batch(file, columns, np.array(records, dtype=np.int64))
    if unreadable:
        batch.note([row.number + layout.n_lines for row in unreadable], MISSHAPEN, [row.text for row in unreadable])
    return batch


def _split(text: str, layout: Layout) -> list[str]:
    if not layout.has_quotes:
        return text.split(layout.separator)
    _allow_long_cells()
    lines = io.StringIO(text, newline="")
    return next(csv.reader(lines, delimiter=layout.separator, escapechar=layout.escape, skipinitialspace=True), [])


def _allow_long_cells() -> None:
    """The csv module has one limit for the whole process, which starts at 128 KiB."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))  # a record can span two blocks


def _check_quotes(file: File, layout: Layout) -> None:
    """Refuse a cell of several lines whose closing quote is in mid-text: two stray quotes have swallowed records."""
    _allow_long_cells()
    with file.open_utf8() as stream:
        lines = io.TextIOWrapper(stream, encoding="utf-8", errors="replace", newline="")
        reader = csv.reader(lines, delimiter=layout.separator, escapechar=layout.escape, strict=True)
        while True:
            first_line = reader.line_num + 1
            try:
                next(reader)
            except StopIteration:
                return
            except csv.Error:
                if reader.line_num > first_line:
                    raise InputError(
                        f"{file.name}: a stray quote joins lines {first_line} to {reader.line_num} into one text. "
                        f"{QUOTES}"
                    ) from None


def _source(stream: IO[bytes]) -> "pa.BufferReader | _Blocks":
    """A small file goes to Arrow whole, which spares it the calls back into Python."""
    blocks = _marked_blocks(stream)
    first = next(blocks)
    if len(first) < MAX_RECORD_BYTES:
        return pa.BufferReader(first)
    return _Blocks(chain([first], blocks))


def _marked_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Full blocks, and then whatever is left of the stream with the end mark."""
    block = stream.read(MAX_RECORD_BYTES)
    while len(block) == MAX_RECORD_BYTES:
        yield block
        block = stream.read(MAX_RECORD_BYTES)
    block += f"\n{END_MARK}\n".encode()
    yield block[:MAX_RECORD_BYTES]
    yield block[MAX_RECORD_BYTES:]


class _Blocks(io.RawIOBase):
    """A stream that answers each read with the next block."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return next(self._blocks, b"")
