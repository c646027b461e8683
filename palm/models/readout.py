"""The paper's equation 3: the log-odds of the upward wordings against the downward ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from palm.models.batches import Tokens, common_length
from palm.models.networks.base import Network
from palm.models.settings import READOUTS, WORDINGS, ModelError, Wording, check_choice


class WordToken(NamedTuple):
    """One token of a word, to be predicted from the tokens before it."""

    row: int  # in Readout.suffixes
    column: int  # in Readout.tokens


class SpelledWording(NamedTuple):
    words: list[list[WordToken]]  # the upward words first
    n_upward: int


class Readout:
    """Which states to read after a prompt, and how to turn them into one score for each wording.

    Tokens that all words of a wording start with (a tokenizer's bare space) have the same probability on both
    sides, and the next token has the same softmax denominator; both cancel. Only a word's later tokens need a
    softmax over the vocabulary: for GPT-2, just the one after " go".
    """

    def __init__(
        self,
        network: Network,
        spell: Callable[[Sequence[str]], list[Tokens]],
        wordings: Sequence[str | Wording],
        readout: str,
    ) -> None:
        check_choice("readout", readout, READOUTS)
        if not wordings:
            raise ModelError(f"name at least one wording: {', '.join(WORDINGS)}")
        chosen = list(map(_wording, wordings))
        self.network = network
        self.suffixes: list[Tokens] = []  # what to append to a prompt, to read the state at its end
        self.tokens: Tokens = []
        self.wordings: list[SpelledWording] = []

        spelled = {wording: spell(wording.up + wording.down) for wording in (*WORDINGS.values(), *chosen)}
        # Room is left for every wording, so that where a long prompt is cut does not depend on which are asked for.
        longest = max(len(word) for words in spelled.values() for word in words)
        self.room = self.network.context - (longest - 1)  # a word's last token is predicted, and never fed in
        for wording in chosen:
            words, n_upward = spelled[wording], len(wording.up)
            n_shared = _shared_length(words)
            if readout == "first-token":
                words = [word[: n_shared + 1] for word in words]
            is_alike = sorted(words[:n_upward]) == sorted(words[n_upward:])
            if is_alike or any(len(word) == n_shared for word in words):
                raise ModelError(f"the tokenizer cannot tell the words {', '.join(wording.up + wording.down)} apart")
            word_tokens = [[self._word_token(word, at) for at in range(n_shared, len(word))] for word in words]
            self.wordings.append(SpelledWording(word_tokens, n_upward))
        self.softmax_rows = torch.tensor(_later_rows(self.wordings), dtype=torch.int64, device=self.network.device)
        self.token_ids = torch.tensor(self.tokens, device=self.network.device)

    def _word_token(self, word: Tokens, at: int) -> WordToken:
        """Where the logit of `word[at]` is read. Adds its row and its column, if they are new."""
        suffix, token = word[:at], word[at]
        if suffix not in self.suffixes:
            self.suffixes.append(suffix)
        if token not in self.tokens:
            self.tokens.append(token)
        return WordToken(self.suffixes.index(suffix), self.tokens.index(token))

    def log_odds(self, states: Tensor) -> Tensor:
        """[prompts, suffixes, width] -> [prompts, wordings], in float32. It never waits for the device."""
        logits = self.network.logits(states, self.token_ids)
        denominators = logits.new_zeros(logits.shape[:2])
        if len(self.softmax_rows):
            whole_vocabulary = self.network.logits(states[:, self.softmax_rows])
            denominators[:, self.softmax_rows] = whole_vocabulary.logsumexp(-1)

        scores = []
        for words, n_upward in self.wordings:
            weights = torch.stack([_log_weight(word, logits, denominators) for word in words], dim=1)
            upward, downward = weights[:, :n_upward], weights[:, n_upward:]
            scores.append(upward.logsumexp(1) - downward.logsumexp(1))
        return torch.stack(scores, dim=1)


def _wording(given: str | Wording) -> Wording:
    if isinstance(given, Wording):
        return given
    check_choice("wording", given, WORDINGS)
    return WORDINGS[given]


def _log_weight(word: list[WordToken], logits: Tensor, denominators: Tensor) -> Tensor:
    """A word's log-probability, less the terms that cancel in the log-odds.

    [prompts, suffixes, tokens] and [prompts, suffixes] -> [prompts].
    """
    first, *later = word
    first_logit = logits[:, first.row, first.column]
    later_log_chances = [logits[:, token.row, token.column] - denominators[:, token.row] for token in later]
    return first_logit + sum(later_log_chances)


def _shared_length(words: list[Tokens]) -> int:
    """How many opening tokens all the words share."""
    return min(common_length(words[0], word) for word in words)


def _later_rows(wordings: list[SpelledWording]) -> list[int]:
    """The rows that predict a word's later tokens: only their softmax denominators do not cancel."""
    rows: set[int] = set()
    for wording in wordings:
        for word in wording.words:
            rows.update(token.row for token in word[1:])
    return sorted(rows)
