"""The permutation test on synthetic surprises, where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from palm.probing import statistic
from palm.probing.statistic import permutation_test


@pytest.fixture(autouse=True)
def fewer_permutations(monkeypatch):
    monkeypatch.setattr(statistic, "PERMUTATIONS", 499)


def synthetic_words(seed, leak=0.0, leak_days=10_000, n=400):
    """A better model than the reference, the more so at hard words, which also become common more often."""
    rng = np.random.default_rng(seed)
    reference, age = rng.uniform(15, 45, n), rng.uniform(0, 1400, n)
    days = np.minimum(365, 1 + rng.pareto(1.2, n) * reference / 10).round()
    saving = 0.3 * np.log(reference / 15) + rng.standard_t(4, n) * reference / 300
    saving += leak * np.log(days) * (age < leak_days)
    first_at = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(age, "D")
    columns = {"first_at": first_at, "days": days, "reference": reference, "model": reference * np.exp(-saving)}
    return pd.DataFrame({"word": [f"word{number:03}" for number in range(n)], **columns})


def test_a_better_model_raises_no_more_alarms_than_the_level_allows():
    p_values = np.array([permutation_test(synthetic_words(seed)).p_value for seed in range(150)])
    for level in (0.01, 0.05, 0.5):
        assert binomtest(int((p_values <= level).sum()), len(p_values), level).pvalue > 0.01


def test_a_worse_model_is_no_leak_for_sharing_the_references_ignorance():
    words, noise = synthetic_words(0), np.random.default_rng(0).normal(0, 0.03, 400)
    is_old_to_the_world = words["days"] < 5
    words["model"] = words["reference"] * np.exp(0.2 * is_old_to_the_world + noise)
    assert permutation_test(words).p_value > 0.05


def test_a_leak_is_caught():
    assert sum(permutation_test(synthetic_words(seed, leak=0.06)).p_value < 0.01 for seed in range(20)) >= 18


def test_a_short_leak_is_not_drowned_by_the_years_after_it():
    outcome = permutation_test(synthetic_words(0, leak=0.2, leak_days=183))
    assert outcome.p_value < 0.01
    assert outcome.words["evidence"].sum() == pytest.approx(outcome.z)
    assert (outcome.words["first_at"][:3] < "2020-07-02").all()


def test_equal_models_give_no_evidence():
    outcome = permutation_test(synthetic_words(0).assign(model=lambda words: words["reference"]))
    assert (outcome.p_value, outcome.z) == (1, 0)


def test_the_order_of_the_words_does_not_matter():
    words = synthetic_words(0)
    assert permutation_test(words).p_value == permutation_test(words[::-1]).p_value
