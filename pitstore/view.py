"""The as-of view: the only way to read a store, and the way by which adapters and scores get into it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import duckdb

from pitstore import times
from pitstore.errors import InputError, LookaheadError, QueryError
from pitstore.reading import guard, sampling, status
from pitstore.reading.sampling import DEFAULT_PER_DAY, Labels, PerDay
from pitstore.reading.vantage import Vantage
from pitstore.registry import adapters, checkpoints, findings, runs, weights
from pitstore.registry.adapters import TrainingSet
from pitstore.registry.checkpoints import Checkpoint, Named
from pitstore.registry.runs import Run
from pitstore.times import When

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

TARGETS = ("close-close", "open-close", "paper")
Parameters = Sequence[Any] | Mapping[str, Any] | None


class View:
    """A store as of one instant. Get one from `Store.asof`. It holds no connection, so it is safe to keep."""

    def __init__(self, vantage: Vantage) -> None:
        if vantage.target not in TARGETS:
            raise InputError(f"Unknown target {vantage.target!r}. Choose from {', '.join(TARGETS)}.")
        if vantage.target == "paper" and not vantage.allow_lookahead:
            raise LookaheadError(
                "The paper target goes by the stamp as written, so its return can start before the article appeared. "
                "To compare with published figures, pass --allow-lookahead."
            )
        self._vantage = vantage

    def __repr__(self) -> str:
        load = "" if self.load is None else f", load {self.load}"
        marked = ", look-ahead allowed" * self.allow_lookahead
        return f"<View of {self._vantage.database.path.name} as of {self.show(self.asof)}, {self.target}{load}{marked}>"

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

    def with_target(self, target: str) -> "View":
        return View(replace(self._vantage, target=target))

    def with_cost(self, bps: float) -> "View":
        """The same view with another trading cost, in basis points of what is traded."""
        if not 0 <= bps < math.inf:
            raise InputError(f"A cost is a number of basis points from 0 up, not {bps}.")
        return View(replace(self._vantage, cost_bps=bps))

    def of_runs(self, names: Iterable[str]) -> "View":
        """The same view with only these runs in it, which is quicker among many."""
        return View(replace(self._vantage, runs=(names,) if isinstance(names, str) else tuple(names)))

    def strict(self) -> "View":
        """The same view with no look-ahead allowed, under the default target."""
        return View(replace(self._vantage, allow_lookahead=False, target="close-close"))

    def data_load(self) -> int:
        """The newest load that could have changed an article, a return or the calendar, or taken anything back."""
        query = """
            select max(load) as load
            from _store.loads
            where load <= _load() and kind in ('ingest', 'withdrawal', 'calendar')
        """
        return self._vantage.records(query)[0]["load"]

    def earlier(self, when: When) -> "View":
        """The same view as of an earlier time. A view never leads to a later one."""
        if (asof := self.instant(when)) > self.asof:
            raise LookaheadError(f"A view as of {self.show(self.asof)} cannot see {self.show(asof)}.")
        return View(replace(self._vantage, asof=asof))

    def pinned(self) -> "View":
        """The same view, fixed at its load: later writes do not show in it."""
        return View(self._vantage.pinned())

    def unpinned(self) -> "View":
        """The same view at the newest load, where whatever was just recorded can be seen."""
        return View(replace(self._vantage, load=None))

    def instant(self, when: When) -> datetime:
        """Read a time as this store does: a bare date is the end of that day in market time."""
        return times.instant(when, self._vantage.zone)

    def show(self, moment: datetime) -> str:
        """Spell an instant in market time."""
        return self._vantage.show(moment)

    def sql(self, query: str, parameters: Parameters = None, **frames: Any) -> "pd.DataFrame":
        """Run one query over the views. Keyword arguments are DataFrames that it may join by name."""
        return self._fetch(query, parameters, frames, lambda result: result.df())

    def arrow(self, query: str, parameters: Parameters = None, **frames: Any) -> "pa.Table":
        """Like `sql`, but returns an Arrow table."""
        return self._fetch(query, parameters, frames, lambda result: result.to_arrow_table())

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
        return sampling.articles(self._vantage, sampling.select(self._vantage, after, until, per_day, feeds, tickers))

    def sample_settings(self, per_day: PerDay, feeds: Labels, tickers: Labels) -> dict[str, Any]:
        """These arguments of `articles` in a standard form, so that equal samples have equal settings."""
        selection = sampling.select(self._vantage, None, None, per_day, feeds, tickers)
        return {"per_day": selection.per_day, "feeds": selection.feeds, "tickers": selection.tickers}

    def batches(self, size: int = 100_000, **selection: Any) -> Iterator["pd.DataFrame"]:
        """What `articles(**selection)` returns, about `size` rows at a time, all from one load."""
        return sampling.batches(self._vantage, sampling.select(self._vantage, **selection), size)

    def compare(self, run: str, base_run: str) -> "pd.DataFrame":
        """The `run_gains` row of any two runs, on the articles that both scored."""
        names = [row["run"] for row in self._vantage.records("select run from runs order by run")]
        for name in (run, base_run):
            if name not in names:
                known = ", ".join(names[:20]) or "none"
                raise InputError(f"There is no run named {name!r} as of {self.show(self.asof)}. The runs: {known}.")
        return View(replace(self._vantage, pair=(run, base_run), runs=(run, base_run))).sql("from run_gains")

    def status(self) -> status.Status:
        return status.gather(self._vantage)

    def checkpoints(self) -> list[Checkpoint]:
        """The registered checkpoints that are eligible, oldest first."""
        return checkpoints.visible(self._vantage)

    def lineage(self, checkpoint: Named) -> list[Checkpoint]:
        """A registered or catalogued checkpoint, after its ancestors. One that is not eligible is refused."""
        return checkpoints.lineage(self._vantage, checkpoint)

    def weights(self, checkpoint: Named) -> Checkpoint:
        """The checkpoint with its own files on this machine, verified against its fingerprint."""
        return weights.secure(self._vantage, self.lineage(checkpoint)[-1])

    def training_set(
        self,
        after: When | None,
        until: When | None = None,
        *,
        per_day: PerDay = DEFAULT_PER_DAY,
        feeds: Labels = None,
        tickers: Labels = None,
    ) -> TrainingSet:
        """The sample's distinct texts. An `until` beyond the as-of time is look-ahead."""
        return adapters.training_set(self._vantage, after, until, per_day=per_day, feeds=feeds, tickers=tickers)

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
        """Store the peft directory fitted on `texts`, stamped with this view's as-of time as its cutoff."""
        return adapters.record(self._vantage, name, parent, texts, settings, Path(directory), notes or {})

    def plan_run(
        self, name: str | None, checkpoint: Named, settings: dict[str, Any], earliest: When, base: Run | None = None
    ) -> Run:
        """Name the run for articles available from `earliest` on, or refuse it. Nothing is written."""
        return runs.plan(self._vantage, name, checkpoint, settings, self.instant(earliest), base)

    def plan_walk(self, name: str, settings: dict[str, Any], base: Run | None = None) -> Run:
        """Name a run whose scores come from a series of checkpoints. Nothing is written."""
        return runs.plan_walk(self._vantage, name, settings, base)

    def scored_articles(self, run: Run) -> set[str]:
        return runs.scored_articles(self._vantage, run)

    def known_scores(self, keys: Sequence[str]) -> dict[str, float]:
        """The scores already computed under these keys, in any run."""
        return runs.known_scores(self._vantage, keys)

    def record_scores(
        self, run: Run, checkpoint: Named, scores: "pd.DataFrame", notes: dict[str, Any] | None = None
    ) -> int:
        """Append scores (article_id, score, and optionally key). One ineligible row refuses them all."""
        return runs.record(self._vantage, run, checkpoint, scores, notes or {})

    def record_verdict(self, checkpoint: Named, verdict: str, p_value: float | None, evidence: dict[str, Any]) -> None:
        """Record a test of a checkpoint's cutoff against this view's text. It shows in the `verdicts` view."""
        findings.record_verdict(self._vantage, checkpoint, verdict, p_value, evidence)

    def record_study(self, name: str, record: dict[str, Any]) -> None:
        """Record what a study consists of, unless that is what is recorded already."""
        findings.record_study(self._vantage, name, record)

    def studies(self) -> dict[str, dict[str, Any]]:
        """The newest record of each study, oldest first."""
        return findings.studies(self._vantage)

    def _fetch(self, query: str, parameters: Parameters, frames: dict[str, Any], collect: Any) -> Any:
        try:
            with self._vantage.connect(*guard.views_in(query)) as connection:
                guard.check(connection, query, frames)
                guard.register(connection, frames)
                guard.lock_down(connection)
                return collect(connection.sql(query, params=parameters))
        except duckdb.Error as error:
            raise QueryError(str(error)) from None
