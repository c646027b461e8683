"""Carries out planned tasks: computes each distinct input once, and saves often, so that a kill loses only seconds."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from palm.grouping import grouped
from palm.jobs.planner import Task
from palm.machine import Machine
from pitstore.terminal import progress

SECONDS_BETWEEN_SAVES = 10
SCORES_PER_SAVE = 200_000


class Result(NamedTuple):
    task: int  # its place in the pass
    key: str
    score: float


def complete(tasks: Sequence[Task], machine: Machine) -> None:
    """Finish the tasks in order, except that those which can share a pass over one checkpoint do."""
    for together in grouped(tasks, lambda task: (task.checkpoint.name, task.plan.scorer.shared_pass)):
        _complete_pass(together, machine)


def _complete_pass(tasks: Sequence[Task], machine: Machine) -> None:
    notes = machine.notes() if any(task.workload.inputs for task in tasks) else {}
    unsaved: list[list[tuple[str, float, str]]] = [[] for _ in tasks]
    saved_at = time.monotonic()

    def save(*, is_complete: bool) -> None:
        for place, task in enumerate(tasks):
            scores, unsaved[place] = pd.DataFrame(unsaved[place], columns=["article_id", "score", "key"]), []
            plan, is_last = task.plan, is_complete and task.is_last
            plan.view.recorder.record_scores(
                plan.run,
                task.checkpoint,
                scores,
                notes,
                task.goal,
                is_last=is_last,
                has_surplus=plan.progress.has_surplus,
            )

    try:
        for place, key, score in _results(tasks, machine):
            unsaved[place] += [(article_id, score, key) for article_id in tasks[place].workload.article_ids[key]]
            if len(unsaved[place]) >= SCORES_PER_SAVE or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                save(is_complete=False)
                saved_at = time.monotonic()
    except BaseException:
        save(is_complete=False)
        raise
    save(is_complete=True)


def _results(tasks: Sequence[Task], machine: Machine) -> Iterator[Result]:
    """The scores that some run has already, and then those that have to be computed."""
    for place, task in enumerate(tasks):
        for key, score in task.workload.known.items():
            yield Result(place, key, score)

    scorers = list(dict.fromkeys(task.plan.scorer for task in tasks if task.workload.inputs))
    wanted_by: dict[Hashable, list[tuple[int, str, int]]] = defaultdict(list)  # a task's place, its key, its column
    for place, task in enumerate(tasks):
        if task.workload.inputs:
            column = scorers.index(task.plan.scorer)
            for key, each in task.workload.inputs.items():
                wanted_by[each].append((place, key, column))
    if not wanted_by:
        return

    inputs, view, checkpoint = list(wanted_by), tasks[0].plan.view, tasks[0].checkpoint
    batches = scorers[0].compute(view, checkpoint, machine, inputs, scorers)
    with progress(f"Scoring with {checkpoint.name}", len(inputs), "prompt") as bar:
        for indices, scores in batches:
            for index, row in zip(indices, scores.tolist(), strict=True):
                for place, key, column in wanted_by[inputs[index]]:
                    yield Result(place, key, row[column])
            bar.update(len(indices))
