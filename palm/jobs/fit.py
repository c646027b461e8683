"""`palm fit`: choose a base, take what it may learn from the view, and record the result through the same view."""

import logging
from dataclasses import fields
from typing import Any

from palm.jobs import adapters, heads
from palm.jobs.bases import Choice, check_causal_base, newest_base
from palm.jobs.coverage import missing_news_note
from palm.jobs.described import DescribedCheckpoint
from palm.machine import Machine
from palm.models.settings import FitSettings, HeadSettings
from pitstore import Checkpoint, InputError, Labels, PerDay, Sample, TrainingSet, View
from pitstore.terms import DEFAULT_PER_DAY
from pitstore.times import When

Recipe = FitSettings | HeadSettings
MARKS = {"clean": "", "marked": ", MARKED AS LOOK-AHEAD", "tainted": ", TAINTED"}
log = logging.getLogger(__name__)


def fit(
    view: View,
    base: str | Checkpoint | None = None,
    *,
    name: str | None = None,
    after: When | None = None,
    until: When | None = None,
    per_day: PerDay = DEFAULT_PER_DAY,
    feeds: Labels = None,
    tickers: Labels = None,
    machine: Machine | None = None,
    **settings: Any,
) -> Checkpoint:
    """Fit an adapter on the text between the base's cutoff (or `after`) and the view's as-of time.

    `settings` are the fields of `FitSettings`, such as steps, rank, rate and seed. With head="ridge" they are those of
    `HeadSettings`, and a head is fitted on all articles whose returns had ended. What came of a fit is in the
    result's `training["notes"]`. What has been fitted before is not fitted again.

    It logs which base it chose, if none is given, and any stretch of two weeks or more that has no news.
    """
    sample = Sample.of(per_day, feeds, tickers)
    fitted = follow(recipe_of(view, settings), view, base, sample, machine or Machine(), name, after, until)
    return DescribedCheckpoint.of(fitted, _describe(view, fitted))


def recipe_of(view: View, settings: dict[str, Any]) -> Recipe:
    """A setting of the other kind of fit is refused, since it would change nothing."""
    given = {name: value for name, value in settings.items() if value is not None}
    of_heads = {each.name for each in fields(HeadSettings)}
    if "head" not in given:
        if stray := sorted(given.keys() & of_heads):
            raise InputError(f"--{stray[0]} is a setting of a head. Add --head ridge.")
        return FitSettings(**given)
    if stray := sorted(given.keys() - of_heads):
        raise InputError(f"--{stray[0].replace('_', '-')} is not a setting of a head. Drop it, or drop --head.")
    given.setdefault("target", view.target)
    if given.get("label") == "reaction":  # it is the same under any target
        del given["target"]
    return HeadSettings(**given)


def follow(
    recipe: Recipe,
    view: View,
    base: str | Checkpoint | None,
    sample: Sample,
    machine: Machine,
    name: str | None,
    after: When | None = None,
    until: When | None = None,
) -> Checkpoint:
    if not base:
        base, reason = default_base(view, recipe, sample, after)
        log.warning("%s", reason)  # a notebook shows nothing below this level
    parent = view.lineage(base)[-1]
    parent.check_as_parent()  # the store would refuse it too, but only after other complaints that mislead
    if isinstance(recipe, HeadSettings):
        read = view.with_target(recipe.target).recorder.training_set(after, until, sample, recipe.label)
    else:
        check_causal_base(view.lineage(parent)[0])
        read = view.recorder.training_set(parent.cutoff if after is None else after, until, sample)
    if note := missing_news_note(view, read.selection.after, read.selection.until, sample):
        log.warning("%s", note)
    return _fit_on(recipe, view, parent, read, machine, name)


def default_base(view: View, recipe: Recipe, sample: Sample, after: When | None = None) -> Choice:
    return newest_base(view, after, sample, for_head=isinstance(recipe, HeadSettings))


def restore(recipe: Recipe, view: View, lost: Checkpoint, machine: Machine) -> Checkpoint:
    """Fit an adapter or a head whose files are lost, on the very texts that it read."""
    log.warning("The files of %s are lost, so it is fitted again.", lost.name)
    return _fit_on(recipe, view, view.lineage(lost)[-2], view.recorder.training_set_of(lost), machine, lost.name)


def _fit_on(
    recipe: Recipe, view: View, parent: Checkpoint, read: TrainingSet, machine: Machine, name: str | None
) -> Checkpoint:
    if isinstance(recipe, HeadSettings):
        return heads.fit_on(view, parent, read, recipe, machine, name=name)
    return adapters.fit_on(view, parent, read, recipe, machine, name=name)


def _describe(view: View, fitted: Checkpoint) -> str:
    training = fitted.training or {}
    what = "a head" if fitted.is_head else "an adapter"
    lines = [
        f"{fitted.name}: {what} on {fitted.parent}, with the cutoff {view.show(fitted.cutoff)}{MARKS[fitted.standing]}",
        *(heads if fitted.is_head else adapters).describe(view, training),
        f"path: {fitted.path}",
    ]
    return "\n  ".join(lines)
