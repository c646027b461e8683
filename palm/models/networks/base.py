"""What the scoring loop and the training loop know about a network, and the parts that architectures share."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from palm.models.batches import Tokens, pack
from palm.models.devices import tuning
from palm.models.files import Config, Weights
from palm.models.fusing import fusible
from palm.models.projection import Projection
from palm.models.text_batches import pack_texts


class Network(nn.Module):
    """Built from a config on the meta device, then given its weights. `forward` maps a batch to [reads, width].

    In any precision, the residual stream, the norms and the output head are float32. Only what goes into a
    projection or into attention, and what comes out of it, is rounded to `dtype`.
    """

    lm_head: Projection
    context: int  # the most tokens in a sequence
    dtype = torch.float32  # of the projections
    soft_cap: float | None = None
    is_causal = True
    stored_transposed = False  # the checkpoint keeps its projections as (in, out)
    in_transformers = True  # transformers has this architecture; if not, it uses GPT-2's tokenizer and takes norm_eps

    @staticmethod
    def recognises(config: Config) -> bool:
        raise NotImplementedError

    def arrange(self, weights: Weights) -> Weights:
        """The checkpoint's tensors under this module's names, copying none."""
        return weights

    def pack(self, sequences: Sequence[Tokens], *, read_all: bool) -> Any:
        """A batch for `forward` or, with `read_all`, for `token_states`."""
        rounded = tuning(self.device).rounds_passes
        if read_all and not rounded:  # texts share few tokens, and a state that is kept should not vary with its batch
            return pack_texts(sequences, self.device).causal()
        return pack(sequences, self.device, read_all=read_all, rounded=rounded, context=self.context)

    def forward(self, batch: Any) -> Tensor:
        raise NotImplementedError

    def token_states(self, batch: Any) -> Tensor:
        """The last layer's float32 states, after its norm: [reads, width]."""
        return self(batch)

    @property
    def vocabulary(self) -> int:
        return self.lm_head.out_features

    @property
    def device(self) -> torch.device:
        return self.lm_head.weight.device

    @property
    def can_replay(self) -> bool:
        """Whether a pass can be recorded as a CUDA graph: it must never wait for the device, or copy to it."""
        return self.device.type == "cuda"

    @property
    def takes_stems(self) -> bool:
        """Whether all of its attention goes through `PackedTokens.attend`."""
        return True

    @cached_property
    def projections(self) -> dict[str, Projection]:
        """The attention and feed-forward projections, by name."""
        return {name: m for name, m in self.named_modules() if isinstance(m, Projection) and m is not self.lm_head}

    def logits(self, states: Tensor, tokens: Tensor | None = None) -> Tensor:
        """The logits of the given tokens, or of all."""
        return self._capped(self.lm_head(states) if tokens is None else linear(states, self.lm_head.weight[tokens]))

    def coarse_logits(self, states: Tensor) -> Tensor:
        """For a softmax: all logits in float32, less a constant for each row, from a product in `dtype`."""
        return self._capped(self._coarse_head(states).float())

    @cached_property
    def _coarse_head(self) -> Projection:
        if self.dtype == torch.float32:
            return self.lm_head
        weight = self.lm_head.weight.detach()
        if self.soft_cap is None:  # GPT-2's logits are all near −100, where bfloat16 has steps of 0.5
            weight = weight - weight.mean(0)
        head = Projection(self.lm_head.in_features, self.vocabulary)
        head.weight = nn.Parameter(weight.to(self.dtype), requires_grad=False)
        return head

    def _capped(self, logits: Tensor) -> Tensor:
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


@fusible
def add(x: Tensor, y: Tensor) -> Tensor:
    """To the residual stream. PyTorch's own CUDA kernel is slow where the two differ in precision."""
    return x + y


class Rotation(NamedTuple):
    """Rotary positions for one batch, shared by all layers: (a, b) -> (a·cos − b·sin, b·cos + a·sin) on head halves."""

    cos: Tensor  # [nodes, 1, size]
    sin: Tensor

    @classmethod
    def of(cls, positions: Tensor, frequencies: Tensor) -> "Rotation":
        angles = positions[:, None, None] * frequencies
        return cls(torch.cat([angles.cos(), angles.cos()], dim=-1), torch.cat([-angles.sin(), angles.sin()], dim=-1))


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """[nodes, heads, size], turned in float32 and then rounded to the precision of x."""
    return _Rotate.apply(x, cos, sin)


class _Rotate(torch.autograd.Function):
    """The gradient is turned back by the same angles. That takes three operations, where autograd would take eight."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.save_for_backward(cos, sin)
        return _turn(x, cos, sin, direction=1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = ctx.saved_tensors
        return _turn(gradients[0], cos, sin, direction=-1), None, None


def _turn(x: Tensor, cos: Tensor, sin: Tensor, direction: int) -> Tensor:
    swapped = x.roll(x.shape[-1] // 2, dims=-1)
    return torch.addcmul(x * cos, swapped, sin, value=direction, out=swapped)  # `out` also saves a cast


def geometric_frequencies(base: float, head_size: int, device: torch.device) -> Tensor:
    return 1 / base ** (torch.arange(0, head_size, 2, dtype=torch.float32, device=device) / head_size)
