"""The training loop: the paper's equation 7, with the optimiser and schedule of its authors' code."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from palm.models.adapters import Adapter, adapted, new_adapter, read_chain, write_adapter
from palm.models.batches import Tokens, pack
from palm.models.loading import Backbone
from palm.models.networks.base import Network
from palm.models.settings import FitSettings, ModelError

HELD_OUT_TOKENS = 2048  # in one forward pass
CPU_LOGITS = 2**23 - 2**16  # at a time: just under the 32 MiB above which malloc maps fresh pages for every tensor
GPU_LOGITS = 2**27


@dataclass(frozen=True)
class FitResult:
    """Losses in nats per token of the held-out texts. A model that guesses evenly has `chance_loss`."""

    loss_before: float
    loss_after: float
    chance_loss: float


def fit_adapter(
    backbone: Backbone,
    texts: Sequence[str],
    held_out: Sequence[str],
    settings: FitSettings,
    directory: Path,
    *,
    adapters: Sequence[Path] = (),
    base_name: str = "",
    on_step: Callable[[float], None] | None = None,
) -> FitResult:
    """Fit an adapter on top of the chain `adapters`, and write it to `directory`. `on_step` gets each step's loss."""
    if len(texts) == 0 or len(held_out) == 0:
        raise ModelError("fitting needs at least one text to learn from and one to hold out")
    network = backbone.network
    adapter = new_adapter(network, settings)
    chain = read_chain(network, adapters)
    unseen = _encode(backbone, held_out, settings)
    try:
        with adapted(network, chain):
            before = _held_out_loss(network, unseen)
        with adapted(network, chain, adapter):
            train(backbone, adapter, texts, settings, on_step)
            after = _held_out_loss(network, unseen)
    except torch.OutOfMemoryError:
        raise ModelError(f"{network.device} ran out of memory while fitting: lower batch or tokens") from None
    write_adapter(network, adapter, settings, directory, base_name)
    return FitResult(before, after, math.log(network.vocabulary))


def draw_batches(pool: int, settings: FitSettings) -> list[list[int]]:
    """Which texts each step reads, drawn with replacement."""
    return np.random.default_rng(settings.seed).integers(pool, size=(settings.steps, settings.batch)).tolist()


def train(
    backbone: Backbone,
    adapter: Adapter,
    texts: Sequence[str],
    settings: FitSettings,
    on_step: Callable[[float], None] | None = None,
) -> None:
    """Run the steps on an adapter that the network is wearing."""
    factors = [factor for update in adapter.values() for factor in (update.a, update.b)]
    for factor in factors:
        factor.requires_grad_()
    optimiser = torch.optim.AdamW(factors, lr=settings.rate, weight_decay=0.0, fused=True)
    steps = max(settings.steps, 2)  # a schedule of one step would take it at the final, vanishing rate
    warm_up = 0.2 if steps == 10 else 0.1  # a warm-up of exactly one step divides by zero in PyTorch
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, settings.rate, total_steps=steps, pct_start=warm_up)
    for drawn in draw_batches(len(texts), settings):
        sequences = _encode(backbone, [texts[index] for index in drawn], settings)
        if settings.padding_in_loss:
            sequences = _pad(backbone, sequences)
        with torch.enable_grad():
            total, count = _loss(backbone.network, sequences)
        torch.nn.utils.clip_grad_norm_(factors, 1.0, foreach=backbone.network.device.type != "mps")
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if on_step:
            on_step(total / max(count, 1))


def _loss(network: Network, sequences: list[Tokens]) -> tuple[float, int]:
    """The summed next-token loss and the number of tokens in it. With gradients on, back-propagates its mean.

    The logits are by far the largest tensor, so they are made a few rows at a time and become their own gradient.
    """
    sequences = [tokens for tokens in sequences if len(tokens) > 1]
    if not sequences:
        return 0.0, 0
    states = network(pack([tokens[:-1] for tokens in sequences], network.device, read_all=True))
    targets = torch.tensor([[token] for tokens in sequences for token in tokens[1:]], device=network.device)
    most_logits = CPU_LOGITS if states.is_cpu else GPU_LOGITS
    n_chunks = math.ceil(len(targets) * network.vocabulary / most_logits)
    losses: list[Tensor] = []
    gradients: list[Tensor] = []
    for chunk, wanted in zip(states.detach().chunk(n_chunks), targets.chunk(n_chunks), strict=True):
        chunk.requires_grad_(states.requires_grad)
        logits = network.logits(chunk)
        # `scratch` is the logits' own memory, so from here on `logits` serves only as the way back to `chunk`.
        scratch = logits.detach()
        torch.log_softmax(scratch, dim=1, out=scratch)
        losses.append(-scratch.gather(1, wanted).sum())
        if states.requires_grad:
            # The loss's gradient at the logits: the softmax, less 1 at the wanted token.
            scratch.exp_()
            scratch.scatter_add_(1, wanted, scratch.new_full(wanted.shape, -1))
            (gradient,) = torch.autograd.grad(logits, chunk, scratch)
            gradients.append(gradient)
    if gradients:
        states.backward(torch.cat(gradients) / len(targets))
    total = torch.stack(losses).sum().item()
    if not math.isfinite(total):
        raise ModelError("the loss is not a number: the rate is too high, or the model's weights are damaged")
    return total, len(targets)


@torch.no_grad()
def _held_out_loss(network: Network, sequences: list[Tokens]) -> float:
    n_tokens = sum(len(tokens) for tokens in sequences)
    texts_per_pass = HELD_OUT_TOKENS * len(sequences) // max(1, n_tokens)  # if all were of the mean length
    texts_per_pass = max(1, texts_per_pass)
    totals = []
    count = 0
    for start in range(0, len(sequences), texts_per_pass):
        pass_total, pass_count = _loss(network, sequences[start : start + texts_per_pass])
        totals.append(pass_total)
        count += pass_count
    if count == 0:
        raise ModelError("the held-out texts are too short to measure a loss on: none has two tokens")
    return sum(totals) / count


def _encode(backbone: Backbone, texts: Sequence[str], settings: FitSettings) -> list[Tokens]:
    return backbone.encode(texts, special_tokens=True, limit=min(settings.tokens, backbone.network.context))


def _pad(backbone: Backbone, sequences: list[Tokens]) -> list[Tokens]:
    """Fill each text to the longest with end-of-text tokens, which are then read and predicted like any other."""
    end = backbone.tokenizer.eos_token_id
    if end is None:
        raise ModelError("padding_in_loss needs a tokenizer with an end-of-text token")
    longest = max(map(len, sequences))
    return [tokens + [end] * (longest - len(tokens)) for tokens in sequences]
