"""Creates a store, or brings an older one up to this release, when it is opened."""

import logging
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path

from pitstore.errors import StoreError
from pitstore.storage import resources
from pitstore.storage.database import Connection, Database, explain, literal
from pitstore.storage.workspaces import workspace

# Derives, in an upgrade's own transaction, whatever a revision cannot because it takes the rest of this package.
Completion = Callable[[Connection, Database], None]

log = logging.getLogger(__name__)


def revisions() -> list[str]:
    return sorted(file.name.partition("_")[0] for file in (resources.folder("migrations") / "versions").glob("0*.py"))


def open_existing(path: Path, complete: Completion) -> Database:
    """Open a store in this release's format. Nothing is created, and only an upgrade changes the file."""
    _check_file(path)
    if not path.exists():
        raise StoreError(
            f"There is no store at {path}. Name one with --store or $PITSTORE, or make one with `pitstore ingest`."
        )
    database, known = Database(path), revisions()
    found = database.info.revision
    if found == known[-1]:
        return database
    if found not in known:
        raise StoreError(
            f"{path} was written by a newer pitstore (format {found}; this one reads up to {known[-1]}). "
            "Upgrade pitstore to open it."
        )
    if not database.is_writable:
        return _upgraded_copy(database, complete)
    _upgrade(database, complete)
    log.info("Upgraded %s from format %s to %s.", path, found, known[-1])
    return Database(path)


def create_if_missing(path: Path, market: str) -> None:
    """Build the store under another name, so that a crash leaves a whole store or none."""
    _check_file(path)
    if path.exists():
        return
    from pitstore.storage import calendars

    calendar, database = calendars.build(market), Database(path)
    draft = path.with_name(f".{path.name}.draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    with database.locks.writing(), database.translating_errors():
        if path.exists():
            return
        for stale in (draft, _log_of(draft)):
            stale.unlink(missing_ok=True)
        with workspace() as connection:
            connection.execute(f"attach {literal(draft)} as _store (type duckdb)")
            _run_revisions(connection, path, lambda: calendars.append(connection, calendar))
            connection.execute("checkpoint _store")
        draft.replace(path)
    log.info("Created the store %s, for the market %s.", path, calendar.market)


def _check_file(path: Path) -> None:
    """Refuse a path at which a store has been damaged or moved: a new one there would hide the loss, or complete it."""
    if path.is_dir():
        raise StoreError(f"{path} is a folder. A store is a file, such as {path}/pitstore.duckdb.")
    if path.exists() and path.stat().st_size == 0:
        raise StoreError(f"{path} is an empty file. Restore the store from a copy, or delete the file to start anew.")
    if not path.exists() and _log_of(path).exists():
        raise StoreError(
            f"There is no store at {path}, but {_log_of(path).name} is there, and holds the last writes of one. If the "
            "store was moved or renamed, do the same to that file. If it is gone for good, delete that file."
        )


def _log_of(path: Path) -> Path:
    """DuckDB's write-ahead log. After a crash, committed rows may be nowhere else."""
    return Path(f"{path}.wal")


def _upgraded_copy(database: Database, complete: Completion) -> Database:
    """An older store that we may not write to is read through a copy, which goes when the store is dropped."""
    log.warning("%s has an older format and is read-only, so a temporary copy of it is upgraded.", database.path)
    copy = Path(tempfile.mkdtemp(prefix="pitstore-"), database.path.name)
    through_copy = Database(database.path, stand_in=copy)
    weakref.finalize(through_copy, shutil.rmtree, copy.parent, ignore_errors=True)
    with database.connect():
        shutil.copyfile(database.path, copy)
        if _log_of(database.path).exists():
            shutil.copyfile(_log_of(database.path), _log_of(copy))
    _upgrade(Database(copy), complete)
    return through_copy


def _upgrade(database: Database, complete: Completion) -> None:
    _ = database.info  # it cannot be read once the store is locked
    with (
        database.sole_ingest(),
        database.translating_errors(),
        workspace() as connection,
        database.attached(connection, write=True),
    ):
        _run_revisions(connection, database.path, lambda: complete(connection, database))


def _run_revisions(connection: Connection, path: Path, then: Callable[[], None]) -> None:
    """Bring the attached store to the newest revision, and call `then`, all in one transaction."""
    import duckdb_engine
    import sqlalchemy as sa
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(resources.folder("migrations")).replace("%", "%%"))
    engine = sa.create_engine(
        "duckdb://", creator=lambda: duckdb_engine.ConnectionWrapper(connection), poolclass=sa.StaticPool
    )
    connection.execute("use _store")
    try:
        with engine.begin() as config.attributes["connection"]:
            command.upgrade(config, "head")
            then()
    except sa.exc.DBAPIError as error:
        raise StoreError(f"Cannot prepare the store {path}: {explain(error.orig or error)}") from None
    connection.execute("use memory")
