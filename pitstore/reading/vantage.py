"""A vantage is an as-of time, a load and a target. It defines the relations of `sql/` on each short connection."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from pitstore import times
from pitstore.storage import loads, resources
from pitstore.storage.database import Connection, Database, literal, records


@cache
def definitions() -> dict[str, str]:
    """One statement a file. Names that start with an underscore are closed to users' SQL."""
    return {file.stem: file.read_text("utf-8") for file in sorted(resources.folder("sql").rglob("*.sql"))}


def public_views() -> list[str]:
    return sorted(name for name in definitions() if not name.startswith("_"))


@dataclass(frozen=True)
class Vantage:
    database: Database
    zone: ZoneInfo
    asof: datetime = times.END_OF_TIME
    load: int | None = None  # None follows the newest
    target: str = "close-close"
    allow_lookahead: bool = False
    cost_bps: float = 10.0
    runs: tuple[str, ...] | None = None  # only these exist
    pair: tuple[str, str] | None = None  # two runs to compare, in place of each adapted run and its base

    def everything(self) -> "Vantage":
        """For the store's own bookkeeping, such as whether a name is taken."""
        return Vantage(self.database, self.zone, allow_lookahead=True)

    def pinned(self) -> "Vantage":
        with self.database.connect() as connection:
            return replace(self, load=loads.pin(connection, self.load).load)

    def show(self, moment: datetime) -> str:
        return times.show(moment, self.zone)

    @contextmanager
    def connect(self, *relations: str) -> Iterator[Connection]:
        """Read the store, with every relation defined that the given names or SQL mention."""
        with self.database.connect() as connection:
            self.define(connection, *relations)
            yield connection

    @contextmanager
    def transaction(self, *relations: str, connection: Connection | None = None) -> Iterator[Connection]:
        """Like `connect`, to write. One transaction can change one database, so the definitions commit first."""
        with self.database.connect(write=True, connection=connection) as connection:
            self.define(connection, *relations)
            connection.commit().begin()
            yield connection

    def records(self, query: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[dict]:
        with self.connect(query) as connection:
            return records(connection, query, parameters)

    def define(self, connection: Connection, *relations: str, unfinished: int | None = None) -> None:
        """Define the macros and relations. An ingest passes its own `unfinished` write, to see its earlier chunks."""
        pin = loads.pin(connection, self.load)
        last = max(pin.last_write, unfinished or 0)
        hidden = ", ".join(str(write) for write in pin.hidden_writes if write != unfinished)
        macros = {
            "as_of()": f"{literal(self.asof)}::timestamptz",
            "_load()": pin.load,
            "_is_loaded(id)": f"id <= {last}" + (f" and id not in ({hidden})" if hidden else ""),
            "_calendar_write()": pin.calendar_write,
            "_articles_changed()": pin.articles_changed,
            "_target()": literal(self.target),
            "_allows_lookahead()": self.allow_lookahead,
            "_cost_bps()": f"{float(self.cost_bps)!r}::double",
            "_is_chosen(id)": self._chosen_runs(connection),
            "_adapters_folder()": literal(self.database.adapters),
            "_compared_runs()": f"[{', '.join(map(literal, self.pair or ()))}]::varchar[]",
        }
        statements = [f"create or replace macro {name} as {value}" for name, value in macros.items()]
        needed = dict.fromkeys(name for text in relations for used in _mentioned(text) for name in _closure(used))
        connection.execute(";\n".join([*statements, *(definitions()[name] for name in needed)]))

    def _chosen_runs(self, connection: Connection) -> str:
        """A condition on run ids, as literals, so that it reaches the scan of the scores through any view."""
        if self.runs is None:
            return "true"
        query = "select distinct run_id from _store.runs where name in ?::varchar[]"
        ids = [str(row["run_id"]) for row in records(connection, query, [list(self.runs)])]
        return f"id in ({', '.join(ids)})" if ids else "false"


def _mentioned(sql: str) -> list[str]:
    return sorted(set(re.findall(r"(?<!_store\.)\b\w+", sql.lower())) & definitions().keys())


@cache
def _closure(name: str) -> tuple[str, ...]:
    """The relation, after all that it is built on."""
    sources = _mentioned(re.sub(r"--.*", "", definitions()[name]))
    return (*(base for source in sources if source != name for base in _closure(source)), name)
