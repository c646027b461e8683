"""torch.compile for a network. Opt-in: it is meant for CUDA, where it has never been run."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from palm.models.batches import PackedTokens
from palm.models.networks.base import Network

NODES, LENGTH = 128, 64  # a CUDA graph is recorded for each shape, so shapes are rounded up to multiples of these


def compile_network(network: Network) -> None:
    """Fused kernels everywhere. Fitting steps, which are bound by kernel launches, also replay CUDA graphs."""
    kernels = torch.compile(network.forward, dynamic=True)
    graphs = torch.compile(network.forward, dynamic=True, mode="reduce-overhead")

    def forward(batch: PackedTokens) -> Tensor:
        if not torch.is_grad_enabled():
            return kernels(batch)
        torch.compiler.cudagraph_mark_step_begin()
        return graphs(rounded(batch))[: len(batch.reads)]

    network.forward = forward  # type: ignore[method-assign]


def rounded(batch: PackedTokens) -> PackedTokens:
    """The same batch in one rectangle and in round sizes. Nothing depends on the filler; its reads come last."""
    lengths = [length for rows, length in batch.shapes for _ in range(rows)]
    longest = _round_up(max(lengths), LENGTH)
    is_used = torch.arange(longest) < torch.tensor(lengths)[:, None]  # [rows, longest]
    moved_to = is_used.flatten().nonzero()[:, 0].to(batch.slots.device)  # the new place of each old slot
    slots = batch.slots.new_zeros(is_used.numel())
    slots.index_copy_(0, moved_to, batch.slots)
    return PackedTokens(
        tokens=_filled(batch.tokens),
        positions=_filled(batch.positions),
        reads=_filled(batch.reads),
        shapes=[(len(lengths), longest)],
        slots=slots,
        homes=_filled(moved_to[batch.homes]),
    )


def _filled(values: Tensor) -> Tensor:
    """With zeros at the end, up to a multiple of NODES."""
    return pad(values, (0, _round_up(len(values), NODES) - len(values)))


def _round_up(size: int, multiple: int) -> int:
    return math.ceil(size / multiple) * multiple
