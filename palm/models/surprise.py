"""How surprised a model is by a word in its context. Summed over the word's tokens, it suits any tokenizer."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from palm.models.adapters import adapted, read_chain
from palm.models.batches import Tokens, common_length, pack
from palm.models.loading import Backbone
from palm.models.networks.base import Network
from palm.models.settings import ModelError

BATCH = 48  # passages in one forward pass


def surprises(
    backbone: Backbone, contexts: Sequence[str], words: Sequence[str], *, adapters: Sequence[Path] = ()
) -> Iterator[np.ndarray]:
    """Yield −log p(" word" | context) in nats, in order, a batch at a time. No context may be empty."""
    network = backbone.network
    chain = read_chain(network, adapters)
    for start in range(0, len(words), BATCH):
        before, endings = contexts[start : start + BATCH], words[start : start + BATCH]
        whole = backbone.encode([f"{context} {word}" for context, word in zip(before, endings, strict=True)])
        alone = backbone.encode(before)
        lengths = [len(full) - common_length(full, part) for full, part in zip(whole, alone, strict=True)]
        with torch.no_grad(), adapted(network, chain):
            nats = _ending_surprise(network, [tokens[-network.context :] for tokens in whole], lengths)
        if not np.isfinite(nats).all():
            raise ModelError("the model gave a probability that is not a number: its weights or adapter are damaged")
        yield nats


def _ending_surprise(network: Network, sequences: list[Tokens], lengths: list[int]) -> np.ndarray:
    """The summed surprise at each sequence's last `length` tokens. Packing computes their shared context once."""
    rows, prefixes, targets = [], [], []
    for row, (tokens, length) in enumerate(zip(sequences, lengths, strict=True)):
        first = max(1, len(tokens) - length)  # nothing predicts a sequence's opening token
        for place in range(first, len(tokens)):
            rows.append(row)
            prefixes.append(tokens[:place])
            targets.append(tokens[place])
    logits = network.logits(network(pack(prefixes, network.device)))
    losses = torch.nn.functional.cross_entropy(logits, torch.tensor(targets, device=logits.device), reduction="none")
    return np.bincount(rows, weights=losses.cpu().numpy(), minlength=len(sequences))  # the sum for each row
