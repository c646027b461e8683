"""`--dry-run`: what a study has done, what it has to download and compute, and about how long that takes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from palm.grouping import grouped
from palm.jobs.adapters import FEWEST_TEXTS
from palm.machine import Machine
from palm.models.settings import float_precision
from palm.studies.cells import CELL, Cell
from palm.studies.inputs import Inputs
from palm.studies.job import CheckpointJob
from palm.studies.rehearsal import Rehearsal, WindowInputs, Work
from palm.studies.spec import HEADLINE, Spec
from pitstore import Checkpoint, catalogue, local_weights
from pitstore.terminal import count, grid

SECONDS_PER_ADAPTER = 1  # for its held-out loss and the store's bookkeeping


class Pace(NamedTuple):
    scoring_share: float  # of the rate of a bare matrix product
    fitting_share: float
    layer_seconds: float  # the least that a fitting step takes for each layer, however short its texts


CPU_PACE = Pace(1.0, 0.5, layer_seconds=0)
# Counted, and not measured. Element-wise work moves enough bytes to take as long as the products do. A fitting step
# is some 105 small kernels a layer, and the GPU waits for Python to launch each.
GPU_PACE = Pace(0.5, 0.5, layer_seconds=2e-3)


class Size(NamedTuple):
    gigabytes: float
    body: float  # weights in the projections, which every token passes through
    head: float  # weights in the output layer
    layers: int


SIZES = {
    "chronogpt": Size(7.43, 1472e6, 77e6, 52),
    "chronogpt-instruct": Size(7.43, 1472e6, 77e6, 52),
    "datedgpt": Size(2.69, 1214e6, 66e6, 24),
    "pit-4b": Size(17.75, 4027e6, 206e6, 20),
    "pit-1b": Size(6.5, 1472e6, 77e6, 52),
    "timagpt": Size(0.5, 85e6, 39e6, 12),
    "gpt2": Size(0.55, 85e6, 39e6, 12),
    "distilgpt2": Size(0.35, 42e6, 39e6, 6),
    "smollm2-135m": Size(0.27, 106e6, 28e6, 30),
}
USUAL_LAYERS = 24  # taken for a model outside the catalogue


@dataclass(frozen=True, repr=False)
class DryRun:
    """`jobs` has a row for each checkpoint. A size that is not known is NaN."""

    name: str
    jobs: pd.DataFrame
    n_paired: int
    arms: list[str]
    device: str | None  # None when there is nothing to compute

    def __repr__(self) -> str:
        jobs, total = self.jobs, self.jobs.sum(numeric_only=True)
        header = ["checkpoint", "cutoff", "cells", "done", "to skip", "adapters to fit", "prompts to score"]
        rows = []
        for job in jobs.itertuples():
            counts = (f"{n:,}" for n in (job.cells, job.done, job.skipped, job.adapters, job.articles))
            rows.append([job.checkpoint, job.cutoff, *counts, _download(job.download_gb), _duration(job.seconds)])
        lines = [
            f"The study {self.name}: {count(self.n_paired, 'paired checkpoint')} (scored with and without an "
            f"adapter) in the main variant. Arms: {', '.join(self.arms)}.",
            f"{count(len(jobs), 'job')} with {count(int(total['cells']), 'cell')}, of which {total['done']:,.0f} done.",
            f"A job is one checkpoint. {CELL}",
        ]
        if total["skipped"]:
            lines.append(
                f"{total['skipped']:,.0f} will be skipped: they have no articles to score, or fewer than "
                f"{FEWEST_TEXTS} texts to fit on. `pitstore status` shows what the store covers."
            )
        if downloads := int((jobs["download_gb"] != 0).sum()):
            lines.append(
                f"{count(downloads, 'download')}: {total['download_gb']:,.1f} GB in all. The largest is "
                f"{jobs['download_gb'].max():.1f} GB, and two are on disk at a time unless you pass --keep-weights."
            )
        if self.device:
            lines.append(f"About {_duration(total['seconds'])} on this machine's {self.device}, without downloads.")
        if unknown := int(jobs["seconds"].isna().sum()):
            lines.append(f"These totals leave out {count(unknown, 'checkpoint')} of unknown size.")
        return f"{grid([*header, 'download', 'time'], rows)}\n\n" + "\n".join(lines)


def size_up(
    spec: Spec, inputs: Inputs, cells: Sequence[Cell], jobs: Sequence[CheckpointJob], machine: Machine
) -> DryRun:
    windows, rehearsals = WindowInputs(inputs), {}
    for job in jobs:
        rehearsals[job.base.name] = Rehearsal.of(job, windows)
        rehearsals[job.base.name].run(replace(machine))
    device = machine.chosen_device() if any(each.work.prompts for each in rehearsals.values()) else None
    rate = _product_rate(device, machine.precision) if device else 1.0
    pace = CPU_PACE if device == "cpu" else GPU_PACE
    rows = []
    for own in grouped(cells, lambda cell: cell.base.name):
        base, wanted = own[0].base, [cell.variant.settings for cell in own]
        rehearsal = rehearsals.get(base.name)
        outcomes, work = (rehearsal.outcomes, rehearsal.work) if rehearsal else ({}, Work())
        files = local_weights(base)
        size = _size(base, files)
        rows.append(
            {
                "checkpoint": base.name,
                "cutoff": inputs.strict.show(base.cutoff),
                "cells": len(wanted),
                "done": sum(settings not in outcomes for settings in wanted),
                "skipped": sum(settings in outcomes and outcomes[settings].status == "skipped" for settings in wanted),
                "adapters": work.adapters,
                "articles": work.prompts,
                "download_gb": size.gigabytes if rehearsal and not files else 0.0,
                "seconds": _seconds(work, size, rate, pace),
            }
        )
    n_paired = sum(cell.variant.arm == HEADLINE for cell in cells)
    arms = list(dict.fromkeys(cell.variant.arm for cell in cells))
    return DryRun(spec.name, pd.DataFrame(rows), n_paired, arms, device)


def _seconds(work: Work, size: Size, rate: float, pace: Pace) -> float:
    """A product takes two operations a weight. Fitting goes back through the frozen weights too, head included."""
    if not work.prompts:
        return 0.0
    scoring = 2 * (size.body * work.scored_tokens + size.head * work.prompts) / pace.scoring_share / rate
    fitting = 4 * (size.body + size.head) * work.fitted_tokens / pace.fitting_share / rate
    launching = work.steps * size.layers * pace.layer_seconds
    return scoring + max(fitting, launching) + SECONDS_PER_ADAPTER * work.adapters


def _size(base: Checkpoint, files: Sequence[Path]) -> Size:
    entry = catalogue.find(base.source or "")
    if entry and (entry.suite or entry.name) in SIZES:
        return SIZES[entry.suite or entry.name]
    n_bytes = sum(file.stat().st_size for file in files) if files else float("nan")
    return Size(n_bytes / 1e9, n_bytes / 4, 0, USUAL_LAYERS)


def _product_rate(device: str, precision: str | None) -> float:
    """Operations a second of a bare matrix product. On a CPU it is NumPy's: PyTorch's default leaves AVX-512 idle."""
    import torch

    dtype = getattr(torch, float_precision(precision or ("bfloat16" if device.startswith("cuda") else "float32")))
    square = (
        np.ones((1024, 1024), np.float32) if device == "cpu" else torch.ones(4096, 4096, device=device, dtype=dtype)
    )
    rates = []
    for _ in range(10):
        start = time.perf_counter()
        (square @ square)[0, 0].item()  # waits for the device
        rates.append(2 * len(square) ** 3 / (time.perf_counter() - start))
    return max(rates)


def _download(gigabytes: float) -> str:
    if pd.isna(gigabytes):
        return "?"
    return f"{gigabytes:.2f} GB" if gigabytes else ""


def _duration(seconds: float) -> str:
    if pd.isna(seconds):
        return "?"
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds else ""
