"""Random histories of ingests, corrections, withdrawals, fits, scores, rules, walks and probes, against a plain model.

The news is synthetic. `invariants.py` says what must hold, and a failure prints the history that led to it.

    HISTORIES=200 pytest tests/histories        # the seeds 0 to 199, each longer and in any order
    HISTORIES=200 pytest tests/histories -k seed-117
"""

import os
from collections import Counter
from functools import cache

import pytest
from histories import fits, ingests, own_code, scoring, steps, withdrawals
from histories.history import History, WatchedMachine

N_HISTORIES = int(os.environ.get("HISTORIES", "0"))
# A short history in a random order would miss most kinds of step, so the default ones have theirs laid down.
OF_ADAPTERS = steps.in_order(
    *(fits.fit, scoring.score, scoring.repeat, ingests.outside_scores, ingests.corrected_articles, scoring.walk),
    *(ingests.rezoned_articles, withdrawals.recovery, ingests.new_articles, scoring.repeat, withdrawals.probe),
    *(withdrawals.recovery, ingests.repeated_articles, scoring.score_as_news_comes),
)
OF_OTHER_SCORERS = steps.in_order(
    *(fits.fit_head, scoring.score_with_head, ingests.retimed_returns, scoring.repeat, withdrawals.recovery),
    *(ingests.changed_returns, own_code.replayed_rule, own_code.row_wise_rule, own_code.function),
    *(ingests.corrected_articles, scoring.repeat, ingests.new_articles, scoring.repeat_earlier, withdrawals.withdrawal),
    scoring.walk_with_heads,
)
PLANS = dict.fromkeys(range(N_HISTORIES), steps.at_random(30)) or {1: OF_ADAPTERS, 2: OF_OTHER_SCORERS}
WORTH_REACHING = {
    "a taint by text",
    "a taint by probe",
    "a taint by label",
    "a recovery",
    "a drop from the sample",
    "a repeat from an earlier view",
    "a killed job",
    "a score by replayed",
    "a score by row-wise",
    "a score by hosted",
}


@pytest.fixture(scope="module")
def play(new_store, tiny_gpt2):
    """Plays a seed's history once, and counts the states that it reached."""
    machine = WatchedMachine()

    @cache
    def play(seed):
        history = History(new_store(), machine, seed)
        steps.play(history, tiny_gpt2, PLANS[seed])
        return history.reached

    return play


@pytest.mark.parametrize("seed", PLANS, ids="seed-{}".format)
@pytest.mark.slow
def test_a_history_keeps_the_rules(play, seed):
    play(seed)


@pytest.mark.skipif(N_HISTORIES > 0, reason="only the default seeds are chosen for what they reach")
@pytest.mark.slow
def test_the_default_seeds_reach_the_states_that_matter(play):
    """A change to the steps changes every history. If this then fails, choose other seeds."""
    assert WORTH_REACHING - sum(map(play, PLANS), Counter()).keys() == set()
