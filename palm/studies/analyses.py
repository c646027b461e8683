"""The paper's analyses. Each takes a study's `Results` and returns a DataFrame of plain fractions.

A statistic that has too few checkpoints or months behind it is NaN, beside the count. Gains are means over
checkpoints; `low`, `high` and `p_bootstrap` belong to the gain in IC, and come from the monthly block bootstrap.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from palm.studies import statistics
from palm.studies.grouping import grouped
from palm.studies.results import GAINS, LEVELS, MEASURES, Results
from palm.studies.spec import Variant

POOLED = "pooled"
AGES = {"under 5 years": 5, "5 to 10 years": 10, "10 to 15 years": 15, "15 years or more": np.inf}  # ours
BASE_LEVELS = [f"base_{level}" for level in LEVELS]


def pool(paired: pd.DataFrame, daily: pd.DataFrame) -> dict[str, Any]:
    """Reduce paired checkpoints to one row. The bootstrap takes their mean gain on each day (appendix E)."""
    wins = {gain.replace("gain", "wins"): (paired[gain] > 0).mean() for gain in GAINS}
    interval = statistics.block_bootstrap(daily[paired["checkpoint"]].mean(axis=1))
    tests = interval._asdict() | {"p_wilcoxon": statistics.wilcoxon(paired["ic_gain"])}
    return {"checkpoints": len(paired), **paired[MEASURES].mean(), **wins, **tests}


def by_suite(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each suite's rows, if there are several suites, and then all rows."""
    if frame["suite"].nunique() > 1:
        yield from frame.groupby("suite", sort=False)
    yield POOLED, frame


def paired_gain(results: Results) -> pd.DataFrame:
    """The headline's gain and wins, for each suite and pooled (4.3, E)."""
    paired, daily = results.paired(results.headline), results.daily(results.headline)
    return pd.DataFrame([{"suite": suite, **pool(own, daily)} for suite, own in by_suite(paired)])


def every_checkpoint(results: Results) -> pd.DataFrame:
    """The headline, one checkpoint to a row (F)."""
    return results.measured(results.headline).dropna(subset="base_ic").drop(columns=["status", "reason"])


def targets(results: Results) -> pd.DataFrame:
    """The headline's pooled gain under each target. The scores are the same throughout."""
    return pd.DataFrame(
        {"target": target, "is_lookahead": target == "paper"}
        | pool(results.paired(results.headline, target), results.daily(results.headline, target))
        for target in results.targets
    )


def staleness(results: Results) -> pd.DataFrame:
    """The slope of each unadapted measure on a year of staleness: in each suite, and with suite effects (4.2, E)."""
    return _slopes(by_suite(every_checkpoint(results)), BASE_LEVELS)


def age_regression(results: Results) -> pd.DataFrame:
    """The slope of each adapted measure, and of each gain, on the base's age, with suite effects (E)."""
    return _slopes([(POOLED, results.paired(results.headline))], [*LEVELS, *GAINS])


def age_groups(results: Results) -> pd.DataFrame:
    """The headline by the age of the base at the decision date (5.3). The paper does not give its groups."""
    paired, daily = results.paired(results.headline), results.daily(results.headline)
    ages = pd.cut(paired["staleness_years"], [0, *AGES.values()], labels=list(AGES), right=False)
    return pd.DataFrame([{"age": age, **pool(own, daily)} for age, own in paired.groupby(ages, observed=True)])


def cumulative_gain(results: Results) -> pd.DataFrame:
    """The checkpoints' mean gain in IC on each day of the headline's window, and its running total (5.3)."""
    gain = results.daily(results.headline).mean(axis=1)
    return pd.DataFrame({"ic_gain": gain, "cumulative": gain.cumsum()}).rename_axis("trading_date").reset_index()


def gain_by_year(results: Results) -> pd.DataFrame:
    gain = results.daily(results.headline).mean(axis=1)
    return pd.DataFrame(
        {"year": year, "days": len(own), "ic_gain": own.mean(), **statistics.block_bootstrap(own)._asdict()}
        for year, own in gain.groupby(pd.DatetimeIndex(gain.index).year)
    )


def rank(results: Results) -> pd.DataFrame:
    """The gain at each rank: pooled within each arm that sweeps it, and for each suite (5.1, G)."""
    return pd.DataFrame(
        {"arm": variant.arm, "suite": suite, "rank": variant.settings.fit.rank} | pool(own, results.daily(variant))
        for variant in results.of_kind("rank")
        for suite, own in (*results.paired(variant).groupby("suite", sort=False), (POOLED, results.paired(variant)))
        if len(own)
    )


def continued_pretraining(results: Results) -> pd.DataFrame:
    """A run's older snapshots as they are, against its newest, and against the same older ones adapted (5.2)."""
    rows = []
    for variant in results.of_kind("continued_pretraining"):
        for suite, snapshots in results.measured(variant).groupby("suite", sort=False):
            # The newest eligible snapshot, finished or not: a finished older one must not stand in for it.
            snapshots = snapshots.sort_values("staleness_years")
            newest, older = snapshots[:1].dropna(subset="base_ic"), snapshots[1:].dropna(subset="ic_gain")
            if len(newest) and len(older):
                for update, own, columns in (
                    ("none", older, BASE_LEVELS),
                    ("continued pretraining", newest, BASE_LEVELS),
                    ("adapter", older, LEVELS),
                ):
                    levels = dict(zip(LEVELS, own[columns].mean(), strict=True))
                    gains = dict(zip(GAINS, own[columns].mean().to_numpy() - older[BASE_LEVELS].mean(), strict=True))
                    facts = {"arm": variant.arm, "suite": suite, "update": update, "checkpoints": len(own)}
                    facts |= {"cutoffs": _span(own["cutoff"]), "is_lookahead": variant.is_lookahead}
                    rows.append(facts | levels | (gains if update != "none" else {}))
    return pd.DataFrame(rows)


