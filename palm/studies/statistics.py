"""The three tests that the analyses use. Where there is too little to go on, each gives NaN and never a guess."""

from math import nan, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

FEWEST_MONTHS = 6
FEWEST_FOR_WILCOXON = 6  # with fewer pairs, no result can reach p < 0.05
FEWEST_FOR_SLOPE = 4
DRAWS = 10_000


class Interval(NamedTuple):
    low: float = nan
    high: float = nan
    p_bootstrap: float = nan  # one-sided, against a mean of zero or less
    months: int = 0


class Slope(NamedTuple):
    slope: float = nan
    se: float = nan
    t: float = nan
    p: float = nan


def block_bootstrap(daily: pd.Series) -> Interval:
    """The 95% interval of the mean of a series indexed by date, from resampling whole calendar months.

    The plain percentile interval is too narrow on few blocks, so its tails are widened as a t distribution widens a
    normal one (the expanded percentile interval). The p-value is adjusted in the same way.
    """
    daily = daily.dropna()
    months = daily.groupby(pd.DatetimeIndex(daily.index).to_period("M")).agg(["sum", "count"]).to_numpy(float)
    n = _effective_count(months[:, 1])
    if n < FEWEST_MONTHS:
        return Interval(months=n)
    chances = np.full(len(months), 1 / len(months))
    times_drawn = np.random.default_rng(0).multinomial(len(months), chances, DRAWS)  # (draws, months)
    sums, days = (times_drawn @ months).T
    means = sums / days
    widening = sqrt(n / (n - 1))
    tail = stats.norm.sf(widening * stats.t.isf(0.025, n - 1))
    low, high = np.quantile(means, [tail, 1 - tail])
    plain_p = ((means <= 0).sum() + 1) / (DRAWS + 1)
    p = stats.t.sf(stats.norm.isf(plain_p) / widening, n - 1)
    return Interval(low, high, p, n)


def _effective_count(days_in_month: np.ndarray) -> int:
    """Kish's count of the months, by which a stray day is not a month."""
    if len(days_in_month) == 0:
        return 0
    return round(days_in_month.sum() ** 2 / (days_in_month**2).sum())


def wilcoxon(gains: pd.Series) -> float:
    """The two-sided p-value of the signed-rank test."""
    gains = gains.dropna()
    if (gains != 0).sum() < FEWEST_FOR_WILCOXON:
        return nan
    return stats.wilcoxon(gains).pvalue


def slope(y: pd.Series, x: pd.Series, groups: pd.Series) -> Slope:
    """The least-squares slope of y on x, with an intercept for each group."""
    from statsmodels.regression.linear_model import OLS

    is_known = y.notna()
    y, x, groups = y[is_known], x[is_known], groups[is_known]
    n_needed = FEWEST_FOR_SLOPE + groups.nunique() - 1  # each further intercept uses up a point
    if len(y) < n_needed:
        return Slope()
    if x.groupby(groups).nunique().max() < 2:  # x varies within no group
        return Slope()
    regressors = np.column_stack([x, pd.get_dummies(groups)]).astype(float)
    fit = OLS(y.to_numpy(float), regressors).fit()
    return Slope(fit.params[0], fit.bse[0], fit.tvalues[0], fit.pvalues[0])
