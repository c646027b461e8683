"""Any source as a table of text cells: delimited text, Parquet, JSON, JSON Lines, zips of them, and DataFrames.

Everything becomes text, so that one set of rules reads every format and no library guesses a type.
"""

import codecs
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO

import pandas as pd

from pitstore.errors import InputError
from pitstore.ingest.formats import archives, columns, delimited, frames, json_records, layouts, parquet
from pitstore.ingest.formats.files import File, reading
from pitstore.ingest.formats.sources import DATA_SUFFIXES, Sources, data_files, expand, label
from pitstore.ingest.formats.table import Table
from pitstore.ingest.options import FileOptions

__all__ = ["DATA_SUFFIXES", "Sources", "Table", "data_files", "expand", "label", "tables"]

HEAD_BYTES = 2**18
# Not by `filetype`, which does not know Parquet, and takes a CSV that starts with BM or MZ for a picture or a program.
PARQUET_MAGIC = b"PAR1"
ZIP_MAGIC = b"PK\x03\x04"  # also .xlsx
XLS_MAGIC = b"\xd0\xcf\x11\xe0"


def tables(source: Path | pd.DataFrame, options: FileOptions, watch: Callable[[IO[bytes]], None]) -> Iterator[Table]:
    """Yield a source's tables: one, or each member of a zip. `watch` is given each raw file, to follow its progress."""
    if isinstance(source, pd.DataFrame):
        yield frames.table(label(source), source)
        return

    def open_watched() -> IO[bytes]:
        raw = source.open("rb")
        watch(raw)
        return raw

    known_names = columns.USUAL | {columns.plain(name) for name in options.named_columns()}
    outer = File(label(source), open_watched, options.encoding)
    with reading(outer.name), closing(archives.unpack(outer)) as files:
        for file in files:
            with reading(file.name):
                table = _table(file, known_names, has_quotes=not options.no_quotes)
            if table is not None:
                yield table


def _table(file: File, known_names: Collection[str], *, has_quotes: bool) -> Table | None:
    """Tell the format by the first bytes. An empty file has no table."""
    with file.open_raw() as raw:
        magic = raw.read(4)
    if magic == PARQUET_MAGIC:
        return parquet.table(file)
    if magic in (ZIP_MAGIC, XLS_MAGIC):
        raise InputError(f"{file.name} is a workbook or a nested archive. Save it as CSV.")

    with file.open_utf8() as stream:
        head = stream.read(HEAD_BYTES)
    text = head.removeprefix(codecs.BOM_UTF8).lstrip()
    if not text:
        return None
    if json_records.ARRAY_START.match(text):
        return json_records.array_table(file)
    if json_records.OBJECT_START.match(text):
        return json_records.lines_table(file, text)
    return delimited.table(file, layouts.find(head, known_names, has_quotes=has_quotes))
