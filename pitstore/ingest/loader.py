"""Runs one ingest under an unfinished write, which becomes a load, and visible, only at the end."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import pyarrow as pa

from pitstore.errors import InputError, StoreError
from pitstore.ingest.formats import tables
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.options import FileOptions
from pitstore.ingest.report import IngestReport
from pitstore.ingest.writer import Writer
from pitstore.reading.vantage import Vantage
from pitstore.registry import lapses, redating, renamings, unmatched
from pitstore.storage import calendars, loads
from pitstore.storage.database import Connection, Database, insert, scalar
from pitstore.storage.row_kinds import ROW_KINDS
from pitstore.storage.versions import Write
from pitstore.terminal import printable, progress

MOST_LAYOUTS = 20
MOST_LEFT_OUT = 1000
NAMED_FILES = 3
SHOWN_ROLES = {"stamp": "timestamp", "clock": "time of day", "known": "known-at time"}
READ_BY_RULES = ("articles", "returns", "attributes", "memberships", "factors")


class Loader:
    """Reads sources, accounts for each of their records, and passes the rows on."""

    def __init__(self, database: Database, write: Write, calendar: calendars.Calendar) -> None:
        self.database, self.write_id, self.calendar = database, write.write_id, calendar
        self.report = IngestReport(live=write.is_live)
        self.before_finishing: list[Callable[[Connection], None]] = []  # within the last transaction
        self._writer = Writer(database, write, self.report)
        self._n_rows = 0  # that the current source has yielded
        self._examples: dict[str, str] = {}  # of each reason why it yielded no more
        self._show_progress: Callable[[], None] | None = None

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
        self.report.options = self.report.options or options.words()
        found = tables.expand(sources)
        sizes = [source.stat().st_size if isinstance(source, Path) else 0 for source in found]
        opened: list[IO[bytes]] = []
        n_bytes_done = 0
        with progress(f"Reading {what}", sum(sizes), "B") as bar:

            def show_progress() -> None:
                with suppress(IndexError, ValueError):  # nothing is open just now
                    bar.update(max(0, n_bytes_done + opened[-1].tell() - bar.n))

            self._show_progress = show_progress
            for source, size in zip(found, sizes, strict=True):
                self._n_rows, self._examples = 0, {}
                opened.clear()
                for table in tables.tables(source, options, opened.append):
                    consume(table)
                if not (self._n_rows or may_be_empty):
                    raise self.nothing(f"{tables.label(source)} yields no {what}")
                self.report.files.append(tables.label(source))
                n_bytes_done += size
                bar.update(n_bytes_done - bar.n)

    def describe(self, table: Table, places: Mapping[str, int | str | None]) -> None:
        """Note which column plays each part, and which play none, so that a wrong choice can be seen."""
        parts = []
        for part, place in places.items():
            name = _column_name(table, place) if isinstance(place, int) else place
            if name:
                role = part.rstrip("0123456789")
                parts.append(f"{SHOWN_ROLES.get(role, role)} {name}")
        layout = ", ".join(parts)
        if layout not in self.report.columns and len(self.report.columns) < MOST_LAYOUTS:
            self.report.columns.append(layout)
        used = set(places.values())
        names = table.header.names
        unlisted = {"", *(part for part, place in places.items() if isinstance(place, str))}  # described in words
        unlisted |= {name.rpartition(".")[0] for name in names}  # objects, whose fields are listed
        unused = [name for place, name in enumerate(names) if place not in used and name not in unlisted]
        self.report.left_out = list(dict.fromkeys(self.report.left_out + unused))[:MOST_LEFT_OUT]

    def take(self, table: str, rows: pa.Table, batch: Batch) -> None:
        """Accept the rows made from a batch, and its rejections."""
        self.account(batch, len(rows))
        self.add(table, rows)

    def add(self, table: str, rows: pa.Table) -> None:
        self.report.stored.setdefault(table, 0)
        self._writer.add(table, rows)

    def account(self, batch: Batch, n_rows: int) -> None:
        for rejection in batch.rejections:
            [first] = rejection[:1].to_pylist()
            self.report.rejected[first["reason"]] += len(rejection)
            value = f": '{printable(first['value'])}'" if first["value"] else ""
            self._examples.setdefault(first["reason"], f" (first at record {first['record']}{value})")
            self._writer.add("rejections", rejection)
        batch.rejections = []
        self._n_rows += n_rows
        if self._show_progress:
            self._show_progress()

    def remark(self, what: str, n: int, examples: Sequence[str] = ()) -> None:
        """Count something that is worth knowing but is no fault of a record. Advice may follow a full stop."""
        if n:
            self.report.remarks[what] += int(n)
            self._examples.setdefault(what, "")
            if examples:
                self.report.examples.setdefault(what, list(examples))

    def note(self, sentence: str) -> None:
        if sentence not in self.report.notes:
            self.report.notes.append(sentence)

    def leave_out(self, n: int) -> None:
        """Count rows that the caller's filter dropped. They show that the file is sound."""
        self.remark("left out by --tickers, --from or --until", n)
        self._n_rows += n

    def finish(self) -> None:
        self._writer.drain()
        report = self.report
        totals = {table: n + report.corrected[table] + report.repeated[table] for table, n in report.stored.items()}
        if not any(totals.values()):
            raise self.nothing("No row is left")
        counts = " and ".join(_rows(n, table) for table, n in totals.items())
        files = [Path(file).name for file in report.files[:NAMED_FILES]]
        if len(report.files) > NAMED_FILES:
            files.append("...")
        brings_tickers = not totals.keys().isdisjoint(("articles", "returns", "aliases"))
        with self.database.connect(write=True) as connection:
            for step in self.before_finishing:
                step(connection)
            report.load = loads.next_load(connection)
            loads.append(
                connection, "ingest", f"{counts} from {', '.join(files)}", vars(report), write_id=self.write_id
            )
            connection.execute("delete from _store.unfinished where write_id = ?", [self.write_id])
            if any(report.stored[table] or report.corrected[table] for table in ("articles", "returns")):
                redating.review(connection, self.database)
            if any(report.stored[table] or report.corrected[table] for table in READ_BY_RULES):
                lapses.review(connection, self.database)
            if brings_tickers or "attributes" in totals or "memberships" in totals:
                report.notes += renamings.review(connection, self.database)
        if brings_tickers:
            with Vantage.omniscient(self.database).connect(*unmatched.RELATIONS) as connection:
                report.notes += unmatched.describe(unmatched.find(connection))

    def close(self) -> None:
        self._writer.close()

    def nothing(self, finding: str) -> InputError:
        reasons = "".join(f"\n  {reason}{example}" for reason, example in self._examples.items())
        return InputError(f"{finding}, so nothing was stored.{reasons or ' It has no rows below its header.'}")


