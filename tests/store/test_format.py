import shutil

import duckdb
import pytest
from sqlalchemy.schema import CreateTable
from support import news, write

import pitstore
from pitstore.storage import migrate, resources, schema
from pitstore.storage.row_kinds import ROW_KINDS

DESCRIPTION = """
    select table_name, column_name, data_type, is_nullable from duckdb_columns() where not internal
    union all select table_name, constraint_text, null, null from duckdb_constraints() where constraint_type = 'CHECK'
"""


def test_the_migrations_build_the_declared_tables(store):
    import duckdb_engine

    with duckdb.connect() as declared, duckdb.connect(store.path) as migrated:
        for table in schema.metadata.tables.values():
            declared.execute(str(CreateTable(table).compile(dialect=duckdb_engine.Dialect())))
        built = {row for row in migrated.sql(DESCRIPTION).fetchall() if row[0] != "alembic_version"}
        assert built == set(declared.sql(DESCRIPTION).fetchall())


def test_every_table_with_versions_is_a_declared_kind_of_row():
    assert ROW_KINDS.keys() == {
        name for name, table in schema.metadata.tables.items() if "is_revision" in table.columns
    }


def test_a_store_from_a_newer_release_is_refused_untouched(store):
    with duckdb.connect(store.path) as connection:
        connection.execute("update alembic_version set version_num = '9999'")
    before = store.path.read_bytes()
    with pytest.raises(pitstore.StoreError, match="newer pitstore"):
        pitstore.open(store.path)
    assert store.path.read_bytes() == before


def test_other_files_are_refused_untouched(tmp_path):
    with duckdb.connect(tmp_path / "theirs.duckdb") as connection:
        connection.execute("create table t as select 1")
    for path in (tmp_path / "theirs.duckdb", write(tmp_path, "news.csv", "a,b\n1,2\n")):
        before = path.read_bytes()
        with pytest.raises(pitstore.StoreError):
            pitstore.open(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize("fails", [False, True])
def test_an_older_store_is_upgraded_whole_or_not_at_all(store, tmp_path, monkeypatch, fails):
    store.ingest_articles(news("2020-01-02"))
    head, folder = migrate.revisions()[-1], resources.folder
    later = shutil.copytree(folder("migrations"), tmp_path / "migrations")
    body = (
        f"op.execute('alter table articles add column mood varchar'); op.execute('select {'nonsense' if fails else 1}')"
    )
    write(
        later,
        "versions/0999_later.py",
        f"from alembic import op\nrevision, down_revision = '0999', '{head}'\ndef upgrade(): {body}",
    )
    monkeypatch.setattr(resources, "folder", lambda name: later if name == "migrations" else folder(name))
    if fails:
        with pytest.raises(pitstore.StoreError):
            pitstore.open(store.path)
    else:
        assert len(pitstore.open(store.path).asof().articles()) == 1
    with duckdb.connect(store.path) as connection:
        assert ("mood" in connection.table("articles").columns) != fails


def test_an_awkward_path(tmp_path):
    store = pitstore.open(tmp_path / "it's 100% né" / "my news.db")
    store.ingest_articles(news("2020-01-02"))
    assert len(pitstore.open(store.path).asof().articles()) == 1
