"""The options that several `palm` commands share."""

from typing import Any

import click

from palm.models.settings import PRECISIONS, PROJECTIONS, READOUTS, WORDINGS, FitSettings
from pitstore.cli.common import stacked
from pitstore.terms import DEFAULT_PER_DAY

sample_options = stacked(
    click.option(
        "--per-day", default=str(DEFAULT_PER_DAY), metavar="N|all", help="Draw at most N articles on each trading date."
    ),
    click.option("--feed", "feeds", multiple=True, metavar="F", help="Only this feed; may be repeated."),
    click.option("--tickers", multiple=True, metavar="A,B", help="Only these tickers."),
)
device_option = click.option("--device", help="cuda, cuda:N, mps or cpu.  [default: the first there is]")
machine_options = stacked(
    device_option,
    click.option("--precision", type=click.Choice(PRECISIONS), help="[default: by the device and the model's size]"),
    click.option("--compiled", is_flag=True, help="Use torch.compile, and CUDA graphs to fit. Untried on a GPU."),
    click.option("--norm-eps", type=float, help="The ε of ChronoGPT's and PIT's norms.  [default: 2^-23]"),
)
fit_options = stacked(
    click.option("--steps", default=FitSettings.steps, help="Optimiser steps."),
    click.option("--rank", default=FitSettings.rank, help="The adapter's rank."),
    click.option("--alpha", type=float, help="Its scale.  [default: twice the rank]"),
    click.option("--rate", default=FitSettings.rate, help="The peak learning rate."),
    click.option("--batch", default=FitSettings.batch, help="Articles in a step."),
    click.option("--tokens", default=FitSettings.tokens, help="Cut each article to this many tokens."),
    click.option(
        "--projections", type=click.Choice(PROJECTIONS), default=FitSettings.projections, help="What to adapt."
    ),
    click.option("--padding-in-loss", is_flag=True, help="Count padding in the loss, as the authors' code does."),
    click.option("--seed", default=FitSettings.seed, help="For the initial weights and the draw of articles."),
)
score_options = stacked(
    click.option(
        "--readout",
        type=click.Choice(READOUTS),
        default="exact",
        help='exact scores every token of "go up"; first-token only "go", as the authors\' code does.',
    ),
    click.option("--wording", type=click.Choice(list(WORDINGS)), default="paper", help="The words for up and down."),
)


def arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Turn what is left of a command's options into a function's arguments."""
    from palm.machine import Machine

    machine = Machine(*(options.pop(name) for name in ("device", "precision", "norm_eps", "compiled")))
    return {name: None if value == () else value for name, value in options.items()} | {"machine": machine}
