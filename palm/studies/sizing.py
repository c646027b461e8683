"""`--dry-run`: what a study has done, what it has to download and compute, and about how long that takes."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from palm.jobs.fit import FEWEST_TEXTS
from palm.machine import Machine
from palm.models.prompts import MAX_CHARACTERS
from palm.studies.cells import Cell
from palm.studies.grouping import grouped
from palm.studies.inputs import Inputs, Stretch
from palm.studies.jobs import Job, adapter_settings
from palm.studies.spec import HEADLINE, Settings, Spec
from pitstore import Checkpoint
from pitstore.registry import catalogue, hub_cache
from pitstore.storage.digests import model_files
from pitstore.terminal import count, grid

CHARACTERS_PER_TOKEN = 4
PROMPT_TOKENS = 11  # of the template, less the opening that a ticker's prompts share
SCORING_SHARE, FITTING_SHARE = 1.0, 0.5  # of the rate of a bare matrix product
SECONDS_PER_ADAPTER = 1  # for its held-out loss and the store's bookkeeping


class Size(NamedTuple):
    gigabytes: float
    body: float  # weights in the projections, which every token passes through
    head: float  # weights in the output layer


SIZES = {
    "chronogpt": Size(7.43, 1472e6, 77e6),
    "chronogpt-instruct": Size(7.43, 1472e6, 77e6),
    "datedgpt": Size(2.69, 1214e6, 66e6),
    "pit-4b": Size(17.75, 4027e6, 206e6),
    "pit-1b": Size(6.5, 1472e6, 77e6),
    "timagpt": Size(0.5, 85e6, 39e6),
    "gpt2": Size(0.55, 85e6, 39e6),
    "distilgpt2": Size(0.35, 42e6, 39e6),
    "smollm2-135m": Size(0.27, 106e6, 28e6),
}


class Work(NamedTuple):
    adapters: int = 0
    articles: int = 0
    fitted_tokens: float = 0
    scored_tokens: float = 0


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
        rows = [
            [
                *(job.checkpoint, job.cutoff, *(f"{n:,}" for n in job[3:8])),
                "" if not job.download_gb else "?" if pd.isna(job.download_gb) else f"{job.download_gb:.2f} GB",
                _duration(job.seconds),
            ]
            for job in jobs.itertuples()
        ]
        header = ["checkpoint", "cutoff", "cells", "done", "to skip", "adapters to fit", "articles to score"]
        lines = [
            f"The study {self.name}: {count(self.n_paired, 'paired checkpoint')} in the headline. "
            f"Arms: {', '.join(self.arms)}.",
            f"{count(len(jobs), 'job')} with {count(int(total['cells']), 'cell')}, of which {total['done']:,.0f} done.",
        ]
        if total["skipped"]:
            lines.append(
                f"{total['skipped']:,.0f} will be skipped: their window is empty, or they have fewer than "
                f"{FEWEST_TEXTS} texts to read. `pitstore status` shows what the store covers."
            )
        if downloads := int((jobs["download_gb"] != 0).sum()):
            lines.append(
                f"{count(downloads, 'download')}: {total['download_gb']:,.1f} GB in all, and at most "
                f"{jobs['download_gb'].max():.1f} GB on disk for a job."
            )
        if self.device:
            lines.append(f"About {_duration(total['seconds'])} on this machine's {self.device}, without downloads.")
        if unknown := int(jobs["seconds"].isna().sum()):
            lines.append(f"These totals leave out {count(unknown, 'checkpoint')} of unknown size.")
        return f"{grid([*header, 'download', 'time'], rows)}\n\n" + "\n".join(lines)


def size_up(spec: Spec, inputs: Inputs, cells: Sequence[Cell], jobs: Sequence[Job], machine: Machine) -> DryRun:
    ledger = _Ledger(inputs, any(cell.variant.settings.is_lookahead for cell in cells))
    works = {job.base.name: (job, ledger.work(job)) for job in jobs}
    device = machine.chosen_device() if any(work.articles for _, work in works.values()) else None
    rate, rows = _product_rate(device, machine.precision) if device else 1.0, []
    for own in grouped(cells, lambda cell: cell.base.name):
        base, wanted = own[0].base, [cell.variant.settings for cell in own]
        job, work = works.get(base.name, (None, Work()))
        folder = hub_cache.directory(base)
        size = _size(base, folder)
        # A product takes two operations a weight. Fitting goes back through the frozen weights too, head included.
        operations = 2 * size.body * work.scored_tokens / SCORING_SHARE + 2 * size.head * work.articles / SCORING_SHARE
        operations += 4 * (size.body + size.head) * work.fitted_tokens / FITTING_SHARE
        rows.append(
            {
                "checkpoint": base.name,
                "cutoff": inputs.strict.show(base.cutoff),
                "cells": len(wanted),
                "done": sum(not job or settings not in job.cells for settings in wanted),
                "skipped": sum((base.name, settings) in ledger.skipped for settings in wanted),
                "adapters": work.adapters,
                "articles": work.articles,
                "download_gb": size.gigabytes if job and not folder else 0.0,
                "seconds": operations / rate + SECONDS_PER_ADAPTER * work.adapters if work.articles else 0.0,
            }
        )
    n_paired = sum(cell.variant.arm == HEADLINE for cell in cells)
    return DryRun(spec.name, pd.DataFrame(rows), n_paired, list(dict.fromkeys(c.variant.arm for c in cells)), device)


class _Ledger:
    """The adapters and scores that the store has, from whichever command, read in bulk and without any weights."""

    def __init__(self, inputs: Inputs, is_lookahead: bool) -> None:
        self.inputs, self.view = inputs, inputs.given if is_lookahead else inputs.strict
        self.skipped: set[tuple[str, Settings]] = set()  # by checkpoint
        adapters = [model for model in self.view.checkpoints() if model.training]
        self.children = {group[0].parent: group for group in grouped(adapters, lambda model: model.parent)}
        runs = self.view.sql("select run, checkpoint, settings from runs where checkpoint is not null")
        self.runs = {name: list(group.itertuples()) for name, group in runs.groupby("checkpoint")}

    def work(self, job: Job) -> Work:
        cells = [cell for cell in job.cells if len(self.inputs.window(cell).articles)]
        self.skipped |= {(job.base.name, cell) for cell in {*job.cells} - {*cells}}
        parts = [self._scoring(job, job.base.name, cells)]
        for group in grouped((cell for cell in cells if cell.vintages == "eligible"), adapter_settings):
            cell, model = group[0], job.base.name
            stretches = self.inputs.stretches(cell, job.base)
            if self.inputs.n_texts(cell, stretches[-1]) < FEWEST_TEXTS:
                self.skipped |= {(job.base.name, cell) for cell in group}
                continue
            for stretch in stretches:
                if not (model := self._adapter(job, model, cell, stretch)):
                    lengths = self.inputs.texts(cell, stretch)["length"] / CHARACTERS_PER_TOKEN
                    tokens = cell.fit.steps * cell.fit.batch * lengths.clip(upper=cell.fit.tokens).mean()
                    parts.append(Work(adapters=1, fitted_tokens=tokens))
            parts.append(self._scoring(job, model, group))
        return Work(*map(sum, zip(*parts, strict=True)))

    def _adapter(self, job: Job, parent: str, cell: Settings, stretch: Stretch) -> str:
        """The name of the adapter that was fitted so, if there is one."""
        wanted = asdict(cell.fit) | {"scrambled": cell.text == "scrambled" or None}
        sample = json.loads(json.dumps(cell.sample))
        for model in self.children.get(parent, ()):
            training = model.training or {}
            read = training["selection"]
            if (
                _has(job, training["settings"], wanted)
                and all(read[name] == value for name, value in sample.items())
                and Stretch(model.cutoff, *(datetime.fromisoformat(read[end]) for end in ("after", "until"))) == stretch
            ):
                return model.name
        return ""

    def _scoring(self, job: Job, model: str, cells: Sequence[Settings]) -> Work:
        n_articles = n_characters = 0
        for group in grouped(cells, lambda cell: cell.readout):
            missing: dict[tuple[str, str], pd.DataFrame] = {}
            for cell in group:
                wanted = {"readout": cell.readout, "wording": cell.wording, "anonymized": None}
                runs = [row.run for row in self.runs.get(model, ()) if _has(job, json.loads(row.settings), wanted)]
                articles, window = self.inputs.window(cell)
                if runs and (window, cell.wording) not in missing:
                    known = self.view.of_runs(runs).sql("select distinct article_id from scores")["article_id"]
                    articles = articles[~articles["article_id"].isin(known)]
                missing.setdefault((window, cell.wording), articles)
            frames = list(missing.values())
            union = frames[0] if len(frames) == 1 else pd.concat(frames).drop_duplicates("article_id")
            n_articles += len(union)
            n_characters += union["text"].str.len().clip(upper=MAX_CHARACTERS).sum()
        return Work(articles=n_articles, scored_tokens=n_characters / CHARACTERS_PER_TOKEN + PROMPT_TOKENS * n_articles)


def _has(job: Job, settings: Mapping, wanted: Mapping) -> bool:
    arithmetic = {"norm_eps": job.cells[0].norm_eps} | ({"precision": job.precision} if job.precision else {})
    return all(settings.get(name) == value for name, value in {**wanted, **arithmetic}.items())


def _size(base: Checkpoint, folder: Path | None) -> Size:
    if entry := catalogue.find(base.source or ""):
        return SIZES[entry.suite or entry.name]
    n_bytes = sum(file.stat().st_size for file in model_files(folder)) if folder else float("nan")
    return Size(n_bytes / 1e9, n_bytes / 4, 0)


def _product_rate(device: str, precision: str | None) -> float:
    """Operations a second of a bare matrix product. On a CPU it is NumPy's: PyTorch's default leaves AVX-512 idle."""
    import torch

    dtype = getattr(torch, precision or ("bfloat16" if device.startswith("cuda") else "float32"))
    square = (
        np.ones((1024, 1024), np.float32) if device == "cpu" else torch.ones(4096, 4096, device=device, dtype=dtype)
    )
    rates = []
    for _ in range(10):
        start = time.perf_counter()
        (square @ square)[0, 0].item()  # waits for the device
        rates.append(2 * len(square) ** 3 / (time.perf_counter() - start))
    return max(rates)


def _duration(seconds: float) -> str:
    if pd.isna(seconds):
        return "?"
    unit, length = next(
        pair for pair in (("days", 86400), ("h", 3600), ("min", 60), ("s", 0)) if seconds >= 2 * pair[1]
    )
    return f"{seconds / max(length, 1):,.0f} {unit}" if seconds else ""
