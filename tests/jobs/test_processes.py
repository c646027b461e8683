"""Real processes that share one store, are killed, or run out of disk."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from support import BIN, news, rows

import pitstore

# Runs a command with small chunks and frequent saves. With a hook, it sends itself a signal at that function's nth call.
DRIVER = """
import importlib, os, pkgutil, sys
hook, nth, number, program, *arguments = sys.argv[1:]
from dataclasses import replace
from pitstore.storage.row_kinds import ROW_KINDS
ROW_KINDS["articles"] = replace(ROW_KINDS["articles"], chunk_rows=2000)
if program == "palm":
    import palm.jobs.execution
    palm.jobs.execution.SCORES_PER_SAVE = 50
if hook:
    module, name = hook.rsplit(".", 1)
    module, calls = pkgutil.resolve_name(module), []
    original = getattr(module, name)
    def hooked(*args, **kwargs):
        result = original(*args, **kwargs)
        calls.append(1)
        if len(calls) == int(nth):
            os.kill(os.getpid(), int(number))
        return result
    setattr(module, name, hooked)
importlib.import_module(program + ".cli").main(arguments)
"""
AS_A_COMMAND = """
import os, sys
sys.argv, os.environ["PITSTORE"] = arguments, store
for stream in (1, 2):
    os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
"""
N_ARTICLES = 20_000
FIT = ["palm", "fit", "--asof", "2020-11-30", "--name", "a", "--steps", "3"]


def start(store, *command, hook="", nth=0, number=0, **settings):
    arguments = [sys.executable, "-c", DRIVER, hook, nth, int(number), *command]
    environment = os.environ | {"PITSTORE": str(store.path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(list(map(str, arguments)), env=environment, **pipes, **settings)


class Job:
    """`start` for a palm command, in a process that is forked from one that has spent the seconds to import torch."""

    def __init__(self, store, *command, hook="", nth=0, number=0):
        descriptor, self._output = tempfile.mkstemp(dir=store.path.parent)
        os.close(descriptor)
        arguments = list(map(str, ["-c", hook, nth, int(number), *command]))
        given = {"arguments": arguments, "store": str(store.path), "output": self._output}
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload(["pandas", "peft", "transformers.models.gpt2.modeling_gpt2"])
        self._process = forks.Process(target=exec, args=(AS_A_COMMAND + DRIVER, given), daemon=True)
        self._process.start()

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def communicate(self, timeout):
        self._process.join(timeout)
        return "", Path(self._output).read_text()


def finish(process):
    output, errors = process.communicate(timeout=300)
    assert "Traceback" not in errors
    return process.returncode, output + errors


def count(store, view):
    return rows(pitstore.open(store.path).asof(), f"select count(*) from {view}")[0][0]


@pytest.fixture(scope="module")
def big_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("news") / "news.csv"
    news(*[("2021-01-04", "A", f"{n} " * 40) for n in range(N_ARTICLES)]).to_csv(path)
    return path


@pytest.mark.parametrize(
    ("hook", "nth", "number"),
    [
        ("pitstore.storage.versions.Merge.append", 1, signal.SIGKILL),  # inside the first chunk's transaction
        ("pitstore.storage.versions.Merge.compare", 3, signal.SIGKILL),  # with two chunks written
        ("pitstore.storage.loads.append", 1, signal.SIGKILL),  # numbered, but not yet committed
        ("pitstore.storage.versions.Merge.append", 2, signal.SIGINT),
    ],
)
@pytest.mark.slow
def test_an_interrupted_ingest_is_invisible_and_can_be_repeated(store, big_file, hook, nth, number):
    assert finish(start(store, "pitstore", "ingest", "articles", big_file, hook=hook, nth=nth, number=number))[0] != 0
    assert (count(store, "articles"), len(store.loads()), store.audit().passed) == (0, 1, True)
    report = store.ingest_articles(big_file)
    assert (report.load, report.stored["articles"], count(store, "articles")) == (1, N_ARTICLES, N_ARTICLES)
    with duckdb.connect(store.path) as connection:
        assert connection.sql("select count(*) from articles").fetchall() == [(N_ARTICLES,)]


@pytest.mark.parametrize("room", [1_000, 1_500_000])
@pytest.mark.slow
def test_a_full_disk(store, big_file, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room + (room > 1_000) * store.path.stat().st_size,) * 2)

    code, output = finish(start(store, "pitstore", "ingest", "articles", big_file, preexec_fn=limit))
    assert (code, "Cannot use the store" in output) == (1, True)
    assert (count(store, "articles"), store.audit().passed) == (0, True)
    store.ingest_articles(big_file)
    assert count(store, "articles") == N_ARTICLES


@pytest.mark.slow
def test_a_killed_fit_and_a_killed_score_resume(news_store):
    import palm

    killed = Job(news_store, *FIT, hook="pitstore.registry.registration.insert_manifest", nth=1, number=signal.SIGKILL)
    assert finish(killed)[0] == -signal.SIGKILL
    assert (count(news_store, "checkpoints"), news_store.audit().passed) == (1, True)
    palm.fit(news_store.asof("2020-11-30"), name="a", steps=3)

    killed = Job(news_store, "palm", "score", "a", hook="pitstore.registry.runs.enter", nth=3, number=signal.SIGKILL)
    assert finish(killed)[0] == -signal.SIGKILL
    kept = count(news_store, "scores")
    assert (100 <= kept < 264, news_store.audit().passed) == (True, True)
    assert rows(news_store.asof(), "select run, is_finished from runs") == [("tiny", False)]
    assert [size.n_done for size in palm.score(news_store.asof(), "a").sizes] == [kept, 0]
    assert (count(news_store, "scores"), news_store.audit().passed) == (2 * 264, True)


@pytest.mark.slow
def test_jobs_an_ingest_a_shell_and_a_notebook_share_one_store(news_store, big_file):
    shell = start(news_store, "pitstore", "sql", stdin=subprocess.PIPE)
    jobs = [
        Job(news_store, *FIT),
        Job(news_store, *FIT, "--name", "b", "--seed", "1"),
        *(Job(news_store, "palm", "score", "tiny", "--until", "2020-12-31") for _ in range(2)),
        *(start(news_store, "pitstore", "ingest", "articles", big_file) for _ in range(2)),
    ]
    seen = set()
    while any(job.poll() is None for job in jobs):
        seen.add(count(news_store, "articles"))
        print("select count(*) from scores;", file=shell.stdin, flush=True)
        time.sleep(0.3)
    results = [finish(job) for job in (*jobs, shell)]
    assert [code for code, _ in results] == [0] * 7, results
    assert seen <= {624, 624 + N_ARTICLES}
    assert [count(news_store, view) for view in ("articles", "checkpoints", "scores")] == [624 + N_ARTICLES, 3, 624]
    assert news_store.audit().passed


def test_a_refusal_early_in_a_large_file_ends_cleanly(store, tmp_path):
    pd.DataFrame({"date": "2020-01-02 10:00", "ticker": "A", "title": ["x" * 1000] * 100_000}).to_csv(
        tmp_path / "n.csv"
    )
    command = [BIN / "pitstore", "ingest", "articles", tmp_path / "n.csv", "--store", store.path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.splitlines()[-1][:6]) == (1, "Error:")
