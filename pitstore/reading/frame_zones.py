"""Refuses a query that could set a DataFrame's times without a zone against the store's instants.

DuckDB would take them as UTC, which makes New York's five hours early. Those that are all midnight are dates.
"""

import re
from collections.abc import Mapping, Sized
from typing import Any

from pitstore.errors import QueryError
from pitstore.reading.kept import quoted
from pitstore.storage.database import Connection, scalar

INSTANTS = re.compile(r"\b(available_at|published_at|as_of|now|current_timestamp)\b")
OWN_ZONE = re.compile(r"\btime\s*zone\b")
ZONELESS = ("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns")


def check(connection: Connection, query: str, frames: Mapping[str, Any]) -> None:
    """The frames are registered already. A stream is passed over, since it can be read only once."""
    text = query.lower()
    if not INSTANTS.search(text) or OWN_ZONE.search(text):
        return
    for name in (name for name, frame in frames.items() if isinstance(frame, Sized)):
        rows = connection.sql(f"from {quoted(name)}")
        for column, kind in zip(rows.columns, rows.types, strict=True):
            if kind.id in ZONELESS and column.lower() in text and _has_clocks(connection, name, column):
                raise QueryError(
                    f"The times of {column!r} in {name} have no time zone, and a wrong guess could join a row too "
                    "early. Give them theirs with `.dt.tz_localize(...)`, or write `COLUMN at time zone 'UTC'`."
                )


def _has_clocks(connection: Connection, name: str, column: str) -> bool:
    query = f"select exists(from {quoted(name)} where {quoted(column)}::timestamp::time != time '00:00')"
    return scalar(connection, query)
