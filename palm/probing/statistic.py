"""Does a model know which new words were going to catch on? A permutation test.

None of the words had appeared in the store by the cutoff. Some then became common and most did not, and a model that
stopped reading at the cutoff cannot know which. A better model is better at rare words of both kinds, and so is one
adapted to the store's style. Only one that read on is better at a word the more often the word was then written.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

PERMUTATIONS = 19_999
STRATUM = 100  # words of like difficulty, among which the fates are shuffled
HORIZON_DAYS = (183, 365, 730)  # besides the whole span, so that a short leak is not drowned by the years after it
FEWEST_IN_HORIZON = 30


class Permuted(NamedTuple):
    p_value: float
    z: float
    words: pd.DataFrame  # with `lead`, and each word's share of `z` as `evidence`; those most like a leak first


def permutation_test(words: pd.DataFrame) -> Permuted:
    """`words` has word, first_at, days, and the mean surprise in nats of the `model` and the `reference`."""
    words = words.sort_values(["reference", "word"], ignore_index=True)
    difficulty = np.log1p(words["reference"].to_numpy())
    saving = difficulty - np.log1p(words["model"].to_numpy())
    controls = np.column_stack([np.ones(len(words)), difficulty, difficulty**2, words["word"].str.len()])
    lead = saving - controls @ np.linalg.lstsq(controls, saving)[0]
    lead[np.abs(lead) < 1e-9] = 0  # rounding is no evidence
    fate = np.sqrt(words["days"].to_numpy(float))

    age = (words["first_at"] - words["first_at"].min()).dt.days.to_numpy()
    horizons = [age < days for days in HORIZON_DAYS if FEWEST_IN_HORIZON <= (age < days).sum() < len(age)]
    horizons.append(np.ones(len(age), bool))
    strata = _strata(sum(horizons, np.zeros(len(age), int)))
    lead_within, fate_within = (values - _stratum_means(values, strata) for values in (lead, fate))
    weights = np.column_stack([lead_within * horizon for horizon in horizons])

    shuffled = _shuffled_sums(fate_within, weights, strata)
    spread = np.maximum(shuffled.std(axis=0), 1e-12)
    # A model worse than the reference seems to gain on truly new words, merely because neither knows them. So where it
    # trails on the rare words, a common word earns only what it saves over the reference outright.
    common, rare = np.maximum(fate_within, 0), np.maximum(-fate_within, 0)
    rare_saving = _stratum_means(rare * saving, strata) / np.maximum(_stratum_means(rare, strata), 1e-12)
    unearned = common * np.maximum(-rare_saving, 0)
    parts = (fate_within * lead_within - unearned)[:, None] * np.column_stack(horizons) / spread
    observed = parts.sum(axis=0)
    best = int(observed.argmax())
    n_as_large = ((shuffled / spread).max(axis=1) >= observed[best] - 1e-9).sum()
    words = words.assign(lead=lead, evidence=parts[:, best])
    return Permuted(
        p_value=float((1 + n_as_large) / (1 + PERMUTATIONS)),
        z=float(observed[best]),
        words=words.iloc[np.lexsort((-words["evidence"], lead_within <= 0))].reset_index(drop=True),
    )


def _strata(eras: np.ndarray) -> list[np.ndarray]:
    """The rows of each era, which come in order of difficulty, in runs of about STRATUM."""
    groups = (np.flatnonzero(eras == era) for era in np.unique(eras))
    return [part for rows in groups for part in np.array_split(rows, max(1, round(len(rows) / STRATUM)))]


def _stratum_means(values: np.ndarray, strata: list[np.ndarray]) -> np.ndarray:
    means = np.empty_like(values)
    for rows in strata:
        means[rows] = values[rows].mean()
    return means


def _shuffled_sums(fate: np.ndarray, weights: np.ndarray, strata: list[np.ndarray]) -> np.ndarray:
    """[permutations, horizons]: the weighted sums of the fates, shuffled within each stratum."""
    rng, sums = np.random.default_rng(0), np.zeros((PERMUTATIONS, weights.shape[1]))
    for rows in strata:
        sums += rng.permuted(np.tile(fate[rows], (PERMUTATIONS, 1)), axis=1) @ weights[rows]
    return sums
