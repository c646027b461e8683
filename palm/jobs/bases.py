"""Chooses the base of a fit, when the user names none."""

import logging

from pitstore import Checkpoint, InputError, LookaheadError, Sample, View
from pitstore.times import When

FALLBACK_BASE = "gpt2"
log = logging.getLogger(__name__)


def newest_base(view: View, after: When | None, sample: Sample) -> Checkpoint:
    """The newest clean, eligible, pretrained checkpoint that has a source and text left to read (equation 2)."""
    listed = [model for model in view.checkpoints(include_tainted=True) if model.source and model.cutoff <= view.asof]
    usable = [model for model in listed if model.standing == "clean"]
    if listed and not usable:
        raise LookaheadError(f"Every eligible checkpoint is tainted. {listed[-1].taint}")
    if not usable:
        log.warning(
            "No eligible checkpoint is registered, so the base is %s. For a point-in-time suite: "
            "pitstore checkpoints add --suite chronogpt",
            FALLBACK_BASE,
        )
        return view.lineage(FALLBACK_BASE)[-1]
    cutoffs = sorted({model.cutoff for model in usable}, reverse=True)
    with_text = (cutoff for cutoff in cutoffs[:-1] if view.recorder.training_set(after or cutoff, None, sample).texts)
    newest = next(with_text, cutoffs[-1])
    for model in listed:
        if model.standing == "tainted" and model.cutoff >= newest:
            log.warning("%s is tainted, so it is passed over as the base.", model.name)
    tied = [model for model in usable if model.cutoff == newest]
    if len(tied) > 1:
        names = ", ".join(model.name for model in tied)
        raise InputError(f"{names} share the newest eligible cutoff, {view.show(newest)}. Choose one with --base.")
    return tied[0]
