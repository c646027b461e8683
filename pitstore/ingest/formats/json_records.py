"""Streams a JSON array of objects, or JSON Lines, as text cells."""

import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from pitstore.errors import InputError
from pitstore.ingest.formats import columns, spelling
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.delimited import MAX_RECORD_BYTES
from pitstore.ingest.formats.files import File
from pitstore.ingest.formats.table import Table

BATCH_ROWS = 20_000
READ_CHARACTERS = 2**20
LIMIT = f"the limit of {MAX_RECORD_BYTES // 2**20} MiB"
ARRAY_START = re.compile(rb"\[\s*[{\]]")
OBJECT_START = re.compile(rb'\{\s*"')
PANDAS_COLUMNS_START = re.compile(rb'\{"[^"]*":\s*\{"0":')  # what `to_json` writes by default
BETWEEN_ITEMS = re.compile(r"[\s,\[\]\ufeff]*")


def array_table(file: File) -> Table:
    return _table(file, _array_items)


def lines_table(file: File, head: bytes) -> Table:
    if PANDAS_COLUMNS_START.match(head):
        raise _not_records(file)
    return _table(file, _line_items)


def _table(file: File, parse: Callable[[str, IO[str]], Iterator[Any]]) -> Table:
    """The columns are all the keys of all the objects, so that one which appears late is not missed."""

    def items() -> Iterator[Any]:
        with file.open_utf8() as stream:
            yield from parse(file.name, io.TextIOWrapper(stream, "utf-8"))

    found: dict[str, None] = {}
    key_sets: dict[frozenset[str], None] = {}
    for keys, _ in groupby(tuple(item) for item in items() if isinstance(item, dict)):
        found |= dict.fromkeys(keys)
        key_sets[frozenset(filter(columns.is_usual, keys))] = None
    names = list(found)
    if not names:
        raise _not_records(file)

    def read(wanted: dict[str, int]) -> Iterator[Batch]:
        return _batches(file.name, items(), {name: names[place] for name, place in wanted.items()})

    return Table(file.name, names, read, key_sets=list(key_sets))


def _not_records(file: File) -> InputError:
    return InputError(
        f"{file.name} is neither an array of objects nor one object a line. From pandas: orient='records'."
    )


def _array_items(file: str, stream: IO[str]) -> Iterator[Any]:
    # Not by a library: ijson refuses the NaN that Python writes, and json-stream is ten times slower.
    decoder = json.JSONDecoder()
    buffer = ""
    end = 0  # of the last item
    while True:
        gap = BETWEEN_ITEMS.match(buffer, end)
        start = gap.end() if gap else end
        try:
            item, end = decoder.raw_decode(buffer, start)
        except (json.JSONDecodeError, RecursionError):
            unread = buffer[end:]
            if len(unread) > MAX_RECORD_BYTES:
                raise _broken_record(file, buffer[start:]) from None
            more = stream.read(max(READ_CHARACTERS, len(unread)))  # doubling, so that a long record takes few tries
            if not more:
                is_closed = start == len(buffer) and "]" in unread
                if is_closed:
                    return
                raise _broken_record(file, buffer[start:]) from None
            buffer = unread + more
            end = 0
        else:
            yield item


def _broken_record(file: str, text: str) -> InputError:
    return InputError(f"Cannot read {file}: the JSON record that starts {text[:60]!r} is broken, cut, or over {LIMIT}.")


def _line_items(file: str, stream: IO[str]) -> Iterator[Any]:
    """An item for every line: an empty object for a blank one, and None for one that is not JSON."""
    while line := stream.readline(MAX_RECORD_BYTES):
        if len(line) == MAX_RECORD_BYTES:
            raise InputError(f"{file} has a record over {LIMIT}.")
        if line.isspace():
            yield {}
            continue
        try:
            yield json.loads(line.lstrip("\ufeff"))
        except (json.JSONDecodeError, RecursionError):
            yield None


def _batches(file: str, items: Iterator[Any], keys: dict[str, str]) -> Iterator[Batch]:
    numbered = enumerate(items, 1)
    while True:
        texts: dict[str, list[str | None]] = {name: [] for name in keys}
        records: list[int] = []
        not_objects: list[int] = []
        for record, item in islice(numbered, BATCH_ROWS):
            if not isinstance(item, dict):
                not_objects.append(record)
                continue
            records.append(record)
            for name, key in keys.items():
                texts[name].append(spelling.of_value(item.get(key)))
        if not records and not not_objects:
            return
        cells = {name: pa.array(column, pa.string()) for name, column in texts.items()}
        batch = Batch(file, cells, np.array(records, dtype=np.int64))
        if not_objects:
            batch.note(not_objects, "not a JSON object")
        yield batch
