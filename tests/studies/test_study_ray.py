"""A real cluster of two nodes on the loopback interface."""

import importlib.util
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import closing, nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import psutil
import pytest
from studies.study_kit import small
from support import cli, write_tiny_gpt2

import palm
import pitstore
from palm.cluster import nodes, remote
from palm.cluster.crew import Crew
from palm.cluster.remote import RemoteMachine
from palm.machine import Machine
from palm.models import loading
from palm.studies import cluster, study


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield from two_nodes(monkeypatch)


def two_nodes(monkeypatch):
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed")
    # Read on import. Without it, Ray finds its own address by opening a socket towards 8.8.8.8, and listens there.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    folder = tempfile.mkdtemp()  # short enough for a socket's name, and apart from any cluster of the user's
    monkeypatch.setenv("RAY_TMPDIR", folder)
    from ray._private import ray_constants
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    assert not ray_constants.ENABLE_RAY_CLUSTER

    # Even with the dashboard and usage reporting off, this process asks the clouds' metadata addresses where it runs.
    monkeypatch.setattr(Node, "start_api_server", lambda *args, **options: None)
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1"}
    head = node | {"include_dashboard": False, "no_monitor": True}
    started = Cluster(initialize_head=True, head_node_args=head, enable_token_auth=False, shutdown_at_exit=False)
    try:
        started.add_node(**node)
        yield started.address
    finally:
        started.shutdown()
        shutil.rmtree(folder, ignore_errors=True)


def scores(store):
    return store.asof().sql(
        "select checkpoint, wording, article_id, score from scores join runs using (run, checkpoint) order by all"
    )


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_although_a_worker_is_killed(news_store, address, tmp_path, monkeypatch):
    news_store.add_checkpoint("other", source=write_tiny_gpt2(tmp_path / "other", seed=1), cutoff="2020-10-02")
    there = pitstore.open(shutil.copy(news_store.path, tmp_path / "remote.duckdb"))
    wanted = small(checkpoints=["tiny", "other"], arms={"wording": {"wording": "verbs"}})
    local = study(news_store, wanted)

    killed, node_ids = [], set()

    def ask(machine, question):
        return machine.crew.ask(lambda worker: worker.__ray_call__.remote(question))

    def fit_and_kill(machine, view, parent, *arguments, fit=RemoteMachine.fit):
        """Kill one job's worker as soon as it has been sent its fit."""
        node_ids.add(ask(machine, lambda _: sys.modules["ray"].get_runtime_context().get_node_id()))
        worker, crew = psutil.Process(ask(machine, lambda _: os.getpid())), machine.crew
        assert not any(file.path.endswith(".duckdb") for file in worker.open_files())
        assert {connection.laddr.ip for connection in worker.net_connections()} <= {"127.0.0.1", "::ffff:127.0.0.1"}

        def kill_then_wait(answers):
            del crew._ready
            worker.send_signal(signal.SIGKILL)
            killed.append(worker.pid)
            return crew._ready(answers)

        if parent.name == "other":
            worker.suspend()
            crew._ready = kill_then_wait
        return fit(machine, view, parent, *arguments)

    monkeypatch.setattr(RemoteMachine, "fit", fit_and_kill)
    monkeypatch.setattr(loading, "load_backbone", lambda *args, **more: pytest.fail("the driver loaded a model"))
    summary = study(there, wanted, ray=address)
    assert set(summary.cells["status"]) == {"done"}, summary
    assert (len(killed), len(node_ids)) == (1, 2)
    assert summary.cells["run"].tolist() == local.cells["run"].tolist()
    ours, theirs = scores(news_store), scores(there)
    assert ours.drop(columns="score").equals(theirs.drop(columns="score"))
    np.testing.assert_allclose(theirs["score"], ours["score"], atol=1e-5)
    assert there.audit().passed


@pytest.mark.slow
def test_a_walk_and_a_score_spread_one_checkpoint_over_all_workers(news_store, address, tmp_path, monkeypatch):
    there = pitstore.open(shutil.copy(news_store.path, tmp_path / "remote.duckdb"))
    walk = {"start": "2020-11-30", "every": "month", "steps": 2, "per_day": 10}
    palm.walk(news_store.asof(), **walk)
    palm.score(news_store.asof(), "tiny", until="2020-11-10")

    n_workers, spread = [], Crew.spread

    def spread_and_count(crew, calls):
        used = set()
        yield from spread(crew, [lambda worker, call=call: used.add(worker) or call(worker) for call in calls])
        n_workers.append(len(used))

    monkeypatch.setattr(Crew, "spread", spread_and_count)
    monkeypatch.setattr(remote, "CPU_INPUTS", 16)
    monkeypatch.setattr(loading, "load_backbone", lambda *args, **more: pytest.fail("the driver loaded a model"))
    with remote.placed(None, address, None) as machine:
        palm.walk(there.asof(), machine=machine, **walk)
    assert cli(there, "palm", "score", "tiny", "--until", "2020-11-10", "--ray", address).exit_code == 0
    assert max(n_workers) == 2
    query = "select run, article_id, score from scores order by all"
    pd.testing.assert_frame_equal(there.asof().sql(query), news_store.asof().sql(query), atol=1e-5, rtol=0)


@pytest.mark.slow
def test_a_stopped_crew_has_its_busy_worker_delete_what_it_borrowed(address, tmp_path):
    borrowed, begun = tmp_path / "weights", tmp_path / "begun"
    borrowed.touch()

    def work(worker):
        worker._cleanup.callback(borrowed.unlink)
        begun.touch()
        time.sleep(600)

    def room():
        crew.is_stopped = begun.exists()
        return 1

    with nodes.connected(address) as ray, pytest.MonkeyPatch.context() as patch:
        patch.setattr(nodes, "POLL_SECONDS", -1)
        crew = Crew(ray, {"num_cpus": 1}, room, Machine(), keep_weights=False)
        with pytest.raises(KeyboardInterrupt), closing(crew):
            crew.ask(lambda worker: worker.__ray_call__.remote(work))
    assert not borrowed.exists()


