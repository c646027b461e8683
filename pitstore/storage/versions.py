"""Compares a chunk with what the store holds, and appends what is new or corrected. The rest is noted as repeated."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pitstore.reading.vantage import Vantage
from pitstore.storage import loads, withdrawal
from pitstore.storage.database import arrow, scalar, workspace


@dataclass(frozen=True)
class Rules:
    """SQL for one table. `new` is a row of the chunk, and `old` the newest version with its key."""

    incoming: str  # one row per key, from `_chunk`; `place` is the order of arrival
    held: str
    is_correction: str
    row: str = "new.*"
    order: str = "available_at"
    if_distinct: str | None = None  # a cheaper `incoming`, for a chunk in which no key repeats
    bulky: tuple[str, ...] = ()  # columns that skip the comparison and the sort, and are fetched by `place`


# Copies of an article within one load keep the latest time, in any order. A later load can move it later, or earlier
# only by a known-at column: a file that merely lacks that column must not undo it. --live never moves it,
# and a time that --live gave is never moved earlier.
ARTICLE_TIME = """
    case
        when old.version is null then new.available_at
        when $is_live then old.available_at
        when new.is_stated and not old.is_firm then new.available_at
        else greatest(new.available_at, old.available_at)
    end
"""
RULES = {
    "articles": Rules(
        incoming="""
            with identified as materialized (
                select
                    md5(concat_ws(chr(31), feed, ticker, epoch_us(published_at), text))::uuid as article_id,
                    * exclude (text)
                from _chunk
            )
            select distinct on (article_id) * replace (greatest(available_at, $earliest::timestamptz) as available_at)
            from identified
            order by identified.available_at desc, vendor_id
        """,
        held="""
            select article_id, version, available_at, vendor_id,
                write_id = $write_id
                or write_id in (select write_id from _store.loads where (detail ->> 'live') = 'true')
                or version in (select version from _store.repeats where write_id = $write_id and table_name = $table)
                    as is_firm
            from _articles
            semi join _incoming using (article_id)
        """,
        is_correction=f"({ARTICLE_TIME}) != old.available_at or (old.vendor_id is null and new.vendor_id is not null)",
        row=f"""
            new.* exclude (is_stated, available_at, vendor_id),
            {ARTICLE_TIME} as available_at,
            _utc_day({ARTICLE_TIME}) as utc_day,
            coalesce(old.vendor_id, new.vendor_id) as vendor_id
        """,
        bulky=("text",),
    ),
    "returns": Rules(
        incoming="""
            select
                ticker,
                end_date,
                any_value(start_date) as start_date,
                arg_max(close_close, place) as close_close,
                arg_max(open_close, place) as open_close,
                greatest(max(available_at), $earliest::timestamptz) as available_at
            from _chunk
            group by ticker, end_date
        """,
        held="""
            select ticker, end_date, max(version) as version,
                arg_max_null(close_close, version) as close_close, arg_max_null(open_close, version) as open_close
            from _store.returns
            semi join _incoming using (ticker, end_date)
            where _is_loaded(write_id)
            group by ticker, end_date
        """,
        is_correction="""
            (new.close_close is not null and coalesce(abs(new.close_close - old.close_close) > 1e-12, true))
            or (new.open_close is not null and coalesce(abs(new.open_close - old.open_close) > 1e-12, true))
        """,
        order="end_date",
        if_distinct="select * replace (greatest(available_at, $earliest::timestamptz) as available_at) from _chunk",
    ),
    "scores": Rules(
        incoming="""
            select * exclude (place) replace (article_id::uuid as article_id, key::uuid as key)
            from _chunk
            qualify row_number() over (partition by article_id order by place desc) = 1
        """,
        held="""
            select run_id, article_id, max(version) as version, arg_max(score, version) as score
            from _store.scores
            semi join _incoming using (run_id, article_id)
            where _is_loaded(write_id)
            group by run_id, article_id
        """,
        is_correction="new.score != old.score",
    ),
}


class Writer:
    """The comparison needs only a read lock, since no other ingest can run. The write lock covers just the append."""

    def __init__(self, vantage: Vantage, write_id: int, *, live: bool) -> None:
        self._vantage, self._write_id, self._is_live = vantage, write_id, live
        self._n_written: Counter[str] = Counter()

    def append(self, table: str, rows: pa.Table) -> None:
        with self._vantage.database.connect(write=True) as connection:
            connection.register("_chunk", rows)
            connection.execute(
                f"insert into _store.{table} by name select ? as write_id, * from _chunk", [self._write_id]
            )

    def merge(self, table: str, rows: pa.Table, await_turn: Callable[[], object]) -> tuple[int, int]:
        """Return how many rows were new, and how many corrections. The store is touched only after `await_turn`."""
        rules, keys, database = RULES[table], withdrawal.KEYS[table], self._vantage.database
        values = {
            "write_id": self._write_id,
            "table": table,
            "is_live": self._is_live,
            "earliest": datetime.now(UTC) if self._is_live else None,
        }
        compared = f"from _incoming as new left join _held as old using ({keys})"
        is_written = f"(old.version is null or {rules.is_correction})"
        with database.translating_errors(), workspace() as connection:

            def run(statement: str, fetch: Callable = scalar) -> Any:
                return fetch(
                    connection, statement, {name: value for name, value in values.items() if f"${name}" in statement}
                )

            connection.register("_chunk", rows.append_column("place", pa.arange(0, len(rows))))
            is_distinct = rules.if_distinct and run(f"select count(distinct hash({keys})) = count(*) from _chunk")
            run(f"create temp table _incoming as {rules.if_distinct if is_distinct else rules.incoming}")
            await_turn()
            with database.connect(connection=connection):
                self._vantage.define(connection, rules.held, rules.row, unfinished=self._write_id)
                n_held = run(f"create temp table _held as {rules.held}")
            written = run(
                f"select {rules.row}, old.version is not null as is_revision {compared} where {is_written} "
                f"order by {rules.order}",
                arrow,
            )
            for name in rules.bulky:
                written = written.append_column(name, rows[name].take(written["place"]))
            first = self._write_id * loads.ROWS_PER_WRITE + self._n_written[table] + 1
            written = written.append_column("version", pa.arange(first, first + len(written)))
            connection.register("_rows", written.select([name for name in written.column_names if name != "place"]))
            with database.connect(write=True, connection=connection):
                run(f"insert into _store.{table} by name select $write_id as write_id, * from _rows")
                if n_held:
                    run(
                        f"""
                        insert into _store.repeats
                        select $write_id, $table, old.version {compared}
                        where not {is_written} and old.version // {loads.ROWS_PER_WRITE} != $write_id
                        order by old.version
                        """
                    )
        self._n_written[table] += len(written)
        n_corrected = pc.sum(written["is_revision"], min_count=0).as_py()
        return len(written) - n_corrected, n_corrected