def controls(results: Results) -> pd.DataFrame:
    """Adapters that read other text: scrambled, from before the cutoff, or past the decision date (5.4)."""
    return _variants(results, results.of_kind("text"))


def sensitivity(results: Results) -> pd.DataFrame:
    """Every other arm, one variant to a row (5.5, J)."""
    own_work = [v for v in results.of_kind("target") if v.work != results.headline.work]
    return _variants(results, [*results.of_kind("sensitivity"), *own_work])


def wordings(results: Results) -> pd.DataFrame:
    """The same comparison read through each set of direction words (H)."""
    return _variants(results, results.of_kind("wording"))


def ineligible(results: Results) -> pd.DataFrame:
    """LOOK-AHEAD: the unadapted measures of the vintages whose cutoff is after the decision date.

    `eligible_ic` is the mean of the same suite's unadapted IC in the headline, if that is read in the same way.
    """
    eligible = every_checkpoint(results).groupby("suite")["base_ic"].mean()
    frames = [
        results.measured(variant)
        .dropna(subset="base_ic")[["checkpoint", "suite", "cutoff", *BASE_LEVELS]]
        .assign(arm=variant.arm, window=_window(results, variant), is_lookahead=True)
        .join((eligible if variant.chosen.keys() == {"vintages"} else eligible[:0]).rename("eligible_ic"), on="suite")
        for variant in results.of_kind("vintages")
    ]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def validation(results: Results) -> pd.DataFrame:
    """Each candidate's adapted IC on the validation window, and its gain on the test window, by suite.

    `is_chosen` marks a suite's best on the validation window, among the checkpoints that have every candidate. The
    test window plays no part in it.
    """
    frames = []
    for variants in grouped(results.of_kind("validate_from"), lambda variant: variant.arm):
        trials, tests = ([v for v in variants if v.is_validation == role] for role in (True, False))
        ics = pd.concat([results.paired(v).set_index(["suite", "checkpoint"])["ic"] for v in trials], axis=1).dropna()
        for suite, own in ics.groupby("suite", sort=False):
            means = own.mean().to_numpy()
            frames += [
                {"arm": test.arm, "suite": suite, "setting": test.label, "is_lookahead": test.is_lookahead}
                | {"validated_on": _window(results, trial), "validation_checkpoints": len(own)}
                | {"validation_ic": means[number], "is_chosen": number == means.argmax()}
                | pool(results.paired(test).query("suite == @suite", local_dict={"suite": suite}), results.daily(test))
                for number, (trial, test) in enumerate(zip(trials, tests, strict=False))
            ]
    return pd.DataFrame(frames)


def validated_gain(results: Results) -> pd.DataFrame:
    """The gain on the test window when each suite takes the settings that validation chose for it."""
    candidates, rows = validation(results), []
    tests = {(v.arm, v.label): v for v in results.of_kind("validate_from") if not v.is_validation}
    for arm, chosen in candidates[candidates["is_chosen"]].groupby("arm", sort=False) if len(candidates) else ():
        picks = {row.suite: tests[arm, row.setting] for row in chosen.itertuples()}
        parts = {suite: results.paired(v).loc[lambda f, s=suite: f["suite"] == s] for suite, v in picks.items()}
        daily = pd.concat([results.daily(picks[s])[own["checkpoint"]] for s, own in parts.items()], axis=1, sort=True)
        for suite, own in by_suite(pd.concat(parts.values())):
            setting = picks[suite].label if suite in picks else "; ".join({v.label: 0 for v in picks.values()})
            facts = {"arm": arm, "suite": suite, "setting": setting, "is_lookahead": chosen["is_lookahead"].any()}
            rows.append(facts | pool(own, daily))
    return pd.DataFrame(rows)


def _variants(results: Results, variants: Iterable[Variant]) -> pd.DataFrame:
    return pd.DataFrame(
        {"arm": variant.arm, "setting": variant.label, "is_lookahead": variant.is_lookahead}
        | pool(results.paired(variant), results.daily(variant))
        | _against_headline(results, variant)
        for variant in variants
    )


def _against_headline(results: Results, variant: Variant) -> dict[str, float]:
    """The variant's gain in IC less the headline's, on the checkpoints that have both, if they share a window."""
    headline = results.headline
    own, other = (results.paired(each).set_index("checkpoint")["ic_gain"] for each in (variant, headline))
    is_comparable = (_window(results, variant), variant.target) == (_window(results, headline), headline.target)
    differences = (own - other).dropna()[: None if is_comparable and variant.settings != headline.settings else 0]
    daily = results.daily(variant)[differences.index] - results.daily(headline)[differences.index]
    low, high, *_ = statistics.block_bootstrap(daily.mean(axis=1))
    tests = {"difference_low": low, "difference_high": high, "difference_p_wilcoxon": statistics.wilcoxon(differences)}
    return {"difference": differences.mean(), **tests}


def _slopes(groups: Iterable[tuple[str, pd.DataFrame]], measures: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"suite": suite, "measure": measure, "checkpoints": own[measure].count()}
        | statistics.slope(own[measure], own["staleness_years"], own["suite"])._asdict()
        for suite, own in groups
        for measure in measures
    )


def _window(results: Results, variant: Variant) -> str:
    return f"after {results.view.show(variant.settings.asof)} to {results.view.show(variant.settings.until)}"


def _span(cutoffs: pd.Series) -> str:
    return " to ".join(dict.fromkeys([cutoffs.min(), cutoffs.max()]))
