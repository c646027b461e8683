"""How adapters, scores, verdicts and studies get into a store: through the view that they were made from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitstore import times
from pitstore.reading import bells, queries, query_shapes
from pitstore.reading.query_shapes import QueryShape
from pitstore.reading.sampling import Sample
from pitstore.reading.vantage import Vantage
from pitstore.registry import adapters, eligibility, goals, runs, scores, studies, training, verdicts, weights
from pitstore.registry.checkpoints import Checkpoint, Named
from pitstore.registry.goals import Goal, Progress
from pitstore.registry.runs import Origin, Run
from pitstore.registry.training import TrainingSet
from pitstore.storage.database import arrow
from pitstore.times import When

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

OWN_CODE = Origin()
RANKING = "from _ranking(_frame) order by rank, ticker"


class Recorder:
    """For a trainer or a scorer. Get one from `View.recorder`. It records nothing that its view could not have known.

    `progress` and `studies_of_any_time` describe the store as it stands, so that an earlier view undoes no later work.
    """

    def __init__(self, vantage: Vantage) -> None:
        self._vantage = vantage

    def weights(self, checkpoint: Named) -> Checkpoint:
        """The checkpoint with its own files on this machine, verified. A first use records their fingerprint."""
        lineage = eligibility.lineage(self._vantage, checkpoint, even_if_tainted=True)
        return weights.secure(self._vantage.database, lineage[-1])

    def training_set(
        self, after: When | None, until: When | None, sample: Sample, label: str | None = None
    ) -> TrainingSet:
        """The sample's distinct texts or, with a `label`, its articles whose returns have ended.

        An `until` beyond the as-of time is look-ahead.
        """
        return training.draw(self._vantage, after, until, sample, label)

    def training_set_of(self, adapter: Named) -> TrainingSet:
        """What a recorded adapter or head read."""
        database, manifest = self._vantage.database, eligibility.lineage(self._vantage, adapter)[-1]
        with database.connect() as connection:
            return training.redraw(connection, database, manifest.training or {})

    def find_adapter(
        self, name: str | None, parent: Named, texts: TrainingSet, settings: dict[str, Any]
    ) -> Checkpoint | None:
        """An adapter, of any name, that was fitted just so. Whatever `record_adapter` would refuse, this does first."""
        return adapters.find(self._vantage, name, parent, texts, settings)

    def record_adapter(
        self,
        name: str | None,
        parent: Named,
        texts: TrainingSet,
        settings: dict[str, Any],
        directory: Path,
        notes: dict[str, Any] | None = None,
    ) -> Checkpoint:
        """Store the peft directory fitted on `texts`, stamped with the view's as-of time as its cutoff."""
        return adapters.record(self._vantage, name, parent, texts, settings, Path(directory), notes or {})

    def set_goal(self, after: When | None, until: When | None, sample: Sample) -> Goal:
        """The articles that a job sets out to score: the sample's in (after, until]."""
        return goals.set_goal(self._vantage, after, until, sample)

    def goal_in_parts(self, after: When | None, until: When | None, sample: Sample, size: int) -> Iterator[Goal]:
        """The same, about `size` articles at a time. The goal is reached with the last scores of the last part."""
        return goals.in_parts(self._vantage, after, until, sample, size)

    def plan_run(
        self,
        name: str | None,
        checkpoint: Named | None,
        settings: dict[str, Any],
        earliest: When,
        base: Run | None = None,
        origin: Origin = OWN_CODE,
    ) -> Run:
        """Name the run for articles available from `earliest` on, or refuse it. Nothing is written.

        Without a checkpoint, each of the run's scores names its own.
        """
        start = times.instant(earliest, self._vantage.zone)
        return runs.plan(self._vantage, name, checkpoint, settings, start, base, origin)

    def progress(self, run: Run, goal: Goal) -> Progress:
        return goals.progress(self._vantage.database, run, goal)

    def known_scores(self, keys: Sequence[str], *, from_declared_runs: bool = False) -> dict[str, float]:
        """The scores already computed under these keys, in any run that is enforced unless you say otherwise."""
        return scores.known(self._vantage, keys, from_declared_runs=from_declared_runs)

    def last_bell(self) -> datetime:
        """The last open or close that has come."""
        return bells.last(self._vantage)

    def before_next_bell(self, instants: "pd.Series") -> "pd.Series":
        """For each instant, the last one before the first open or close that is strictly after it."""
        return bells.before_next(self._vantage, instants)

    def shape_of(self, query: str, frames: Mapping[str, Any] | None = None) -> QueryShape:
        """What a query reads, and whether it takes each article by itself. It is refused as by `View.sql`."""
        with queries.guarded(self._vantage, [query], frames or {}) as connection:
            connection.sql(query)
            return query_shapes.of(connection, query)

    def over_articles(self, query: str, article_ids: list[str]) -> "pa.Table":
        """The rows of a row-wise query for these articles."""
        return queries.over_articles(self._vantage, query, article_ids)

    def replay(
        self, query: str, frames: Mapping[str, Any], wanted: Iterable[tuple[datetime, list[str]]]
    ) -> Iterator["pa.Table"]:
        """For each time and list of ids, a query's rows as of that time: at least those for these articles."""
        return queries.replay(self._vantage.pinned(), query, frames, wanted)

    def ranking(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """The tickers of some scores (article_id, score), by their stories' mean score. Nothing is stored."""
        with self._vantage.connect(RANKING) as connection:
            connection.register("_frame", frame)
            return arrow(connection, RANKING).to_pandas()

    def record_scores(
        self,
        run: Run,
        checkpoint: Named | None,
        frame: "pd.DataFrame",
        notes: dict[str, Any] | None = None,
        goal: Goal | None = None,
        *,
        is_last: bool = False,
        has_surplus: bool = False,
    ) -> int:
        """Append scores (article_id, score, and optionally key). One ineligible row refuses them all.

        With a `goal`, the run is unfinished until a call that `is_last`. Returns how many were new or changed.
        """
        return scores.record(
            self._vantage, run, checkpoint, frame, notes or {}, goal, is_last=is_last, has_surplus=has_surplus
        )

    def record_verdict(self, checkpoint: Named, verdict: str, p_value: float | None, evidence: dict[str, Any]) -> None:
        """Record a test of a checkpoint's cutoff against the view's text. A contradiction taints the checkpoint."""
        verdicts.record(self._vantage, checkpoint, verdict, p_value, evidence)

    def data_load(self) -> int:
        """The view's newest load that could have changed a row that a job reads, or taken anything back."""
        return self._vantage.pin().data_load

    def studies_of_any_time(self) -> dict[str, dict[str, Any]]:
        """`View.studies`, of any time and load, so that a study repeated from an earlier view loses nothing."""
        return studies.listed(Vantage.omniscient(self._vantage.database))

    def record_study(
        self, name: str, available_at: datetime, description: dict[str, Any], outcomes: dict[str, dict]
    ) -> None:
        """Record what a study consists of, and what became of its parts. Each outcome has an `available_at`."""
        studies.record(self._vantage.database, name, available_at, description, outcomes)
