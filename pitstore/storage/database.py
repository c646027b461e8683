"""Short connections to the store file, behind a lock that lets jobs, shells and notebooks take turns."""

import fcntl
import logging
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import duckdb

from pitstore.errors import StoreError

if TYPE_CHECKING:
    import pyarrow as pa

Connection = duckdb.DuckDBPyConnection
log = logging.getLogger(__name__)


def literal(text: object) -> str:
    """Quote a value for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def records(connection: Connection, query: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[dict]:
    result = connection.execute(query, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def arrow(connection: Connection, query: str, parameters: Any = None) -> "pa.Table":
    return connection.sql(query, params=parameters).to_arrow_table()


def scalar(connection: Connection, query: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> Any:
    return connection.execute(query, parameters).fetchall()[0][0]


def insert(connection: Connection, table: str, **row: Any) -> None:
    connection.execute(
        f"insert into _store.{table} ({', '.join(row)}) values ({', '.join('?' * len(row))})", list(row.values())
    )


def workspace() -> Connection:
    """An empty in-memory database, to which the store can be attached."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(Path(tempfile.gettempdir(), f"pitstore-{uuid.uuid4().hex}")),
        }
    )
    # DuckDB's own bar would go to standard output. In a notebook without ipywidgets it is off, and cannot even be set.
    if scalar(connection, "select current_setting('enable_progress_bar')"):
        connection.execute("set enable_progress_bar = false")
    return connection.execute("set timezone = 'UTC'; set calendar = 'gregorian'")


class Database:
    """The store's file. DuckDB allows one writer or many readers, and fails instead of waiting, so we queue."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.adapters = path.with_suffix(".adapters")
        self._locks = path.with_name(f".{path.name}.locks")

    @contextmanager
    def connect(self, *, write: bool = False, connection: Connection | None = None) -> Iterator[Connection]:
        """Attach the store as `_store`; to write, in one transaction. The lock is not re-entrant: never nest this.

        A `connection` from `workspace` outlives the attachment, and keeps its temporary tables.
        """
        with self.lock(write=write), self.translating_errors(), ExitStack() as stack:
            if connection is None:
                connection = stack.enter_context(workspace())
            else:
                stack.callback(_detach, connection)
            connection.execute(f"attach {literal(self.path)} as _store (type duckdb, read_only {not write})")
            if write:
                connection.begin()
            yield connection
            if write:
                connection.commit()

    @contextmanager
    def lock(self, *, write: bool) -> Iterator[None]:
        """A waiting writer closes the gate so that readers cannot starve it.

        Behind a slow query it reopens the gate at growing intervals, so that it does not stall other readers either.
        """
        with self._lock_file("gate") as gate, self._lock_file("store") as store:
            patience = 0.5
            while True:
                fcntl.flock(gate, fcntl.LOCK_EX)
                is_ours = _acquire(store, fcntl.LOCK_EX if write else fcntl.LOCK_SH, patience)
                fcntl.flock(gate, fcntl.LOCK_UN)
                if is_ours:
                    break
                patience *= 1.25
                time.sleep(0.02)
            yield

    @contextmanager
    def sole_ingest(self) -> Iterator[None]:
        """Ingests and withdrawals run one at a time: two could not see each other's rows, and would store both."""
        with self._lock_file("ingest") as lock:
            if not _acquire(lock, fcntl.LOCK_EX, 0):
                log.warning("Waiting for another ingest to finish.")
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (
            duckdb.IOException,
            duckdb.TransactionException,
            duckdb.FatalException,
            duckdb.OutOfMemoryException,
            duckdb.SerializationException,
        ) as error:
            raise StoreError(f"Cannot use the store {self.path}: {error}") from None
        except (RuntimeError, duckdb.InterruptException) as error:
            if "interrupted" in str(error).lower():  # DuckDB's spelling of Ctrl-C
                raise KeyboardInterrupt from None
            raise

    def _lock_file(self, name: str) -> IO[str]:
        try:
            self._locks.mkdir(exist_ok=True)
            return (self._locks / name).open("a")
        except OSError as error:
            raise StoreError(f"Cannot keep locks in {self._locks.parent}: {error.strerror}.") from None


def _acquire(file: IO[str], mode: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(file, mode | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.005)


def _detach(connection: Connection) -> None:
    with suppress(duckdb.TransactionException):
        connection.rollback()
    connection.execute("detach database if exists _store")
