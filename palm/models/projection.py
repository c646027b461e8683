"""A frozen linear layer with low-rank updates beside it. Nearly all of the arithmetic happens in this file."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, linear

PACKED_BYTES = 2 * 2**30  # a larger network holds its weights once: its wide products gain little from packing
PACKED_ROWS = {"AVX512": math.inf, "AVX2": 256}  # Route.packed_rows, by instruction set


class Update(NamedTuple):
    """The term scale · B·A of the paper's equation 6, in float32."""

    a: Tensor  # [rank, in]
    b: Tensor  # [out, rank]
    scale: float

    @property
    def transposed(self) -> "Update":
        return Update(self.b.T, self.a.T, self.scale)

    def add_to(self, y: Tensor, x: Tensor) -> Tensor:
        """Add the update of x to y in place, and return the [rows, rank] values in between."""
        narrow = x @ self.a.T.to(x.dtype)
        y.addmm_(narrow, self.b.T.to(x.dtype), alpha=self.scale)
        return narrow


class Route(NamedTuple):
    """Which library multiplies. All routes are exact: they differ by rounding only."""

    onednn: bool = False  # oneDNN for every product, in place of PyTorch's default
    packed_rows: float = 0  # up to this many rows, use a copy of W in oneDNN's own layout, frozen updates merged in


def choose_route(weight: Tensor, network_bytes: int) -> Route:
    """By the processor's instruction set and never by a trial, so that a machine always gives the same bits.

    PyTorch gives float32 products to MKL, which leaves AVX-512 unused on AMD processors; oneDNN uses it on all. With
    AVX2 alone the two are close on large products, and a packed copy pays where few rows share the cost of packing.
    """
    if not (weight.is_cpu and weight.dtype == torch.float32 and torch.backends.mkldnn.is_available()):
        return Route()
    instructions = torch.backends.cpu.get_cpu_capability()
    onednn = instructions == "AVX512"
    if network_bytes > PACKED_BYTES:
        return Route(onednn, packed_rows=0)
    return Route(onednn, packed_rows=PACKED_ROWS.get(instructions, 0))


def onednn_layout(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight, 1024)


def onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, fused_gelu: bool = False) -> Tensor:
    if fused_gelu:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "gelu", [], "tanh")
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class Projection(nn.Linear):
    """y = W·x + bias + Σ scale·B·A·x. W is never written to and never gets a gradient."""

    def __init__(self, inputs: int, outputs: int, *, bias: bool = False) -> None:
        super().__init__(inputs, outputs, bias, device="meta")
        self.frozen: tuple[Update, ...] = ()
        self.trained: Update | None = None
        self.route = Route()
        self._packed: dict[bool, tuple[tuple[Update, ...], Tensor]] = {}

    def reset_parameters(self) -> None:
        """The weights always come from a checkpoint."""

    def forward(self, input: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return self._formula(input)
        # Autograd gives gradients only to tensors that are arguments, so the trained factors are passed as well.
        a = self.trained.a if self.trained else None
        b = self.trained.b if self.trained else None
        if input.dim() == 2:
            return _Project.apply(input, a, b, self)
        y = _Project.apply(input.reshape(-1, self.in_features), a, b, self)
        return y.view(*input.shape[:-1], -1)

    def _formula(self, x: Tensor) -> Tensor:
        """The layer in ordinary operations, for the compiler, which does its own fusing."""
        updates = list(self.frozen)
        if self.trained:
            updates.append(self.trained)
        y = linear(x, self.weight, self.bias)
        for update in updates:
            narrow = x @ update.a.T.to(y.dtype)
            y = y + (update.scale * narrow) @ update.b.T.to(y.dtype)
        return y

    def then_gelu(self, x: Tensor) -> Tensor:
        """The tanh GELU of the projection, inside the product's own kernel where nothing has to come between."""
        always_packed = self.route.packed_rows == math.inf
        if always_packed and not (torch.is_grad_enabled() or self.trained or torch.compiler.is_compiling()):
            return self.multiply(x, fused_gelu=True)
        return gelu(self(x), approximate="tanh")

    def multiply(self, x: Tensor, *, backward: bool = False, fused_gelu: bool = False) -> Tensor:
        """The frozen part of the layer, or of its transpose, on [rows, features]."""
        bias = None if backward else self.bias
        if len(x) <= self.route.packed_rows:
            return onednn_linear(x, self._packed_weight(backward), bias, fused_gelu)
        weight = self.weight.T if backward else self.weight
        y = onednn_linear(x, weight, bias, fused_gelu) if self.route.onednn else linear(x, weight, bias)
        for update in self.frozen:
            if backward:
                update.transposed.add_to(y, x)
            else:
                update.add_to(y, x)
        return y

    def _packed_weight(self, backward: bool) -> Tensor:
        """W with the frozen updates merged in, in oneDNN's layout. It is kept until those updates change."""
        if backward in self._packed:
            merged_updates, packed = self._packed[backward]
            if merged_updates is self.frozen:
                return packed
        weight: Tensor = self.weight
        for update in self.frozen:
            weight = weight.addmm(update.b, update.a, alpha=update.scale)
        packed = onednn_layout(weight.T if backward else weight)
        self._packed[backward] = (self.frozen, packed)
        return packed


class _Project(torch.autograd.Function):
    """Written out because oneDNN's product has no derivative, and so that both directions add the update in place."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, a: Tensor | None, b: Tensor | None, layer: Projection) -> Tensor:
        ctx.layer, ctx.update = layer, layer.trained
        y = layer.multiply(x)
        if layer.trained:
            narrow = layer.trained.add_to(y, x)
            ctx.save_for_backward(x, narrow)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        """The gradients of x, a, b and the layer. The first layer's x needs none: the embeddings are frozen."""
        dy = gradients[0].contiguous()
        dx = ctx.layer.multiply(dy, backward=True) if ctx.needs_input_grad[0] else None
        update = ctx.update
        if update is None:
            return dx, None, None, None
        x, narrow = ctx.saved_tensors
        if dx is None:
            narrow_dy = dy @ update.b.to(dy.dtype)  # [rows, rank]
        else:
            # The same product is the first half of adding the update's share to dx.
            narrow_dy = update.transposed.add_to(dx, dy)
        da = (narrow_dy.T @ x).float() * update.scale
        db = (narrow.T @ dy).T.float() * update.scale
        return dx, da, db, None
