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
Nodes = list[int]  # a path through the prefix tree, from the root

PADDING = -1  # in a slot that holds no node
CPU_BAND = 32
CPU_PADDING = 64  # padded slots that cost a CPU about as much as one more call of the attention kernel


@dataclass(frozen=True)
class PackedTokens:
    """A prefix tree of tokens, and its layout for attention. A slot is one place in one row of a rectangle."""

    tokens: Tensor  # [nodes] token ids
    positions: Tensor  # [nodes] depths in the tree, from 0
    reads: Tensor  # [reads] the nodes whose final state is wanted
    shapes: list[tuple[int, int]]  # rectangles (rows, length); a row is a path from the root, padded on the right
    slots: Tensor  # [slots] the node in each slot of the rectangles, laid end to end
    homes: Tensor  # [nodes] a slot that holds each node

    def rectangles(self, x: Tensor) -> list[Tensor]:
        """[nodes, ...] -> one [rows, length, ...] for each shape."""
        parts = x.index_select(0, self.slots).split([rows * length for rows, length in self.shapes])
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
    length = q.shape[2]
    grouped = q.shape[1] != k.shape[1]  # several query heads share each key head
    is_cpu_inference = q.is_cpu and not torch.is_grad_enabled()
    if not is_cpu_inference or torch.compiler.is_compiling() or length < 2 * CPU_BAND:
        return scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=grouped).transpose(1, 2)
    mask = q.new_full((length, length), -torch.inf).triu_(1)
    bands = []
    for start in range(0, length, CPU_BAND):
        end = start + CPU_BAND
        parts = q[:, :, start:end], k[:, :, :end], v[:, :, :end], mask[start:end, :end]
        bands.append(scaled_dot_product_attention(*parts, enable_gqa=grouped).transpose(1, 2))
    return torch.cat(bands, dim=1)


def pack(sequences: Sequence[Tokens], device: torch.device, *, read_all: bool = False) -> PackedTokens:
    """Pack non-empty sequences, to be read in their order: at the last token of each, or at every token."""
    tree = _build_tree(sequences)
    shapes, slots, homes = _lay_out(tree, CPU_PADDING if device.type == "cpu" else np.inf)
    reads: list[int] = []
    for path in tree.paths:
        if read_all:
            reads.extend(path)
        else:
            reads.append(path[-1])

    def tensor(values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.from_numpy(np.asarray(values, dtype=np.int64)).to(device)

    return PackedTokens(
        tokens=tensor(tree.tokens),
        positions=tensor(tree.positions),
        reads=tensor(reads),
        shapes=shapes,
        slots=tensor(slots),
        homes=tensor(homes),
    )


def common_length(first: Tokens, second: Tokens) -> int:
    """How many opening tokens the two have in common."""
    for index, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return index
    return min(len(first), len(second))


@dataclass(frozen=True)
class _PrefixTree:
    tokens: Tokens  # of each node
    positions: list[int]  # of each node
    paths: list[Nodes]  # of each sequence, in the order given
    leaf_paths: list[Nodes]  # those that no other path continues: together they hold every node


def _build_tree(sequences: Sequence[Tokens]) -> _PrefixTree:
    """In sorted order, the longest prefix that a sequence shares with any earlier one is shared with the previous."""
    tokens: Tokens = []
    positions: list[int] = []
    paths: list[Nodes] = [[] for _ in sequences]
    leaf_paths: list[Nodes] = []
    previous: Tokens = []
    previous_path: Nodes = []
    for index in sorted(range(len(sequences)), key=lambda i: sequences[i]):
        sequence = sequences[index]
        shared = common_length(previous, sequence)
        first_new_node = len(tokens)
        tokens += sequence[shared:]
        positions += range(shared, len(sequence))
        path = previous_path[:shared] + list(range(first_new_node, len(tokens)))
        paths[index] = path
        if previous and shared == len(previous):  # it continues the previous path, or repeats it
            leaf_paths[-1] = path
        else:
            leaf_paths.append(path)
        previous, previous_path = sequence, path
    return _PrefixTree(tokens, positions, paths, leaf_paths)


def _lay_out(tree: _PrefixTree, allowance: float) -> tuple[list[tuple[int, int]], np.ndarray, np.ndarray]:
    """Give each leaf's path a row of a rectangle. Returns the shapes, slots and homes of a `PackedTokens`."""
    shapes = []
    rows = []
    for group in _group_by_length(tree.leaf_paths, allowance):
        length = len(group[0])
        shapes.append((len(group), length))
        for path in group:
            rows.append(path + [PADDING] * (length - len(path)))
    slots = np.concatenate(rows)

    is_used = slots != PADDING
    homes = np.empty(len(tree.tokens), dtype=np.int64)
    homes[slots[is_used]] = np.flatnonzero(is_used)  # a shared node is in several slots, and any one will do
    slots[~is_used] = 0  # any node can pad a row: no token attends to what comes after it
    return shapes, slots, homes


def _group_by_length(paths: list[Nodes], allowance: float) -> list[list[Nodes]]:
    """Longest first, starting a new group when the present one has used up its allowance of padding."""
    longest, *others = sorted(paths, key=len, reverse=True)
    groups = [[longest]]
    padding = 0
    for path in others:
        group = groups[-1]
        padding += len(group[0]) - len(path)
        if padding <= allowance:
            group.append(path)
        else:
            groups.append([path])
            padding = 0
    return groups
