"""What the scoring loop and the training loop know about a network, and the parts that architectures share."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from palm.models.batches import PackedTokens
from palm.models.files import Config, Weights
from palm.models.projection import Projection


class Network(nn.Module):
    """Built from a config on the meta device, then given its weights. `forward` maps a batch to [reads, width]."""

    lm_head: Projection
    context: int  # the most tokens in a sequence
    soft_cap: float | None = None
    stored_transposed = False  # the checkpoint keeps its projections as (in, out)
    in_transformers = True  # transformers has this architecture; if not, it uses GPT-2's tokenizer and takes norm_eps

    @staticmethod
    def recognises(config: Config) -> bool:
        raise NotImplementedError

    def arrange(self, weights: Weights) -> Weights:
        """The checkpoint's tensors under this module's names, copying none."""
        return weights

    def forward(self, batch: PackedTokens) -> Tensor:
        raise NotImplementedError

    @property
    def vocabulary(self) -> int:
        return self.lm_head.out_features

    @property
    def device(self) -> torch.device:
        return self.lm_head.weight.device

    def projections(self) -> dict[str, Projection]:
        """The attention and feed-forward projections, by name."""
        return {name: m for name, m in self.named_modules() if isinstance(m, Projection) and m is not self.lm_head}

    def logits(self, states: Tensor, tokens: Tensor | None = None) -> Tensor:
        """Float32 logits of the given tokens, or of all. Float32 states get a float32 product in any precision."""
        if tokens is None and states.dtype == self.lm_head.weight.dtype:
            logits = self.lm_head(states).float()
        else:
            rows = self.lm_head.weight if tokens is None else self.lm_head.weight[tokens]
            logits = linear(states.float(), rows.float())
        return logits if self.soft_cap is None else self.soft_cap * torch.tanh(logits / self.soft_cap)


class Group(nn.Module):
    """Holds modules under a common name, as a checkpoint's keys do. Its owner adds and calls them."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def embedding(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding(rows, width, _weight=torch.empty(rows, width, device="meta"))


def tie(weights: Weights, embedding_key: str) -> Weights:
    """Let one tensor serve as embedding and output head, if the file holds only one of them, or two equal copies."""
    copies = [weights[key] for key in (embedding_key, "lm_head.weight") if key in weights]
    if not copies:
        return weights
    if len(copies) == 2 and not torch.equal(copies[0], copies[1]):
        return weights
    shared = nn.Parameter(copies[0], requires_grad=False)
    return weights | {embedding_key: shared, "lm_head.weight": shared}


class Rotation:
    """Rotary positions for one batch, shared by all layers: (a, b) -> (a·cos − b·sin, b·cos + a·sin) on head halves."""

    def __init__(self, positions: Tensor, frequencies: Tensor) -> None:
        angles = positions[:, None, None] * frequencies
        self.cos = torch.cat([angles.cos(), angles.cos()], dim=-1)
        self.sin = torch.cat([-angles.sin(), angles.sin()], dim=-1)

    def __call__(self, x: Tensor) -> Tensor:
        """[nodes, heads, size], turned in float32."""
        return torch.addcmul(x * self.cos, x.roll(x.shape[-1] // 2, dims=-1), self.sin).to(x.dtype)


def geometric_frequencies(base: float, head_size: int, device: torch.device) -> Tensor:
    return 1 / base ** (torch.arange(0, head_size, 2, dtype=torch.float32, device=device) / head_size)
