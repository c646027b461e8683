"""Streams CSV and its relatives as text cells, below whatever titles stand above the header."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pitstore.errors import InputError
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.columns import plain

MAX_RECORD_BYTES = 16 * 2**20  # also the size of a block: a record has to fit in one
HEAD_BYTES = 2**18
HEAD_LINES = 50
LINE = re.compile(rb"[^\r\n]*(\r\n|\r|\n|$)")
SEPARATORS = ",\t;|"
MISSHAPEN = "not as many cells as the header (a stray separator, quote or line break)"
QUOTES = "Mend the file or, if it never quotes its cells, pass --no-quotes."
SHORT_ROW = "short row"  # a batch's column that holds the text of each row that lacks cells
# Appended as a last record. If it is not read as one, a quote was left open and has swallowed the end of the file.
END_MARK = "\x1fend of file\x1f"


@dataclass(frozen=True)
class Layout:
    names: list[str]
    separator: str
    n_lines: int  # down to the header
    n_bytes: int
    has_quotes: bool = True


def find_header(head: bytes, known: Collection[str]) -> Layout:
    """The header is the first line with the most known column names or, failing any, with the most cells."""
    best, best_rank = Layout([], ",", 0, 0), (0, 0)
    for number, found in enumerate(islice(LINE.finditer(head), HEAD_LINES), 1):
        line, n_bytes = found[0], found.end()
        if len(line) > csv.field_size_limit():
            break
        text = line.decode("utf-8-sig", "strict" if number == 1 else "replace")
        if "\0" in text and number == 1:
            raise UnicodeError
        for separator in SEPARATORS:
            names = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            n_known = len({plain(name) for name in names} & set(known)) if len(names) > 1 else 0
            rank = (n_known, 0 if n_known else sum(bool(name.strip()) for name in names))
            if rank > best_rank:
                best, best_rank = Layout(names, separator, number, n_bytes), rank
        if best_rank[0] >= 4:
            break
    return best


def batches(file: str, stream: IO[bytes], layout: Layout, wanted: dict[str, int]) -> Iterator[Batch]:
    stream.read(layout.n_bytes)
    odd: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    places = sorted(set(wanted.values()))
    width = max(len(layout.names), 2)  # so that the end mark is always an odd row
    reader = pyarrow.csv.open_csv(
        _source(stream),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=MAX_RECORD_BYTES, column_names=[str(place) for place in range(width)]
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            quote_char='"' if layout.has_quotes else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            include_columns=[str(place) for place in places], column_types={str(place): pa.string() for place in places}
        ),
    )
    last = 0
    for block in _gathered(reader):
        taken = odd[:]  # the reader may run ahead, so some of these belong to later blocks
        skipped = np.array([row.number for row in taken], dtype=np.int64)
        candidates = np.arange(last + 1, last + 1 + len(block) + len(skipped))
        numbers = candidates[~np.isin(candidates, skipped)][: len(block)]
        last = int(numbers[-1]) if len(block) else last
        passed = [row for row in taken if row.number < last]
        del odd[: len(passed)]
        yield Batch(file, {name: block[str(place)] for name, place in wanted.items()}, numbers + layout.n_lines)
        yield from _mend(file, passed, layout, wanted)
    if not odd or odd[-1].text != END_MARK:
        record = layout.n_lines + max([last, *(row.number for row in odd)])
        raise InputError(
            f"{file}, record {record}: a quote is opened and never closed, so the rest cannot be read. {QUOTES}"
        )
    yield from _mend(file, odd[:-1], layout, wanted)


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


def _mend(file: str, rows: list[pyarrow.csv.InvalidRow], layout: Layout, wanted: dict[str, int]) -> Iterator[Batch]:
    """Take the rows that have only empty cells to spare, and mark those that lack cells. Others cannot be read."""
    if not rows:
        return
    width = len(layout.names)
    named = max(place for place, name in enumerate(layout.names) if name.strip()) + 1
    good, bad = [], []
    for row in rows:
        cells = [] if len(row.text) > csv.field_size_limit() else _split(row.text, layout)
        if cells and not "".join(cells[width:]).strip():
            good.append((row.number, cells + [""] * width, row.text if len(cells) < named else ""))
        else:
            bad.append(row)
    columns = {name: pa.array([cells[place] for _, cells, _ in good], pa.string()) for name, place in wanted.items()}
    columns[SHORT_ROW] = pa.array([text.strip(f"\x1a{layout.separator}") for _, _, text in good], pa.string())
    batch = Batch(file, columns, np.array([number for number, _, _ in good], dtype=np.int64) + layout.n_lines)
    if bad:
        batch.note([row.number + layout.n_lines for row in bad], MISSHAPEN, [row.text for row in bad])
    yield batch


def _split(text: str, layout: Layout) -> list[str]:
    if not layout.has_quotes:
        return text.split(layout.separator)
    return next(csv.reader(io.StringIO(text, newline=""), delimiter=layout.separator, skipinitialspace=True), [])


def check_quotes(file: str, stream: IO[bytes], layout: Layout) -> None:
    """Refuse a cell of several lines whose closing quote is in mid-text: two stray quotes have swallowed records."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    reader = csv.reader(io.TextIOWrapper(stream, "utf-8", "replace", ""), delimiter=layout.separator, strict=True)
    while True:
        first = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error:
            if reader.line_num > first:
                raise InputError(
                    f"{file}: a stray quote joins lines {first} to {reader.line_num} into one text. {QUOTES}"
                ) from None


def _source(stream: IO[bytes]) -> Any:
    """A small file goes to Arrow whole, which spares it the calls back into Python."""
    blocks = _marked_blocks(stream)
    first = next(blocks)
    return pa.BufferReader(first) if len(first) < MAX_RECORD_BYTES else _Blocks(chain([first], blocks))


def _marked_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Full blocks, and then whatever is left of the stream with the end mark."""
    while len(block := stream.read(MAX_RECORD_BYTES)) == MAX_RECORD_BYTES:
        yield block
    block += f"\n{END_MARK}\n".encode()
    yield from (block[:MAX_RECORD_BYTES], block[MAX_RECORD_BYTES:])


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return next(self._blocks, b"")
