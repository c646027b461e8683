"""`palm walk`: refit at the end of each period, and score only until the next refit."""

import hashlib
import logging
from dataclasses import asdict, dataclass, replace
from typing import Any

from palm.jobs import execution, planner
from palm.jobs.bases import newest_base
from palm.jobs.fit import fit, restore
from palm.jobs.periods import PERIOD_ENDS, Piece, refit_dates, split
from palm.jobs.planner import RunPlan, TaskSize
from palm.jobs.run_kinds import Walk
from palm.jobs.score_result import ScoreResult
from palm.machine import Machine
from palm.models.settings import FitSettings, check_choice
from palm.scorers import PromptScorer, Scorer
from pitstore import Checkpoint, Labels, LookaheadError, PerDay, Sample, View, local_weights
from pitstore.terminal import count
from pitstore.terms import DEFAULT_PER_DAY
from pitstore.times import When

log = logging.getLogger(__name__)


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
    scorer: Scorer | None = None,
    machine: Machine | None = None,
    **settings: Any,
) -> ScoreResult:
    """Walk forward from `start`, as one run beside the same walk without adapters.

    A walk never refits an adapter, and never rescores a period once the next one has begun. A `scorer` takes the
    place of the paper's prompt, and so of `readout` and `wording`.
    """
    check_choice("every", every, PERIOD_ENDS)
    source, machine = view.strict().pinned(), machine or Machine()
    sample, fit_settings = Sample.of(per_day, feeds, tickers), FitSettings(**settings)
    scorer = scorer or PromptScorer(readout, wording)
    goal = planner.set_goal(source, start, until, sample)
    dates = refit_dates(source, goal.selection.after, goal.articles["available_at"].max(), every)

    at_start = source.earlier(dates[0])
    first_base = machine.identify(at_start, base or newest_base(at_start, None, sample))[0]
    machine = machine.at(machine.arithmetic(first_base))  # one precision for the whole run
    scorer = scorer.on(machine, first_base)
    kind = Walk(dates[0], every, source.lineage(base)[-1].name if base else None, fit_settings)
    unadapted = planner.plan_run(source, f"{name}-base", None, scorer, goal, replace(kind, fit=None))
    adapted = planner.plan_run(source, name, None, scorer, goal, kind, base=unadapted)

    pieces = _open_pieces(unadapted, adapted, split(goal.articles, dates))
    sizes = _Walker(unadapted, adapted, kind.base, fit_settings, machine).score(pieces)
    return ScoreResult.gather(view.unpinned(), adapted.run, sizes)


def tag_of(settings: dict[str, Any]) -> str:
    """Ends the names of a walk's adapters. It is the spelling that release 0.1.0 used, and a test holds it."""
    return hashlib.sha256(repr(sorted(settings.items())).encode()).hexdigest()[:6]


def _open_pieces(unadapted: RunPlan, adapted: RunPlan, pieces: list[Piece]) -> list[Piece]:
    """Those from the newest that has scores on. The earlier ones are a track record, until a withdrawal breaks it."""
    progress = adapted.progress
    for adapter in progress.checkpoints:
        if adapter.taint and adapter.cutoff <= adapted.view.asof:
            raise LookaheadError(f"The walk's adapter {adapter.name!r} is tainted. {adapter.taint}")
    if not progress.checkpoints or progress.has_holes or unadapted.progress.has_holes:
        return pieces
    reached = max(adapter.cutoff for adapter in progress.checkpoints)
    n_late = sum(len(adapted.lacking(piece.articles)) for piece in pieces if piece.refit_at < reached)
    if n_late:
        log.warning(
            "Earlier periods are never rescored, so they lack %s. A new --name takes them in.",
            count(n_late, "late article"),
        )
    return [piece for piece in pieces if piece.refit_at >= reached]


@dataclass(frozen=True)
class _Walker:
    unadapted: RunPlan
    adapted: RunPlan
    base: str | None
    fit_settings: FitSettings
    machine: Machine

    def score(self, pieces: list[Piece]) -> list[TaskSize]:
        self._restore_lost_adapters()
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

    def _restore_lost_adapters(self) -> None:
        view = self.adapted.view
        for adapter in self.adapted.progress.checkpoints:
            if adapter.cutoff <= view.asof and not local_weights(adapter):
                restore(view.earlier(adapter.cutoff), adapter, self.fit_settings, self.machine)

    def _adapter(self, piece: Piece) -> Checkpoint | None:
        """The piece's adapter, found by a name that depends on the walk's settings but not on the store's text.

        None is fitted for a piece to which the run may add nothing.
        """
        run, then = self.adapted.run, self.adapted.view.earlier(piece.refit_at)
        name = f"{run.asked_name}-{then.asof.astimezone(then.zone):%Y%m%d}-{tag_of(run.settings)}"
        has_work = not self.adapted.lacking(piece.articles).empty
        for adapter in then.unpinned().checkpoints(include_tainted=True):
            if (adapter.name, adapter.cutoff) == (name, then.asof):
                if has_work and not local_weights(adapter):  # it had no scores yet, or came out differently
                    return restore(then, adapter, self.fit_settings, self.machine)
                return adapter
        if not has_work:
            return None
        log.info("Refitting as of %s.", then.show(then.asof))
        sample = self.adapted.goal.selection.sample
        return fit(then, self.base, name=name, machine=self.machine, **asdict(sample), **asdict(self.fit_settings))
