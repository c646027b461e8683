"""Where and how a model computes. Weights are verified and loaded only when there is something to compute."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palm.models.prompts import Prompt
from palm.models.settings import PRECISIONS, FitSettings, check_choice
from pitstore import Checkpoint, View
from pitstore.terminal import progress

if TYPE_CHECKING:
    import numpy as np

    from palm.models.fitting import FitResult
    from palm.models.loading import Backbone
    from palm.models.placement import Placement


@dataclass
class Machine:
    """None chooses for you. Pass one Machine to several calls, and they share the base that it last loaded."""

    device: str | None = None
    precision: str | None = None
    norm_eps: float | None = None
    compiled: bool = False
    _loaded: dict[str | None, "Backbone"] = field(default_factory=dict, init=False, repr=False)

    def identify(self, view: View, checkpoint: str | Checkpoint) -> list[Checkpoint]:
        """The lineage, with all that a key needs. Once the precision is settled, that is no longer the weights."""
        chain = view.lineage(checkpoint)
        return chain if chain[0].fingerprint and self.precision else fetched(view, checkpoint)

    def arithmetic(self, base: Checkpoint) -> dict[str, Any]:
        """The choices that change a result, and so belong in its key."""
        precision = self.precision or (self.placement(base).precision if base.path else "float32")
        check_choice("precision", precision, PRECISIONS)
        return {"precision": precision} | ({} if self.norm_eps is None else {"norm_eps": self.norm_eps})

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
        if base.fingerprint not in self._loaded:
            self._loaded.clear()
            base = view.weights(base)
            self._loaded[base.fingerprint] = self.backbone(base)
        return self._loaded[base.fingerprint], [view.weights(adapter).directory for adapter in adapters]

    def fit(
        self,
        view: View,
        parent: Checkpoint,
        texts: Sequence[str],
        held_out: Sequence[str],
        recipe: FitSettings,
        directory: Path,
        base_name: str,
    ) -> "FitResult":
        from palm.models.fitting import fit_adapter

        backbone, adapters = self.load(view, parent)
        with progress(f"Fitting on {parent.name}", recipe.steps, "step") as bar:
            options: dict[str, Any] = {"adapters": adapters, "base_name": base_name, "on_step": lambda _: bar.update()}
            return fit_adapter(backbone, texts, held_out, recipe, directory, **options)

    def score(
        self, view: View, checkpoint: Checkpoint, prompts: Sequence[Prompt], wordings: Sequence[str], readout: str
    ) -> Iterator[tuple[list[int], "np.ndarray"]]:
        """Yield batches of indices into `prompts` with their scores, one column for each wording."""
        from palm.models.scoring import score_prompts

        backbone, adapters = self.load(view, checkpoint)
        return score_prompts(backbone, prompts, adapters=adapters, wordings=wordings, readout=readout)


def fetched(view: View, checkpoint: str | Checkpoint) -> list[Checkpoint]:
    """The lineage, after a first use has downloaded and fingerprinted its base."""
    base, *adapters = view.lineage(checkpoint)
    return [base if base.path and base.path.is_dir() else view.weights(base), *adapters]
