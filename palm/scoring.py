"""`palm score`: work out which scores are missing, compute each distinct prompt once, and save them as they come."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from palm.machine import Machine, fetched
from palm.models.prompts import Prompt, make_prompt
from palm.models.settings import READOUTS, WORDINGS
from palm.results import JobSize, ScoreResult
from pitstore import Checkpoint, InputError, Run, View
from pitstore.progress import progress
from pitstore.sampling import DEFAULT_PER_DAY, Labels, PerDay
from pitstore.times import When

SECONDS_BETWEEN_SAVES = 10
SCORES_PER_SAVE = 200_000


@dataclass
class Job:
    """What one run still lacks."""

    run: Run
    checkpoint: Checkpoint
    n_articles: int
    articles: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by key
    prompts: dict[str, Prompt] = field(default_factory=dict)  # by key, those to compute
    known: dict[str, float] = field(default_factory=dict)  # by key, those that some run has already

    def size(self) -> JobSize:
        n_missing = sum(map(len, self.articles.values()))
        n_characters = sum(len(str(prompt)) for prompt in self.prompts.values())
        return JobSize(
            self.run.name, self.n_articles, self.n_articles - n_missing, len(self.prompts), n_characters // 4
        )


def score(
    view: View,
    checkpoint: str | Checkpoint,
    *,
    run: str | None = None,
    after: When | None = None,
    until: When | None = None,
    per_day: PerDay = DEFAULT_PER_DAY,
    feeds: Labels = None,
    tickers: Labels = None,
    readout: str = "exact",
    wording: str = "paper",
    machine: Machine | None = None,
    dry_run: bool = False,
) -> ScoreResult:
    """Score the view's articles after the checkpoint's cutoff (or `after`); for an adapter, with its base as well."""
    for option, value, choices in (("readout", readout, READOUTS), ("wording", wording, WORDINGS)):
        if value not in choices:
            raise InputError(f"Unknown {option} {value!r}. Choose from {', '.join(choices)}.")
    machine, source = machine or Machine(), view.pinned()
    chain = view.lineage(checkpoint)
    after = chain[-1].cutoff if after is None else after
    sample = view.sample_settings(per_day, feeds, tickers)
    articles = source.articles(after, until, **sample)
    if articles.empty:
        end = view.asof if until is None else min(view.asof, view.instant(until))
        raise InputError(
            f"There are no articles to score after {view.show(view.instant(after))} and up to {view.show(end)}. "
            "`pitstore status` shows what the store covers."
        )
    view.plan_run(run, chain[-1], {}, articles["available_at"].min())  # refuse before any download
    chain = chain if dry_run else fetched(view, chain[-1])
    settings = {"readout": readout, "wording": wording, **machine.arithmetic(chain[0]), **sample}
    jobs = plan(view, chain, run, articles, settings)
    sizes = [job.size() for job in jobs]
    if not dry_run:
        for job in jobs:
            save(source, job, _compute(view, machine, job), machine.notes(chain[0]))
    return ScoreResult.gather(view.unpinned(), [job.run for job in jobs], sizes, dry_run=dry_run)


def plan(
    view: View, chain: list[Checkpoint], name: str | None, articles: pd.DataFrame, settings: dict[str, Any]
) -> list[Job]:
    """The jobs of a lineage's last checkpoint: first its pretrained base's, if it is an adapter."""
    earliest, jobs = articles["available_at"].min(), list[Job]()
    for links in (chain[:1], chain)[len(chain) == 1 :]:
        base = jobs[0].run if jobs else None
        run = view.plan_run(name if links is chain else None, links[-1], settings, earliest, base)
        jobs.append(_missing(view, Job(run, links[-1], len(articles)), links, articles))
    return jobs


def _missing(view: View, job: Job, chain: list[Checkpoint], articles: pd.DataFrame) -> Job:
    settings = job.run.settings
    method = [[link.fingerprint for link in chain], WORDINGS[settings["wording"]]]
    method += [settings.get(name) for name in ("readout", "precision", "norm_eps")]
    prefix = hashlib.sha256(json.dumps(method).encode()).digest()
    missing = articles[~articles["article_id"].isin(view.scored_articles(job.run))]
    for article_id, ticker, text in zip(
        *(missing[name].tolist() for name in ("article_id", "ticker", "text")), strict=True
    ):
        prompt = make_prompt(ticker, text)
        key = hashlib.blake2b(str(prompt).encode(), digest_size=16, key=prefix).hexdigest()
        job.articles[key].append(article_id)
        job.prompts[key] = prompt
    job.known = view.known_scores(list(job.prompts))
    job.prompts = {key: prompt for key, prompt in job.prompts.items() if key not in job.known}
    return job


def _compute(view: View, machine: Machine, job: Job) -> Iterator[tuple[str, float]]:
    if not job.prompts:
        return
    from palm.models.scoring import score_prompts

    keys, settings = list(job.prompts), job.run.settings
    backbone, adapters = machine.load(view, job.checkpoint)
    batches = score_prompts(
        backbone,
        list(job.prompts.values()),
        adapters=adapters,
        wordings=[settings["wording"]],
        readout=settings["readout"],
    )
    with progress(f"Scoring {job.run.name}", len(keys), "prompt") as bar:
        for indices, scores in batches:
            yield from zip((keys[index] for index in indices), scores[:, 0].tolist(), strict=True)
            bar.update(len(indices))


def save(view: View, job: Job, computed: Iterable[tuple[str, float]], notes: dict[str, Any]) -> None:
    """Record the known scores and then the computed ones, often enough that a killed job loses only seconds."""
    rows: list[tuple[str, float, str]] = []
    saved_at = time.monotonic()

    def flush() -> None:
        batch = pd.DataFrame(rows, columns=["article_id", "score", "key"])
        rows.clear()
        view.record_scores(job.run, batch, notes)

    try:
        for scores in (job.known.items(), computed):
            for key, value in scores:
                rows += [(article_id, value, key) for article_id in job.articles[key]]
                if len(rows) >= SCORES_PER_SAVE or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                    flush()
                    saved_at = time.monotonic()
    finally:
        flush()
