"""What `palm.score` returns, and how it reads."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pitstore import Run, View
from pitstore.terminal import grid

SAFE_TARGETS = ("close-close", "open-close")


class JobSize(NamedTuple):
    run: str
    n_articles: int
    n_done: int  # articles that the run had already
    n_prompts: int  # distinct prompts that no run had
    n_tokens: int  # in those prompts, at four characters each


@dataclass(frozen=True, repr=False)
class ScoreResult:
    """`summary` and `gains` are the runs' rows of `run_summary` and `run_gains`, under both safe targets."""

    run: str
    base_run: str | None
    sizes: list[JobSize]
    summary: pd.DataFrame
    gains: pd.DataFrame

    @classmethod
    def gather(cls, view: View, run: Run, sizes: list[JobSize], *, dry_run: bool = False) -> "ScoreResult":
        base_run = run.base.name if run.base else None
        summary = gains = pd.DataFrame()
        if not dry_run:
            view = view.of_runs([run.name, base_run or run.name])
            views = [view.with_target(target) for target in dict.fromkeys([*SAFE_TARGETS, view.target])]
            summary, gains = (
                pd.concat([each.sql(query, names) for each in views], ignore_index=True)
                for query, names in (
                    ("from run_summary where run in ($1, $2) order by run != $1", [run.name, base_run or run.name]),
                    ("from run_gains where run = $1", [run.name]),
                )
            )
        return cls(run.name, base_run, sizes, summary, gains)

    def __repr__(self) -> str:
        if self.summary.empty:
            rows = [[size.run, *(f"{n:,}" for n in size[1:])] for size in self.sizes]
            return grid(["run", "articles", "already scored", "prompts to compute", "tokens, about"], rows)
        rows = [
            [
                *(row.run + " (look-ahead)" * row.is_lookahead, row.target, f"{row.n_articles:,}"),
                *(f"{row.n_without_return:,}", f"{row.days:,}"),
                *(
                    figure(row.ic, "+.4f"),
                    figure(row.ic_se, ".4f"),
                    figure(row.annual_return, "+.1%"),
                    figure(row.sharpe, "+.2f"),
                ),
            ]
            for row in self.summary.itertuples()
        ]
        sections = [
            grid(["run", "target", "articles", "no return", "days", "IC", "s.e.", "annual return", "Sharpe"], rows)
        ]
        if not self.summary["days"].any():
            sections.append("No day counts yet: a day needs 8 articles with a known return, and 4 distinct scores.")
        elif len(self.gains):
            sections.append(
                f"Gain of {self.run} over {self.base_run}, on the articles that both scored:\n{gain_table(self.gains)}"
            )
        return "\n\n".join(sections)


def gain_table(gains: pd.DataFrame) -> str:
    rows = [
        [
            *(row.target + " (look-ahead)" * row.is_lookahead, f"{row.days:,}", figure(row.ic_gain, "+.4f")),
            f"{figure(row.ic_gain_low, '+.4f')} to {figure(row.ic_gain_high, '+.4f')}" * (row.days > 1),
            *(figure(row.return_gain, "+.1%"), figure(row.sharpe_gain, "+.2f")),
        ]
        for row in with_interval(gains).itertuples()
    ]
    return grid(["target", "days", "IC gain", "95% interval", "return gain", "Sharpe gain"], rows)


def with_interval(gains: pd.DataFrame) -> pd.DataFrame:
    """Add the 95% t interval of the mean daily difference in IC."""
    from scipy.special import stdtrit

    margin = stdtrit(gains["days"].to_numpy(float) - 1, 0.975) * gains["ic_gain_se"]
    return gains.assign(ic_gain_low=gains["ic_gain"] - margin, ic_gain_high=gains["ic_gain"] + margin)


def figure(value: float, spec: str) -> str:
    return "" if pd.isna(value) else format(value, spec)
