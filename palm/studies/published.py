"""The figures that the paper's text gives, beside ours. Its tables' bodies are not in the version that we hold."""

from collections.abc import Callable
from math import nan

import pandas as pd

from palm.studies import analyses
from palm.studies.results import Results

IC, PERCENT = 1000, 100  # the paper's units


def published(results: Results) -> pd.DataFrame:
    """In the paper's units: an IC in thousandths, a return in percent. `ours` is NaN where the study lacks the arm."""
    pooled, every = analyses.paired_gain(results)[-1:], analyses.every_checkpoint(results)
    example = every[every["checkpoint"] == "chronogpt-2019"]
    pretraining = analyses.continued_pretraining(results)

    def first(frame: pd.DataFrame, column: str) -> float:
        return frame[column].iloc[0] if len(frame) else nan

    def update(name: str) -> float:
        return (
            first(pretraining.query(f"suite == 'pit-4b' and update == '{name}'"), "ic_gain")
            if len(pretraining)
            else nan
        )

    def arms(measure: str, is_wanted: Callable[..., bool]) -> pd.Series:
        means = [results.paired(v)[measure].mean() for v in results.variants if is_wanted(v.chosen, v.settings)]
        return pd.Series(means, dtype=float)

    def control(text: str, measure: str) -> float:
        return arms(measure, lambda _, s: s.text == text and s.fit == results.headline.settings.fit).mean()

    seeds = arms("ic_gain", lambda chosen, _: chosen.keys() == {"seed"})
    wordings = arms("base_ic", lambda chosen, _: chosen.keys() == {"wording"})
    rows = [
        ("Paired checkpoints", "4.3", 44, first(pooled, "checkpoints")),
        ("Checkpoints whose IC rises", "F", 40, first(pooled, "checkpoints") * first(pooled, "ic_wins")),
        ("Pooled gain in IC", "E", 1.26, IC * first(pooled, "ic_gain")),
        ("Its 95% interval, from", "E", -0.02, IC * first(pooled, "low")),
        ("Its 95% interval, to", "E", 2.43, IC * first(pooled, "high")),
        ("Its one-sided p", "E", 0.027, first(pooled, "p_bootstrap")),
        ("Days that count", "D", 767, first(pooled, "days")),
        ("ChronoGPT 2019 unadapted: IC", "D.1", 6.61, IC * first(example, "base_ic")),
        ("ChronoGPT 2019 unadapted: annual return", "D.2", 9.19, PERCENT * first(example, "base_annual_return")),
        ("ChronoGPT 2019 unadapted: Sharpe ratio", "D.3", 1.65, first(example, "base_sharpe")),
        ("PIT-4B: gain in IC from continued pretraining", "5.2", 0.10, IC * update("continued pretraining")),
        ("PIT-4B: gain in IC from the adapter", "5.2", 1.37, IC * update("adapter")),
        ("Scrambled words: gain in IC", "5.4", 0.48, IC * control("scrambled", "ic_gain")),
        ("Scrambled words: gain in return", "5.4", -0.24, PERCENT * control("scrambled", "return_gain")),
        ("Reading past the date: gain in IC", "5.4", 1.05, IC * control("past-date", "ic_gain")),
        ("Seeds: lowest gain in IC", "J", 1.08, IC * seeds.min()),
        ("Seeds: highest gain in IC", "J", 1.35, IC * seeds.max()),
        ("Wordings: lowest unadapted IC (the paper's on 19 checkpoints)", "H", 4.81, IC * wordings.min()),
        ("Wordings: highest unadapted IC (the paper's on 19 checkpoints)", "H", 6.65, IC * wordings.max()),
    ]
    return pd.DataFrame(rows, columns=["quantity", "section", "published", "ours"])
