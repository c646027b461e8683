"""A reader waits only for a write that is under way, and a long wait says who is in the way."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from support import BIN, news, rows

from pitstore.storage import locks
from pitstore.storage.database import Database

HOLD = """
import sys
from pathlib import Path
import duckdb
from pitstore.storage.database import Database
path = Path(sys.argv[1])
with {holder}:
    print("held", flush=True)
    sys.stdin.read()
"""


@contextmanager
def holding(store, holder):
    command = [sys.executable, "-c", HOLD.format(holder=holder), store.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "held\n"
        yield process


def start(store, *command):
    return subprocess.Popen([BIN / "pitstore", *command, "--store", store.path], stderr=subprocess.PIPE, text=True)


@pytest.fixture
def forbid_waiting(monkeypatch):
    return lambda: monkeypatch.setattr(locks.time, "sleep", lambda _: pytest.fail("it had to wait"))


@pytest.mark.parametrize("has_locks", [False, True])
def test_a_waiting_writer_names_the_reader_and_keeps_no_other_waiting(store, tmp_path, forbid_waiting, has_locks):
    news("2020-01-02").to_csv(tmp_path / "n.csv")
    if has_locks:
        store.add_checkpoint("m", cutoff="2020-01-01")
    with holding(store, "Database(path).connect()") as slow:
        writer = start(store, "ingest", "articles", tmp_path / "n.csv")
        assert f"Waiting for process {slow.pid} " in writer.stderr.readline()
        forbid_waiting()
        assert store.asof().status().feeds == []
        writer.send_signal(signal.SIGSTOP)  # as Ctrl-Z does
        assert store.asof().status().feeds == []
        writer.send_signal(signal.SIGCONT)
    assert writer.wait() == 0
    assert rows(store.asof(), "select count(*) from articles") == [(1,)]


@pytest.mark.parametrize(
    ("holder", "command", "activity"),
    [
        ("Database(path).connect(write=True)", ["status"], "using"),
        ("duckdb.connect(path)", ["status"], "using"),  # a program that knows nothing of our locks
        ("Database(path).sole_ingest()", ["withdraw", "1"], "ingesting into"),
    ],
)
def test_a_wait_says_whom_it_is_for_and_then_ends(store, holder, command, activity):
    store.add_checkpoint("m", cutoff="2020-01-01")
    with holding(store, holder) as other:
        waiter = start(store, *command)
        message = waiter.stderr.readline()
        assert (f"Waiting for process {other.pid} " in message, f"which is {activity}" in message) == (True, True)
    assert waiter.wait() == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_pool_keeps_no_lock(store, forbid_waiting):
    store.add_checkpoint("m", cutoff="2020-01-01")
    database = Database(store.path)
    with database.sole_ingest(), database.connect():
        pool = multiprocessing.get_context("fork").Pool(1)
        assert pool.apply(os.getpid) != os.getpid()
    with pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr(locks, "SILENT_SECONDS", -1)
        patch.setattr(locks, "_holders", lambda _: pytest.fail("it had to wait"))
        store.ingest_articles(news("2020-01-02"))


def test_busy_readers_do_not_shut_out_a_writer(store):
    done = threading.Event()

    def read(offset):
        """The readers overlap, so the store is never free unless they give way."""
        done.wait(offset)
        while not done.is_set():
            store.asof().sql("select sleep_ms(300)")

    store.add_checkpoint("m", cutoff="2020-01-01")
    readers = [threading.Thread(target=read, args=[offset]) for offset in (0, 0.1, 0.2)]
    for reader in readers:
        reader.start()
    try:
        store.ingest_articles(news("2020-01-02"))
    finally:
        done.set()
        for reader in readers:
            reader.join()
    assert rows(store.asof(), "select count(*) from articles") == [(1,)]
