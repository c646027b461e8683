"""Whole texts, packed end to end with nothing shared.

Neighbours of equal length form a rectangle as they lie, and attention needs no padding, no mask and no copy. Sorted by
length, a batch has few of them. A text is thus always attended to in the same shape, whatever else is in its batch.
"""

from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from palm.models.batches import PackedTokens, Tokens
from palm.models.devices import send_together


class PackedTexts(NamedTuple):
    tokens: Tensor  # [tokens] ids
    positions: Tensor  # [tokens] within each text, from 0
    firsts: Tensor  # [texts] where each text begins
    shapes: tuple[tuple[int, int], ...]  # rectangles (texts, length), in order

    def rectangles(self, x: Tensor) -> list[Tensor]:
        """[tokens, ...] -> a view [texts, length, ...] for each shape."""
        parts = x.split([rows * length for rows, length in self.shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def attend(self, qkv: Tensor, *, only_firsts: bool) -> Tensor:
        """Attention both ways. [tokens, 3, heads, size] -> [tokens, heads * size], or [texts, ...] for the firsts."""
        outputs = []
        for rectangle in self.rectangles(qkv):
            q, k, v = rectangle.permute(2, 0, 3, 1, 4)  # each [texts, heads, length, size]
            attended = scaled_dot_product_attention(q[:, :, :1] if only_firsts else q, k, v)
            outputs.append(attended.transpose(1, 2).flatten(0, 1).flatten(1))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]

    def causal(self) -> PackedTokens:
        """The same layout for a causal network, to be read at every token."""
        every = torch.arange(len(self.tokens), device=self.tokens.device)
        return PackedTokens(self.tokens, self.positions, reads=every, slots=every, homes=every, shapes=self.shapes)


def pack_texts(sequences: Sequence[Tokens], device: torch.device) -> PackedTexts:
    """Pack non-empty sequences, in their order."""
    lengths = [len(tokens) for tokens in sequences]
    tokens = np.fromiter(chain.from_iterable(sequences), np.int64)
    firsts = np.cumsum(lengths) - lengths
    positions = np.arange(len(tokens)) - np.repeat(firsts, lengths)
    shapes = tuple((len(list(equal)), length) for length, equal in groupby(lengths))
    return PackedTexts(**send_together(device, tokens=tokens, positions=positions, firsts=firsts), shapes=shapes)
