"""The paper's equation 3: the log-odds of the upward wordings against the downward ones."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from palm.models.batches import Tokens, common_length
from palm.models.loading import Backbone
from palm.models.prompts import Prompt
from palm.models.settings import READOUTS, WORDINGS, ModelError, check_choice

Step = tuple[int, int]  # a token to predict: its row in Readout.suffixes and its column in Readout.tokens


class Readout:
    """Which states to read after a prompt, and how to turn them into one score for each wording.

    Tokens that all words of a wording start with (a tokenizer's bare space) have the same probability on both
    sides, and the next token has the same softmax denominator; both cancel. Only a word's later tokens need a
    softmax over the vocabulary: for GPT-2, just the one after " go".
    """

    def __init__(self, backbone: Backbone, wordings: Sequence[str], readout: str) -> None:
        check_choice("readout", readout, READOUTS)
        if not wordings:
            raise ModelError(f"name at least one wording: {', '.join(WORDINGS)}")
        for name in wordings:
            check_choice("wording", name, WORDINGS)
        self.network = backbone.network
        self.suffixes: list[Tokens] = []  # what to append to a prompt, to read the state at its end
        self.tokens: Tokens = []
        self.wordings: list[tuple[list[list[Step]], int]] = []  # the steps of each word, and how many words are upward

        spelled = {name: _spell(backbone, up + down) for name, (up, down) in WORDINGS.items()}
        # Room is left for every wording, so that where a long prompt is cut does not depend on which are asked for.
        self.room = self.network.context - max(len(word) - 1 for words in spelled.values() for word in words)
        for name in wordings:
            stem = len(reduce(lambda a, b: a[: common_length(a, b)], spelled[name]))
            if any(len(word) == stem for word in spelled[name]):
                raise ModelError(f"the tokenizer cannot tell the words of the {name} wording apart")
            words = [word if readout == "exact" else word[: stem + 1] for word in spelled[name]]
            steps = [[self._step(word, at) for at in range(stem, len(word))] for word in words]
            self.wordings.append((steps, len(WORDINGS[name].up)))
        self.normalised = sorted({row for words, _ in self.wordings for word in words for row, _ in word[1:]})

    def _step(self, word: Tokens, at: int) -> Step:
        if word[:at] not in self.suffixes:
            self.suffixes.append(word[:at])
        if word[at] not in self.tokens:
            self.tokens.append(word[at])
        return self.suffixes.index(word[:at]), self.tokens.index(word[at])

    def log_odds(self, states: Tensor) -> Tensor:
        """[prompts, suffixes, width] -> [prompts, wordings], in float32."""
        states = states.float()
        logits = self.network.logits(states, torch.tensor(self.tokens, device=states.device)).cpu()
        denominators = logits.new_zeros(logits.shape[:2])
        if self.normalised:
            denominators[:, self.normalised] = self.network.logits(states[:, self.normalised]).logsumexp(-1).cpu()

        def log_weight(word: list[Step]) -> Tensor:
            later = sum(logits[:, row, column] - denominators[:, row] for row, column in word[1:])
            return logits[:, *word[0]] + later

        scores = []
        for words, upward in self.wordings:
            weights = torch.stack([log_weight(word) for word in words], dim=1)
            scores.append(weights[:, :upward].logsumexp(1) - weights[:, upward:].logsumexp(1))
        return torch.stack(scores, dim=1)


def _spell(backbone: Backbone, words: Sequence[str]) -> list[Tokens]:
    """Each word's tokens where it follows a prompt. Encoded alone, it can gain a space token that is never there."""
    prompt = str(Prompt("A", "News."))
    start, *continued = backbone.encode([prompt, *(f"{prompt} {word}" for word in words)])
    if any(tokens[: len(start)] != start for tokens in continued):
        raise ModelError("the tokenizer joins the direction words to the prompt's last word, so they cannot be scored")
    return [tokens[len(start) :] for tokens in continued]
