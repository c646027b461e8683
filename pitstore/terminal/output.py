"""Writes a result as a table to read, as CSV that is safe in a spreadsheet, or exactly, as JSON or Parquet."""

import csv
import io
import json
import math
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pitstore.errors import InputError
from pitstore.terminal.display import grid

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")


def write(table: "pa.Table", form: str | None = None, output: str | None = None) -> None:
    suffix = Path(output or "").suffix.lower().lstrip(".")
    if not form:
        form = suffix if suffix in WRITERS else "table"
    if output is None:
        if form == "parquet" and sys.stdout.isatty():
            raise InputError("Parquet is not for the screen. Pass --output FILE.")
        WRITERS[form](table, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    if suffix in ("duckdb", "wal") or _is_database(Path(output)):
        raise InputError(f"{output} is, or is named like, a store. Write the result to another file.")
    with Path(output).open("wb") as stream:
        WRITERS[form](table, stream)


def write_frame(frame: "pd.DataFrame", form: str | None = None, output: str | None = None) -> None:
    import pyarrow as pa

    write(pa.Table.from_pandas(frame, preserve_index=False), form, output)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(12)[8:] == b"DUCK"  # after a checksum of eight bytes


def _rows(table: "pa.Table") -> Iterator[tuple]:
    for batch in table.to_batches(10_000):
        try:
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except (OverflowError, ValueError) as error:
            raise InputError(f"Cannot print a value of this result ({error}). Cast it to varchar.") from None


def _plain(value: Any) -> Any:
    """A value in JSON's types."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int):
        return value
    return str(value)


def _text(value: Any) -> str:
    plain = _plain(value)
    if plain is None:
        return ""
    if isinstance(plain, str):
        return plain
    return json.dumps(plain, ensure_ascii=False)


def _write_table(table: "pa.Table", stream: IO[bytes]) -> None:
    def cell(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else _text(value)

    rows = (list(map(cell, row)) for row in _rows(table))
    stream.write(grid(table.column_names, rows).encode() + b"\n")


def _write_csv(table: "pa.Table", stream: IO[bytes]) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
            return f"'{value}"
        return _text(value)

    text = io.TextIOWrapper(stream, "utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(map(cell, table.column_names))
    writer.writerows(map(cell, row) for row in _rows(table))
    text.detach()


def _write_json(table: "pa.Table", stream: IO[bytes]) -> None:
    names = _distinct(table.column_names)
    stream.write(b"[")
    separator = b""
    for row in _rows(table):
        record = dict(zip(names, map(_plain, row), strict=True))
        stream.write(separator + json.dumps(record).encode())
        separator = b",\n "
    stream.write(b"]\n")


def _write_parquet(table: "pa.Table", stream: IO[bytes]) -> None:
    import pyarrow.parquet

    try:
        pyarrow.parquet.write_table(table.rename_columns(_distinct(table.column_names)), stream)
    except pyarrow.ArrowNotImplementedError as error:
        raise InputError(f"Parquet cannot hold a column of this result ({error}). Cast it to varchar.") from None


def _distinct(names: list[str]) -> list[str]:
    """A join can repeat a column's name. Number the repeats, so that none is lost."""
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_1"
        distinct.append(name)
    return distinct


WRITERS = {"table": _write_table, "csv": _write_csv, "json": _write_json, "parquet": _write_parquet}
