"""Carries out planned tasks: computes each distinct input once, and saves often, so that a kill loses only seconds."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd

from palm.grouping import grouped
from palm.jobs.lower_precision import Adviser, check_int8
from palm.jobs.planner import RunPlan, Task, TaskSize
from palm.machine import Machine
from pitstore import Checkpoint, Goal, InputError
from pitstore.terminal import progress

SECONDS_BETWEEN_SAVES = 10
SCORES_PER_SAVE = 200_000
log = logging.getLogger(__name__)

Save = Callable[[], object]
PutOff = dict[str, list[Save]]  # by run: the saves of its first parts, while none of them has a score


class Result(NamedTuple):
    task: int  # its place in the pass
    key: str
    score: float


def complete(tasks: Sequence[Task], machine: Machine, put_off: PutOff | None = None) -> None:
    """Finish the tasks in order, except that those which can share a pass over one checkpoint do."""
    for together in grouped(tasks, lambda task: (_scored_by(task), task.plan.scorer.shared_pass)):
        _complete_pass(together, machine, {} if put_off is None else put_off)


def complete_in_parts(
    plans: Sequence[tuple[RunPlan, Checkpoint | None]], later: Iterable[Goal], machine: Machine, *, dry_run: bool
) -> list[TaskSize]:
    """Have each checkpoint give its run the part of a goal that was planned for, and then the `later` parts."""
    first, sizes = plans[0][0].goal, []
    put_off: PutOff = {}
    for part in chain([first], later):
        tasks = [replace(plan, goal=part).task(checkpoint) for plan, checkpoint in plans]
        sizes.append([task.size() for task in tasks])
        if not dry_run:
            if part.n_articles > len(part.articles) and any(task.workload.inputs for task in tasks):
                numbers = part.n_earlier + 1, part.n_articles - part.n_later, part.n_articles
                log.info("Scoring articles {:,} to {:,} of {:,}.".format(*numbers))
            complete(tasks, machine, put_off)
        del tasks  # before the next part's are made
    return [reduce(TaskSize.plus, own) for own in zip(*sizes, strict=True)]


def _scored_by(task: Task) -> str:
    return task.checkpoint.name if task.checkpoint else task.plan.run.name


def _complete_pass(tasks: Sequence[Task], machine: Machine, put_off: PutOff) -> None:
    runs_a_model = any(task.workload.inputs and task.plan.scorer.LOADS_WEIGHTS for task in tasks)
    notes = machine.notes() if runs_a_model else {}
    if runs_a_model:
        notes |= _check_precision(tasks, machine)
    savers = [_Saver(task, notes, put_off.setdefault(task.plan.run.name, [])) for task in tasks]
    saved_at = time.monotonic()
    try:
        for results in _batches(tasks, machine):
            for place, key, score in results:
                savers[place].add(key, score)
            is_full = any(len(saver.unsaved) >= SCORES_PER_SAVE for saver in savers)
            if is_full or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                _save(savers, is_complete=False)
                saved_at = time.monotonic()
    except BaseException:
        _save(savers, is_complete=False)
        raise
    _save(savers, is_complete=True)


def _check_precision(tasks: Sequence[Task], machine: Machine) -> dict[str, Any]:
    task = next(task for task in tasks if task.workload.inputs)
    assert task.checkpoint is not None  # it loads weights
    return check_int8(task.plan.view, task.checkpoint, machine, task.plan.scorer, list(task.workload.inputs.values()))


def _save(savers: Sequence["_Saver"], *, is_complete: bool) -> None:
    for saver in savers:
        saver.save(is_complete=is_complete)


class _Saver:
    """One task's scores on their way to the store. A run does not begin until some article has a score."""

    def __init__(self, task: Task, notes: dict[str, Any], put_off: list[Save]) -> None:
        self._task, self._notes, self._put_off = task, notes, put_off
        self._is_all_blank = bool(task.workload.article_ids) and not task.plan.progress.has_begun
        self.unsaved: list[tuple[str, float, str]] = []

    def add(self, key: str, score: float) -> None:
        self.unsaved += [(article_id, score, key) for article_id in self._task.workload.article_ids[key]]
        self._is_all_blank = self._is_all_blank and not math.isfinite(score)

    def save(self, *, is_complete: bool) -> None:
        task = self._task
        if not self._is_all_blank:
            while self._put_off:
                self._put_off.pop(0)()
            self._take(is_last=is_complete and task.is_last)()
        elif is_complete and task.goal.n_later:
            self._put_off.append(self._take(is_last=False))
        elif is_complete:
            why = task.plan.scorer.why_no_scores(task.plan.view, list(task.workload.inputs.values()))
            raise InputError(f"{why} Nothing was stored.")

    def _take(self, *, is_last: bool) -> Save:
        task, plan = self._task, self._task.plan
        scores, self.unsaved = pd.DataFrame(self.unsaved, columns=["article_id", "score", "key"]), []
        if task.known_at is not None:
            scores["known_at"] = task.known_at.reindex(scores["article_id"]).array
        goal = replace(task.goal, articles=task.goal.articles[[]])  # a save that is put off need not hold their text
        options = {"is_last": is_last, "has_surplus": plan.progress.has_surplus}
        return partial(
            plan.view.recorder.record_scores, plan.run, task.checkpoint, scores, self._notes, goal, **options
        )


def _batches(tasks: Sequence[Task], machine: Machine) -> Iterator[Sequence[Result]]:
    """The scores that some run has already, and then those that have to be computed."""
    for place, task in enumerate(tasks):
        known = [Result(place, key, score) for key, score in task.workload.known.items()]
        yield from (known[start : start + SCORES_PER_SAVE] for start in range(0, len(known), SCORES_PER_SAVE))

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
    n_later = tasks[0].goal.n_later * len(inputs) // max(tasks[0].n_articles, 1)  # if later parts lack the same share
    adviser = Adviser(machine, scorers[0], len(inputs) + n_later)
    with progress(f"Scoring with {_scored_by(tasks[0])}", len(inputs), "text") as bar:
        for indices, scores in batches:
            rows = zip(indices, scores.tolist(), strict=True)
            yield [
                Result(place, key, row[column])
                for index, row in rows
                for place, key, column in wanted_by[inputs[index]]
            ]
            bar.update(len(indices))
            adviser.update(len(indices))
