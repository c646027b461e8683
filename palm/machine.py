"""Where and how a model computes. Weights are verified and loaded only when there is something to compute."""

import copy
import pkgutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from palm.models.kinds import check_causal, kind_of, read_json_config
from palm.models.prompts import Prompt
from palm.models.settings import PRECISIONS, FitSettings, Wording, arithmetic_version, check_choice, float_precision
from pitstore import Checkpoint, InputError, View
from pitstore.terminal import progress

if TYPE_CHECKING:
    import numpy as np

    from palm.models.fitting import FitResult
    from palm.models.loading import Backbone
    from palm.models.placement import Placement
    from palm.state_cache import ModelStates

SCORE_PROMPTS = "palm.models.scoring:score_prompts"
CLASS_PROBABILITIES = "palm.models.whole_texts:class_probabilities"
MEAN_STATES = "palm.models.whole_texts:mean_states"


class Arithmetic(NamedTuple):
    """The choices of a machine that change a result, and so belong in its key."""

    precision: str
    norm_eps: float | None

    def for_fitting(self) -> "Arithmetic":
        return self._replace(precision=float_precision(self.precision))


@dataclass
class Machine:
    """None chooses for you. Pass one Machine to several calls, and they share the base that it last loaded."""

    device: str | None = None
    precision: str | None = None
    norm_eps: float | None = None
    compiled: bool = False
    has_advised: bool = field(default=False, init=False, repr=False, compare=False)  # on a lower precision
    _loaded: dict[tuple, "Backbone"] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def weights_precision(self) -> str | None:
        """int8 computes from float32 weights."""
        return None if self.precision is None else float_precision(self.precision)

    def can_identify(self, base: Checkpoint) -> bool:
        """Whether a result's key can be made without a download. Choosing a precision takes the weights."""
        return base.fingerprint is not None and (self.precision is not None or _is_here(base))

    def identify(self, view: View, checkpoint: str | Checkpoint) -> list[Checkpoint]:
        """The lineage, with all that a key needs."""
        base, *adapters = view.lineage(checkpoint)
        return [base if self.can_identify(base) else view.recorder.weights(base), *adapters]

    def arithmetic(self, base: Checkpoint) -> Arithmetic:
        """A dry run may not have the weights, and then takes the usual precision."""
        if self.precision is not None:
            precision = self.precision
        elif not _is_here(base) or self.is_surely_float32(base):
            precision = "float32"
        else:
            precision = self.placement(base).precision
        check_choice("precision", precision, PRECISIONS)
        return Arithmetic(precision, self.norm_eps)

    def is_surely_float32(self, base: Checkpoint) -> bool:
        from palm.models.foresight import is_surely_float32

        return is_surely_float32(base.directory, self.device)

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

    def int8_share(self) -> float:
        """Of the time that scoring takes in float32."""
        from palm.models import int8

        return int8.time_share() if self.chosen_device() == "cpu" else 1.0

    def notes(self) -> dict[str, Any]:
        """What is recorded with a result, but is no part of its key."""
        versions = {package: version(package) for package in ("pitstore", "torch", "transformers", "peft")}
        return {"device": self.chosen_device(), "versions": versions}

    def backbone(self, base: Checkpoint, *, any_kind: bool = False) -> "Backbone":
        """Load a base whose files have been verified. It has to be a causal model, unless `any_kind`."""
        from palm.models.loading import load_backbone

        if not any_kind:
            check_causal(base.name, kind_of(base.directory))
        placement = self.placement(base)
        return load_backbone(base.directory, placement, norm_eps=self.norm_eps, compiled=self.compiled, any_kind=True)

    def load(self, view: View, checkpoint: Checkpoint, *, any_kind: bool = False) -> tuple["Backbone", list[Path]]:
        """Return the pretrained base, and the directories of the adapters on it."""
        base, *adapters = view.lineage(checkpoint)
        if adapters and adapters[-1].is_head:
            raise InputError(f"{adapters[-1].name} is a trained head, not a language model. Name its base instead.")
        how = (self.device, self.weights_precision, self.norm_eps, self.compiled)
        if (base.fingerprint, how) not in self._loaded:
            self._loaded.clear()
            base = view.recorder.weights(base)
            self._loaded[base.fingerprint, how] = self.backbone(base, any_kind=any_kind)
        elif not (any_kind or self._loaded[base.fingerprint, how].network.is_causal):
            check_causal(base.name, kind_of(view.recorder.weights(base).directory))
        loaded = self._loaded[base.fingerprint, how]
        if self.precision == "int8":
            self.placement(base)  # refuses another device than the CPU
        directories = [view.recorder.weights(adapter).directory for adapter in adapters]
        return loaded.at(self.precision or loaded.placement.precision), directories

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

    def run(
        self,
        view: View,
        checkpoint: Checkpoint,
        function: str,
        inputs: Sequence[Any],
        *,
        any_kind: bool,
        **options: Any,
    ) -> Iterator[tuple[list[int], "np.ndarray"]]:
        """Yield batches of indices into `inputs`, and their results. Every forward pass of a job starts here.

        The function goes by its name, so that a cluster's driver need not import torch.
        """
        backbone, adapters = self.load(view, checkpoint, any_kind=any_kind)
        return pkgutil.resolve_name(function)(backbone, inputs, adapters=adapters, **options)

    def score(
        self,
        view: View,
        checkpoint: Checkpoint,
        prompts: Sequence[Prompt],
        wordings: Sequence[str | Wording],
        readout: str,
    ) -> Iterator[tuple[list[int], "np.ndarray"]]:
        """Yield batches of indices into `prompts` with their scores, one column for each wording."""
        return self.run(view, checkpoint, SCORE_PROMPTS, prompts, any_kind=False, wordings=wordings, readout=readout)

    def classify(
        self, view: View, checkpoint: Checkpoint, texts: Sequence[str]
    ) -> Iterator[tuple[list[int], "np.ndarray"]]:
        """Yield batches of indices into `texts` with a classifier's probabilities, one column for each label."""
        config = read_json_config(view.recorder.weights(checkpoint).directory)
        is_multi_label = config.get("problem_type") == "multi_label_classification"
        return self.run(view, checkpoint, CLASS_PROBABILITIES, texts, any_kind=True, is_multi_label=is_multi_label)

    def states(self, view: View, checkpoint: str | Checkpoint, texts: Sequence[str]) -> "np.ndarray":
        """The mean over each text's tokens of the model's last layer: float32, one row a text.

        Each is computed once for a lineage and an arithmetic, and kept on disk. If all are there, no model is loaded.
        """
        import numpy as np

        from palm.state_cache import ModelStates

        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError("`texts` must be a list of strings, with none missing.")
        lineage = self.identify(view, checkpoint)
        arithmetic = self.arithmetic(lineage[0])
        identity = [[link.fingerprint for link in lineage], arithmetic, arithmetic_version(arithmetic.precision)]
        kept = ModelStates(identity, f"{lineage[-1].name} in {arithmetic.precision}")

        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        states = np.empty((0, 0), np.float32)
        for found, rows in self.at(arithmetic)._distinct_states(view, lineage[-1], list(places), kept):
            if states.size == 0:
                states = np.empty((len(places), rows.shape[1]), np.float32)
                kept.warn_if_too_small(states.nbytes)
            states[found] = rows
        return states if len(places) == len(texts) else states[[places[text] for text in texts]]

    def _distinct_states(
        self, view: View, checkpoint: Checkpoint, texts: list[str], kept: "ModelStates"
    ) -> Iterator[tuple[list[int], "np.ndarray"]]:
        """Batches of indices into `texts` with their states: those that are kept, and then the rest."""
        is_lacking = [True] * len(texts)
        for found, rows in kept.find(texts):
            for place in found:
                is_lacking[place] = False
            yield found, rows
        lacking = [place for place in range(len(texts)) if is_lacking[place]]
        if not lacking:
            return

        unread = [texts[place] for place in lacking]
        batches = kept.saving(unread, self.run(view, checkpoint, MEAN_STATES, unread, any_kind=True))
        with progress(f"Embedding with {checkpoint.name}", len(unread), "text") as bar, closing(batches):
            for indices, rows in batches:
                yield [lacking[index] for index in indices], rows
                bar.update(len(indices))


def _is_here(base: Checkpoint) -> bool:
    return base.path is not None and base.path.is_dir()
