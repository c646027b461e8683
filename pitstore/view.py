"""The as-of view: the only way to read a store."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from pitstore import times
from pitstore.errors import InputError, LookaheadError
from pitstore.reading import queries, sampling, slices
from pitstore.reading.sampling import Labels, PerDay, Sample
from pitstore.reading.slices import Slice
from pitstore.reading.vantage import AS_USUAL, Measuring, Vantage
from pitstore.registry import checkpoints, eligibility, run_states, status, studies
from pitstore.registry.checkpoints import Checkpoint, Named
from pitstore.registry.clock_probe import examining
from pitstore.registry.clock_probe.result import ClockProbe
from pitstore.registry.recorder import Recorder
from pitstore.registry.run_states import Assessment, RunState
from pitstore.registry.runs import Run
from pitstore.registry.training import TrainingSet
from pitstore.terms import DEFAULT_PER_DAY
from pitstore.times import When

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Parameters = Sequence[Any] | Mapping[str, Any] | None

GAINS = """
    select
        run_gains.*,
        reaction.ic as reaction_ic,
        reaction.base_ic as base_reaction_ic,
        reaction.ic_gain as reaction_ic_gain,
        reaction.ic_gain_se as reaction_ic_gain_se
    from run_gains
    left join reaction_gains as reaction using (run)
