"""The log-odds that a prompt about an article goes on with a rise rather than a fall: the paper's, or a user's own."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from palm.machine import Arithmetic, Machine
from palm.models.prompts import PAPER, Prompt, Template, check_template, make_prompt
from palm.models.settings import PRECISIONS, READOUTS, WORDINGS, ModelError, Wording, arithmetic_version, check_choice
from palm.scorers.base import Batches, Scorer
from pitstore import Checkpoint, View
from pitstore.terminal import count

if TYPE_CHECKING:
    import pandas as pd

MOST_WORDS = 100
# The input of an article that cannot be anonymized. No prompt reads the same: the end of a template is never blank.
LEFT_OUT = Prompt("", "", Template("left out\n"))
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PromptScorer(Scorer):
    NAME = "prompt"
    IS_DECLARED = False
    ALWAYS_SPELLED = ("readout", "wording", "precision")

    readout: str = "exact"
    wording: str = "paper"
    precision: str = "float32"
    norm_eps: float | None = None
    anonymized: bool = False
    prompt: str = PAPER
    up: tuple[str, ...] = ()  # with `down`, in place of the wording
    down: tuple[str, ...] = ()
    chat: bool = False

    def __post_init__(self) -> None:
        check_choice("readout", self.readout, READOUTS)
        check_choice("wording", self.wording, WORDINGS)
        check_choice("precision", self.precision, PRECISIONS)
        object.__setattr__(self, "prompt", check_template(self.prompt))
        if bool(self.up) != bool(self.down) or (self.up and self.wording != "paper"):
            raise ModelError("Give the answer words with both --up and --down, or else choose a --wording.")
        if both := set(self.up) & set(self.down):
            raise ModelError(f"{min(both)!r} cannot stand for both a rise and a fall.")
        if len(self.up + self.down) > MOST_WORDS:
            raise ModelError(f"--up and --down take at most {MOST_WORDS} words between them.")

    def spelled(self) -> dict[str, Any]:
        """Release 0.1.0 had no other scorer, and so did not name this one."""
        settings = {name: value for name, value in super().spelled().items() if name != "scorer"}
        return settings | arithmetic_version(self.precision)

    def on(self, machine: Machine, base: Checkpoint) -> Self:
        precision, norm_eps = machine.arithmetic(base)
        return replace(self, precision=precision, norm_eps=norm_eps)

    def method(self, lineage: Sequence[Checkpoint]) -> list[Any]:
        """As release 0.1.0 had it, and then any later setting. Hiding the company changes only the input."""
        fingerprints = [link.fingerprint for link in lineage]
        method = [fingerprints, WORDINGS[self.wording], self.readout, self.precision, self.norm_eps]
        accounted_for = (*self.ALWAYS_SPELLED, "norm_eps", "anonymized")
        later = {name: value for name, value in self.spelled().items() if name not in accounted_for}
        return [*method, later] if later else method

    def inputs(self, view: View, articles: "pd.DataFrame") -> list[Prompt]:
        """A prompt has the ticker as its file wrote it: an alias can be a name that the company took only later."""
        articles = articles.assign(ticker=articles["ticker_as_written"])
        return self._anonymized_prompts(view, articles) if self.anonymized else self._prompts(articles)

    def _anonymized_prompts(self, view: View, articles: "pd.DataFrame") -> list[Prompt]:
        """A name left in the text would make the signal look as if it needed no name, so such articles get no score."""
        from palm.scorers.masking import mask

        masked = mask(view, articles)
        pairs = zip(self._prompts(masked), masked["is_name_known"].tolist(), strict=True)
        prompts = [prompt if is_name_known else LEFT_OUT for prompt, is_name_known in pairs]
        if n_left_out := prompts.count(LEFT_OUT):
            log.warning(
                "The anonymized run leaves out %s of %s: earlier months' headlines gave no company name to hide.",
                *(f"{n_left_out:,}", count(len(prompts), "article")),
            )
        return prompts

    def _prompts(self, articles: "pd.DataFrame") -> list[Prompt]:
        template = Template(self.prompt, self.chat)
        pairs = zip(articles["ticker"].tolist(), articles["text"].tolist(), strict=True)
        return [make_prompt(ticker, text, template) for ticker, text in pairs]

    def why_no_scores(self, view: View, inputs: Sequence[Prompt]) -> str:
        return (
            "The anonymized run has no article to score, because no company's name is known. Names are learnt from "
            "the headlines of earlier months that open with them, so ingest earlier news, or drop --anonymize."
        )

    @property
    def may_be_coarse(self) -> bool:
        return self.prompt != PAPER or bool(self.up)

    @property
    def shared_pass(self) -> Hashable:
        """Every wording is read from the same forward pass."""
        return replace(self, wording="paper", up=(), down=())

    def compute(
        self, view: View, checkpoint: Checkpoint, machine: Machine, inputs: Sequence[Prompt], scorers: Sequence[Self]
    ) -> Batches:
        import numpy as np

        left_out = [place for place, prompt in enumerate(inputs) if prompt == LEFT_OUT]
        if left_out:
            yield left_out, np.full((len(left_out), len(scorers)), np.nan)
        places = [place for place, prompt in enumerate(inputs) if prompt != LEFT_OUT]
        if not places:
            return
        prompts = [inputs[place] for place in places]
        wordings = [Wording(scorer.up, scorer.down) if scorer.up else scorer.wording for scorer in scorers]
        machine = machine.at(Arithmetic(self.precision, self.norm_eps))
        for indices, scores in machine.score(view, checkpoint, prompts, wordings, self.readout):
            yield [places[index] for index in indices], scores
