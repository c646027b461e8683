"""What `palm.study` returns, and how it reads."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from palm.jobs.results import figure
from palm.studies import analyses
from palm.studies.cells import Cell
from palm.studies.results import Results
from pitstore import View
from pitstore.terminal import count, grid, printable


@dataclass(frozen=True, repr=False)
class Summary:
    """`cells` has the status of each arm, setting and checkpoint that was asked for."""

    name: str
    cells: pd.DataFrame
    results: Results
    n_jobs: int  # that had anything to do

    @classmethod
    def gather(cls, view: View, name: str, asked: Sequence[Cell], n_jobs: int) -> "Summary":
        results, keys = Results(view.with_target("close-close"), name), {(c.variant.arm, c.base.name) for c in asked}
        cells = results.status()
        is_asked = [key in keys for key in zip(cells["arm"], cells["checkpoint"], strict=True)]
        return cls(name, cells[is_asked].reset_index(drop=True), results, n_jobs)

    @property
    def gains(self) -> pd.DataFrame:
        """The headline's pooled gain under each target. It ranks millions of scores, so a repeat does not print it."""
        return analyses.targets(self.results)

    @property
    def n_failed(self) -> int:
        return int((self.cells["status"] == "failed").sum())

    def __repr__(self) -> str:
        tally = ", ".join(f"{n:,} {status}" for status, n in self.cells["status"].value_counts().items())
        sections = [f"The study {self.name}: {count(len(self.cells), 'cell')}; {tally}."]
        sections[0] += " Nothing was left to do." * (not self.n_jobs)
        rows = [
            [
                *(row.target + " (look-ahead)" * row.is_lookahead, str(row.checkpoints), figure(row.ic_gain, "+.4f")),
                f"{row.low:+.4f} to {row.high:+.4f}" if pd.notna(row.low) else "too few months",
                *(figure(row.ic_wins, ".0%"), figure(row.return_gain, "+.1%"), figure(row.sharpe_gain, "+.2f")),
            ]
            for row in (self.gains.itertuples() if self.n_jobs else ())
            if row.checkpoints
        ]
        if rows:
            header = ["target", "checkpoints", "IC gain", "95% interval", "wins", "return gain", "Sharpe gain"]
            sections.append(f"The adapter's gain in the headline, pooled:\n{grid(header, rows)}")
        for status, title in (("skipped", "Skipped"), ("failed", "Failed; repeat the command to try these again")):
            lines = [
                printable(f"{_few(own['checkpoint'])} in {_few(own['arm'])}: {reason}")
                for reason, own in self.cells[self.cells["status"] == status].groupby("reason", sort=False)
            ]
            sections += ["\n- ".join([f"{title}:", *lines])] * bool(lines)
        return "\n\n".join([*sections, f"For all of it: palm report {shlex.quote(self.name)}"])


def _few(names: pd.Series) -> str:
    distinct = names.unique()
    return ", ".join(distinct[:3]) + f" and {len(distinct) - 3} more" * (len(distinct) > 3)
