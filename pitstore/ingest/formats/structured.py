"""Spells the values of JSON, Parquet and DataFrames as text cells, a batch at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pitstore.errors import InputError
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.delimited import MAX_RECORD_BYTES

BATCH_ROWS = 20_000
BETWEEN_ITEMS = re.compile(r"[\s,\[\]\ufeff]*")


def json_array(file: str, stream: IO[str]) -> Iterator[Any]:
    """Stream an array's items. Python's own decoder is used because it accepts the NaN that Python writes."""
    decoder, buffer, place = json.JSONDecoder(), "", 0
    while True:
        start = BETWEEN_ITEMS.match(buffer, place).end()  # type: ignore[union-attr]
        try:
            item, place = decoder.raw_decode(buffer, start)
        except (json.JSONDecodeError, RecursionError):
            more = stream.read(max(2**20, len(buffer) - place)) if len(buffer) - place <= MAX_RECORD_BYTES else ""
            if not more and start == len(buffer) and "]" in buffer[place:]:
                return
            if not more:
                raise InputError(
                    f"Cannot read {file}: the JSON record that starts {buffer[start:][:60]!r} is broken, cut, "
                    f"or over the limit of {MAX_RECORD_BYTES >> 20} MiB."
                ) from None
            buffer, place = buffer[place:] + more, 0
        else:
            yield item


def json_lines(file: str, stream: IO[str]) -> Iterator[Any]:
    while line := stream.readline(MAX_RECORD_BYTES):
        if len(line) == MAX_RECORD_BYTES:
            raise InputError(f"{file} has a record over the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        try:
            yield json.loads(line.lstrip("\ufeff")) if line.strip() else {}
        except (json.JSONDecodeError, RecursionError):
            yield None


def json_batches(file: str, items: Iterable[Any], keys: dict[str, str]) -> Iterator[Batch]:
    rows = ([_spell(item.get(key)) for key in keys.values()] if isinstance(item, dict) else None for item in items)
    done = 0
    while block := list(islice(rows, BATCH_ROWS)):
        cells = {name: pa.array([row and row[i] for row in block], pa.string()) for i, name in enumerate(keys)}
        batch = Batch(file, cells, np.arange(len(block)) + done + 1)
        if broken := [done + i for i, row in enumerate(block, 1) if row is None]:
            batch.note(broken, "not a JSON object")
        done += len(block)
        yield batch


def parquet_batches(file: str, raw: IO[bytes], keys: dict[str, str]) -> Iterator[Batch]:
    import pyarrow.parquet

    done, reader = 0, pyarrow.parquet.ParquetFile(raw, pre_buffer=False)
    for block in reader.iter_batches(BATCH_ROWS, columns=sorted(set(keys.values()))):
        yield Batch(file, {name: _as_text(block[key]) for name, key in keys.items()}, np.arange(len(block)) + done + 1)
        done += len(block)


def frame_columns(frame: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """A frame's columns, and the levels of its index that are named or hold dates."""
    if frame.columns.nlevels == 2:  # yfinance: a column for each field and ticker
        level = 0 if "close" in map(columns.plain, map(str, frame.columns.get_level_values(1))) else 1
        frame = frame.rename_axis(columns=["ticker", None] if level == 0 else [None, "ticker"]).stack(level)
        frame = frame.dropna(how="all")
    series = [(str(name), values) for name, values in frame.items()]
    for index in map(frame.index.get_level_values, range(frame.index.nlevels)):
        name = index.name or ("date" if isinstance(index, pd.DatetimeIndex) else None)
        if name and columns.plain(str(name)) not in (columns.plain(other) for other, _ in series):
            series.append((str(name), index.to_series()))
    return series


def frame_batches(file: str, series: dict[str, pd.Series]) -> Iterator[Batch]:
    length = len(next(iter(series.values())))
    for start in range(0, length, 5 * BATCH_ROWS):
        rows = np.arange(start, min(start + 5 * BATCH_ROWS, length))
        yield Batch(file, {name: _series_as_text(values.iloc[rows]) for name, values in series.items()}, rows + 1)


def _spell(value: Any) -> str | None:
    """One Python value as a cell. A list, as of tickers, is joined by commas."""
    if isinstance(value, list | tuple | set | np.ndarray):
        return ",".join(_spell(item) or "" for item in value)
    if isinstance(value, dict):
        return _spell(value.get("ticker") or value.get("symbol") or value.get("name"))
    return None if pd.isna(value) else str(value).encode(errors="replace").decode()


def _series_as_text(series: pd.Series) -> pa.Array:
    if series.dtype == object or isinstance(series.dtype, pd.PeriodDtype):
        return pa.array(map(_spell, series), pa.string())
    values = pa.array(series)
    return _as_text(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def _as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        return pa.array(map(_spell, values.to_pylist()), pa.string())
    if pa.types.is_floating(values.type):
        with suppress(pa.ArrowInvalid):  # ids and epochs become floats beside a gap, and would print as 1.2e+10
            values = values.cast(pa.int64())
    return values.cast(pa.string())
