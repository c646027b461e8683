"""What `palm.probe` returns: as text, as a record in the store, and as a page with its plot."""

import html
import textwrap
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import pandas as pd

from palm.columns import Column, terminal_table
from palm.probing.statistic import Outcome
from palm.reports.page import Block, Callout, Page, PageTable, Section
from palm.reports.plots import BLUE, GREY, ORANGE, plot, zero_line
from pitstore import times

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN, RECORDED, LABELLED = 10, 40, 8  # words
COLUMNS = {
    "word": Column("word"),
    "first_at": Column("first used"),
    "days": Column("days used in its first year", ","),
    "reference": Column("reference's surprise", ".1f"),
    "model": Column("model's surprise", ".1f"),
    "evidence": Column("part of z", "+.2f"),
}


@dataclass(frozen=True, repr=False)
class ProbeResult:
    """`verdict` is "passes", "contradicts" or "cannot tell". The last three fields are None if no test was run."""

    checkpoint: str
    cutoff: datetime
    zone: ZoneInfo
    verdict: str
    reason: str
    reference: str | None = None
    start: datetime | None = None  # the words are those first used after this
    outcome: Outcome | None = None

    @property
    def p_value(self) -> float | None:
        return self.outcome.p_value if self.outcome else None

    @property
    def words(self) -> pd.DataFrame:
        """Every word tested, the strongest evidence of a leak first. Surprise is in nats."""
        if self.outcome is None:
            return pd.DataFrame(columns=list(COLUMNS))
        return self.outcome.words.assign(first_at=self.outcome.words["first_at"].dt.tz_convert(self.zone))

    def evidence(self) -> dict[str, Any]:
        """What is recorded beside the verdict."""
        if self.outcome is None or self.start is None:
            return {"reason": self.reason}
        top = self.words[list(COLUMNS)][:RECORDED]
        return {
            "reason": self.reason,
            "reference": self.reference,
            "start": self.start.isoformat(),
            "z": self.outcome.z,
            "n_words": len(self.words),
            "words": top.assign(first_at=top["first_at"].dt.strftime("%Y-%m-%d")).round(3).to_dict("records"),
        }

    def page(self) -> Page:
        tone = "finding" if self.verdict == "passes" else "warning"
        blocks: list[Block] = [Callout(f"{self._headline()} {self.reason}", tone)]
        if self.outcome:
            caption = (
                "Each dot is a word; its area grows with how common it became. Its lead is how much less surprised the "
                "model is than the reference, beyond what is usual for so hard a word. A leak lifts the large dots."
            )
            title = "The words most like a leak. Surprise is in nats."
            words = PageTable("words", self.words.head(RECORDED), COLUMNS, title)
            blocks += [self._scope(), plot(caption, self._draw, height=3.8), words]
        return Page(f"Probe of {self.checkpoint}", sections=[Section("Verdict", blocks)])

    def __repr__(self) -> str:
        parts = [f"{self._headline()}\n{textwrap.fill(self.reason, 120)}"]
        if self.outcome:
            parts.append(textwrap.fill(f"{self._scope()} Those most like a leak, with surprise in nats:", 120))
            parts.append(terminal_table(self.words.head(SHOWN), COLUMNS))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str | None:
        """A notebook shows the page with its plot, in a frame that keeps the page's style to itself."""
        if self.outcome is None:
            return None
        return f'<iframe sandbox srcdoc="{html.escape(self.page().html())}" width="100%" height="900"></iframe>'

    def _headline(self) -> str:
        cutoff = times.show(self.cutoff, self.zone)
        finding = {
            "passes": f"{self.checkpoint} passes with the cutoff {cutoff}",
            "contradicts": f"{self.checkpoint} CONTRADICTS its cutoff, {cutoff}",
            "cannot tell": f"The probe cannot tell whether {self.checkpoint} kept to its cutoff, {cutoff}",
        }[self.verdict]
        return (
            f"{finding} (p = {self.outcome.p_value:.2g}, z = {self.outcome.z:+.1f})." if self.outcome else f"{finding}."
        )

    def _scope(self) -> str:
        start = self.start or self.cutoff
        blind = f" The {(start - self.cutoff).days:,} days from the cutoff until then are not tested."
        return (
            f"Tested against {self.reference} on {len(self.words):,} words first used after "
            f"{start.astimezone(self.zone):%Y-%m-%d}.{blind * ((start - self.cutoff).days > 0)}"
        )

    def _draw(self, axes: "Axes") -> None:
        words = self.words.assign(first_at=self.words["first_at"].dt.tz_localize(None))
        axes.scatter(words["first_at"], words["lead"], 2 + 1.2 * words["days"], BLUE, alpha=0.35, linewidths=0)
        sums = words.assign(weighted=words["lead"] * words["days"]).resample("QS", on="first_at")
        quarters = sums[["weighted", "days"]].sum().query("days > 0")
        middles, means = quarters.index + pd.Timedelta(days=45), quarters["weighted"] / quarters["days"]
        axes.plot(middles, means, ".-", color=ORANGE, label="mean of the quarter, weighted by use")
        _label(axes, words)
        if (words["first_at"].min() - pd.Timestamp(self.cutoff).tz_localize(None)).days < 730:
            axes.axvline(pd.Timestamp(self.cutoff).tz_localize(None), color=GREY, linestyle="--", label="cutoff")
        axes.set(title=f"Lead over {self.reference}, by the day of a word's first use", ylabel="log ratio of surprise")
        axes.legend(loc="lower right", ncols=2)
        zero_line(axes)


def _label(axes: "Axes", words: pd.DataFrame) -> None:
    """Name the first words, each moved down until it clears the labels near it."""
    width, line = ((words[name].max() - words[name].min()) / parts for name, parts in (("first_at", 8), ("lead", 24)))
    placed: list[tuple[pd.Timestamp, float]] = []
    for row in words[:LABELLED].sort_values("lead", ascending=False).itertuples():
        height = min([row.lead, *(y - line for x, y in placed if abs(x - row.first_at) < width)])
        placed.append((row.first_at, height))
        place, leader = (row.first_at + width / 4, height), {"arrowstyle": "-", "color": GREY, "relpos": (0, 0.5)}
        axes.annotate(row.word, (row.first_at, row.lead), place, arrowprops=leader, fontsize=8, va="center")
