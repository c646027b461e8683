"""Where and how a model computes. Weights are verified and loaded only when there is something to compute."""

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pitstore import Checkpoint, View

if TYPE_CHECKING:
    from palm.models.loading import Backbone
    from palm.models.placement import Placement


@dataclass
class Machine:
    """None chooses for you. Pass one Machine to several calls, and they share the base that it last loaded."""

    device: str | None = None
    precision: str | None = None
    norm_eps: float | None = None
    _loaded: dict[str | None, "Backbone"] = field(default_factory=dict, repr=False)

    def arithmetic(self, base: Checkpoint) -> dict[str, Any]:
        """The choices that change a result, and so belong in its key."""
        precision = self._placement(base).precision if base.path else self.precision or "float32"
        return {"precision": precision} | ({} if self.norm_eps is None else {"norm_eps": self.norm_eps})

    def load(self, view: View, checkpoint: Checkpoint) -> tuple["Backbone", list[Path]]:
        """Return the pretrained base, and the directories of the adapters on it."""
        from palm.models.loading import load_backbone

        base, *adapters = view.lineage(checkpoint)
        if base.fingerprint not in self._loaded:
            self._loaded.clear()
            base = view.weights(base)
            self._loaded[base.fingerprint] = load_backbone(
                base.directory, self._placement(base), norm_eps=self.norm_eps
            )
        return self._loaded[base.fingerprint], [view.weights(adapter).directory for adapter in adapters]

    def notes(self, base: Checkpoint) -> dict[str, Any]:
        """What is recorded with a result, but is no part of its key."""
        versions = {package: version(package) for package in ("pitstore", "torch", "transformers", "peft")}
        return {"device": self._placement(base).device, "versions": versions}

    def _placement(self, base: Checkpoint) -> "Placement":
        from palm.models.placement import choose_placement

        return choose_placement(base.directory, self.device, self.precision)


def fetched(view: View, checkpoint: str | Checkpoint) -> list[Checkpoint]:
    """The lineage, after a first use has downloaded and fingerprinted its base."""
    base, *adapters = view.lineage(checkpoint)
    return [base if base.path and base.path.is_dir() else view.weights(base), *adapters]
