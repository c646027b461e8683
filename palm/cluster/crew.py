"""A job's workers. Calls go to whichever is free, and the crew follows the cluster as it grows and shrinks."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from palm.cluster import nodes
from palm.cluster.worker import Worker
from palm.machine import Machine
from palm.models.settings import ModelError

Call = Callable[[Any], Any]  # sends something to a worker, and gives Ray's reference to the answer

RESTARTS = 3
CALLS_IN_HAND = 2  # for each worker, so that it never waits for the driver
GLANCE_SECONDS = 0.5
SECONDS_TO_START = 60  # after which a worker is taken to be waiting for a busy node
SECONDS_TO_CLOSE = 5  # when the job has been stopped
log = logging.getLogger(__name__)


@dataclass
class Crew:
    """Its workers start with the first thing that there is to compute."""

    ray: Any
    resources: dict[str, int]  # of one worker
    room: Callable[[], int]  # how many it may have now
    machine: Machine  # each worker's own
    keep_weights: bool = True
    is_stopped: bool = False  # set by the main thread, which alone gets signals
    workers: list[Any] = field(default_factory=list)
    _starting: dict[Any, Any] = field(default_factory=dict)  # workers that have yet to find a node, by their first call
    _room: int = 0  # at the last look
    _warn_at: float = math.inf  # if no worker has started by then

    def ask(self, call: Call) -> Any:
        [(_, answer)] = self.spread([call])
        return answer

    def spread(self, calls: Sequence[Call]) -> Iterator[tuple[int, Any]]:
        """Yield the number of each call with its answer, as they come."""
        waiting, looked_at = deque(range(len(calls))), -math.inf
        sent: dict[Any, tuple[int, Any]] = {}  # the call's number and its worker, by the reference to its answer
        while waiting or sent:
            if time.monotonic() - looked_at > nodes.POLL_SECONDS:
                room, looked_at = self.room(), time.monotonic()
                if room < self._room:  # a lost node's worker might wait for ever for room to start again
                    self._dismiss()
                    waiting += (number for number, _ in sent.values())
                    sent.clear()
                self._room = room
                self._hire(min(room, len(calls)))
                self._warn_if_none_starts()
            in_hand = Counter(worker for _, worker in sent.values())
            for worker in CALLS_IN_HAND * self.workers:  # each gets one call before any gets a second
                has_calls_to_spare = len(waiting) > len(self._starting)  # beyond one for each worker that is starting
                most = CALLS_IN_HAND if has_calls_to_spare else 1
                if waiting and in_hand[worker] < most:
                    number = waiting.popleft()
                    sent[calls[number](worker)] = number, worker
                    in_hand[worker] += 1
            for answer in self._ready([*sent, *self._starting]):
                if answer in self._starting:
                    self.workers.append(self._starting.pop(answer))
                else:
                    yield sent.pop(answer)[0], self._get(answer)

    def close(self) -> None:
        """Have the workers delete what they borrowed, and end them."""
        if not self.keep_weights:
            closing = [worker.close.options(concurrency_group="closing").remote() for worker in self.workers]
            while closing and not self.is_stopped:
                _, closing = self.ray.wait(closing, timeout=GLANCE_SECONDS)
            if closing:
                self.ray.wait(closing, num_returns=len(closing), timeout=SECONDS_TO_CLOSE)
        self._dismiss()

    def _hire(self, n_wanted: int) -> None:
        for _ in range(n_wanted - len(self.workers) - len(self._starting)):
            actor = self.ray.remote(
                max_restarts=RESTARTS,
                max_task_retries=RESTARTS,
                concurrency_groups={"closing": 1},  # so that it can close in the middle of a call
                **self.resources,
            )(Worker)
            worker = actor.remote(self.machine, self.keep_weights)
            self._starting[worker.__ray_ready__.remote()] = worker
            self._warn_at = time.monotonic() + SECONDS_TO_START

    def _warn_if_none_starts(self) -> None:
        if not self.workers and time.monotonic() > self._warn_at:
            self._warn_at = math.inf
            log.warning("Waiting for %s to be free. `ray status` shows what is in use.", nodes.spelled(self.resources))

    def _dismiss(self) -> None:
        for worker in [*self.workers, *self._starting.values()]:
            self.ray.kill(worker)
        self.workers.clear()
        self._starting.clear()

    def _ready(self, answers: list[Any]) -> list[Any]:
        if self.is_stopped:
            raise KeyboardInterrupt
        return self.ray.wait(answers, timeout=GLANCE_SECONDS)[0]

    def _get(self, answer: Any) -> Any:
        try:
            return self.ray.get(answer)
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except self.ray.exceptions.RayActorError:
            raise ModelError(
                f"a worker died {RESTARTS + 1} times, perhaps for lack of memory. Repeat the command to resume"
            ) from None
