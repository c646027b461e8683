"""The training loop: the paper's equation 7, with the optimiser and schedule of its authors' code."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from palm.models.adapters import Chain, Trainee, adapted, new_adapter, read_chain, write_adapter
from palm.models.batches import PackedTokens, Tokens, pack
from palm.models.devices import send, tidy, tuning
from palm.models.loading import Backbone
from palm.models.networks.base import Network
from palm.models.replaying import Replayer, Step
from palm.models.settings import FitSettings, ModelError, float_precision

WINDOW = 512  # texts tokenised at a time
HELD_OUT_TOKENS = 2048  # in one forward pass


class Lesson(NamedTuple):
    """Some texts, ready for a forward pass."""

    batch: PackedTokens
    targets: Tensor  # [reads, 1] the token that follows each
    weights: Tensor  # [reads, 1] their shares of the mean loss; a filler has none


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
    backbone = backbone.at(float_precision(backbone.placement.precision))
    network = backbone.network
    trainee = Trainee(network, new_adapter(network, settings))
    chain = read_chain(network, adapters)
    unseen = _encode(backbone, held_out, settings)
    try:
        before = _held_out_loss(backbone, chain, None, unseen)
        train(backbone, chain, trainee, texts, settings, on_step)
        after = _held_out_loss(backbone, chain, trainee, unseen)
    except torch.OutOfMemoryError:
        raise ModelError(f"{network.device} ran out of memory while fitting: lower batch or tokens") from None
    write_adapter(network, trainee.adapter(), settings, directory, base_name)
    return FitResult(before, after, math.log(network.vocabulary))


def draw_batches(pool: int, settings: FitSettings) -> list[list[int]]:
    """Which texts each step reads, drawn with replacement."""
    return np.random.default_rng(settings.seed).integers(pool, size=(settings.steps, settings.batch)).tolist()


def train(
    backbone: Backbone,
    chain: Chain,
    trainee: Trainee,
    texts: Sequence[str],
    settings: FitSettings,
    on_step: Callable[[float], None] | None = None,
) -> None:
    network, values = backbone.network, trainee.values
    optimiser = torch.optim.AdamW([values], lr=settings.rate, weight_decay=0.0, fused=True)
    steps = max(settings.steps, 2)  # a schedule of one step would take it at the final, vanishing rate
    warm_up = 0.2 if steps == 10 else 0.1  # a warm-up of exactly one step divides by zero in PyTorch
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, settings.rate, total_steps=steps, pct_start=warm_up)

    def loss_and_gradient(batch: PackedTokens, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        with torch.enable_grad(), adapted(network, chain, trainee.factors()):
            states = network(batch)
            loss, at_states = _loss(network, states, targets, weights)
            return loss, torch.autograd.grad(states, values, at_states)[0]

    with backbone.computing():
        step: Step = Replayer(loss_and_gradient) if backbone.replays_steps else loss_and_gradient
        lessons = (_lesson(network, sequences) for sequences in _drawn(backbone, texts, settings))
        lesson = next(lessons)
        for n_steps in range(1, settings.steps + 1):
            loss, values.grad = step(*lesson)
            torch.nn.utils.clip_grad_norm_(values, 1.0, foreach=False)
            optimiser.step()
            schedule.step()
            lesson = next(lessons, lesson)  # made before the loss is read, while a GPU is still at work on this step
            nats = _finite(loss.item())
            if on_step:
                on_step(nats)
            tidy(network.device, n_steps)


def _drawn(backbone: Backbone, texts: Sequence[str], settings: FitSettings) -> Iterator[list[Tokens]]:
    """The token sequences of each step."""
    batches = draw_batches(len(texts), settings)
    steps_per_window = max(1, WINDOW // settings.batch)
    for first in range(0, len(batches), steps_per_window):
        window = [texts[index] for drawn in batches[first : first + steps_per_window] for index in drawn]
        encoded = _encode(backbone, window, settings)
        for start in range(0, len(encoded), settings.batch):
            sequences = encoded[start : start + settings.batch]
            yield _pad(backbone, sequences) if settings.padding_in_loss else sequences


def _lesson(network: Network, sequences: list[Tokens]) -> Lesson:
    """A text of one token has nothing to predict. If all are such, the lesson is one filler, and teaches nothing."""
    device = network.device
    inputs = [tokens[:-1] for tokens in sequences if len(tokens) > 1]
    batch = pack(inputs or [[0]], device, read_all=True, rounded=tuning(device).rounds_steps, context=network.context)
    following = [token for tokens in sequences for token in tokens[1:]]
    targets = np.zeros((len(batch.reads), 1), np.int64)
    weights = np.zeros((len(batch.reads), 1), np.float32)
    targets[: len(following), 0] = following
    weights[: len(following)] = 1 / max(1, len(following))
    return Lesson(batch, send(torch.from_numpy(targets), device), send(torch.from_numpy(weights), device))


def _loss(network: Network, states: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The mean next-token loss and, if the states need one, its gradient at them. It never waits for the device.

    The logits are by far the largest tensor, so they are made a few rows at a time and become their own gradient.
    """
    n_chunks = math.ceil(len(targets) * network.vocabulary / tuning(states.device).logits)
    log_chances: list[Tensor] = []
    gradients: list[Tensor] = []
    for chunk, wanted in zip(states.detach().chunk(n_chunks), targets.chunk(n_chunks), strict=True):
        chunk.requires_grad_(states.requires_grad)
        logits = network.coarse_logits(chunk)
        # `scratch` is the logits' own memory, so from here on `logits` serves only as the way back to `chunk`.
        scratch = logits.detach()
        torch.log_softmax(scratch, dim=1, out=scratch)
        log_chances.append(scratch.gather(1, wanted))
        if states.requires_grad:
            # The loss's gradient at the logits: the softmax, less 1 at the wanted token.
            scratch.exp_()
            scratch.scatter_add_(1, wanted, scratch.new_full(wanted.shape, -1))
            gradients += torch.autograd.grad(logits, chunk, scratch)
    loss = -(torch.cat(log_chances) * weights).sum()
    if not states.requires_grad:
        return loss, states.new_empty(0)
    return loss, torch.cat(gradients) * weights


