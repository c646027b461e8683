"""`palm walk`: refit at the end of each period, and score only until the next refit."""

import hashlib
import logging
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from palm.jobs import execution, planner
from palm.jobs.fit import fit, newest_base, restore
from palm.jobs.planner import RunPlan, TaskSize
from palm.jobs.run_kinds import Walk
from palm.jobs.score_result import ScoreResult
from palm.machine import Machine
from palm.models.settings import FitSettings, check_choice
from palm.scorers import PromptScorer
from pitstore import Checkpoint, Labels, PerDay, Sample, View, local_weights
from pitstore.terminal import count
from pitstore.terms import DEFAULT_PER_DAY
from pitstore.times import When

PERIOD_ENDS = {"year": "YE", "quarter": "QE", "month": "ME"}
log = logging.getLogger(__name__)


class Piece(NamedTuple):
    """The articles from one refit to the next."""

    refit_at: datetime
    articles: pd.DataFrame


def walk(
    view: View,
    start: When,
    until: When | None = None,
    *,
    every: str,
    name: str = "walk",
    base: str | Checkpoint | None = None,
    per_day: PerDay = DEFAULT_PER_DAY,
    feeds: Labels = None,
    tickers: Labels = None,
    readout: str = "exact",
    wording: str = "paper",
    machine: Machine | None = None,
    **fit_settings: Any,
) -> ScoreResult:
    """Walk forward from `start`, as one run beside the same walk without adapters.

    A walk never refits an adapter, and never rescores a period once the next one has begun.
    """
    check_choice("every", every, PERIOD_ENDS)
    source, machine = view.strict().pinned(), machine or Machine()
    sample, recipe, scorer = (
        Sample.of(per_day, feeds, tickers),
        FitSettings(**fit_settings),
        PromptScorer(readout, wording),
    )
    goal = planner.set_goal(source, start, until, sample)
    dates = refit_dates(source, goal.selection.after, goal.articles["available_at"].max(), every)

    at_start = source.earlier(dates[0])
    first_base = machine.identify(at_start, base or newest_base(at_start, None, sample))[0]
    machine = machine.at(machine.arithmetic(first_base))  # one precision for the whole run
    scorer = scorer.on(machine, first_base)
    kind = Walk(dates[0], every, source.lineage(base)[-1].name if base else None, recipe)
    unadapted = planner.plan_run(source, f"{name}-base", None, scorer, goal, replace(kind, fit=None))
    adapted = planner.plan_run(source, name, None, scorer, goal, kind, base=unadapted)

    pieces = _open_pieces(unadapted, adapted, split(goal.articles, dates))
    sizes = _Walker(unadapted, adapted, kind.base, recipe, machine).score(pieces)
    return ScoreResult.gather(view.unpinned(), adapted.run, sizes)


def refit_dates(view: View, start: datetime, last_article: datetime, every: str) -> list[datetime]:
    """`start`, and the end of each later period that has an article after it."""
    first, last = (moment.astimezone(view.zone).date() for moment in (start, last_article))
    ends = (view.instant(end.date()) for end in pd.date_range(first, last, freq=PERIOD_ENDS[every]))
    return [start, *(end for end in ends if start < end < last_article)]


def split(articles: pd.DataFrame, dates: list[datetime]) -> list[Piece]:
    """The articles after each date and up to the next. A period without any is left out."""
    pieces = []
    for refit_at, next_refit_at in pairwise([*dates, articles["available_at"].max()]):
        own = articles[articles["available_at"].between(refit_at, next_refit_at, inclusive="right")]
        if len(own):
            pieces.append(Piece(refit_at, own))
    return pieces


def _open_pieces(unadapted: RunPlan, adapted: RunPlan, pieces: list[Piece]) -> list[Piece]:
    """Those from the newest that has scores on. The earlier ones are a track record, until a withdrawal breaks it."""
    progress = adapted.progress
    for adapter in progress.checkpoints:
        if adapter.standing == "tainted" and adapter.cutoff <= adapted.view.asof:
            adapted.view.lineage(adapter)  # refuses, and says how to recover
    if not progress.checkpoints or progress.has_holes or unadapted.progress.has_holes:
        return pieces
    reached = max(adapter.cutoff for adapter in progress.checkpoints)
    n_late = sum(len(adapted.lacking(piece.articles)) for piece in pieces if piece.refit_at < reached)
    if n_late:
        log.warning(
            "Finished pieces stay as they are, without %s. A new --name takes them in.", count(n_late, "late article")
        )
    return [piece for piece in pieces if piece.refit_at >= reached]


@dataclass(frozen=True)
class _Walker:
    unadapted: RunPlan
    adapted: RunPlan
    base: str | None
    recipe: FitSettings
    machine: Machine

    def score(self, pieces: list[Piece]) -> list[TaskSize]:
        sizes = []
        for piece in pieces:
            adapter = self._adapter(piece)
            if adapter is None:
                continue
            base, is_last = self.adapted.view.lineage(adapter)[0], piece is pieces[-1]
            for plan, model in ((self.unadapted, base), (self.adapted, adapter)):
                task = plan.task(model, piece.articles, is_last=is_last, open_after=pieces[0].refit_at)
                execution.complete([task], self.machine)
                sizes.append(task.size())
        return sizes

    def _adapter(self, piece: Piece) -> Checkpoint | None:
        """The piece's adapter, found by a name that depends on the walk's settings but not on the store's text.

        None is fitted for a piece to which the run may add nothing.
        """
        run, then = self.adapted.run, self.adapted.view.earlier(piece.refit_at)
        tag = hashlib.sha256(repr(sorted(run.settings.items())).encode()).hexdigest()[:6]
        name = f"{run.asked_name}-{then.asof.astimezone(then.zone):%Y%m%d}-{tag}"
        has_work = not self.adapted.lacking(piece.articles).empty
        for adapter in then.unpinned().checkpoints(include_tainted=True):
            if (adapter.name, adapter.cutoff) == (name, then.asof):
                if has_work and not local_weights(adapter):
                    return restore(then, adapter, self.recipe, self.machine)
                return adapter
        if not has_work:
            return None
        log.info("Refitting as of %s.", then.show(then.asof))
        sample = self.adapted.goal.selection.sample
        return fit(then, self.base, name=name, machine=self.machine, **asdict(sample), **asdict(self.recipe))