"""


class View:
    """A store as of one instant. Get one from `Store.asof`. It holds no connection, so it is safe to keep."""

    def __init__(self, vantage: Vantage, measuring: Measuring = AS_USUAL) -> None:
        self._vantage = vantage
        self._measuring = measuring

    def __repr__(self) -> str:
        parts = [f"View of {self._vantage.database.path.name} as of {self.show(self.asof)}", self.target]
        if self.load is not None:
            parts.append(f"load {self.load}")
        if self.allow_lookahead:
            parts.append("look-ahead allowed")
        if not self.slice.is_whole:
            parts.append(str(self.slice))
        return f"<{', '.join(parts)}>"

    # Which view this is

    @property
    def asof(self) -> datetime:
        return self._vantage.asof

    @property
    def zone(self) -> ZoneInfo:
        """The market's time zone."""
        return self._vantage.zone

    @property
    def load(self) -> int | None:
        """The load that this view is pinned to, or None if it follows the newest."""
        return self._vantage.load

    @property
    def target(self) -> str:
        return self._vantage.target

    @property
    def allow_lookahead(self) -> bool:
        return self._vantage.allow_lookahead

    @property
    def slice(self) -> Slice:
        """What `where`, `neutralize` and `weight` have set."""
        return self._measuring.slice

    def instant(self, when: When) -> datetime:
        """Read a time as this store does: a date with no clock is the end of that day in market time."""
        return times.instant(when, self.zone)

    def show(self, moment: datetime) -> str:
        """Spell an instant in market time."""
        return self._vantage.show(moment)

    # Other views, never later ones

    def earlier(self, when: When) -> "View":
        asof = self.instant(when)
        if asof > self.asof:
            raise LookaheadError(f"A view as of {self.show(self.asof)} cannot see {self.show(asof)}.")
        return self._with(asof=asof)

    def pinned(self) -> "View":
        """The same view, fixed at its load: later writes do not show in it."""
        return View(self._vantage.pinned(), self._measuring)

    def unpinned(self) -> "View":
        """The same view at the newest load, where whatever was just recorded can be seen."""
        return self._with(load=None)

    def strict(self) -> "View":
        """The same view with no look-ahead allowed, under the default target."""
        return self._with(allow_lookahead=False, target="close-close")

    def with_target(self, target: str) -> "View":
        return self._with(target=target)

    def with_cost(self, bps: float) -> "View":
        """The same view with another trading cost, in basis points of what is traded."""
        if not 0 <= bps < math.inf:
            raise InputError(f"A cost is a number of basis points from 0 up, not {bps}.")
        return View(self._vantage, self._measuring._replace(cost_bps=bps))

    def where(self, condition: str | None) -> "View":
        """The same view, measuring only those of its articles for which this SQL condition holds."""
        if condition is None:
            return self
        earlier = self.slice.where
        return self._sliced(where=f"({earlier}\n) and ({condition}\n)" if earlier else condition)

    def neutralize(self, names: Labels) -> "View":
        """The same view, with each day's scores taken net of these columns or attributes."""
        names = names.split(",") if isinstance(names, str) else names or ()
        return self._sliced(neutralize=tuple(name.strip() for name in names))

    def weight(self, name: str | None) -> "View":
        """The same view, with the positions of each side weighted by this column or attribute, or else equally."""
        return self._sliced(weight=name)

    def whole(self) -> "View":
        """The same view with no slice."""
        return self._sliced(**slices.WHOLE._asdict())

    def of_runs(self, names: Iterable[str]) -> "View":
        """The same view with only these runs in it, which is quicker among many."""
        return self._with(runs=(names,) if isinstance(names, str) else tuple(names))

    # Rows

    def sql(self, query: str, parameters: Parameters = None, **frames: Any) -> "pd.DataFrame":
        """Run one query over the views. Keyword arguments are DataFrames that it may join by name."""
        return self._fetch(query, parameters, frames, lambda result: result.df())

    def arrow(self, query: str, parameters: Parameters = None, **frames: Any) -> "pa.Table":
        """Like `sql`, but returns an Arrow table."""
        return self._fetch(query, parameters, frames, lambda result: result.to_arrow_table())

    def sql_all(self, **named: str) -> dict[str, "pd.DataFrame"]:
        """Run several queries at one load, each under a name. What they have in common is worked out once."""
        with queries.guarded(self._vantage, list(named.values()), {}, self._measuring) as connection:
            return {name: connection.sql(query).df() for name, query in named.items()}

    def articles(
        self,
        after: When | None = None,
        until: When | None = None,
        *,
        per_day: PerDay = None,
        feeds: Labels = None,
        tickers: Labels = None,
    ) -> "pd.DataFrame":
        """The articles that became available in (after, until], oldest first; with `per_day`, those of the sample."""
        selection = sampling.select(self._vantage, after, until, Sample.of(per_day, feeds, tickers))
        return sampling.articles(self._vantage, selection)

    def batches(
        self, size: int = 100_000, *, after: When | None = None, until: When | None = None, **sample: Any
    ) -> Iterator["pd.DataFrame"]:
        """What `articles` returns, about `size` rows at a time, all from one load."""
        selection = sampling.select(self._vantage, after, until, Sample.of(**sample))
        return sampling.batches(self._vantage, selection, size)

    def compare(self, run: str, base_run: str, *, with_reaction: bool = True) -> "pd.DataFrame":
        """The `run_gains` row of any two runs, with their `reaction_gains`, on the articles that both scored."""
        pair = (run, base_run)
        paired = View(replace(self._vantage, runs=pair), self._measuring._replace(pair=pair))
        gains = paired.sql(GAINS if with_reaction else "from run_gains")
        if gains.empty:
            run_states.find(self._vantage, *pair)  # says which is missing, and why
        return gains

    def slice_note(self) -> str:
        """What has to be said of this view's slice beside any figure, with the articles that it cost; or nothing."""
        if self.slice.is_whole:
            return ""
        return self.slice.with_cost(self.arrow(slices.COVERAGE).to_pylist())

    def export(self, file: str | os.PathLike, views: Labels = None) -> Path:
        """Write these views (by default all), as this one shows them, as the plain tables of a new DuckDB file."""
        from pitstore.reading import export

        return export.write(self._vantage, self._measuring, file, views)

    # What is known of models and runs

    def status(self) -> status.Status:
        return status.gather(self._vantage)

    def checkpoints(self, *, include_tainted: bool = False) -> list[Checkpoint]:
        """The registered checkpoints that are eligible, oldest first."""
        return checkpoints.listed(self._vantage, include_tainted=include_tainted)

    def checkpoint_table(self) -> "pa.Table":
        """What `pitstore checkpoints list` shows: unlike the `checkpoints` view, it has those that are tainted."""
        return checkpoints.table(self._vantage)

    def lineage(self, checkpoint: Named, *, even_if_tainted: bool = False) -> list[Checkpoint]:
        """A registered or catalogued checkpoint, after its ancestors. One that is not eligible is refused."""
        return eligibility.lineage(self._vantage, checkpoint, even_if_tainted=even_if_tainted)

    def runs(self) -> list[RunState]:
        """The runs that this view shows, by name. Unlike the `runs` view, this reads none of their scores."""
        return [state for state in run_states.listed(self._vantage) if state.is_visible]

    def run(self, name: str) -> RunState:
        """How a run was made, and how it stands. One that this view does not show is refused, with the reason."""
        return run_states.find(self._vantage, name)[0]

    def count_scores(self, run: str) -> int:
        """How many scores a run has, whatever the slice. It is quicker than counting `scores`."""
        return run_states.count_scores(self._vantage, run)

    def assess(self, runs: Iterable[str]) -> Assessment:
        """Which of these runs are declared, and which are suspect, scored on early stamps, tainted or unfinished."""
        return run_states.assess(self._vantage, [runs] if isinstance(runs, str) else list(runs))

    def studies(self) -> dict[str, dict[str, Any]]:
        """The newest record of each study whose decision date has come, oldest first."""
        return studies.listed(self._vantage)

    def probe(self, feed: str | None = None, *, record: bool = True) -> ClockProbe:
        """Test the stamps of each feed, or of one, and of its publishers against prices, and record the verdicts."""
        return examining.probe(self._vantage, feed, record=record)

    # For a trainer or a scorer. Those of your own need only these shortcuts to the recorder.

    @property
    def recorder(self) -> Recorder:
        return Recorder(self._vantage)

    def weights(self, checkpoint: Named) -> Checkpoint:
        return self.recorder.weights(checkpoint)

    def training_set(
        self, after: When | None, until: When | None = None, *, per_day: PerDay = DEFAULT_PER_DAY, **filters: Labels
    ) -> TrainingSet:
        return self.recorder.training_set(after, until, Sample.of(per_day, **filters))

    def record_adapter(
        self,
        name: str | None,
        parent: Named,
        texts: TrainingSet,
        settings: dict[str, Any],
        directory: Path,
        notes: dict[str, Any] | None = None,
    ) -> Checkpoint:
        return self.recorder.record_adapter(name, parent, texts, settings, directory, notes)

    def plan_run(
        self, name: str | None, checkpoint: Named, settings: dict[str, Any], earliest: When, base: Run | None = None
    ) -> Run:
        return self.recorder.plan_run(name, checkpoint, settings, earliest, base)

    def record_scores(
        self, run: Run, checkpoint: Named, scores: "pd.DataFrame", notes: dict[str, Any] | None = None
    ) -> int:
        return self.recorder.record_scores(run, checkpoint, scores, notes)

    def _with(self, **changes: Any) -> "View":
        return View(replace(self._vantage, **changes), self._measuring)

    def _sliced(self, **changes: Any) -> "View":
        return View(self._vantage, self._measuring._replace(slice=self.slice._replace(**changes)))

    def _fetch(self, query: str, parameters: Parameters, frames: dict[str, Any], collect: Callable) -> Any:
        with queries.guarded(self._vantage, [query], frames, self._measuring) as connection:
            return collect(connection.sql(query, params=parameters))
