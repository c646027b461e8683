"""What an audit found, as data and as text."""

import json
from dataclasses import asdict, dataclass, field

from pitstore.registry.clock_probe.findings import early_opening
from pitstore.terminal import count, grid

CHECKPOINT_COLUMNS = ("name", "cutoff", "standing", "probe", "fingerprint", "weights", "texts")
SHOWN_DIGITS = 12  # of a fingerprint or a digest


@dataclass(repr=False)
class Audit:
    """`breaches` fail the audit. `marked` lists deliberate look-ahead, and `remarks` what a reader should know.

    `suspects` are the runs whose IC is too good to be true. A declared one is also a breach. So is each of
    the `feeds` whose clock is "early".
    """

    store: str
    load: int
    checkpoints: list[dict] = field(default_factory=list)
    runs: list[dict] = field(default_factory=list)
    feeds: list[dict] = field(default_factory=list)
    suspects: list[str] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)
    marked: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.breaches

    @property
    def early_feeds(self) -> dict[str, str]:
        """What was found of each feed whose stamps are early."""
        return {row["feed"]: row["finding"] for row in self.feeds if row["clock"] == "early"}

    def supersedes(self, warning: str) -> bool:
        """Whether a warning repeats a recorded verdict on one of the `early_feeds`."""
        return any(warning.startswith(early_opening(feed)) for feed in self.early_feeds)

    def to_json(self) -> str:
        return json.dumps({"passed": self.passed, **asdict(self)}, indent=2)

    def __repr__(self) -> str:
        sections = [*self.suspects, self._headline()]
        if self.checkpoints:
            sections.append(grid(CHECKPOINT_COLUMNS, map(_checkpoint_cells, self.checkpoints)))
        if self.runs:
            sections.append(grid(["run", "scores", "assurance", "finished", "eligibility"], map(_run_cells, self.runs)))
        if self.feeds:
            sections.append(grid(["feed", "timestamps"], map(_feed_cells, self.feeds)))
        lists = {"Breaches": self.breaches, "Marked as look-ahead": self.marked, "Remarks": self.remarks}
        for title, lines in lists.items():
            if lines:
                sections.append("\n- ".join([f"{title}:", *lines]))
        return "\n\n".join(sections)

    def _headline(self) -> str:
        n_adapters = sum(row["parent"] is not None for row in self.checkpoints)
        n_scores = sum(row["scores"] for row in self.runs)
        return (
            f"Point-in-time audit of {self.store} at load {self.load}: {'PASSED' if self.passed else 'FAILED'}\n"
            f"Checked {count(len(self.checkpoints), 'checkpoint')}, the training texts of "
            f"{count(n_adapters, 'adapter')}, and "
            f"{count(n_scores, 'score')} in {count(len(self.runs), 'run')}.\n"
            "A pretrained model's cutoff is taken on trust; `palm probe` tests it."
        )


def _checkpoint_cells(row: dict) -> list[str]:
    shown = row | {"fingerprint": (row["fingerprint"] or "")[:SHOWN_DIGITS]}
    return [shown[name] or "" for name in CHECKPOINT_COLUMNS]


def _run_cells(row: dict) -> list[str]:
    return [row["run"], f"{row['scores']:,}", row["assurance"], "yes" if row["is_finished"] else "NO", row["verdict"]]


def _feed_cells(row: dict) -> list[str]:
    return [row["feed"], "EARLY" if row["clock"] == "early" else row["clock"]]
