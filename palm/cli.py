"""The `palm` command. Each subcommand is a thin shell over one function."""

from pathlib import Path
from typing import Any

import click

from palm.models.settings import PRECISIONS, PROJECTIONS, READOUTS, WORDINGS, FitSettings, ModelError
from pitstore.cli import output as results
from pitstore.cli.common import (
    TIME,
    Commands,
    format_options,
    load_option,
    lookahead_option,
    open_view,
    stacked,
    store_option,
    view_options,
)

sample_options = stacked(
    click.option("--per-day", default="100", metavar="N|all", help="Draw at most N articles on each trading date."),
    click.option("--feed", "feeds", multiple=True, metavar="F", help="Only this feed; may be repeated."),
    click.option("--tickers", multiple=True, metavar="A,B", help="Only these tickers."),
)
machine_options = stacked(
    click.option("--device", help="cuda, cuda:N, mps or cpu.  [default: the first there is]"),
    click.option("--precision", type=click.Choice(PRECISIONS), help="[default: by the device and the model's size]"),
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
        "--readout", type=click.Choice(READOUTS), default="exact", help="Whole continuations, or first tokens."
    ),
    click.option("--wording", type=click.Choice(list(WORDINGS)), default="paper", help="The words for up and down."),
)


class PalmCommands(Commands):
    refusals = (*Commands.refusals, ModelError)


def arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Turn what is left of a command's options into a function's arguments."""
    from palm.machine import Machine

    machine = Machine(*(options.pop(name) for name in ("device", "precision", "norm_eps")))
    return {name: None if value == () else value for name, value in options.items()} | {"machine": machine}


@click.group("palm", cls=PalmCommands)
@click.version_option(package_name="pitstore")
@store_option
def main() -> None:
    """Bring a point-in-time language model up to a date, score later news, and measure the signal.

    \b
    Example:
      palm fit --asof 2020-11-30 --name palm-2020
      palm score palm-2020
    """


@main.command()
@click.option("--asof", required=True, metavar="T", help=f"The decision date, and the adapter's cutoff: {TIME}.")
@click.option("--base", metavar="NAME", help="[default: the newest eligible checkpoint, else gpt2]")
@click.option("--name", help="[default: BASE-palm-YYYYMMDD]")
@click.option("--from", "after", metavar="T", help="Read text after T.  [default: the base's cutoff]")
@click.option("--until", metavar="T", help="Read text up to T; beyond --asof, that is look-ahead.  [default: --asof]")
@stacked(sample_options, fit_options, machine_options, store_option, load_option, lookahead_option)
def fit(**options: Any) -> None:
    """Fit a LoRA adapter on the news between a checkpoint's cutoff and a decision date.

    \b
    Example: palm fit --asof 2020-11-30 --name palm-2020
    """
    from palm import fitting

    view = open_view(options)
    click.echo(fitting.describe(view, fitting.fit(view, **arguments(options))))


@main.command()
@click.argument("checkpoint", metavar="NAME")
@click.option("--run", metavar="NAME", help="The run to add to.  [default: the checkpoint's name]")
@click.option("--from", "after", metavar="T", help="Score articles after T.  [default: the checkpoint's cutoff]")
@click.option("--until", metavar="T", help="Score articles up to T.")
@click.option("--dry-run", is_flag=True, help="Only show the size of the job.")
@stacked(sample_options, score_options, machine_options, view_options)
def score(**options: Any) -> None:
    """Score the news after a checkpoint's cutoff. An adapter's base is scored on the same articles.

    Repeating the command computes only what is missing.

    \b
    Example: palm score palm-2020 --per-day 25
    """
    from palm import scoring

    click.echo(scoring.score(open_view(options), **arguments(options)))


@main.command()
@click.argument("run")
@click.argument("base_run", metavar="RUN")
@stacked(view_options, format_options)
def compare(run: str, base_run: str, form: str | None, output: str | None, **options: Any) -> None:
    """Show the first run's gain over the second, on the articles that both scored.

    \b
    Example: palm compare palm-2020 finbert
    """
    from palm import comparing
    from palm.results import gain_table

    gains = comparing.compare(open_view(options), run, base_run)
    if form in (None, "table") and not output:
        click.echo(f"Gain of {run} over {base_run}, on the articles that both scored:\n{gain_table(gains)}")
    else:
        results.write_frame(gains, form, output)


@main.command()
@click.option("--folder", type=click.Path(file_okay=False, path_type=Path), default="palm-demo", help="For its store.")
def demo(folder: Path) -> None:
    """Run the whole job with distilgpt2 on a small synthetic corpus, in a store of its own.

    \b
    Example: palm demo
    """
    from palm.demo import run

    for text in run(folder):
        click.echo(text)