@contextmanager
def loading(database: Database, *, live: bool = False) -> Iterator[Loader]:
    """If the block fails, or the process dies, nothing of it is ever seen, and its rows are cleared away."""
    with database.sole_ingest():
        _clear_unfinished(database)
        calendar = calendars.current(database)
        with database.connect(write=True) as connection:
            write = Write(loads.next_write(connection), live)
            insert(connection, "unfinished", write_id=write.write_id)
        loader = Loader(database, write, calendar)
        try:
            yield loader
            loader.finish()
        except Exception:
            loader.close()
            with suppress(StoreError):  # on a full disk, the next ingest does it
                _clear_unfinished(database)
            raise
        finally:
            loader.close()


def _column_name(table: Table, place: int) -> str:
    name = table.header.names[place]
    return repr(name) if name else f"(column {place + 1}, unnamed)"


def _rows(n: int, table: str) -> str:
    if n != 1:
        return f"{n:,} {table}"
    return "1 alias" if table == "aliases" else f"1 {table.removesuffix('s')}"


def _clear_unfinished(database: Database) -> None:
    with database.connect() as connection:
        if not scalar(connection, "select count(*) from _store.unfinished"):
            return
    for table in (*ROW_KINDS, "rejections", "repeats", "unfinished"):
        with database.connect(write=True) as connection:
            connection.execute(f"delete from _store.{table} where write_id in (select write_id from _store.unfinished)")
