"""Takes a mistaken load back by appending another, so that later views are as if it had never happened."""

from pitstore.errors import InputError
from pitstore.reading.vantage import Vantage
from pitstore.storage import loads
from pitstore.storage.database import Connection, records, scalar
from pitstore.terminal import count

KEYS = {"articles": "article_id", "returns": "ticker, end_date", "scores": "run_id, article_id"}
PERMANENT = {"calendar", "weights", "withdrawal"}
ROWS_PER_COPY = 100_000


def withdraw(vantage: Vantage, load: int, reason: str) -> str:
    """Withdraw a load, and say what happened."""
    with vantage.database.sole_ingest():
        with vantage.connect() as connection:
            loads.pin(connection, load)
            [row] = records(
                connection, "select *, _is_loaded(write_id) as stands from _store.loads where load = ?", [load]
            )
        if row["kind"] in PERMANENT:
            raise InputError(f"Load {load} ({row['summary']}) is of the kind {row['kind']!r}, which is permanent.")
        if not row["stands"]:
            raise InputError(f"Load {load} has been withdrawn already.")
        kept = sum(_hand_over(vantage, table, row["write_id"]) for table in KEYS)
        with vantage.database.connect(write=True) as connection:
            number = loads.next_load(connection)
            loads.append(connection, "withdrawal", f"of load {load}" + f": {reason}" * bool(reason), withdraws=load)
    return (
        f"Load {number} withdraws load {load} ({row['summary']}). --load {number - 1} still shows it."
        + f" {count(kept, 'row')} that later loads also delivered will stay." * bool(kept)
    )


def _hand_over(vantage: Vantage, table: str, write_id: int) -> int:
    """Copy the rows that later loads repeated into those loads.

    A copy equals the version that it supersedes, so no view changes if this is interrupted, or at any earlier pin.
    """
    kept = 0
    while True:
        with vantage.transaction() as connection:
            copied = _copy_some(connection, table, write_id)
        kept += copied
        if copied < ROWS_PER_COPY:
            return kept


def _copy_some(connection: Connection, table: str, write_id: int) -> int:
    return scalar(
        connection,
        f"""
        insert into _store.{table} by name
        with wanted as (
            select distinct write_id, version
            from _store.repeats
            where table_name = $table and version // {loads.ROWS_PER_WRITE} = $write_id and _is_loaded(write_id)
        ),
        copies as (
            select original.* replace (wanted.write_id as write_id, true as is_revision)
            from _store.{table} as original
            inner join wanted using (version)
            where original.write_id = $write_id
        )
        select copies.* replace (
            coalesce(last_version, write_id::bigint * {loads.ROWS_PER_WRITE}) + row_number() over () as version
        )
        from copies
        left join (select write_id, max(version) as last_version from _store.{table} group by write_id) using (write_id)
        anti join _store.{table} using (write_id, {KEYS[table]})
        limit {ROWS_PER_COPY}
        """,
        {"table": table, "write_id": write_id},
    )
