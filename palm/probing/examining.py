"""From a checkpoint to a verdict: choose a reference and the words, measure both models' surprise, and judge."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from palm.machine import Machine
from palm.models.kinds import check_causal
from palm.probing import words as vocabulary
from palm.probing.result import ProbeResult
from palm.probing.statistic import permutation_test
from palm.scorers.choice import known_kind
from pitstore import Checkpoint, InputError, LookaheadError, View, fetch_weights, knows_until
from pitstore.terminal import progress

if TYPE_CHECKING:
    from palm.models.loading import Backbone

REFERENCES = ("gpt2", "distilgpt2")  # their cutoffs are days of release, and so cannot be false
LEVEL, DOUBT = 0.01, 0.05  # p-values below which a cutoff is contradicted, and does not pass
MOST_WORDS, COMMONEST = 1200, 300
FEWEST_TO_TEST = 30
# To pass, a checkpoint must have had a fair chance to fail: enough words, enough that caught on, and soon enough.
FEWEST_TO_PASS, FEWEST_COMMON, COMMON_DAYS = 100, 5, 10
LONGEST_BLIND = timedelta(days=366)


@dataclass
class Reader:
    """Asks a checkpoint about words. It registers nothing: a reference must not become the newest base for a fit."""

    view: View
    checkpoint: Checkpoint
    machine: Machine

    @cached_property
    def chain(self) -> list[Checkpoint]:
        return [fetch_weights(link) for link in self.view.lineage(self.checkpoint, even_if_tainted=True)]

    @cached_property
    def backbone(self) -> "Backbone":
        """Never in int8, since a verdict is permanent."""
        return replace(self.machine, precision=self.machine.weights_precision).backbone(self.chain[0])

    def unload(self) -> None:
        vars(self).pop("backbone", None)

    def has_token(self, words: list[str]) -> np.ndarray:
        """Whether its tokenizer has a token for each whole word, which was then common before it was built."""
        cases = str.lower, str.title, str.upper
        forms = [self.backbone.encode([f" {case(word)}" for word in words]) for case in cases]
        return np.array([min(map(len, spellings)) == 1 for spellings in zip(*forms, strict=True)])

    def surprise(self, passages: pd.DataFrame) -> np.ndarray:
        from palm.models.surprise import surprises

        backbone, adapters = self.backbone, [adapter.directory for adapter in self.chain[1:]]
        parts = []
        with progress(f"Asking {self.checkpoint.name}", len(passages), "passage") as bar:
            for part in surprises(backbone, list(passages["context"]), list(passages["spelling"]), adapters=adapters):
                parts.append(part)
                bar.update(len(part))
        return np.concatenate(parts)


def probe(
    view: View,
    checkpoint: str | Checkpoint,
    *,
    reference: str | Checkpoint | None = None,
    machine: Machine | None = None,
) -> ProbeResult:
    """Test whether a checkpoint has read text from after its cutoff, and record the verdict.

    `reference` is another model, whose cutoff is beyond doubt. The default is gpt2, or for gpt2 itself distilgpt2.
    """
    source, machine = view.pinned(), machine or Machine()
    chain = view.lineage(checkpoint, even_if_tainted=True)
    _check_predicts_words(chain)
    model, cutoff = chain[-1], knows_until(chain)
    named = None
    if reference is not None:
        reference_chain = view.lineage(reference, even_if_tainted=True)
        _check_predicts_words(reference_chain)
        named = reference_chain[-1]
    settled_at = vocabulary.settled_at(source)
    if settled_at is None or max(cutoff, settled_at) >= view.asof:
        result = ProbeResult(model.name, cutoff, view.zone, "cannot tell", _too_little())  # before any download
    elif (other := _reference(view, model, named, machine)) is None:
        why = (
            "The probe needs a reference model, and gpt2 and distilgpt2 are each too new for this --asof, tainted, or "
            "the model under test. Name one with --reference."
        )
        result = ProbeResult(model.name, cutoff, view.zone, "cannot tell", why)
    else:
        start = max(cutoff, settled_at, knows_until(other.chain))
        result = examine(vocabulary.debuts(source, start), cutoff, start, Reader(view, model, machine), other)
    view.recorder.record_verdict(model, result.verdict, result.p_value, result.evidence() | {"load": source.load})
    return result


def examine(words: pd.DataFrame, cutoff: datetime, start: datetime, model: Reader, reference: Reader) -> ProbeResult:
    """Judge `model` on the words that made their debut after `start`."""
    name, view = model.checkpoint.name, model.view
    if len(words) >= FEWEST_TO_TEST:
        words = _hardest(words, reference)
    if len(words) < FEWEST_TO_TEST:
        return ProbeResult(name, cutoff, view.zone, "cannot tell", _too_little())
    reference.unload()
    outcome = permutation_test(_measured(words, model, "model").drop(columns="texts"))
    n_common = int((words["days"] >= COMMON_DAYS).sum())
    if outcome.p_value < LEVEL:
        verdict, why = "contradicts", "It knows which new words became common after its cutoff, so it read later text."
    elif outcome.p_value < DOUBT:
        verdict, why = "cannot tell", "The evidence of a leak is weak: one honest model in twenty shows as much."
    elif start - cutoff > LONGEST_BLIND:
        verdict = "cannot tell"
        why = (
            "It shows no knowledge of the words tested, but they begin over a year after its cutoff. To test that "
            "year, name a --reference about as old as the cutoff, and ingest news from half a year before the cutoff."
        )
    elif len(words) < FEWEST_TO_PASS or n_common < FEWEST_COMMON:
        verdict, why = "cannot tell", _too_little(f"{len(words):,} new words, {n_common:,} of them common")
    else:
        verdict, why = "passes", "It predicts the new words that later became common no better than those that did not."
    return ProbeResult(name, cutoff, view.zone, verdict, why, reference.checkpoint.name, start, outcome)


def _check_predicts_words(chain: list[Checkpoint]) -> None:
    """Refuse any other model before a download, a forward pass or a verdict."""
    base, model = chain[0], chain[-1]
    if not base.source:
        raise InputError(f"{base.name!r} has no source, so there are no weights to probe.")
    if model.is_head:
        raise InputError(f"{model.name} is a trained head, not a language model. Name its base instead.")
    check_causal(base.name, known_kind(base) or "causal")


def _hardest(words: pd.DataFrame, reference: Reader) -> pd.DataFrame:
    """A word that is new to the store may be old to the world. Keep those that the reference knows least."""
    words = words[~reference.has_token(words["word"].tolist())]
    is_common = words["days"].rank(method="first", ascending=False) <= COMMONEST
    words = _measured(pd.concat([words[is_common], words[~is_common]])[:MOST_WORDS], reference, "reference")
    return words[words["reference"] >= words["reference"].median()]


def _measured(words: pd.DataFrame, reader: Reader, column: str) -> pd.DataFrame:
    """Add the reader's mean surprise at each word."""
    uses = vocabulary.passages(words)
    uses[column] = reader.surprise(uses) if len(uses) else 0.0
    return words.join(uses.groupby("word")[column].mean(), on="word", how="inner")


