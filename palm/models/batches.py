"""Token sequences packed without padding, a shared prefix stored once.

In a causal model a token's state depends only on the tokens before it. So a batch is a prefix tree, and the
projections, which are nearly all of the work, see each node once: "News about AAL:" once per ticker, a prompt once
for all of its continuations. Only attention needs rectangles, and it gets them by indexing.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from palm.models.devices import send_together, tuning

Tokens = list[int]

PADDING = -1  # in a place that holds no token or node
CPU_BAND = 32


class Stem:
    """An opening that many batches share, as the keys and values that each layer's attention gave it."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.layers: list[tuple[Tensor, Tensor]] = []


class PackedTokens(NamedTuple):
    """A prefix tree of tokens, and its layout for attention. A slot is one place in one row of a rectangle."""

    tokens: Tensor  # [nodes] token ids
    positions: Tensor  # [nodes] depths in the tree, from 0
    reads: Tensor  # [reads] the nodes whose final state is wanted
    slots: Tensor  # [slots] the node in each slot of the rectangles, laid end to end
    homes: Tensor  # [nodes] a slot that holds each node
    shapes: tuple[tuple[int, int], ...]  # rectangles (rows, length); a row is a path from the root, padded on the right
    recording: Stem | None = None  # these tokens are a stem, whose keys and values are to be kept
    stem_layers: Iterator[tuple[Tensor, Tensor]] | None = None  # of the stem that comes before them: good for one pass

    def after(self, stem: Stem) -> "PackedTokens":
        return self._replace(positions=self.positions + stem.length, stem_layers=iter(stem.layers))

    def rectangles(self, x: Tensor) -> list[Tensor]:
        """[nodes, ...] -> one [rows, length, ...] for each shape."""
        gathered = x.index_select(0, self.slots)
        if len(self.shapes) == 1:  # a split would cost a copy on the way back
            return [gathered.unflatten(0, self.shapes[0])]
        parts = gathered.split([rows * length for rows, length in self.shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def attend(self, q: Tensor, k: Tensor, v: Tensor, *, last: bool) -> Tensor:
        """Causal attention. [nodes, heads, size] each -> [nodes, heads * size], or [reads, ...] in the last layer."""
        rectangles = zip(self.rectangles(q), self.rectangles(k), self.rectangles(v), strict=True)
        if self.recording:
            self.recording.layers.append((k[: self.recording.length], v[: self.recording.length]))
        attention = partial(attention_after, *next(self.stem_layers)) if self.stem_layers else causal_attention
        outputs = [attention(*parts).flatten(0, 1).flatten(1) for parts in rectangles]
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
    if not is_cpu_inference or length < 2 * CPU_BAND:
        return scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=grouped).transpose(1, 2)
    mask = q.new_full((length, length), -torch.inf).triu_(1)
    bands = []
    for start in range(0, length, CPU_BAND):
        end = start + CPU_BAND
        parts = q[:, :, start:end], k[:, :, :end], v[:, :, :end], mask[start:end, :end]
        bands.append(scaled_dot_product_attention(*parts, enable_gqa=grouped).transpose(1, 2))
    return torch.cat(bands, dim=1)


def attention_after(stem_keys: Tensor, stem_values: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """`causal_attention` for rows that each follow a stem of [tokens, heads, size], which needs no queries."""
    rows, length = q.shape[:2]
    k = torch.cat([stem_keys.expand(rows, *stem_keys.shape), k], dim=1)
    v = torch.cat([stem_values.expand(rows, *stem_values.shape), v], dim=1)
    mask = q.new_full((length, k.shape[1]), -torch.inf).triu_(len(stem_keys) + 1)
    parts = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
    return scaled_dot_product_attention(*parts, mask, enable_gqa=q.shape[2] != k.shape[2]).transpose(1, 2)


def pack(
    sequences: Sequence[Tokens],
    device: torch.device,
    *,
    read_all: bool = False,
    rounded: bool = False,
    context: int = sys.maxsize,
) -> PackedTokens:
    """Pack non-empty sequences, to be read in their order: at the last token of each, or at every token.

    If `rounded`, every size is filled up to one of few values. Nothing depends on the filler, and its reads come last.
    No row is filled beyond `context`: a model that is given the rows themselves may have no position there.
    """
    tree = _build_tree(sequences)
    if read_all:
        reads = tree.paths[tree.paths != PADDING]
    else:
        reads = tree.paths.max(axis=1)  # a path's nodes only increase

    tokens, positions = tree.tokens, tree.positions
    if rounded:
        n_nodes = round_up(max(len(tokens), len(reads)), 64)
        # `resize` fills by repeating, so every filler is a valid token or index, and no one index is overused.
        tokens, positions = np.resize(tokens, n_nodes), np.resize(positions, n_nodes)
        reads = np.resize(reads, n_nodes if read_all else round_up(len(reads), 8))
        rectangles = [_one_round_rectangle(tree.leaf_paths, context)]
    else:
        rectangles = _group_by_length(tree.leaf_paths, tuning(device).padding)

    slots = np.concatenate([rectangle.ravel() for rectangle in rectangles])
    is_used = slots != PADDING
    homes = np.arange(len(tokens)) % len(slots)  # a filler keeps this one
    homes[slots[is_used]] = np.flatnonzero(is_used)  # a shared node is in several slots, and any one will do
    slots[~is_used] = np.flatnonzero(~is_used) % len(tokens)  # any node can pad: none attends to what comes after it

    sent = send_together(device, tokens=tokens, positions=positions, reads=reads, slots=slots, homes=homes)
    return PackedTokens(**sent, shapes=tuple(rectangle.shape for rectangle in rectangles))


def round_up(size: int, least_step: int) -> int:
    """To a multiple of `least_step`, or of up to a quarter of the size: there are four values to each doubling."""
    step = max(least_step, 2 ** max(0, (size - 1).bit_length() - 3))
    return math.ceil(size / step) * step


def common_length(first: Tokens, second: Tokens) -> int:
    """How many opening tokens the two have in common."""
    for index, (a, b) in enumerate(zip(first, second, strict=False)):
        if a != b:
            return index
    return min(len(first), len(second))


class _PrefixTree(NamedTuple):
    tokens: np.ndarray  # [nodes]
    positions: np.ndarray  # [nodes]
    paths: np.ndarray  # [sequences, longest] the nodes of each sequence, in the order given, then PADDING
    leaf_paths: np.ndarray  # those that no other path continues: together they hold every node


def _build_tree(sequences: Sequence[Tokens]) -> _PrefixTree:
    """In sorted order, the longest prefix that a sequence shares with any earlier one is shared with the previous."""
    order = sorted(range(len(sequences)), key=sequences.__getitem__)
    lengths = np.array([len(sequences[index]) for index in order])
    is_token = np.arange(lengths.max()) < lengths[:, None]  # [sequences, longest], as are the next four
    grid = np.full(is_token.shape, PADDING)
    grid[is_token] = np.fromiter(chain.from_iterable(sequences[index] for index in order), np.int64)

    is_shared = np.zeros_like(is_token)
    is_shared[1:] = np.logical_and.accumulate(grid[1:] == grid[:-1], axis=1) & is_token[1:]
    is_new = is_token & ~is_shared
    paths = np.full(is_token.shape, PADDING)
    paths[is_new] = np.arange(is_new.sum())
    paths = np.where(is_token, np.maximum.accumulate(paths), PADDING)  # a shared token takes the newest node above it

    is_continued = np.append(is_shared[1:].sum(axis=1) == lengths[:-1], False)  # or repeated, by the next sequence
    return _PrefixTree(grid[is_new], is_new.nonzero()[1], paths[np.argsort(order)], paths[~is_continued])


def _group_by_length(paths: np.ndarray, allowance: float) -> list[np.ndarray]:
    """Longest first, starting a new rectangle when the present one has used up its allowance of padding."""
    lengths = (paths != PADDING).sum(axis=1)
    order = np.argsort(-lengths, kind="stable")
    paths, lengths = paths[order], lengths[order]
    rectangles = []
    while len(paths):
        n_rows = (np.cumsum(lengths[0] - lengths) <= allowance).sum()
        rectangles.append(paths[:n_rows, : lengths[0]])
        paths, lengths = paths[n_rows:], lengths[n_rows:]
    return rectangles


def _one_round_rectangle(paths: np.ndarray, context: int) -> np.ndarray:
    """Its length is a power of two: padding costs little in attention, and every shape has a price."""
    rows, length = paths.shape
    more_rows = round_up(rows, 4) - rows
    power_of_two = max(64, 2 ** (length - 1).bit_length())
    more_length = min(power_of_two, context) - length
    return np.pad(paths, ((0, more_rows), (0, more_length)), constant_values=PADDING)
