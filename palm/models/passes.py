"""The one loop of forward passes: batches within a budget, recovery from a lack of memory, a device kept busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from palm.models.adapters import Chain, adapted, read_chain
from palm.models.batches import Stem, Tokens
from palm.models.devices import tidy
from palm.models.loading import Backbone
from palm.models.settings import ModelError


class Query(NamedTuple):
    """Sequences whose last states make one result. Each opens with the same tokens, so they cost about the longest."""

    place: int  # among the caller's inputs
    sequences: list[Tokens]
    length: int


ReadStates = Callable[[list[Query], Tensor], Tensor]  # the states of their sequences, in order -> a row for each query


def forward_passes(
    backbone: Backbone,
    queries: Iterable[Query],
    read: ReadStates,
    adapters: Sequence[Path],
    *,
    read_all: bool = False,
    stem: Sequence[int] = (),
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Yield the places and results of each batch, in order. The backbone is the bare base again at every yield.

    With `read_all`, the reader gets the state of every token of every sequence, and then perhaps some filler.
    Every sequence follows the `stem`, which is computed once.
    """
    network, device = backbone.network, backbone.network.device
    chain = read_chain(network, adapters)
    shared = _compute_stem(backbone, chain, stem) if stem else None
    queue = _Queue(queries, backbone.batch_tokens)
    under_way: tuple[list[Query], Tensor] | None = None
    for n_passes in count(1):
        taken = queue.take()
        sequences = [tokens for query in taken for tokens in query.sequences]
        batch = network.pack(sequences, read_all=read_all) if taken else None
        if under_way:  # collected only now, so that a GPU computed it while this batch was tokenised and packed
            yield _collect(*under_way)
            under_way = None
        if batch is None:
            return
        if shared:
            batch = batch.after(shared)
        try:
            with torch.no_grad(), backbone.computing(), adapted(network, chain):
                states = network.token_states(batch) if read_all else network(batch)[: len(sequences)]
                under_way = taken, read(taken, states)
        except torch.OutOfMemoryError:
            if len(taken) == 1:
                raise ModelError(f"{backbone.placement.device} has too little memory for one text") from None
            queue.put_back_and_halve(taken)
        tidy(device, n_passes)


def _compute_stem(backbone: Backbone, chain: Chain, tokens: Sequence[int]) -> Stem:
    network, stem = backbone.network, Stem(len(tokens))
    try:
        with torch.no_grad(), backbone.computing(), adapted(network, chain):
            network(network.pack([list(tokens)], read_all=False)._replace(recording=stem))
    except torch.OutOfMemoryError:
        raise ModelError(f"{backbone.placement.device} has too little memory for the prompt") from None
    return stem


def _collect(queries: list[Query], results: Tensor) -> tuple[list[int], np.ndarray]:
    values = results.cpu().numpy()
    if not np.isfinite(values).all():
        raise ModelError("the model gave a result that is not a number: its weights or adapter are damaged")
    return [query.place for query in queries], values


class _Queue:
    """The queries that wait, drawn from their source only as they are needed."""

    def __init__(self, queries: Iterable[Query], budget: int) -> None:
        self.source, self.budget = iter(queries), budget
        self.returned: deque[Query] = deque()

    def take(self) -> list[Query]:
        """The next ones, at least one, up to the budget of tokens, and up to twice that if padded to the longest."""
        taken: list[Query] = []
        total = longest = 0
        while query := self._next():
            total += query.length
            longest = max(longest, query.length)
            padded_total = longest * (len(taken) + 1)
            is_over_budget = total > self.budget or padded_total > 2 * self.budget
            if taken and is_over_budget:
                self.returned.appendleft(query)
                break
            taken.append(query)
        return taken

    def put_back_and_halve(self, taken: list[Query]) -> None:
        self.returned.extendleft(reversed(taken))
        self.budget = sum(query.length for query in taken) // 2

    def _next(self) -> Query | None:
        return self.returned.popleft() if self.returned else next(self.source, None)
