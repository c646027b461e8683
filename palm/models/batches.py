"""Token sequences packed without padding, a shared prefix stored once.

In a causal model a token's state depends only on the tokens before it. So a batch is a prefix tree, and the
projections, which are nearly all of the work, see each node once: "News about AAL:" once per ticker, a prompt once
for all of its continuations. Only attention needs rectangles, and it gets them by indexing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

Tokens = list[int]

CPU_BAND = 32
CPU_PADDING = 64  # padded cells that cost a CPU about as much as one more call of the attention kernel


@dataclass(frozen=True)
class Batch:
    tokens: Tensor  # [nodes] token ids
    positions: Tensor  # [nodes] depths in the tree, from 0
    reads: Tensor  # [reads] the nodes whose final state is wanted
    shapes: list[tuple[int, int]]  # rectangles (rows, length); a row is a path from the root, padded on the right
    cells: Tensor  # [cells] the node in each cell of the rectangles, laid end to end
    homes: Tensor  # [nodes] a cell that holds each node

    def rectangles(self, x: Tensor) -> list[Tensor]:
        """[nodes, ...] -> one [rows, length, ...] for each shape."""
        parts = x.index_select(0, self.cells).split([rows * length for rows, length in self.shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, *, last: bool) -> Tensor:
        """Causal attention. [nodes, heads, size] each -> [nodes, heads * size], or [reads, ...] in the last layer."""
        rectangles = zip(self.rectangles(q), self.rectangles(k), self.rectangles(v), strict=True)
        outputs = [causal_attention(*parts).flatten(0, 1).flatten(1) for parts in rectangles]
        joined = torch.cat(outputs) if len(outputs) > 1 else outputs[0]
        return joined.index_select(0, self.homes[self.reads] if last else self.homes)

    def residual(self, x: Tensor, *, last: bool) -> Tensor:
        """The rows of x that go on after `attend`: past the last attention, only those that are read matter."""
        return x.index_select(0, self.reads) if last else x


def causal_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """[rows, length, heads, size] in and out.

    Under 512 keys, PyTorch's CPU kernel computes the masked half of the square too. Giving it a band of queries at a
    time, with only the keys that they can see, saves that; in a backward pass the slicing costs more than it saves.
    """
    q, k, v = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
    length, grouped = q.shape[2], q.shape[1] != k.shape[1]
    if not q.is_cpu or torch.is_grad_enabled() or torch.compiler.is_compiling() or length < 2 * CPU_BAND:
        return scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=grouped).transpose(1, 2)
    mask = q.new_full((length, length), -torch.inf).triu_(1)
    bands = []
    for start in range(0, length, CPU_BAND):
        end = start + CPU_BAND
        parts = q[:, :, start:end], k[:, :, :end], v[:, :, :end], mask[start:end, :end]
        bands.append(scaled_dot_product_attention(*parts, enable_gqa=grouped).transpose(1, 2))
    return torch.cat(bands, dim=1)


def pack(sequences: Sequence[Tokens], device: torch.device, *, read_all: bool = False) -> Batch:
    """Pack non-empty sequences, to be read in their order: at the last token of each, or at every token."""
    tokens: Tokens = []
    positions: list[int] = []
    paths: list[list[int]] = [[] for _ in sequences]
    leaves: list[list[int]] = [[]]
    previous: Tokens = []
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[index]
        shared = common_length(previous, sequence)
        paths[index] = leaves[-1][:shared] + list(range(len(tokens), len(tokens) + len(sequence) - shared))
        tokens += sequence[shared:]
        positions += range(shared, len(sequence))
        if shared == len(previous):
            leaves.pop()
        leaves.append(paths[index])
        previous = sequence

    groups = _group_by_length(leaves, CPU_PADDING if device.type == "cpu" else np.inf)
    cells = np.concatenate([path + [-1] * (len(group[0]) - len(path)) for group in groups for path in group])
    homes = np.empty(len(tokens), dtype=np.int64)
    homes[cells[cells >= 0]] = np.flatnonzero(cells >= 0)
    reads = [node for path in paths for node in (path if read_all else path[-1:])]

    def tensor(values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.from_numpy(np.asarray(values, dtype=np.int64)).to(device)

    shapes = [(len(group), len(group[0])) for group in groups]
    return Batch(tensor(tokens), tensor(positions), tensor(reads), shapes, tensor(cells.clip(min=0)), tensor(homes))


def common_length(first: Tokens, second: Tokens) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _group_by_length(paths: list[list[int]], allowance: float) -> list[list[list[int]]]:
    """Longest first, starting a new group when the present one has used up its allowance of padding."""
    groups: list[list[list[int]]] = []
    padding = 0
    for path in sorted(paths, key=len, reverse=True):
        if groups and (padding := padding + len(groups[-1][0]) - len(path)) <= allowance:
            groups[-1].append(path)
        else:
            groups.append([path])
            padding = 0
    return groups
