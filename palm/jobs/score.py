"""`palm score`: work out which scores are missing, compute each distinct prompt once, and save them as they come."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from palm.jobs.score_result import JobSize, ScoreResult
from palm.machine import Machine
from palm.models.prompts import Prompt, make_prompt
from palm.models.settings import READOUTS, WORDINGS, check_choice
from pitstore import Checkpoint, InputError, Run, View
from pitstore.reading.sampling import DEFAULT_PER_DAY, Labels, PerDay
from pitstore.terminal import progress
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
    anonymize: bool = False,
    machine: Machine | None = None,
    dry_run: bool = False,
) -> ScoreResult:
    """Score the view's articles after the checkpoint's cutoff (or `after`); for an adapter, with its base as well.

    `anonymize` adds a run with the ticker and the company's name hidden, and sets it against the plain one.
    """
    machine, source, reading = machine or Machine(), view.pinned(), reading_settings(readout, wording)
    chain = view.lineage(checkpoint)
    after = chain[-1].cutoff if after is None else after
    sample = view.sample_settings(per_day, feeds, tickers)
    articles = source.articles(after, until, **sample)
    if articles.empty:
        raise nothing_to_score(view, after, until)
    earliest = articles["available_at"].min()
    view.plan_run(run, chain[-1], {}, earliest)  # refuse before any download
    chain = chain if dry_run else machine.identify(view, chain[-1])
    settings = reading | machine.arithmetic(chain[0]) | sample
    base = view.plan_run(None, chain[0], settings, earliest) if len(chain) > 1 else None
    own = view.plan_run(run, chain[-1], settings, earliest, base)
    jobs = [plan(view, base, chain[0], articles)] if base else []
    jobs.append(plan(view, own, chain[-1], articles))
    if anonymize:
        from palm.scorers.masking import mask

        hidden = view.plan_run(f"{own.name}-anonymized", chain[-1], settings | {"anonymized": True}, earliest, own)
        jobs.append(plan(view, hidden, chain[-1], mask(source, articles)))
    if not dry_run:
        for job in jobs:
            complete(source, job, machine)
    return ScoreResult.gather(view.unpinned(), jobs[-1].run, [job.size() for job in jobs], dry_run=dry_run)


def reading_settings(readout: str, wording: str) -> dict[str, Any]:
    check_choice("readout", readout, READOUTS)
    check_choice("wording", wording, WORDINGS)
    return {"readout": readout, "wording": wording}


def nothing_to_score(view: View, after: When, until: When | None) -> InputError:
    end = view.asof if until is None else min(view.asof, view.instant(until))
    return InputError(
        f"There are no articles to score after {view.show(view.instant(after))} and up to {view.show(end)}. "
        "`pitstore status` shows what the store covers; check any --feed or --tickers against it."
    )


def plan(view: View, run: Run, checkpoint: Checkpoint, articles: pd.DataFrame) -> Job:
    """Find which of these articles the run lacks, and which of their prompts no run has scored."""
    job, chain, settings = Job(run, checkpoint, len(articles)), view.lineage(checkpoint), run.settings
    method: list[Any] = [[link.fingerprint for link in chain], WORDINGS[settings["wording"]]]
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


def complete(view: View, job: Job, machine: Machine) -> None:
    complete_together(view, [job], machine)


def complete_together(view: View, jobs: Sequence[Job], machine: Machine) -> None:
    """Finish jobs of one checkpoint and readout in one pass, saving often enough that a kill loses only seconds."""
    notes = machine.notes() if any(job.prompts for job in jobs) else {}
    unsaved: dict[int, list[tuple[str, float, str]]] = defaultdict(list)
    saved_at = time.monotonic()

    def save() -> None:
        while unsaved:
            number, rows = unsaved.popitem()
            batch = pd.DataFrame(rows, columns=["article_id", "score", "key"])
            view.record_scores(jobs[number].run, jobs[number].checkpoint, batch, notes)

    try:
        for number, key, value in _scores(view, jobs, machine):
            unsaved[number] += [(article_id, value, key) for article_id in jobs[number].articles[key]]
            if len(unsaved[number]) >= SCORES_PER_SAVE or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                save()
                saved_at = time.monotonic()
    finally:
        save()


def _scores(view: View, jobs: Sequence[Job], machine: Machine) -> Iterator[tuple[int, str, float]]:
    """Yield a job's number, a key and its score: those that are known, then those that have to be computed."""
    wordings = sorted({job.run.settings["wording"] for job in jobs if job.prompts})
    wanted: dict[Prompt, list[tuple[int, str, int]]] = defaultdict(list)
    for number, job in enumerate(jobs):
        yield from ((number, key, value) for key, value in job.known.items())
        for key, prompt in job.prompts.items():
            wanted[prompt].append((number, key, wordings.index(job.run.settings["wording"])))
    if not wanted:
        return
    prompts, checkpoint = list(wanted), jobs[0].checkpoint
    batches = machine.score(view, checkpoint, prompts, wordings, jobs[0].run.settings["readout"])
    with progress(f"Scoring with {checkpoint.name}", len(prompts), "prompt") as bar:
        for indices, scores in batches:
            for index, row in zip(indices, scores.tolist(), strict=True):
                yield from ((number, key, row[column]) for number, key, column in wanted[prompts[index]])
            bar.update(len(indices))
