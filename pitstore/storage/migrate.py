"""Creates a store, or brings an older one up to this release, when it is opened."""

import logging
from pathlib import Path

import duckdb

from pitstore.errors import StoreError
from pitstore.storage import resources
from pitstore.storage.database import Database, literal, scalar, workspace

log = logging.getLogger(__name__)


def revisions() -> list[str]:
    return sorted(file.name.partition("_")[0] for file in (resources.folder("migrations") / "versions").glob("0*.py"))


def prepare(database: Database, market: str) -> None:
    if _is_missing(database.path):
        _create(database, market)
    known, found = revisions(), _revision(database)
    if found not in known:
        raise StoreError(
            f"{database.path} was written by a newer pitstore (format {found}; this one reads up to {known[-1]}). "
            "Upgrade pitstore to open it."
        )
    if found != known[-1]:
        with database.sole_ingest(), database.lock(write=True):
            _upgrade(database.path)
        log.info("Upgraded %s from format %s to %s.", database.path, found, known[-1])


def _is_missing(path: Path) -> bool:
    return not path.exists() or path.stat().st_size == 0


def _revision(database: Database) -> str:
    with database.connect() as connection:
        try:
            connection.execute("select load from _store.loads limit 0").fetchall()
            return scalar(connection, "select version_num from _store.alembic_version")
        except (duckdb.CatalogException, duckdb.BinderException):
            raise StoreError(f"{database.path} is a DuckDB file, but not a pitstore. Choose another path.") from None


def _create(database: Database, market: str) -> None:
    """Build the store under another name, so that a crash leaves a whole store or none."""
    from pitstore.storage import calendars

    calendar = calendars.build(market)
    draft = database.path.with_name(f".{database.path.name}.draft")
    database.path.parent.mkdir(parents=True, exist_ok=True)
    with database.lock(write=True), database.translating_errors():
        if not _is_missing(database.path):
            return
        for stale in (draft, Path(f"{draft}.wal"), Path(f"{database.path}.wal")):
            stale.unlink(missing_ok=True)
        _upgrade(draft)
        with workspace() as connection:
            connection.execute(f"attach {literal(draft)} as _store (type duckdb)")
            calendars.append(connection, calendar)
            connection.execute("checkpoint _store")
        draft.replace(database.path)
    log.info("Created the store %s, for the market %s.", database.path, calendar.market)


def _upgrade(path: Path) -> None:
    import sqlalchemy as sa
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(resources.folder("migrations")).replace("%", "%%"))
    engine = sa.create_engine(sa.URL.create("duckdb", database=str(path)), poolclass=sa.NullPool)
    try:
        with engine.begin() as config.attributes["connection"]:
            command.upgrade(config, "head")
    except sa.exc.DBAPIError as error:
        raise StoreError(f"Cannot prepare the store {path}: {error.orig}") from None
