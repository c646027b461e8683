"""torch.compile for a network. Opt-in: it is meant for CUDA, where it has never been run."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from palm.models.batches import Batch
from palm.models.networks.base import Network

NODES, LENGTH = 128, 64  # a CUDA graph is recorded for each shape, so shapes are rounded up to multiples of these


def compile_network(network: Network) -> None:
    """Fused kernels everywhere. Fitting steps, which are bound by kernel launches, also replay CUDA graphs."""
    kernels = torch.compile(network.forward, dynamic=True)
    graphs = torch.compile(network.forward, dynamic=True, mode="reduce-overhead")

    def forward(batch: Batch) -> Tensor:
        if not torch.is_grad_enabled():
            return kernels(batch)
        torch.compiler.cudagraph_mark_step_begin()
        return graphs(rounded(batch))[: len(batch.reads)]

    network.forward = forward  # type: ignore[method-assign]


def rounded(batch: Batch) -> Batch:
    """The same batch in one rectangle and in round sizes. Nothing depends on the filler; its reads come last."""

    def filled(values: Tensor) -> Tensor:
        return pad(values, (0, -len(values) % NODES))

    lengths = [length for rows, length in batch.shapes for _ in range(rows)]
    longest = max(lengths) + -max(lengths) % LENGTH
    used = torch.arange(longest) < torch.tensor(lengths)[:, None]
    places = used.flatten().nonzero()[:, 0].to(batch.cells.device)
    cells = batch.cells.new_zeros(used.numel()).index_copy_(0, places, batch.cells)
    nodes = filled(batch.tokens), filled(batch.positions), filled(batch.reads)
    return Batch(*nodes, [(len(lengths), longest)], cells, filled(places[batch.homes]))
