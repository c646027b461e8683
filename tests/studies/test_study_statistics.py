import numpy as np
import pandas as pd
import pytest

from palm.studies.statistics import block_bootstrap, slope, wilcoxon


def months_of_days(n_months, seed, mean=0.0):
    """Days that share a shock within each month, so that treating them as independent would be wrong."""
    rng, days = np.random.default_rng(seed), pd.bdate_range("2021-01-01", periods=21 * n_months)
    month = pd.factorize(days.to_period("M"))[0]
    return pd.Series(mean + rng.normal(size=month.max() + 1)[month] + rng.normal(size=len(days)), days)


@pytest.mark.parametrize("n_months", [7, 36])
def test_the_bootstrap_seldom_finds_an_effect_where_there_is_none(n_months, monkeypatch):
    monkeypatch.setattr("palm.studies.statistics.DRAWS", 1000)
    found = pd.DataFrame(block_bootstrap(months_of_days(n_months, seed)) for seed in range(200))
    assert 0.01 <= ((found["low"] > 0) | (found["high"] < 0)).mean() <= 0.09
    assert 0.01 <= (found["p_bootstrap"] < 0.05).mean() <= 0.09


def test_the_bootstrap_finds_a_planted_mean_and_agrees_with_a_t_interval_of_the_months():
    daily = months_of_days(36, 0, mean=1.0)
    found, monthly = block_bootstrap(daily), daily.resample("ME").mean()
    assert 0 < found.low < 1 < found.high
    assert found.p_bootstrap < 0.001
    assert found.high - found.low == pytest.approx(2 * 2.03 * monthly.sem(), rel=0.1)
    assert block_bootstrap(-daily).p_bootstrap > 0.999


def test_a_stray_day_does_not_count_as_a_month():
    found = block_bootstrap(pd.Series(1.0, pd.bdate_range("2021-01-01", "2021-06-01")))
    assert found.months == 5
    assert np.isnan(found.low)


def test_wilcoxon_against_counting_the_signs():
    assert wilcoxon(pd.Series([1.0, 2, 3, 4, 5, 6, 7])) == pytest.approx(2 / 2**7)
    assert wilcoxon(pd.Series([-1.0, 2, 3, 4, 5, 6, 7])) == pytest.approx(4 / 2**7)
    assert wilcoxon(pd.Series([1.0, -2, -3, 4, 5, -6, -7, 8])) == 1
    assert np.isnan(wilcoxon(pd.Series([1.0, 2, 3, 4, 5])))
    assert np.isnan(wilcoxon(pd.Series([0.0] * 9)))


@pytest.mark.parametrize("planted", [0.0, -0.5])
def test_suite_effects_keep_a_difference_between_suites_out_of_the_slope(planted):
    suite, age = pd.Series(["old"] * 10 + ["new"] * 10), pd.Series([*range(10, 20), *range(10)], dtype=float)
    y = 20 * (suite == "old") + planted * age + np.random.default_rng(1).normal(size=20)
    dx, dy = (part - part.groupby(suite).transform("mean") for part in (age, y))
    within = (dx * dy).sum() / (dx**2).sum()
    error = np.sqrt(((dy - within * dx) ** 2).sum() / (20 - 3) / (dx**2).sum())
    found = slope(y, age, suite)
    assert (found.slope, found.se) == pytest.approx((within, error))
    assert found.p < 0.001 if planted else found.p > 0.05


@pytest.mark.parametrize(("ages", "suites"), [([1, 2, 3], "aaa"), ([1, 1, 2, 2, 2], "aabbb"), ([], "")])
def test_a_slope_needs_enough_checkpoints_of_differing_age(ages, suites):
    x = pd.Series(ages, dtype=float)
    assert np.isnan(slope(x**2, x, pd.Series(list(suites))).slope)
