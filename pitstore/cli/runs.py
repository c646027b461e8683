"""The `pitstore runs` commands."""

import json
from typing import Any

import click

from pitstore.cli.common import (
    asof_option,
    format_options,
    load_option,
    lookahead_option,
    open_store,
    open_view,
    stacked,
    store_option,
    view_options,
)
from pitstore.cli.headings import Group
from pitstore.terminal import listing
from pitstore.terminal import output as results


@click.group(cls=Group)
def runs() -> None:
    """List, inspect and drop runs: named series of scores.

    A run holds one signal's scores, one for each article, under fixed settings. `palm score`, `walk`, `rule` and
    `study` make runs, and so does `pitstore ingest scores`.
    """


@runs.command("list")
@stacked(store_option, asof_option, load_option, lookahead_option, format_options)
def list_runs(form: str | None, output: str | None, **options: Any) -> None:
    """List the runs, with what made each and what it covers.

    `standing` is clean, marked (look-ahead that you asked for) or tainted (look-ahead that was found later). Marked
    and tainted scores are hidden without --allow-lookahead. `assurance` is enforced if the store controlled all of a
    run's inputs, and declared if it has to take your word, as for scores from a file.

    \b
    Example: pitstore runs list --asof 2020-12-31
    """
    from pitstore.cli import run_descriptions

    view = open_view(options).pinned()
    results.write(run_descriptions.table(view), form, output)
    tainted = [model.name for model in view.checkpoints(include_tainted=True) if model.taint]
    if tainted and not view.allow_lookahead:
        click.echo(
            f"Tainted by look-ahead: {listing(tainted)}. To list their runs too, add --allow-lookahead.", err=True
        )


@runs.command()
@click.argument("run")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="How to write the result.")
@view_options
def show(run: str, form: str, **options: Any) -> None:
    """Show one run's model, settings, dates and warnings.

    \b
    Example: pitstore runs show palm-2020
    """
    from pitstore.cli import run_descriptions

    view = open_view(options).pinned()
    facts = run_descriptions.facts(view, run)
    click.echo(json.dumps(facts, indent=2, default=str) if form == "json" else run_descriptions.in_words(view, facts))


@runs.command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@click.option("--reason", default="", help="A note to keep with the drop, shown by `pitstore loads`.")
@store_option
def drop(names: tuple[str, ...], reason: str) -> None:
    """Remove a run's scores, and free its name.

    Nothing is erased: an earlier --load still shows the run, and it still counts as a trial in `palm leaderboard`.
    RUN-signals, which `palm signals` writes, is dropped with RUN. A run that is part of a study is refused, and so is
    the baseline of another run, unless you drop both.

    \b
    Example: pitstore runs drop beats --reason "a typo in the rule"
    """
    click.echo(open_store().drop_run(names, reason))
