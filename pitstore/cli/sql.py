"""The `pitstore sql` command."""

import re
from typing import Any

import click

from pitstore.cli.common import cost_option, format_options, open_store, slice_options, view_options
from pitstore.cli.headings import Command
from pitstore.terminal import output as results

NAME_AND_FILE = re.compile(r"([A-Za-z_]\w*)=(.+)", re.ASCII | re.DOTALL)
ARGUMENTS_OF_A_QUERY = ("self", "query", "parameters")  # of `View.arrow`, which takes the files by keyword


def _files_by_name(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    files: dict[str, str] = {}
    for each in given:
        match = NAME_AND_FILE.fullmatch(each)
        if match is None:
            raise click.BadParameter(f"{each!r} is not NAME=FILE with one word for NAME, as in sectors=sectors.csv.")
        name = match[1].lower()
        if name in files or name in ARGUMENTS_OF_A_QUERY:
            raise click.BadParameter(f"The name {name!r} is taken. Give the file another.")
        files[name] = match[2]
    return files


@click.command(cls=Command)
@click.argument("query", required=False)
@view_options
@format_options
@click.option(
    "--with",
    "files",
    metavar="NAME=FILE",
    multiple=True,
    callback=_files_by_name,
    help="Let the query read FILE as the table NAME. The file is not point-in-time: all of it shows, whatever "
    "--asof says. May be repeated.",
)
@click.option("--timezone", help="The time zone of the times in a --with file that name none, such as UTC.")
@slice_options
@cost_option
def sql(
    query: str | None,
    files: dict[str, str],
    timezone: str | None,
    form: str | None,
    output: str | None,
    asof: str | None,
    cost_bps: float,
    **view: Any,
) -> None:
    """Query the store in SQL, as of any time.

    Runs one DuckDB query, which sees only what was known at --asof. Without QUERY, it opens a shell. The main views
    are articles, returns, scores, daily_ic and run_summary. `show tables` lists them all, and `describe VIEW` the
    columns of one.

    \b
    Examples:
      pitstore sql "select count(*) from articles" --asof 2020-11-30
      pitstore sql "select trading_date, ic from daily_ic where run = 'palm-2020' order by 1"
      pitstore sql "from articles join sectors using (ticker) limit 5" --with sectors=sectors.csv
    """
    if output and query is None:
        raise click.UsageError("--output needs a QUERY.")
    if timezone and not files:
        raise click.UsageError("--timezone is for the files of --with. A query always shows times in UTC.")
    store, frames = open_store(), _read(files, timezone)
    opened = store.asof(asof, **view).with_cost(cost_bps)
    if note := opened.slice_note():
        click.echo(f"{note} It applies to `scores` and to the measures, and not to `articles`.", err=True)
    if query is not None:
        results.write(opened.arrow(query, **frames), form, output)
        return
    from pitstore.cli import shell

    if not shell.run(lambda when: store.asof(when, **view).with_cost(cost_bps), asof, form, frames):
        raise SystemExit(1)


def _read(files: dict[str, str], timezone: str | None) -> dict[str, Any]:
    if not files:
        return {}  # and so nothing of the ingest is imported
    from pitstore.ingest import joined_files
    from pitstore.reading import guard

    guard.check_names(files)
    return {name: joined_files.read(file, timezone) for name, file in files.items()}
