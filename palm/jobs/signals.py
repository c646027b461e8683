"""`palm signals`: the latest trading date's ranking of tickers, before any return exists."""

import json
import logging
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from palm.jobs import coverage, execution, planner
from palm.jobs.periods import refit_dates, split
from palm.jobs.run_kinds import Signals, Walk
from palm.jobs.run_names import check_run_name
from palm.jobs.signal_changes import with_changes
from palm.machine import Machine
from palm.scorers import SCORERS, Scorer
from palm.scorers.choice import Own, Wishes
from palm.scorers.rule import Rule
from pitstore import Goal, InputError, RunState, Sample, View
from pitstore.times import START_OF_TIME, TICK

LAST_TWO_DATES = """
    select article_id, score, trading_date from scores qualify dense_rank() over (order by trading_date desc) <= 2
"""
ON_DATES = "select article_id, score, trading_date from scores where trading_date in ?::date[]"
LONGEST_CLOSURE = timedelta(days=31)
log = logging.getLogger(__name__)


def signals(view: View, run: str, *, device: str | None = None, scorer: Own | None = None) -> pd.DataFrame:
    """Rank the tickers by their mean score over all of the latest trading date's articles, the most bullish first.

    A story that several feeds carry counts once. The scores go to the run RUN-signals, so that RUN keeps to its sample;
    a rule's are provisional until the next open or close, and are not stored. The run of a function needs that function
    again, as `scorer`. Without it, and for outside scores, the run's own latest scores are ranked as they stand.

    The last earlier trading day with articles is ranked in the same way, for the `previous_` columns, `rank_change`
    and `is_new`. `attrs["left"]` has the tickers that were in that ranking and are not in this one.
    """
    check_run_name(run)
    if not view.slice.is_whole:
        raise InputError(
            "Signals rank the scores of all articles as they are, so they take no where, neutralize or weight. "
            f"Use a view without them. {view.slice}"
        )
    state = view.run(run)
    for caveat in view.assess(run).caveats:
        log.warning("%s", caveat)
    remade = _scorer_of(state, scorer)
    if remade is None:
        scores = view.unpinned().of_runs(run).arrow(LAST_TWO_DATES).to_pandas()
        dates = sorted(set(scores["trading_date"]))
    elif isinstance(remade, Rule):
        scores, dates = _provisional(view.strict().pinned(), state, remade)
    else:
        holder, dates = _score_latest(view.pinned(), state, remade, Machine(device))
        scores = view.unpinned().of_runs(holder).arrow(ON_DATES, [dates]).to_pandas()
    rankings = {
        day: view.recorder.ranking(own[["article_id", "score"]]).assign(trading_date=day)
        for day, own in scores.groupby("trading_date")
    }
    if not dates or dates[-1] not in rankings:
        raise InputError(f"{run} has no scores for the latest trading date, as of {view.show(view.asof)}.")
    latest = rankings.pop(dates[-1])
    return with_changes(latest, previous=rankings.get(dates[0]))


def _scorer_of(state: RunState, given: Own | None) -> Scorer | None:
    if given is not None:
        is_rule = state.scorer == Rule.NAME and not isinstance(given, Scorer)
        scorer = Rule.of(given, {}) if is_rule and callable(given) else Wishes(given).own()
        if scorer is None or not json.loads(json.dumps(scorer.spelled())).items() <= state.settings.items():
            raise InputError(
                f"This is not the scorer that made {state.name}, or it has been edited since. Pass the original."
            )
        return scorer
    kind = SCORERS.get(state.scorer or "")
    if kind and kind.can_be_remade(state.settings):
        return kind.from_settings(state.settings)
    if state.scorer:
        log.warning(
            "%s was scored by your own code, so this ranks only its stored scores. To score the latest news, "
            "call palm.signals(view, run, scorer=function).",
            state.name,
        )
    return None


def _provisional(view: View, state: RunState, rule: Rule) -> tuple[pd.DataFrame, list[date]]:
    """The rule's scores on the last two trading dates, and those dates."""
    sample = _all_of(state)
    newest = _newest_article(view, sample, START_OF_TIME, state)
    articles = _last_two_dates(view, newest, START_OF_TIME, sample)
    scores = np.full(len(articles), np.nan)
    for places, column in rule.compute(view, None, Machine(), rule.inputs(view, articles), [rule]):
        scores[places] = column[:, 0]
    if newest >= view.recorder.last_bell():
        log.warning("This ranking is provisional: the rule may give other scores by the next open or close.")
    scored = articles.assign(score=scores, trading_date=articles["trading_date"].dt.date)[np.isfinite(scores)]
    return scored, _dates_of(articles)


