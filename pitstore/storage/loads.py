"""The ledger: every write becomes a numbered load, and a view sees the loads up to its pin."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pitstore.errors import InputError
from pitstore.storage.database import Connection, insert, records, scalar

ROWS_PER_WRITE = 2**32  # a row's version is write_id * ROWS_PER_WRITE + its place in the write


@dataclass(frozen=True)
class Pin:
    """What the ledger looked like at one load."""

    load: int
    last_write: int
    hidden_writes: list[int]  # up to last_write: unfinished, finished later, or withdrawn
    calendar_write: int
    articles_changed: bool  # whether any article has been corrected or withdrawn


def pin(connection: Connection, load: int | None) -> Pin:
    newest = scalar(connection, "select max(load) from _store.loads")
    if load is not None and not 0 <= load <= newest:
        raise InputError(f"There is no load {load}: the newest is {newest}. `pitstore loads` lists them.")
    [row] = records(
        connection,
        """
        with seen as (from _store.loads where load <= $load),
        withdrawn as (from seen where load in (select withdraws from seen))
        select
            $load as load,
            max(write_id) as last_write,
            array(
                select write_id from _store.unfinished
                union all select write_id from _store.loads where load > $load
                union all select write_id from withdrawn
            ) as hidden_writes,
            max(write_id) filter (kind = 'calendar') as calendar_write,
            exists(from withdrawn where kind = 'ingest') or exists(from _store.articles where is_revision)
                as articles_changed
        from seen
        """,
        {"load": newest if load is None else load},
    )
    row["hidden_writes"] = [write for write in row["hidden_writes"] if write <= row["last_write"]]
    return Pin(**row)


def next_write(connection: Connection) -> int:
    return scalar(
        connection,
        """
        select coalesce(max(write_id) + 1, 0)
        from (select write_id from _store.loads union all select write_id from _store.unfinished)
        """,
    )


def next_load(connection: Connection) -> int:
    return scalar(connection, "select coalesce(max(load) + 1, 0) from _store.loads")


def append(
    connection: Connection,
    kind: str,
    summary: str,
    detail: dict[str, Any] | None = None,
    *,
    write_id: int | None = None,
    withdraws: int | None = None,
) -> int:
    """Number a write, and so make its rows visible when the transaction commits. Returns its write id."""
    write_id = next_write(connection) if write_id is None else write_id
    insert(
        connection,
        "loads",
        write_id=write_id,
        load=next_load(connection),
        kind=kind,
        loaded_at=datetime.now(UTC),
        summary=summary,
        detail=json.dumps(detail or {}, default=str),
        withdraws=withdraws,
    )
    return write_id
