"""The `palm leaderboard` command."""

from typing import Any

import click

import palm
from pitstore.cli.common import Command, format_options, is_on_screen, open_view, slice_options, stacked, view_options
from pitstore.terminal import write_frame


@click.command(cls=Command)
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@stacked(view_options, slice_options, format_options)
def leaderboard(runs: tuple[str, ...], form: str | None, output: str | None, **options: Any) -> None:
    """Rank runs by Sharpe ratio, allowing for luck.

    Measures the named runs, or all runs, before costs and on the trading days that they share. The deflated Sharpe
    ratio is the probability that a run's true Sharpe ratio is above what the best of your trials would show by luck
    alone; 0.95 or more is significant. Every run that the store has ever scored counts as a trial, even if dropped.

    \b
    Example: palm leaderboard --asof 2023-12-31
    """
    from palm.jobs.leaderboard import remarks

    board = palm.leaderboard(open_view(options), runs)
    if is_on_screen(form, output):
        click.echo(board)
        return
    for note in (*board.warnings(), *remarks(board)):
        click.echo(note, err=True)
    write_frame(board, form, output)
