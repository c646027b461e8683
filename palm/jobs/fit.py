"""`palm fit`: choose a base, take its unread text from the view, and record the adapter through the same view."""

import logging
import random
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from palm.machine import Machine
from palm.models.settings import FitSettings
from pitstore import Checkpoint, InputError, TrainingSet, View
from pitstore.reading.sampling import DEFAULT_PER_DAY, Labels, PerDay
from pitstore.times import When

FEWEST_TEXTS = 100
MOST_HELD_OUT = 128
FALLBACK_BASE = "gpt2"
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

    `settings` are the fields of `FitSettings`, such as steps, rank, rate and seed. The held-out loss is in the
    result's `training["notes"]`. An adapter that has been fitted before is not fitted again.
    """
    recipe, machine = FitSettings(**settings), machine or Machine()
    sample: dict[str, Any] = {"per_day": per_day, "feeds": feeds, "tickers": tickers}
    parent = view.lineage(newest_base(view, after, **sample) if base is None else base)[-1]
    texts = view.training_set(parent.cutoff if after is None else after, until, **sample)
    return fit_on(view, parent, texts, recipe, machine, name=name)


def fit_on(
    view: View,
    parent: Checkpoint,
    texts: TrainingSet,
    recipe: FitSettings,
    machine: Machine,
    *,
    name: str | None = None,
    scrambled: bool = False,
) -> Checkpoint:
    """Fit on texts that the view gave out. `scrambled` shuffles the words of each, as the paper's control does."""
    if len(texts.texts) < FEWEST_TEXTS:
        start = view.show(texts.selection.after)
        start = f"the cutoff of {parent.name}, {start}," if texts.selection.after == parent.cutoff else start
        raise InputError(
            f"Fitting needs {FEWEST_TEXTS} distinct texts, and there are {len(texts.texts)} between {start} and "
            f"{view.show(texts.selection.until)}. Ingest more news, or choose a later --asof or an earlier --from."
        )
    root = machine.identify(view, parent)[0]
    keyed = asdict(recipe) | machine.arithmetic(root) | ({"scrambled": True} if scrambled else {})
    if (twin := view.find_adapter(name, parent, texts, keyed)) and twin.training:
        log.info("This adapter has been fitted before.")
        directory, notes = view.weights(twin).directory, twin.training["notes"]
        return view.record_adapter(name, parent, texts, keyed, directory, notes)

    n_held_out = min(MOST_HELD_OUT, len(texts.texts) // 10)  # the texts come in hash order, so any slice is a fair draw
    held_out, learned = texts.texts[:n_held_out], texts.texts[n_held_out:]
    source = root.source or ""
    base_name = "" if Path(source).is_absolute() else source  # a local path would change the fingerprint
    with tempfile.TemporaryDirectory(prefix="palm-") as folder:
        read = scramble(learned, recipe.seed) if scrambled else learned
        result = machine.fit(view, parent, read, held_out, recipe, Path(folder), base_name)
        if result.loss_before > 0.9 * result.chance_loss:
            log.warning(
                "%s predicts this text little or no better than chance (loss %.2f; chance is %.2f). "
                "Its weights may be random, or its tokenizer another model's.",
                *(parent.name, result.loss_before, result.chance_loss),
            )
        notes = asdict(result) | {"n_held_out": n_held_out} | machine.notes()
        return view.record_adapter(name, parent, texts, keyed, Path(folder), notes)


def scramble(texts: Sequence[str], seed: int) -> list[str]:
    """Each text with the same words in a random order."""
    draw = random.Random(seed)
    return [" ".join(draw.sample(words, len(words))) for words in map(str.split, texts)]


def newest_base(view: View, after: When | None = None, **sample: Any) -> Checkpoint:
    """The newest eligible pretrained checkpoint that has a source and text left to read (equation 2)."""
    usable = [model for model in view.checkpoints() if model.source and model.cutoff <= view.asof]
    if not usable:
        log.warning(
            "No eligible checkpoint is registered, so the base is %s. For a point-in-time suite: "
            "pitstore checkpoints add --suite chronogpt",
            FALLBACK_BASE,
        )
        return view.lineage(FALLBACK_BASE)[-1]
    cutoffs = sorted({model.cutoff for model in usable}, reverse=True)
    has_text = (cutoff for cutoff in cutoffs if view.training_set(after or cutoff, **sample).texts)
    newest = next(has_text, cutoffs[-1])
    tied = [model for model in usable if model.cutoff == newest]
    if len(tied) > 1:
        names = ", ".join(model.name for model in tied)
        raise InputError(f"{names} share the newest eligible cutoff, {view.show(newest)}. Choose one with --base.")
    return tied[0]


def describe(view: View, adapter: Checkpoint) -> str:
    training = adapter.training or {}
    notes, window = training["notes"], training["selection"]
    after, until = (view.show(view.instant(window[bound])) for bound in ("after", "until"))
    return (
        f"{adapter.name}: an adapter on {adapter.parent}, with the cutoff {view.show(adapter.cutoff)}"
        f"{', MARKED AS LOOK-AHEAD' * adapter.is_lookahead}\n"
        f"  texts: {training['n_texts']:,} distinct, from after {after} up to {until} (load {training['load']})\n"
        f"  held-out loss: {notes['loss_before']:.3f} before, {notes['loss_after']:.3f} after "
        f"({notes['n_held_out']} texts)\n"
        f"  path: {adapter.path}"
    )
