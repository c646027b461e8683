"""Appends rows chunk by chunk under an unfinished write, which becomes a load, and visible, only at the end."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import pyarrow as pa

from pitstore.errors import InputError, StoreError
from pitstore.ingest.formats import tables
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.options import FileOptions
from pitstore.reading.vantage import Vantage
from pitstore.storage import calendars, loads, versions
from pitstore.storage.database import Connection, insert, scalar
from pitstore.terminal import count, printable, progress

# Small enough to write in about a second, large enough that sorting a chunk by time lets queries skip most of it.
CHUNK_ROWS = {"articles": 122_880, "returns": 1_228_800, "scores": 983_040, "rejections": 1_966_080}
CHUNK_BYTES = {"articles": 64 * 2**20}


@dataclass(repr=False)
class IngestReport:
    """`stored`, `corrected` and `repeated` count rows by table; `rejected` and `remarks` count records by reason."""

    load: int = 0
    files: list[str] = field(default_factory=list)
    stored: Counter[str] = field(default_factory=Counter)
    corrected: Counter[str] = field(default_factory=Counter)
    repeated: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    run: str | None = None
    live: bool = False
    columns: list[str] = field(default_factory=list)  # how the files' columns were understood

    def __repr__(self) -> str:
        lines = [f"Load {self.load}" + f", into the run {self.run}" * bool(self.run)]
        lines += [f"  columns: {layout}" for layout in self.columns[:3]]
        for table, n in self.stored.items():
            corrected = f", {self.corrected[table]:,} corrected" * bool(self.corrected[table])
            lines.append(f"  {table}: {n:,} stored{corrected}, {self.repeated[table]:,} repeated")
        lines.append(f"  rejected: {self.rejected.total():,}")
        lines += [f"    {n:,}: {reason}" for reason, n in self.rejected.most_common()]
        lines += [f"    `pitstore rejections --load {self.load}` lists them."] * bool(self.rejected)
        lines += [f"  {remark}: {n:,}" for remark, n in self.remarks.items() if n]
        return "\n".join(lines)


class Loader:
    """Collects rows while one thread prepares the previous chunk, and another writes the one before that."""

    def __init__(self, vantage: Vantage, write_id: int, calendar: calendars.Calendar, *, live: bool) -> None:
        self.vantage, self.write_id, self.calendar = vantage, write_id, calendar
        self.report = IngestReport(live=live)
        self.before_finishing: Callable[[Connection], None] = lambda connection: None
        self._writer = versions.Writer(vantage, write_id, live=live)
        self._buffers: dict[str, list[pa.Table]] = defaultdict(list)
        self._sizes: Counter[tuple[str, str]] = Counter()
        self._threads, self._pending = ThreadPoolExecutor(2), list[Future]()
        self._n_rows, self._examples = 0, dict[str, str]()
        self._show_progress: Callable[[], None] = lambda: None

    def read(
        self,
        sources: Sources,
        options: FileOptions,
        consume: Callable[[Table], None],
        what: str,
        *,
        may_be_empty: bool = False,
    ) -> None:
        """Pass each table of each source to `consume`. A source that yields no row at all is an error."""
        found = tables.expand(sources)
        sizes = [source.stat().st_size if isinstance(source, Path) else 0 for source in found]
        opened: list[IO[bytes]] = []
        with progress(f"Reading {what}", sum(sizes), "B") as bar:

            def show_progress() -> None:
                with suppress(IndexError, ValueError):  # nothing is open just now
                    bar.update(max(0, done + opened[-1].tell() - bar.n))

            self._show_progress, done = show_progress, 0
            for source, size in zip(found, sizes, strict=True):
                self._n_rows, self._examples = 0, {}
                opened.clear()
                for table in tables.tables(source, options, opened.append):
                    consume(table)
                if not (self._n_rows or may_be_empty):
                    raise self.nothing(f"{tables.label(source)} yields no {what}")
                self.report.files.append(tables.label(source))
                bar.update((done := done + size) - bar.n)

    def describe(self, table: Table, places: Mapping[str, int | str | None]) -> None:
        """Note which column plays each part, so that a wrong choice can be seen."""
        names = {
            part: repr(table.header.names[place]) if isinstance(place, int) else place for part, place in places.items()
        }
        layout = ", ".join(f"{part.rstrip('0123456789')} {name}" for part, name in names.items() if name)
        if layout not in self.report.columns and len(self.report.columns) < 20:
            self.report.columns.append(layout)

    def nothing(self, finding: str) -> InputError:
        reasons = "".join(f"\n  {reason}{example}" for reason, example in self._examples.items())
        return InputError(f"{finding}, so nothing was stored.{reasons or ' It has no rows below its header.'}")

    def take(self, table: str, rows: pa.Table, batch: Batch) -> None:
        """Accept the rows made from a batch, and its rejections."""
        self.account(batch, len(rows))
        self.add(table, rows)

    def add(self, table: str, rows: pa.Table) -> None:
        self.report.stored.setdefault(table, 0)
        self._buffer(table, rows)

    def account(self, batch: Batch, n_rows: int) -> None:
        for rejection in batch.rejections:
            [first] = rejection[:1].to_pylist()
            self.report.rejected[first["reason"]] += len(rejection)
            value = f": '{printable(first['value'])}'" if first["value"] else ""
            self._examples.setdefault(first["reason"], f" (first at record {first['record']}{value})")
            self._buffer("rejections", rejection)
        batch.rejections = []
        self._n_rows += n_rows
        self._show_progress()

    def remark(self, what: str, n: int) -> None:
        """Count something that is worth knowing but is no fault of a record."""
        if n:
            self.report.remarks[what] += int(n)
            self._examples.setdefault(what, "")

    def leave_out(self, n: int) -> None:
        """Count rows that the caller's filter dropped. They show that the file is sound."""
        self.remark("left out by --tickers, --from or --until", n)
        self._n_rows += n

    def _buffer(self, table: str, rows: pa.Table) -> None:
        if len(rows):
            self._buffers[table].append(rows)
            self._sizes.update({(table, "rows"): len(rows), (table, "bytes"): rows.nbytes})
        if self._sizes[table, "rows"] >= CHUNK_ROWS[table] or self._sizes[table, "bytes"] >= CHUNK_BYTES.get(
            table, 2**28
        ):
            self._flush(table)

    def _flush(self, table: str) -> None:
        self._wait(leaving=1)
        self._sizes[table, "rows"] = self._sizes[table, "bytes"] = 0
        if parts := self._buffers.pop(table, None):
            await_turn = self._pending[-1].result if self._pending else lambda: None
            self._pending.append(self._threads.submit(self._write, table, pa.concat_tables(parts), await_turn))

    def _write(self, table: str, rows: pa.Table, await_turn: Callable[[], object]) -> None:
        if table == "rejections":
            await_turn()
            self._writer.append(table, rows)
            return
        for start in range(0, len(rows), step := 2 * CHUNK_ROWS[table]):
            chunk = rows.slice(start, step)
            stored, corrected = self._writer.merge(table, chunk, await_turn)
            self.report.stored[table] += stored
            self.report.corrected[table] += corrected
            self.report.repeated[table] += len(chunk) - stored - corrected

    def _wait(self, leaving: int = 0) -> None:
        while len(self._pending) > leaving:
            self._pending.pop(0).result()

    def finish(self) -> None:
        for table in list(self._buffers):
            self._flush(table)
        self._wait()
        report = self.report
        totals = {table: n + report.corrected[table] + report.repeated[table] for table, n in report.stored.items()}
        if not any(totals.values()):
            raise self.nothing("No row is left")
        counts = " and ".join(count(n, table.removesuffix("s")) for table, n in totals.items())
        files = ", ".join(Path(file).name for file in report.files[:3]) + ", ..." * (len(report.files) > 3)
        with self.vantage.transaction("_runs") as connection:
            self.before_finishing(connection)
            report.load = loads.next_load(connection)
            loads.append(connection, "ingest", f"{counts} from {files}", vars(report), write_id=self.write_id)
            connection.execute("delete from _store.unfinished where write_id = ?", [self.write_id])

    def close(self) -> None:
        self._threads.shutdown()


@contextmanager
def loading(vantage: Vantage, *, live: bool = False) -> Iterator[Loader]:
    """If the block fails, or the process dies, nothing of it is ever seen, and its rows are cleared away."""
    database = vantage.database
    with database.sole_ingest():
        _clear_unfinished(vantage)
        calendar = calendars.current(database)
        with database.connect(write=True) as connection:
            write_id = loads.next_write(connection)
            insert(connection, "unfinished", write_id=write_id)
        loader = Loader(vantage, write_id, calendar, live=live)
        try:
            yield loader
            loader.finish()
        except Exception:
            loader.close()
            with suppress(StoreError):  # on a full disk, the next ingest does it
                _clear_unfinished(vantage)
            raise
        finally:
            loader.close()


def _clear_unfinished(vantage: Vantage) -> None:
    with vantage.database.connect() as connection:
        if not scalar(connection, "select count(*) from _store.unfinished"):
            return
    for table in (*CHUNK_ROWS, "repeats", "unfinished"):
        with vantage.database.connect(write=True) as connection:
            connection.execute(f"delete from _store.{table} where write_id in (select write_id from _store.unfinished)")