def _score_latest(view: View, state: RunState, scorer: Scorer, machine: Machine) -> tuple[str, list[date]]:
    """Score each article with the checkpoint that the run has for its time.

    Returns the run that holds the scores, and the last two trading dates, or only the last if the other was not scored.
    """
    names = [state.checkpoint] if state.checkpoint else state.scored_by
    by_name = {model.name: model for model in view.checkpoints(include_tainted=True)}
    models = {by_name[name].cutoff: by_name[name] for name in names}
    sample = _all_of(state)
    newest = _newest_article(view, sample, min(models, default=view.asof), state)
    if state.kind == Walk.NAME and state.settings["fit"]:
        _, *due = refit_dates(view, max(models), newest, state.settings["every"])
        if due:
            raise InputError(
                f"{state.name} is due for its refit of {view.show(due[0])}. Repeat its `palm walk` command first."
            )

    recent = _last_two_dates(view, newest, min(models), sample)
    latest = recent[recent["trading_date"] == recent["trading_date"].max()]
    if any(models[period.refit_at].taint for period in split(recent, sorted(models))):
        recent = latest  # an earlier adapter's taint is no reason to refuse today's ranking
    goal, latest_goal = (_goal_of(view, articles, sample) for articles in (recent, latest))
    kind = Signals(min(models), state.name, state.settings)
    plan = planner.plan_run(view, f"{state.name}-signals", None, scorer, goal, kind)
    earlier_ids = set(recent["article_id"]) - set(latest["article_id"])
    lacks_only_the_earlier_date = bool(earlier_ids) and plan.progress.lacking == earlier_ids
    if lacks_only_the_earlier_date and view.recorder.progress(plan.run, latest_goal).is_complete:
        log.warning(  # this is a repeat, and a repeat computes nothing
            "%s has no scores for the previous trading day. To see what changed since then, first run `palm signals` "
            "with --asof '%s'.",
            *(plan.run.name, latest_goal.selection.after.isoformat()),
        )
        return plan.run.name, _dates_of(latest)
    periods = split(goal.articles, sorted(models))
    tasks = [plan.task(models[period.refit_at], period.articles, is_last=period is periods[-1]) for period in periods]
    execution.complete(tasks, machine)
    return plan.run.name, _dates_of(recent)


def _all_of(state: RunState) -> Sample:
    return Sample(None, state.settings["feeds"], state.settings["tickers"])


def _newest_article(view: View, sample: Sample, cutoff: datetime, state: RunState) -> datetime:
    newest = coverage.newest_article(view, sample)
    if newest is None or newest <= cutoff:
        raise InputError(f"There is no article after the cutoff of {state.name}, as of {view.show(view.asof)}.")
    return newest


def _last_two_dates(view: View, newest: datetime, cutoff: datetime, sample: Sample) -> pd.DataFrame:
    """All articles of the latest trading date, and of the last one with articles in the month before it."""
    start = max(newest - LONGEST_CLOSURE, cutoff)
    recent = view.articles(start, feeds=sample.feeds, tickers=sample.tickers)
    dates = recent["trading_date"].drop_duplicates().nlargest(2)
    if len(dates) == 2 and dates.min() == recent["trading_date"].min() and start > cutoff:
        # That date may have begun before the month did.
        recent = view.articles(max(start - LONGEST_CLOSURE, cutoff), feeds=sample.feeds, tickers=sample.tickers)
    return recent[recent["trading_date"].isin(dates)].reset_index(drop=True)


def _dates_of(articles: pd.DataFrame) -> list[date]:
    return sorted(set(articles["trading_date"].dt.date))


def _goal_of(view: View, articles: pd.DataFrame, sample: Sample) -> Goal:
    first, last = (moment.to_pydatetime() for moment in articles["available_at"].agg(["min", "max"]))
    return planner.set_goal(view, first - TICK, last, sample)
