"""Appends an ingest's rows chunk by chunk, holding the store only for each append."""

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

from pitstore.ingest.report import IngestReport
from pitstore.reading.vantage import Vantage
from pitstore.storage.database import Database
from pitstore.storage.row_kinds import ROW_KINDS, RowKind
from pitstore.storage.versions import Merge, Write
from pitstore.storage.workspaces import workspace

REJECTIONS = RowKind("rejections", key=(), chunk_rows=1_966_080)  # these are only ever appended


class Writer:
    """Collects rows while one thread prepares the previous chunk, and another writes the one before that."""

    def __init__(self, database: Database, write: Write, report: IngestReport) -> None:
        self._database, self._write, self._report = database, write, report
        self._parts: dict[str, list[pa.Table]] = defaultdict(list)
        self._n_rows: Counter[str] = Counter()
        self._n_bytes: Counter[str] = Counter()
        self._threads = ThreadPoolExecutor(2)
        self._pending: list[Future] = []

    def add(self, table: str, rows: pa.Table) -> None:
        if not len(rows):
            return
        self._parts[table].append(rows)
        self._n_rows[table] += len(rows)
        self._n_bytes[table] += rows.nbytes
        kind = _kind(table)
        if self._n_rows[table] >= kind.chunk_rows or self._n_bytes[table] >= kind.chunk_bytes:
            self._send(table)

    def drain(self) -> None:
        """Return once every row has been written."""
        for table in list(self._parts):
            self._send(table)
        self._wait(leaving=0)

    def close(self) -> None:
        self._threads.shutdown()

    def _send(self, table: str) -> None:
        self._wait(leaving=1)
        rows = pa.concat_tables(self._parts.pop(table))
        self._n_rows[table] = self._n_bytes[table] = 0
        await_turn = self._pending[-1].result if self._pending else lambda: None
        self._pending.append(self._threads.submit(self._store, _kind(table), rows, await_turn))

    def _wait(self, leaving: int) -> None:
        while len(self._pending) > leaving:
            self._pending.pop(0).result()

    def _store(self, kind: RowKind, rows: pa.Table, await_turn: Callable[[], object]) -> None:
        if kind is REJECTIONS:
            await_turn()
            with self._database.connect(write=True) as connection:
                connection.register("_chunk", rows)
                statement = "insert into _store.rejections by name select ? as write_id, * from _chunk"
                connection.execute(statement, [self._write.write_id])
            return
        most = 2 * kind.chunk_rows
        for start in range(0, len(rows), most):
            self._merge(kind, rows.slice(start, most), await_turn)

    def _merge(self, kind: RowKind, rows: pa.Table, await_turn: Callable[[], object]) -> None:
        """The comparison needs only a read lock, since no other ingest can run."""
        database = self._database
        with database.translating_errors(), workspace() as connection:
            merge = Merge(connection, kind, self._write, rows)
            await_turn()
            with database.connect(connection=connection):
                Vantage.omniscient(database).define(connection, *Merge.relations(kind), unfinished=self._write.write_id)
                merge.look_up()
            tally = merge.compare()
            with database.connect(write=True, connection=connection):
                merge.append()
        self._report.stored[kind.table] += tally.stored
        self._report.corrected[kind.table] += tally.corrected
        self._report.repeated[kind.table] += tally.repeated


def _kind(table: str) -> RowKind:
    return REJECTIONS if table == REJECTIONS.table else ROW_KINDS[table]
