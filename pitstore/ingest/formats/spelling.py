"""Spells the typed values of JSON, Parquet and DataFrames as text cells."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def of_value(value: Any) -> str | None:
    """One Python value as a cell. A list, as of tickers, is joined by commas."""
    if isinstance(value, list | tuple | set | np.ndarray):
        return ",".join(of_value(item) or "" for item in value)
    if isinstance(value, dict):
        return of_value(value.get("ticker") or value.get("symbol") or value.get("name"))
    return None if pd.isna(value) else str(value).encode(errors="replace").decode()


def of_series(series: pd.Series) -> pa.Array:
    if series.dtype == object or isinstance(series.dtype, pd.PeriodDtype):
        return pa.array(map(of_value, series), pa.string())
    values = pa.array(series)
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    return of_array(values)


def of_array(values: pa.Array) -> pa.Array:
    if pa.types.is_nested(values.type):
        return pa.array(map(of_value, values.to_pylist()), pa.string())
    if pa.types.is_floating(values.type):
        with suppress(pa.ArrowInvalid):  # ids and epochs become floats beside a gap, and would print as 1.2e+10
            values = values.cast(pa.int64())
    return values.cast(pa.string())
