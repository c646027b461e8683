"""What the planner asks of a scorer. The guard, sample, cache, saving, resuming and progress are not its job."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

from palm.machine import Machine
from palm.models.identity import Identity
from pitstore import Checkpoint, View

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Batches = Iterator[tuple[list[int], "np.ndarray"]]  # places in the inputs, and a row of scores for each


@dataclass(frozen=True)
class Scorer(Identity, ABC):
    """Its fields are its identity: they become a run's settings, from which `from_settings` makes it again."""

    NAME: ClassVar[str]
    IS_DECLARED: ClassVar[bool] = False  # true if it can read anything that did not come through the view

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{setting.name: settings[setting.name] for setting in fields(cls) if setting.name in settings})

    def on(self, machine: Machine, base: Checkpoint) -> Self:
        """The same scorer, with whatever the machine chooses that would change a score."""
        return self

    def method(self, lineage: Sequence[Checkpoint]) -> list[Any]:
        """All that decides a score besides its input, as JSON's types. Equal methods share their scores."""
        return [self.NAME, [link.fingerprint for link in lineage], self.spelled()]

    @abstractmethod
    def inputs(self, view: View, articles: "pd.DataFrame") -> Sequence[Hashable]:
        """What is scored for each article. Inputs with an equal `str` are computed once."""

    @property
    def shared_pass(self) -> Hashable:
        """Equal for scorers that one call of `compute` can serve together."""
        return self

    @abstractmethod
    def compute(
        self, view: View, checkpoint: Checkpoint, machine: Machine, inputs: Sequence[Any], scorers: Sequence[Self]
    ) -> Batches:
        """Yield scores in any order, with a column for each of `scorers`, which share this one's pass."""