def test_a_crew_says_once_that_it_waits_for_a_busy_cluster(monkeypatch, caplog):
    looks = iter(range(5))
    ray = SimpleNamespace(remote=MagicMock(), wait=lambda calls, timeout: ([], calls))
    ray.remote()().remote().__ray_ready__ = MagicMock()
    monkeypatch.setattr(nodes, "POLL_SECONDS", -1)
    monkeypatch.setattr("palm.cluster.crew.SECONDS_TO_START", -1)

    def room():
        crew.is_stopped = next(looks) == 4
        return 1

    crew = Crew(ray, {"num_cpus": 8}, room, Machine())
    with pytest.raises(KeyboardInterrupt):
        crew.ask(lambda worker: None)
    assert [message[:31] for message in caplog.messages] == ["Waiting for 8 cores to be free."]


def test_a_crew_that_loses_a_node_sends_its_calls_again(monkeypatch):
    """On a stand-in for Ray, in which the second worker starts and then never answers."""
    hired, rooms = [], iter([2, 2, 2, 2])

    def hire(*arguments):
        hired.append(worker := MagicMock(is_lost=len(hired) == 1))
        worker.__ray_ready__ = SimpleNamespace(remote=lambda: (None, id(worker)))
        return worker

    ray = SimpleNamespace(
        remote=lambda **options: lambda kind: SimpleNamespace(remote=hire),
        wait=lambda answers, timeout: ([each for each in answers if not (each[0] and each[0].is_lost)], []),
        get=lambda answer: answer[1],
        kill=lambda worker: None,
    )
    monkeypatch.setattr(nodes, "POLL_SECONDS", -1)
    crew = Crew(ray, {}, lambda: next(rooms, 1), Machine())
    answers = crew.spread([lambda worker, n=n: (worker, 10 * n) for n in range(6)])
    assert (sorted(answers), len(hired)) == ([(n, 10 * n) for n in range(6)], 3)


@pytest.mark.parametrize(
    ("offered", "device", "cores", "expected"),
    [
        ([{"CPU": 16, "GPU": 4}, {"CPU": 8}], None, None, ({"num_gpus": 1, "num_cpus": 1}, 4)),
        ([{"CPU": 16, "GPU": 4}, {"CPU": 8}], None, 8, ({"num_gpus": 1, "num_cpus": 8}, 2)),
        ([{"CPU": 2}], "cuda", None, ({"num_gpus": 1, "num_cpus": 1}, 0)),  # an autoscaler has yet to start one
        ([{"CPU": 16, "GPU": 4}, {"CPU": 12}], "cpu", None, ({"num_cpus": 8}, 3)),
        ([{}, {"CPU": 4}, {"CPU": 9}], None, None, ({"num_cpus": 4}, 3)),
        ([{"CPU": 4}, {"CPU": 9}], None, 2, ({"num_cpus": 2}, 6)),
    ],
)
def test_a_job_gets_a_gpu_or_a_share_of_the_cores(offered, device, cores, expected):
    resources = nodes.share(offered, device, cores)
    assert (resources, nodes.room_for(resources, offered)) == expected


def test_a_study_never_starts_a_cluster_or_waits_for_cores_that_do_not_exist(news_store):
    with pytest.raises(pitstore.InputError, match="joins a running cluster"):
        study(news_store, small(), ray="local")
    with pytest.raises(pitstore.InputError, match="No node of the cluster has 8 cores"):
        nodes.share([{"CPU": 4}], None, 8)
    with pytest.raises(pitstore.InputError, match="No node of the cluster has a GPU and 8 cores"):
        nodes.share([{"CPU": 4, "GPU": 1}, {"CPU": 64}], None, 8)


def run_on_gpus(monkeypatch, gpus_over_time, work):
    """Two jobs on a stand-in for Ray, which reports each number of GPUs in turn, and then keeps the last."""
    counts = iter(gpus_over_time)
    ray = SimpleNamespace(
        nodes=lambda: [{"Alive": True, "Resources": {"CPU": 4, "GPU": next(counts, gpus_over_time[-1])}}],
        wait=lambda calls, timeout: ([], calls),  # so no call ever ends
        remote=MagicMock(),
        kill=MagicMock(),
    )
    ray.remote()().remote().__ray_ready__ = MagicMock()
    monkeypatch.setattr(nodes, "connected", lambda address: nullcontext(ray))
    monkeypatch.setattr(nodes, "POLL_SECONDS", 0.001)
    return list(cluster.run([SimpleNamespace(run=work, keep_weights=True)] * 2, Machine("cuda"), "auto", None))


def test_gpus_that_join_later_are_used(monkeypatch, caplog):
    both_at_once = threading.Barrier(2, timeout=30)
    assert len(run_on_gpus(monkeypatch, [0, 0, 0, 1, 2], lambda machine: both_at_once.wait())) == 2
    assert sum("Waiting up to 15 minutes" in message for message in caplog.messages) == 1


def test_a_study_stops_when_its_only_gpu_does_not_come_back(monkeypatch):
    monkeypatch.setattr(nodes, "PATIENCE_SECONDS", 0)
    with pytest.raises(pitstore.InputError, match=r"has a GPU and 1 core\. Add one"):
        run_on_gpus(monkeypatch, [1, 1, 1, 0], lambda machine: machine.notes())
