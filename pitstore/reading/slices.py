"""Which articles a view measures, what their scores are taken net of, and how they are weighted."""

from collections import Counter
from typing import Any, NamedTuple

from pitstore.terminal import count, printable

COVERAGE = "from slice_coverage order by run"
MOST_RUNS_NAMED = 2


class Slice(NamedTuple):
    where: str | None = None
    neutralize: tuple[str, ...] = ()
    weight: str | None = None

    @property
    def is_whole(self) -> bool:
        return self == WHOLE

    def __str__(self) -> str:
        """One sentence for above a table, or nothing for the whole."""
        parts = []
        if self.where:
            parts.append(f"only articles where {printable(self.where.replace('\n', ' '))}")
        if self.neutralize:
            parts.append(f"scores net of {printable(', '.join(self.neutralize))}")
        if self.weight:
            parts.append(f"positions weighted by {printable(self.weight)}")
        return f"Slice: {'; '.join(parts)}." if parts else ""

    def with_cost(self, coverage: list[dict[str, Any]]) -> str:
        """That sentence, and how many scores the slice measures and loses. `coverage` has the rows of COVERAGE."""
        if len(coverage) > MOST_RUNS_NAMED:
            sentences = [_tally(f"these {len(coverage):,} runs", coverage)]
        else:
            sentences = [_tally(row["run"], [row]) for row in coverage]
        coarse = [row["run"] for row in coverage if row["is_mostly_tied"]]
        if self.neutralize and coarse:
            sentences.append(
                f"Most scores of {', '.join(coarse[:MOST_RUNS_NAMED])} are tied, so after --neutralize the controls "
                "alone decide their ranks and positions, which can flip a result's sign. Use --where to measure one "
                "group at a time instead."
            )
        return " ".join([str(self), *sentences])


WHOLE = Slice()


def _tally(whose: str, rows: list[dict[str, Any]]) -> str:
    n_scored, n_measured, n_missing = (
        sum(row[name] for row in rows) for name in ("n_scored", "n_measured", "n_missing")
    )
    tally = f"It measures {n_measured:,} of the {count(n_scored, 'score')} of {whose}"
    if not n_missing:
        return f"{tally}."
    missing = sum((Counter(dict(row["missing"])) for row in rows), Counter())
    lacking = ", ".join(f"{printable(name)} for {n:,}" for name, n in missing.most_common())
    loss = f"{tally}; it leaves out {count(n_missing, 'article')} with a missing value"
    return f"{loss} ({lacking})." if lacking else f"{loss}."
