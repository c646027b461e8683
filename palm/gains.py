"""The table of gains over a base, as `palm score`, `palm compare`, `palm study` and a tear sheet show it.

Its 95% interval is of two kinds, so each table says which it holds. A pair of runs gets a t interval over days, which
a window of a few weeks can support. A study gets the paper's bootstrap, which needs months and allows for dependence
within each of them.
"""

from collections.abc import Mapping

import pandas as pd

from palm.columns import Column, mark_lookahead, terminal_table
from palm.short_runs import few_days_note

T_INTERVAL = "The 95% interval is a t interval over days."
BOOTSTRAP_INTERVAL = "The 95% interval is the paper's bootstrap over months."
# A table shows those that it has: only a study counts checkpoints and wins, and only a pair has a standard error.
GAIN_COLUMNS = {
    "target": Column("target"),
    "checkpoints": Column("checkpoints", ","),
    "days": Column("days", ",.0f"),
    "ic": Column("IC", "+.4f"),
    "base_ic": Column("base's IC", "+.4f"),
    "ic_gain": Column("IC gain", "+.4f"),
    "ic_gain_se": Column("s.e.", ".4f"),
    "ic_gain_low": Column("95% from", "+.4f"),
    "ic_gain_high": Column("to", "+.4f"),
    "ic_wins": Column("share that gain", ".0%"),
    "return_gain": Column("return gain", "+.1%"),
    "sharpe_gain": Column("Sharpe gain", "+.2f"),
}
REACTION = (
    "The reaction is the return from the last close before an article to the first close after it. It shows whether "
    "the scores understand the news, and is not tradable."
)
REACTION_GAIN_COLUMNS = {
    "reaction_ic": Column("reaction IC", "+.4f"),
    "base_reaction_ic": Column("base's reaction IC", "+.4f"),
    "reaction_ic_gain": Column("gain", "+.4f"),
    "reaction_ic_gain_se": Column("s.e.", ".4f"),
}


def about_the_reaction(*targets: str) -> str:
    """What has to be said wherever the reaction stands beside the forward returns of these targets."""
    if "open-close" in targets:
        return f"{REACTION} It overlaps the open-close return."
    return REACTION


def with_t_interval(gains: pd.DataFrame) -> pd.DataFrame:
    """Add to rows of `run_gains` the 95% t interval of the mean daily difference in IC."""
    from scipy.special import stdtrit

    degrees_of_freedom = gains["days"].to_numpy(float) - 1
    margin = stdtrit(degrees_of_freedom, 0.975) * gains["ic_gain_se"]
    return gains.assign(ic_gain_low=gains["ic_gain"] - margin, ic_gain_high=gains["ic_gain"] + margin)


def gain_table(gains: pd.DataFrame, columns: Mapping[str, Column] = GAIN_COLUMNS) -> str:
    """One row for each target."""
    return terminal_table(mark_lookahead(gains, "target"), columns)


def gains_in_terminal(gains: pd.DataFrame, caption: str, columns: Mapping[str, Column] = GAIN_COLUMNS) -> str:
    """That table, above a caption that says which kind of interval it has, and any warning of few days."""
    note = few_days_note(gains["days"].max()) if "days" in gains else ""
    return f"{gain_table(gains, columns)}\n{caption}\n{note}".rstrip()