@torch.no_grad()
def _held_out_loss(backbone: Backbone, chain: Chain, trainee: Trainee | None, sequences: list[Tokens]) -> float:
    network = backbone.network
    counts = [max(0, len(tokens) - 1) for tokens in sequences]
    if not any(counts):
        raise ModelError("the held-out texts are too short to measure a loss on: none has two tokens")
    texts_per_pass = max(1, HELD_OUT_TOKENS * len(sequences) // sum(counts))  # if all were of the mean length
    total = 0.0
    with backbone.computing(), adapted(network, chain, trainee.factors() if trainee else None):
        for start in range(0, len(sequences), texts_per_pass):
            batch, targets, weights = _lesson(network, sequences[start : start + texts_per_pass])
            mean, _ = _loss(network, network(batch), targets, weights)
            total += mean.item() * sum(counts[start : start + texts_per_pass])
    return _finite(total / sum(counts))


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise ModelError("the loss is not a number: the rate is too high, or the model's weights are damaged")
    return loss


def _encode(backbone: Backbone, texts: Sequence[str], settings: FitSettings) -> list[Tokens]:
    return backbone.encode(texts, special_tokens=True, limit=min(settings.tokens, backbone.network.context))


def _pad(backbone: Backbone, sequences: list[Tokens]) -> list[Tokens]:
    """Fill each text to the longest with end-of-text tokens, which are then read and predicted like any other."""
    end = backbone.tokenizer.eos_token_id
    if end is None:
        raise ModelError("padding_in_loss needs a tokenizer with an end-of-text token")
    longest = max(map(len, sequences))
    return [tokens + [end] * (longest - len(tokens)) for tokens in sequences]
