"""Random histories of ingests, corrections, withdrawals, fits, scores, walks and probes, held against a plain model.

The news is synthetic. `invariants.py` says what must hold, and a failure prints the history that led to it.

    HISTORIES=200 pytest tests/histories        # the seeds 0 to 199, each for longer
    HISTORIES=200 pytest tests/histories -k seed-117
"""

import os
from collections import Counter
from functools import cache

import pytest
from histories import steps
from histories.history import History, WatchedMachine

N_HISTORIES = int(os.environ.get("HISTORIES", "0"))
SEEDS, N_STEPS = (range(N_HISTORIES), 30) if N_HISTORIES else ([1, 2], 14)
WORTH_REACHING = {
    "a taint by text",
    "a taint by probe",
    "a recovery",
    "a drop from the sample",
    "a repeat from an earlier view",
    "a killed job",
}


@pytest.fixture(scope="module")
def play(new_store, tiny_gpt2):
    """Plays a seed's history once, and counts the states that it reached."""
    machine = WatchedMachine()

    @cache
    def play(seed):
        history = History(new_store(), machine, seed)
        steps.play(history, tiny_gpt2, N_STEPS)
        return history.reached

    return play


@pytest.mark.parametrize("seed", SEEDS, ids="seed-{}".format)
def test_a_history_keeps_the_rules(play, seed):
    play(seed)


@pytest.mark.skipif(N_HISTORIES > 0, reason="only the default seeds are chosen for what they reach")
def test_the_default_seeds_reach_the_states_that_matter(play):
    """A change to the steps changes every history. If this then fails, choose other seeds."""
    assert WORTH_REACHING - sum(map(play, SEEDS), Counter()).keys() == set()
