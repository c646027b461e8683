"""Reads a file for a query to join. Nothing is stored, and nothing in it is as-of.

Parquet and Feather keep their own types. In any other format, a column gets the first type that fits all of its cells.
As in an ingest, a time's zone is never guessed.
"""

import os
from collections import Counter
from contextlib import suppress
from datetime import tzinfo
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest.formats import columns, tables
from pitstore.ingest.formats.files import reading
from pitstore.ingest.formats.table import Table
from pitstore.ingest.options import FileOptions
from pitstore.ingest.parsing import cells, stamps
from pitstore.ingest.parsing.numbers import PLAIN_NUMBER
from pitstore.storage import clocks

# They are text in the views, even where they look like numbers, as Tokyo's tickers do.
ALWAYS_TEXT = {*columns.TICKER, *columns.ARTICLE_ID, *columns.ALIAS, "run", "feed", "checkpoint"}
DAY = r"\d{4}-\d\d-\d\d"
CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
TYPES = {
    r"^-?(0|[1-9]\d{0,14})$": pa.int64(),
    PLAIN_NUMBER: pa.float64(),
    r"^(?i:true|false)$": pa.bool_(),
    rf"^{DAY}$": pa.date32(),
    rf"^{DAY}{CLOCK}(Z|[-+]\d\d(:?\d\d)?)$": cells.INSTANT,
    rf"^{DAY}({CLOCK})?$": pa.timestamp("us"),
}


def read(file: str | os.PathLike, timezone: str | None = None) -> pa.Table:
    """The one table of a file in any format that an ingest reads. `timezone` is that of the times which name none."""
    path, zone = Path(file).expanduser(), stamps.find_zone(timezone)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    rows = _read_typed(path)
    if rows is None:
        rows = _read_cells(path)
    for place, column in enumerate(rows.schema):
        if pa.types.is_timestamp(column.type) and column.type.tz is None:
            rows = rows.set_column(place, column.name, _dates_or_instants(path, column.name, rows[place], zone))
    return rows


def _dates_or_instants(path: Path, name: str, column: pa.ChunkedArray, zone: tzinfo | None) -> pa.Array:
    """A query would take times without a zone as UTC. Those that are all midnight are dates, as pandas holds them."""
    written = column.to_numpy().astype("datetime64[us]")
    if (clocks.is_midnight(written) | np.isnat(written)).all():
        return pa.array(written.astype("datetime64[D]"))
    if zone is None:
        raise InputError(
            f"The times of {name!r} in {path} have no time zone, and a wrong guess could join a row too early. "
            "Pass --timezone, such as UTC or America/New_York."
        )
    return cells.instants(clocks.to_utc(written, zone))


def _read_typed(path: Path) -> pa.Table | None:
    import pyarrow.parquet

    with reading(str(path)), path.open("rb") as stream:
        magic = stream.read(8)
        stream.seek(0)
        if magic.startswith(tables.PARQUET_MAGIC):
            return pyarrow.parquet.ParquetFile(stream).read()
        if magic.startswith(tables.FEATHER_MAGIC):
            rows = pa.ipc.open_file(stream).read_all()
            rows.validate(full=True)
            return rows
    return None


def _read_cells(path: Path) -> pa.Table:
    found = [_typed_table(table) for table in tables.tables(path, FileOptions(), watch=lambda _stream: None)]
    if not found:
        raise InputError(f"{path} is empty.")
    if len(found) > 1:
        raise InputError(f"{path} holds {len(found)} tables. Save the one to join as a file of its own.")
    return found[0]


def _typed_table(table: Table) -> pa.Table:
    names = [name or f"column{place}" for place, name in enumerate(table.header.names)]
    repeated = [name for name, n in Counter(map(str.lower, names)).items() if n > 1]
    if repeated:
        raise InputError(f"{table.file} has several columns named {repeated[0]!r}. Give each a name of its own.")
    batch = table.whole(**{f"cell{place}": place for place in range(len(names))})
    for rejected in batch.rejections:
        if len(rejected):
            raise InputError(f"{table.file}, record {rejected['record'][0]}: {rejected['reason'][0]}.")
    return pa.table({name: _typed(name, batch[f"cell{place}"]) for place, name in enumerate(names)})


def _typed(name: str, text: pa.Array) -> pa.Array:
    """NA and its like are missing among numbers or dates. Among text they are text, and only an empty cell is null."""
    values = pc.if_else(pc.is_in(text, cells.NO_VALUE), None, text)
    if columns.plain(name) not in ALWAYS_TEXT:
        for pattern, kind in TYPES.items():
            if pc.all(pc.match_substring_regex(values, pattern)).as_py():
                with suppress(pa.ArrowInvalid):  # such as the 30th of February
                    return values.cast(kind)
    return pc.if_else(pc.equal(text, ""), None, text)
