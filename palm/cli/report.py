"""`palm report`"""

from typing import Any

import click

from pitstore.cli.common import Command, cost_option, open_store, slice_options, under, view_options

export_option = under("Other files to write")


@click.command(cls=Command)
@click.argument("name", required=False, metavar="[RUN_OR_STUDY]")
@click.option("--output", "-o", metavar="FILE", help="Where to write the HTML page.  [default: RUN_OR_STUDY.html]")
@cost_option
@slice_options
@export_option("--tables", metavar="DIR", help="Also write every table to this folder, as CSV and LaTeX.")
@export_option(
    "--alphalens",
    metavar="FILE",
    help="Also write a run's scores and forward returns to this Parquet file, as alphalens's factor_data.",
)
@view_options
def report(**options: Any) -> None:
    """Write a run's tear sheet, or a study's report, as HTML.

    A tear sheet is one self-contained page with the IC over time, its decay, quantile and long-short returns,
    turnover and costs, and alphas if the store holds factors. Without a name, the command takes the newest study, or
    else the newest run.

    The command prints the page's warnings and findings on standard error, and then its path on standard output.

    \b
    Examples:
      palm report palm-2020 --cost-bps 5
      palm report quick --tables tables/
    """
    from palm import reports

    path = reports.report(open_store(), **options)
    click.echo(f"{path.summary}\n", err=True)
    click.echo(path)
