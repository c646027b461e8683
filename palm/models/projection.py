"""A frozen linear layer with low-rank updates beside it. Nearly all of the arithmetic happens in this file."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from palm.models.fusing import fusible

PACKED_BYTES = 2 * 2**30  # a larger network holds its weights once: its wide products gain little from packing
PACKED_ROWS = {"AVX512": math.inf, "AVX2": 256}  # Route.packed_rows, by instruction set


class Factors(NamedTuple):
    """A low-rank update B·A as a layer computes it: in the layer's precision, with its scale already in B."""

    a: Tensor  # [rank, in]
    b: Tensor  # [out, rank]


@dataclass
class Worn:
    """The updates that a layer computes with for now. Set on a module itself, each would cost microseconds."""

    frozen: Factors | None = None
    trained: Factors | None = None
    product: Callable[[Tensor], Tensor] | None = None  # gives W·x + bias, where no gradient is wanted


Operands = tuple[Tensor, Tensor]  # [rows, n] and [out, n], to be multiplied as `linear` does


class Route(NamedTuple):
    """Which library multiplies. All routes are exact: they differ by rounding only."""

    onednn: bool = False  # oneDNN for every product, in place of PyTorch's default
    packed_rows: float = 0  # up to this many rows, use a copy of W in oneDNN's own layout, frozen updates merged in


def choose_route(weight: Tensor, network_bytes: int) -> Route:
    """By the processor's instruction set and never by a trial, so that a machine always gives the same bits.

    PyTorch gives float32 products to MKL, which leaves AVX-512 unused on AMD processors; oneDNN uses it on all. With
    AVX2 alone the two are close on large products, and a packed copy pays where few rows share the cost of packing.
    """
    if not (weight.is_cpu and weight.dtype == torch.float32 and has_onednn()):
        return Route()
    instructions = torch.backends.cpu.get_cpu_capability()
    onednn = instructions == "AVX512"
    if network_bytes > PACKED_BYTES:
        return Route(onednn, packed_rows=0)
    return Route(onednn, packed_rows=PACKED_ROWS.get(instructions, 0))


def has_onednn() -> bool:
    """Its two operators are private to PyTorch, so a later version may drop them."""
    names = ("_reorder_linear_weight", "_linear_pointwise")
    return torch.backends.mkldnn.is_available() and all(hasattr(torch.ops.mkldnn, name) for name in names)


def onednn_layout(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, 1024)


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, fused_gelu: str | None = None) -> Tensor:
    if fused_gelu:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "gelu", [], fused_gelu)
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class Projection(nn.Linear):
    """y = W·x + bias + Σ B·A·x, in the precision of W, which is never written to and never gets a gradient."""

    def __init__(self, inputs: int, outputs: int, *, bias: bool = False) -> None:
        super().__init__(inputs, outputs, bias, device="meta")
        self.worn = Worn()
        self.route = Route()
        self._packed: dict[bool, tuple[Factors | None, Tensor]] = {}

    def reset_parameters(self) -> None:
        """The weights always come from a checkpoint."""

    def forward(self, input: Tensor) -> Tensor:
        x = input.to(self.weight.dtype).flatten(0, -2)
        # Autograd gives gradients only to tensors that are arguments, so the trained factors are passed as well.
        a, b = self.worn.trained or (None, None)
        y = self.multiply(x, []) if self.worn.product else _Project.apply(x, a, b, self)
        return y if input.dim() == 2 else y.unflatten(0, input.shape[:-1])

    def then_gelu(self, x: Tensor, approximate: str = "tanh") -> Tensor:
        """The GELU of the projection, inside the product's own kernel where nothing has to come between."""
        always_packed = self.route.packed_rows == math.inf
        if always_packed and not (torch.is_grad_enabled() or self.worn.trained or self.worn.product):
            return self.multiply(x, [], fused_gelu=approximate)
        if approximate == "tanh" and x.is_cpu and x.dtype == torch.float32 and not torch.is_grad_enabled():
            return _tanh_gelu(self(x))
        return gelu(self(x), approximate=approximate)

    def multiply(
        self, x: Tensor, updates: list[Operands], *, backward: bool = False, fused_gelu: str | None = None
    ) -> Tensor:
        """The frozen part of the layer, or of its transpose, on [rows, features], plus some further products."""
        if self.worn.product:
            frozen = [(linear(x, self.worn.frozen.a), self.worn.frozen.b)] if self.worn.frozen else []
            return _add(self.worn.product(x), frozen)
        bias = None if backward else self.bias
        if len(x) <= self.route.packed_rows:
            return _add(onednn_linear(x, self._packed_weight(backward), bias, fused_gelu), updates)
        weight = self.weight.T if backward else self.weight
        if self.worn.frozen:
            a, b = self.worn.frozen
            updates = [(x @ b, a.T) if backward else (linear(x, a), b), *updates]
        if self.route.onednn:
            return _add(onednn_linear(x, weight, bias), updates)
        # The large product comes last. A small update that was added to its rounded result would be rounded away.
        first, *others = [*updates, (x, weight)]
        return _add(linear(*first, bias), others)

    def _packed_weight(self, backward: bool) -> Tensor:
        """W with the frozen update merged in, in oneDNN's layout. It is kept until that update changes."""
        frozen = self.worn.frozen
        if backward in self._packed:
            merged, packed = self._packed[backward]
            if merged is frozen:
                return packed
        weight = self.weight.addmm(frozen.b, frozen.a) if frozen else self.weight
        packed = onednn_layout(weight.T if backward else weight)
        self._packed[backward] = (frozen, packed)
        return packed


@fusible
def _tanh_gelu(x: Tensor) -> Tensor:
    """By way of a sigmoid, which takes a third of the time of PyTorch's own on a CPU."""
    slope = 2 * math.sqrt(2 / math.pi)
    return torch.addcmul(torch.tensor(slope), x, x, value=0.044715 * slope).mul_(x).sigmoid_().mul_(x)


def _add(y: Tensor, products: list[Operands]) -> Tensor:
    for x, weight in products:
        y.addmm_(x, weight.T)
    return y


class _Project(torch.autograd.Function):
    """Written out because oneDNN's product has no derivative, and so that both directions add the update in place."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, a: Tensor | None, b: Tensor | None, layer: Projection) -> Tensor:
        ctx.layer = layer
        if a is None or b is None:
            return layer.multiply(x, [])
        narrow = linear(x, a)  # [rows, rank]
        ctx.save_for_backward(x, narrow, a, b)
        return layer.multiply(x, [(narrow, b)])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        """The gradients of x, a, b and the layer. The first layer's x needs none: the embeddings are frozen."""
        dy = gradients[0].contiguous()
        updates, da, db = [], None, None
        if ctx.saved_tensors:
            x, narrow, a, b = ctx.saved_tensors
            narrow_dy = dy @ b  # [rows, rank]
            updates, da, db = [(narrow_dy, a.T)], narrow_dy.T @ x, dy.T @ narrow
        dx = ctx.layer.multiply(dy, updates, backward=True) if ctx.needs_input_grad[0] else None
        return dx, da, db, None
