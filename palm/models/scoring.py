"""The scoring loop."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from palm.models.adapters import Chain, adapted, read_chain
from palm.models.batches import Tokens, pack
from palm.models.loading import Backbone
from palm.models.prompts import Prompt
from palm.models.readout import Readout
from palm.models.settings import ModelError

WINDOW = 2048  # prompts tokenised at a time
BATCH_TOKENS = 1024
CUDA_BATCH_TOKENS = 32768


def score_prompts(
    backbone: Backbone,
    prompts: Sequence[Prompt],
    *,
    adapters: Sequence[Path] = (),
    wordings: Sequence[str] = ("paper",),
    readout: str = "exact",
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yield, after each forward pass, indices into `prompts` and their float32 scores, one column for each wording.

    `adapters` is a chain of peft directories, oldest first. The backbone is the bare base again at every yield.
    """
    reader = Readout(backbone, wordings, readout)
    chain = read_chain(backbone.network, adapters)
    budget = _batch_tokens(backbone)
    # Neighbours then share their opening tokens and have about the same length, and equal prompts meet.
    order = sorted(range(len(prompts)), key=lambda i: (prompts[i].ticker, len(prompts[i].text), prompts[i].text))
    for start in range(0, len(order), WINDOW):
        window = order[start : start + WINDOW]
        encoded = _encode(backbone, [prompts[i] for i in window], reader.room)
        waiting = deque(zip(window, encoded, strict=True))
        while waiting:
            taken = _take(waiting, budget)
            try:
                scores = _score(backbone, chain, reader, [tokens for _, tokens in taken])
            except torch.OutOfMemoryError:
                if len(taken) == 1:
                    raise ModelError(f"{backbone.placement.device} has too little memory for one prompt") from None
                budget = sum(len(tokens) for _, tokens in taken) // 2
                waiting.extendleft(reversed(taken))
                continue
            if not np.isfinite(scores).all():
                raise ModelError("the model gave a score that is not a number: its weights or adapter are damaged")
            yield [index for index, _ in taken], scores


def _score(backbone: Backbone, chain: Chain, reader: Readout, prompts: list[Tokens]) -> np.ndarray:
    network = backbone.network
    batch = pack([prompt + suffix for prompt in prompts for suffix in reader.suffixes], network.device)
    with torch.no_grad(), adapted(network, chain):
        states = network(batch).unflatten(0, (len(prompts), -1))  # [prompts, suffixes, width]
        return reader.log_odds(states).numpy()


def _encode(backbone: Backbone, prompts: list[Prompt], room: int) -> list[Tokens]:
    """Token ids. A prompt longer than `room` loses the end of its article, and keeps its closing sentence."""
    encoded = backbone.encode([str(prompt) for prompt in prompts])
    for index, tokens in enumerate(encoded):
        if len(tokens) > room:
            encoded[index] = _shorten(backbone, prompts[index], tokens, room)
    return encoded


def _shorten(backbone: Backbone, prompt: Prompt, tokens: Tokens, room: int) -> Tokens:
    # The closing sentence is measured after a word, as it stands in a prompt: alone, it can take other tokens.
    word, word_and_closing = backbone.encode(["news", "news" + prompt.closing])
    n_closing = len(word_and_closing) - len(word)
    if n_closing >= room:
        raise ModelError(f"a context of {backbone.network.context} tokens is too short for the prompt")
    opening = tokens[: room - n_closing]
    closing = tokens[len(tokens) - n_closing :]
    return opening + closing


def _take(waiting: deque[tuple[int, Tokens]], budget: int) -> list[tuple[int, Tokens]]:
    """The next prompts, at least one, up to `budget` tokens, and up to twice that if padded to the longest."""
    taken: list[tuple[int, Tokens]] = []
    total = longest = 0
    while waiting:
        _, tokens = waiting[0]
        total += len(tokens)
        longest = max(longest, len(tokens))
        padded_total = longest * (len(taken) + 1)
        is_over_budget = total > budget or padded_total > 2 * budget
        if taken and is_over_budget:
            break
        taken.append(waiting.popleft())
    return taken


def _batch_tokens(backbone: Backbone) -> int:
    device, head = backbone.network.device, backbone.network.lm_head
    if device.type != "cuda":
        return BATCH_TOKENS
    token_bytes = 64 * head.in_features * head.weight.element_size()  # ChronoGPT's 26 skips, and a layer's workspace
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return min(CUDA_BATCH_TOKENS, free_bytes // 2 // token_bytes)