def _reference(view: View, model: Checkpoint, named: Checkpoint | None, machine: Machine) -> Reader | None:
    """A model that does not hold the weights under test, which would cancel whatever they have read."""
    base, *adapters = view.lineage(model, even_if_tainted=True)
    if base.fingerprint is None:
        base = view.recorder.weights(base)
    own = [link.fingerprint for link in (base, *adapters)]
    for candidate in [named] if named else REFERENCES:
        try:
            reader = Reader(view, view.lineage(candidate, even_if_tainted=True)[-1], machine)
        except LookaheadError:
            continue
        if reader.checkpoint.standing == "tainted":
            why = "its own cutoff, or an ancestor's, has been contradicted"
        elif [link.fingerprint for link in reader.chain][: len(own)] == own:
            why = f"it holds the weights of {model.name!r}"
        else:
            return reader
        if named:
            raise InputError(f"{named.name!r} cannot be the reference: {why}.")
    return None


def _too_little(found: str = "too few to test") -> str:
    return (
        f"There is too little text. A pass needs {FEWEST_TO_PASS} words that are new after the cutoff, {FEWEST_COMMON} "
        f"of them common, and there are {found}. A word counts as new only if it first appears after the store's "
        f"first {vocabulary.SETTLING_TEXTS:,} texts and first {vocabulary.SETTLING_TIME.days} days. Ingest more news."
    )
