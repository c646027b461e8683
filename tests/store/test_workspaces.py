"""The databases that are kept between the store's own queries carry nothing over."""

import multiprocessing

import duckdb
import pytest

from pitstore.storage.database import literal, scalar
from pitstore.storage.workspaces import workspace

ITS_OWN_FOLDER = "select current_setting('temp_directory')"


def which_database():
    with workspace() as connection:
        return scalar(connection, ITS_OWN_FOLDER)


def test_the_next_user_of_a_database_finds_it_empty():
    with workspace() as connection:
        first = scalar(connection, ITS_OWN_FOLDER)
        connection.execute("create temp table _left as select 1")
    with workspace() as connection:
        assert scalar(connection, ITS_OWN_FOLDER) == first
        with pytest.raises(duckdb.CatalogException):
            connection.execute("from _left")


def test_one_that_still_holds_a_file_is_not_kept(store):
    with workspace() as connection:
        first = scalar(connection, ITS_OWN_FOLDER)
        connection.execute(f"attach {literal(store.path)} as _store")
    assert which_database() != first
    store.add_checkpoint("after", cutoff="2020-01-01")


def test_a_forked_child_starts_its_own():
    first, fork = which_database(), multiprocessing.get_context("fork")
    found = fork.Queue()
    child = fork.Process(target=lambda: found.put(which_database()))
    child.start()
    assert found.get(timeout=60) != first
    child.join()
