"""`palm walk`: refit at the end of each period, and score only until the next refit."""

import hashlib
import logging
from dataclasses import asdict
from datetime import datetime
from itertools import pairwise
from typing import Any

import pandas as pd

from palm.jobs import fit as fitting
from palm.jobs import score as scoring
from palm.jobs.score_result import JobSize, ScoreResult
from palm.machine import Machine, fetched
from palm.models.settings import FitSettings, check_choice
from pitstore import Checkpoint, Run, View
from pitstore.reading.sampling import DEFAULT_PER_DAY, Labels, PerDay
from pitstore.times import When

PERIOD_ENDS = {"year": "YE", "quarter": "QE", "month": "ME"}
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
    machine: Machine | None = None,
    **fit_settings: Any,
) -> ScoreResult:
    """Walk forward from `start`, as one run beside the same walk without adapters.

    A piece is finished once a later one has scores, and from then on it is a track record: nothing refits or rescores
    it. An adapter stands from the moment it is fitted.
    """
    check_choice("every", every, PERIOD_ENDS)
    machine, source = machine or Machine(), view.pinned()
    sample, recipe = view.sample_settings(per_day, feeds, tickers), asdict(FitSettings(**fit_settings))
    articles = source.articles(start, until, **sample)
    if articles.empty:
        raise scoring.nothing_to_score(view, start, until)
    dates = refit_dates(view, view.instant(start), articles["available_at"].max(), every)

    first_base = fetched(source.earlier(dates[0]), base or fitting.newest_base(source.earlier(dates[0]), **sample))[0]
    arithmetic = machine.arithmetic(first_base)
    machine.precision = arithmetic["precision"]  # one precision for the whole run
    settings = scoring.reading_settings(readout, wording) | arithmetic | sample
    settings |= {"from": dates[0], "every": every, "base": base and view.lineage(base)[-1].name, "fit": recipe}
    unadapted = view.plan_walk(f"{name}-base", settings | {"fit": None})
    run = view.plan_walk(name, settings, unadapted)

    scored, reached, sizes, n_late = view.scored_articles(run), _reached(view, run), list[JobSize](), 0
    for date, next_date in pairwise([*dates, view.asof]):
        piece = articles[articles["available_at"].between(date, next_date, inclusive="right")]
        if reached and date < reached:
            n_late += (~piece["article_id"].isin(scored)).sum()
        elif len(piece):
            adapter = _adapter(source.earlier(date), run, base, machine, sample | recipe)
            for series, model in ((unadapted, view.lineage(adapter)[0]), (run, adapter)):
                job = scoring.plan(view, series, model, piece)
                scoring.complete(source, job, machine)
                sizes.append(job.size())
    if n_late:
        log.warning("Finished pieces stay as they are, without %d late articles. A new --name takes them in.", n_late)
    return ScoreResult.gather(view.unpinned(), run, sizes)


def refit_dates(view: View, start: datetime, last_article: datetime, every: str) -> list[datetime]:
    """`start`, and the end of each later period that has an article after it."""
    first, last = (moment.astimezone(view.zone).date() for moment in (start, last_article))
    ends = (view.instant(end.date()) for end in pd.date_range(first, last, freq=PERIOD_ENDS[every]))
    return [start, *(end for end in ends if start < end < last_article)]


def pieces(view: View, run: str) -> list[Checkpoint]:
    """The checkpoints that have scores in a run, oldest first."""
    names = set(view.arrow("select distinct checkpoint from scores where run = ?", [run])[0].to_pylist())
    return [checkpoint for checkpoint in view.checkpoints() if checkpoint.name in names]


def _reached(view: View, run: Run) -> datetime | None:
    """The refit date of the newest piece that has scores."""
    return max((adapter.cutoff for adapter in pieces(view.unpinned(), run.name)), default=None)


def _adapter(
    then: View, run: Run, base: str | Checkpoint | None, machine: Machine, options: dict[str, Any]
) -> Checkpoint:
    """The piece's adapter, found by a name that depends on the walk's settings but not on the store's text."""
    tag = hashlib.sha256(repr(sorted(run.settings.items())).encode()).hexdigest()[:6]
    name = f"{run.asked_name}-{then.asof.astimezone(then.zone):%Y%m%d}-{tag}"
    for checkpoint in then.unpinned().checkpoints():
        if (checkpoint.name, checkpoint.cutoff) == (name, then.asof):
            return checkpoint
    log.info("Refitting as of %s.", then.show(then.asof))
    return fitting.fit(then, base, name=name, machine=machine, **options)
