"""What `palm.score` returns, and how it reads."""

import shlex
from dataclasses import dataclass, field

import pandas as pd

from palm.columns import Column, mark_lookahead, terminal_table
from palm.gains import T_INTERVAL, about_the_reaction, gain_table, with_t_interval
from palm.jobs.planner import TaskSize
from palm.short_runs import few_days_note
from pitstore import Caveat, Run, View
from pitstore.terminal import wrap
from pitstore.terms import SAFE_TARGETS

LOPSIDED = 0.15  # a net exposure worth a remark
SIZE_COLUMNS = {
    "run": Column("run"),
    "n_articles": Column("articles", ","),
    "n_done": Column("already scored", ","),
    "n_prompts": Column("prompts to compute", ","),
    "n_tokens": Column("estimated tokens", ","),
}
SUMMARY_COLUMNS = {
    "run": Column("run"),
    "target": Column("target"),
    "n_articles": Column("articles", ","),
    "n_without_return": Column("without\na return", ","),
    "days": Column("days", ","),
    "ic": Column("IC", "+.4f"),
    "ic_se": Column("s.e.", ".4f"),
    "annual_return": Column("annual\nreturn", "+.1%"),
    "sharpe": Column("Sharpe", "+.2f"),
    "ticker_annual_return": Column("return\nby ticker", "+.1%"),
    "ticker_sharpe": Column("Sharpe\nby ticker", "+.2f"),
}
BY_TICKER = (
    "Returns are those of a long-short book before costs, with a position for each article, as in the paper. "
    '"By ticker" has one position for each ticker, as `palm signals` ranks them.'
)
ASSURANCES = {
    "enforced": "the store checked that every input of the scores was available at the time.",
    "declared": "the scores came from a file or your own code, so the store cannot rule out look-ahead.",
}
REACTION_COLUMNS = {
    "run": Column("run"),
    "reaction_days": Column("days", ",.0f"),
    "reaction_ic": Column("reaction IC", "+.4f"),
    "reaction_ic_se": Column("s.e.", ".4f"),
}
TICKER_BOOK = "select run, annual_return as ticker_annual_return, sharpe as ticker_sharpe from ticker_summary"
REACTIONS = "select run, days as reaction_days, ic as reaction_ic, ic_se as reaction_ic_se from reaction_summary"


@dataclass(frozen=True, repr=False)
class ScoreResult:
    """`summary` and `gains` are the runs' rows of `run_summary` and `run_gains`, under both safe targets.

    The summary also has the book by ticker, and the IC against the reaction, which is not tradable.
    """

    run: str
    base_run: str | None
    sizes: list[TaskSize]
    summary: pd.DataFrame
    gains: pd.DataFrame
    caveats: list[Caveat] = field(default_factory=list)
    is_dry_run: bool = False
    slice_note: str = ""
    name_note: str = ""  # if the run could not have the name that was asked for

    @classmethod
    def gather(cls, view: View, run: Run, sizes: list[TaskSize], *, dry_run: bool = False) -> "ScoreResult":
        base_run = run.base.name if run.base else None
        name_note = _name_note(run)
        if dry_run:
            return cls(run.name, base_run, sizes, pd.DataFrame(), pd.DataFrame(), is_dry_run=True, name_note=name_note)
        names = [run.name, base_run] if base_run else [run.name]
        view = view.of_runs(names)
        assurance, caveats = view.assess(names)
        summary, gains = _measure(view, names)
        summary["assurance"] = summary["run"].map(assurance)
        return cls(
            run.name, base_run, sizes, summary, gains, caveats, slice_note=view.slice_note(), name_note=name_note
        )

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, [*map(str, self.caveats), self.name_note, *self._figures()]))

    def _figures(self) -> list[str]:
        if self.is_dry_run:
            return [terminal_table(pd.DataFrame(self.sizes, columns=TaskSize._fields), SIZE_COLUMNS)]
        if self.summary.empty:
            return [] if self.caveats else [f"{self.run} has no scores that this view can show."]
        return [self.slice_note, self._measures(), self._reactions(), self._gains()]

    def _measures(self) -> str:
        table = terminal_table(mark_lookahead(self.summary, "run"), SUMMARY_COLUMNS)
        days = self.summary["days"]
        if days.any():
            notes = [BY_TICKER, *self._assurances(), self._lopsided(), few_days_note(days[days > 0].min())]
        else:
            notes = [no_measurable_day(is_sliced=bool(self.slice_note)), *self._assurances()]
        return "\n".join([table, *(wrap(note) for note in notes if note)])

    def _assurances(self) -> list[str]:
        sentences = []
        for assurance, names in self.summary.drop_duplicates("run").groupby("assurance")["run"]:
            verb = "is" if len(names) == 1 else "are"
            sentences.append(f"{' and '.join(names)} {verb} {assurance}: {ASSURANCES[assurance]}")
        return sentences

    def _lopsided(self) -> str:
        exposure = self.summary["net_exposure"].iloc[0]
        if not abs(exposure) > LOPSIDED:
            return ""
        return (
            f"The scores are skewed, so the book's net exposure is {exposure:+.0%}: part of its return is the market's."
        )

    def _reactions(self) -> str:
        reactions = self.summary.dropna(subset="reaction_ic").drop_duplicates("run")
        if reactions.empty:
            return ""
        return f"{terminal_table(reactions, REACTION_COLUMNS)}\n{wrap(about_the_reaction(*self.summary['target']))}"

    def _gains(self) -> str:
        if self.gains.empty or not self.summary["days"].any():
            return ""
        heading = f"Gain of {self.run} over {self.base_run}, on the articles that both scored:"
        return f"{heading}\n{gain_table(with_t_interval(self.gains))}\n{T_INTERVAL}"


def _name_note(run: Run) -> str:
    if run.name == run.asked_name:
        return ""
    return (
        f"This run is named {run.name}, because {run.asked_name} is a run with other settings.\n"
        f"If that one was a mistake, free its name with `pitstore runs drop {shlex.quote(run.asked_name)}`."
    )


def no_measurable_day(*, is_sliced: bool) -> str:
    needs = "a day needs 8 articles with a known return, and 2 distinct scores (4 for the paper's prompt)"
    return f"No trading day can be measured {'in this slice' if is_sliced else 'yet'}: {needs}."


def _measure(view: View, runs: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary of some runs, in their order, and the first one's gains."""
    first, *others = dict.fromkeys([*SAFE_TARGETS, view.target])
    queries = {"summary": "from run_summary", "by_ticker": TICKER_BOOK, "gains": "from run_gains"}
    found = [view.with_target(first).sql_all(reactions=REACTIONS, **queries)]
    found += [view.with_target(target).sql_all(**queries) for target in others]
    summaries = [
        each["summary"]
        .sort_values("run", key=lambda names: names.map(runs.index))
        .join(each["by_ticker"].set_index("run"), on="run")
        .join(found[0]["reactions"].set_index("run"), on="run")
        for each in found
    ]
    gains = pd.concat([each["gains"] for each in found])
    return pd.concat(summaries, ignore_index=True), gains[gains["run"] == runs[0]].reset_index(drop=True)
