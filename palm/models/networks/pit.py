"""PIT-4B and PIT-1B: no biases, no norm weights, normalised queries and keys, a squared ReLU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm

from palm.models.batches import PackedTokens
from palm.models.files import Config, Weights
from palm.models.fusing import fusible
from palm.models.networks.base import Group, Network, Rotation, add, embedding, geometric_frequencies, rotate, tie
from palm.models.projection import Projection

NORM_EPS = 2**-23  # always passed: PyTorch's own default has depended on its version and on the precision


class Block(nn.Module):
    """The layer that PIT and ChronoGPT have in common."""

    def __init__(self, width: int, heads: int, eps: float) -> None:
        super().__init__()
        self.heads, self.eps = heads, eps
        self.attn, self.mlp = Group(), Group()
        self.attn.c_q, self.attn.c_k, self.attn.c_v, self.attn.c_proj = (Projection(width, width) for _ in range(4))
        self.mlp.c_fc = Projection(width, 4 * width)
        self.mlp.c_proj = Projection(4 * width, width)

    def values(self, u: Tensor, embedded: Tensor | None) -> Tensor:
        return self.attn.c_v(u)

    def forward(
        self,
        x: Tensor,
        batch: PackedTokens,
        rotation: Rotation,
        dtype: torch.dtype,
        last: bool,
        embedded: Tensor | None = None,
    ) -> Tensor:
        attn, heads = self.attn, (self.heads, -1)
        u = _rounded_norm(x, self.eps, dtype)
        q = _norm_and_rotate(attn.c_q(u).unflatten(1, heads), self.eps, *rotation)
        k = _norm_and_rotate(attn.c_k(u).unflatten(1, heads), self.eps, *rotation)
        v = self.values(u, embedded).unflatten(1, heads)
        attended = attn.c_proj(batch.attend(q, k, v, last=last))
        x, u = _add_and_norm(batch.residual(x, last=last), attended, self.eps)
        return add(x, self.mlp.c_proj(_squared_relu(self.mlp.c_fc(u))))


def norm(x: Tensor, eps: float) -> Tensor:
    return rms_norm(x, x.shape[-1:], eps=eps)


@fusible
def _rounded_norm(x: Tensor, eps: float, dtype: torch.dtype) -> Tensor:
    return norm(x, eps).to(dtype)


@fusible
def _add_and_norm(x: Tensor, y: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    x = x + y
    return x, norm(x, eps).to(y.dtype)


@fusible
def _norm_and_rotate(x: Tensor, eps: float, cos: Tensor, sin: Tensor) -> Tensor:
    return rotate(norm(x, eps), cos, sin)


@fusible
def _squared_relu(x: Tensor) -> Tensor:
    """Overwrites x, unless a backward pass may need it: fresh tensors this large cost page faults."""
    if torch.is_grad_enabled():
        return _SquaredReLU.apply(x)
    return x.relu_().square_()


class _SquaredReLU(torch.autograd.Function):
    """Its slope is 2·relu(x). Autograd would make four passes over a layer's widest tensor to find that."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        positive = x.relu()
        ctx.save_for_backward(positive)
        return positive.square()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        [positive] = ctx.saved_tensors
        return (gradients[0] * positive).mul_(2)


class PIT(Network):
    context = 2048
    in_transformers = False

    def __init__(self, config: Config) -> None:
        super().__init__()
        width, heads = config["n_embd"], config["n_head"]
        self.eps = config.get("rms_norm_eps") or NORM_EPS
        self.head_size, self.rope_base = width // heads, config.get("rope_theta", 10000.0)
        self.transformer = Group()
        self.transformer.wte = embedding(config["vocab_size"], width)
        self.transformer.h = nn.ModuleList(Block(width, heads, self.eps) for _ in range(config["n_layer"]))
        self.lm_head = Projection(width, config["vocab_size"])

    @staticmethod
    def recognises(config: Config) -> bool:
        return config.get("model_type") == "pit"

    def arrange(self, weights: Weights) -> Weights:
        return tie(weights, "transformer.wte.weight")

    def forward(self, batch: PackedTokens) -> Tensor:
        # The frequencies are negated because these networks turn the other way from Llama.
        rotation = Rotation.of(batch.positions, -geometric_frequencies(self.rope_base, self.head_size, self.device))
        x = self.transformer.wte(batch.tokens).float()
        for block in self.transformer.h:
            x = block(x, batch, rotation, self.dtype, last=block is self.transformer.h[-1])
        return norm(x, self.eps)
