"""Where and how a model computes. Weights are verified and loaded only when there is something to compute."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from palm.models.prompts import Prompt
from palm.models.settings import PRECISIONS, FitSettings, check_choice
from pitstore import Checkpoint, View
from pitstore.terminal import progress

if TYPE_CHECKING:
    import numpy as np

    from palm.models.fitting import FitResult
    from palm.models.loading import Backbone
    from palm.models.placement import Placement


class Arithmetic(NamedTuple):
    """The choices of a machine that change a result, and so belong in its key."""

    precision: str
    norm_eps: float | None


@dataclass
class Machine:
    """None chooses for you. Pass one Machine to several calls, and they share the base that it last loaded."""

    device: str | None = None
    precision: str | None = None
    norm_eps: float | None = None
    compiled: bool = False
    _loaded: dict[tuple, "Backbone"] = field(default_factory=dict, init=False, repr=False, compare=False)

    def can_identify(self, base: Checkpoint) -> bool:
        """Whether a result's key can be made without a download. Choosing a precision takes the weights."""
        return base.fingerprint is not None and (self.precision is not None or _is_here(base))

    def identify(self, view: View, checkpoint: str | Checkpoint) -> list[Checkpoint]:
        """The lineage, with all that a key needs."""
        base, *adapters = view.lineage(checkpoint)
        return [base if self.can_identify(base) else view.recorder.weights(base), *adapters]

    def arithmetic(self, base: Checkpoint) -> Arithmetic:
        """A dry run may not have the weights, and then takes the usual precision."""
        precision = self.precision
        if precision is None:
            precision = self.placement(base).precision if _is_here(base) else "float32"
        check_choice("precision", precision, PRECISIONS)
        return Arithmetic(precision, self.norm_eps)

    def at(self, arithmetic: Arithmetic) -> Self:
        """This machine with its choices made, sharing what it has loaded. The machine itself does not change."""
        if (self.precision, self.norm_eps) == arithmetic:
            return self
        settled = copy.copy(self)
        settled.precision, settled.norm_eps = arithmetic
        return settled

    def placement(self, base: Checkpoint) -> "Placement":
        from palm.models.placement import choose_placement

        return choose_placement(base.directory, self.device, self.precision)

    def chosen_device(self) -> str:
        from palm.models.placement import choose_placement

        return choose_placement(Path(), self.device, "float32").device  # given a precision, it reads no weights

    def notes(self) -> dict[str, Any]:
        """What is recorded with a result, but is no part of its key."""
        versions = {package: version(package) for package in ("pitstore", "torch", "transformers", "peft")}
        return {"device": self.chosen_device(), "versions": versions}

    def backbone(self, base: Checkpoint) -> "Backbone":
        """Load a base whose files have been verified."""
        from palm.models.loading import load_backbone

        return load_backbone(base.directory, self.placement(base), norm_eps=self.norm_eps, compiled=self.compiled)

    def load(self, view: View, checkpoint: Checkpoint) -> tuple["Backbone", list[Path]]:
        """Return the pretrained base, and the directories of the adapters on it."""
        base, *adapters = view.lineage(checkpoint)
        how = (self.device, self.precision, self.norm_eps, self.compiled)
        if (base.fingerprint, how) not in self._loaded:
            self._loaded.clear()
            base = view.recorder.weights(base)
            self._loaded[base.fingerprint, how] = self.backbone(base)
        return self._loaded[base.fingerprint, how], [view.recorder.weights(adapter).directory for adapter in adapters]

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
        from palm.models.fitting import fit_adapter

        backbone, adapters = self.load(view, parent)
        with progress(f"Fitting on {parent.name}", settings.steps, "step") as bar:
            options: dict[str, Any] = {"adapters": adapters, "base_name": base_name, "on_step": lambda _: bar.update()}
            return fit_adapter(backbone, texts, held_out, settings, directory, **options)

    def score(
        self, view: View, checkpoint: Checkpoint, prompts: Sequence[Prompt], wordings: Sequence[str], readout: str
    ) -> Iterator[tuple[list[int], "np.ndarray"]]:
        """Yield batches of indices into `prompts` with their scores, one column for each wording."""
        from palm.models.scoring import score_prompts

        backbone, adapters = self.load(view, checkpoint)
        return score_prompts(backbone, prompts, adapters=adapters, wordings=wordings, readout=readout)


def _is_here(base: Checkpoint) -> bool:
    return base.path is not None and base.path.is_dir()
