"""A machine whose models run on a crew of workers. The jobs and scorers cannot tell it from a local one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from palm.cluster import nodes
from palm.cluster.crew import Crew
from palm.cluster.worker import Model, read_files, write_files
from palm.machine import Machine
from palm.models.settings import FitSettings
from pitstore import Checkpoint, InputError, View

if TYPE_CHECKING:
    from palm.models.fitting import FitResult
    from palm.models.placement import Placement

CPU_INPUTS, GPU_INPUTS = 256, 8192  # in a call, which is what a killed worker loses
log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class RemoteMachine(Machine):
    crew: Crew

    @classmethod
    def of(cls, crew: Crew) -> "RemoteMachine":
        return cls(precision=crew.machine.precision, norm_eps=crew.machine.norm_eps, crew=crew)

    def is_surely_float32(self, base: Checkpoint) -> bool:
        return not self._has_gpus and super().is_surely_float32(base)

    def int8_share(self) -> float:
        return 1.0  # the driver's processor says nothing of the workers'

    def placement(self, base: Checkpoint) -> "Placement":
        return self.crew.ask(lambda worker: worker.placement.remote(base))

    def notes(self) -> dict[str, Any]:
        return self.crew.ask(lambda worker: worker.notes.remote())

    def fit(
        self,
        view: View,
        parent: Checkpoint,
        texts: Sequence[str],
        held_out: Sequence[str],
        settings: FitSettings,
        directory: Path,
        base_name: str,
    ) -> "FitResult":
        model = self._model(view, parent)
        inputs = {"texts": texts, "held_out": held_out, "settings": settings, "base_name": base_name}
        result, files = self.crew.ask(lambda worker: worker.fit.remote(model, **inputs))
        write_files(directory, files)
        return result

    def run(
        self,
        view: View,
        checkpoint: Checkpoint,
        function: str,
        inputs: Sequence[Any],
        *,
        any_kind: bool,
        **options: Any,
    ) -> Iterator[tuple[list[int], np.ndarray]]:
        order = sorted(range(len(inputs)), key=inputs.__getitem__)  # a ticker's prompts share their opening
        size = GPU_INPUTS if self._has_gpus else CPU_INPUTS
        parts = [order[start : start + size] for start in range(0, len(order), size)]
        model = self.crew.ray.put(self._model(view, checkpoint))

        def send(part: list[int], worker: Any) -> Any:
            return worker.run.remote(model, function, [inputs[index] for index in part], any_kind, options)

        for number, rows in self.crew.spread([partial(send, part) for part in parts]):
            yield parts[number], rows

    @property
    def _has_gpus(self) -> bool:
        return "num_gpus" in self.crew.resources

    def _model(self, view: View, checkpoint: Checkpoint) -> Model:
        base, *adapters = self.identify(view, checkpoint)
        chain = [read_files(view.recorder.weights(adapter).directory) for adapter in adapters]
        return Model(base, self.arithmetic(base), chain)


@contextmanager
def placed(machine: Machine | None, address: str | None, cores: int | None) -> Iterator[Machine]:
    """The machine itself or, given a cluster's address, one that spreads a job over all of its nodes."""
    machine = machine or Machine()
    if address is None:
        if cores is not None:
            raise InputError("--cores is a worker's share of a Ray cluster, so it needs --ray.")
        yield machine
        return
    with nodes.connected(address) as ray:
        cluster = nodes.Nodes.of(ray, machine.device, cores)
        log.info("Using up to %d workers, each on %s.", cluster.room(), nodes.spelled(cluster.resources))
        unloaded = replace(machine)  # a copy has the settings, and none of the weights
        with closing(Crew(ray, cluster.resources, cluster.room, unloaded)) as crew:
            yield RemoteMachine.of(crew)
