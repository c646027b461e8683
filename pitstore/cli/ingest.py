"""`pitstore ingest ...`"""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from pitstore.cli.common import open_store, stacked, store_option
from pitstore.cli.headings import MAIN, Command, Decorator, Group, under
from pitstore.ingest import (
    AliasOptions,
    ArticleOptions,
    AttributeOptions,
    FactorOptions,
    PriceOptions,
    ReturnOptions,
    ScoreOptions,
    UniverseOptions,
)

COLUMNS = "Columns, if they are not found by their usual names"
TIMES = "Timestamps, and when each row became known"
VALUES = "Layout and values"
FILE_FORMAT = "File format"
HEADINGS = (MAIN, COLUMNS, TIMES, VALUES, FILE_FORMAT)


def _heading_of(name: str) -> str:
    if name in ("timezone", "override_zone", "exact_times", "known_column", "live", "delay"):
        return TIMES
    if name in ("encoding", "no_quotes", "records", "sheet", "date_order", "decimal"):
        return FILE_FORMAT
    return COLUMNS if name.endswith("_column") or name == "ticker" else VALUES


def file_options(kind: type, *main: str) -> Decorator:
    """The FILES argument, and an option for each field of an options class. `--help` lists those of `main` first."""
    offered, options = [field for field in fields(kind) if field.init], []
    headings = {field.name: MAIN if field.name in main else _heading_of(field.name) for field in offered}
    for field in sorted(offered, key=lambda field: HEADINGS.index(headings[field.name])):
        about, flag = dict(field.metadata), "--" + field.name.replace("_", "-")
        if negative := about.pop("negative", None):
            flag += f"/--{negative}"
        if choices := about.pop("choices", None):
            about["type"] = click.Choice(choices)
        if field.default is False:
            about["is_flag"] = True
        options.append(under(headings[field.name])(flag, field.name, default=field.default, **about))

    def checked(command: Callable) -> Callable:
        """A mistake in the options is reported before a store is made."""

        @wraps(command)
        def check_and_run(**given: Any) -> None:
            kind(**{field.name: given[field.name] for field in offered})
            command(**given)

        return check_and_run

    return stacked(click.argument("files", nargs=-1, required=True), *options, store_option, checked)


class TickerList(Command):
    """Lets `--tickers` take every word up to the next option, unless that word is a folder."""

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        joined: list[str] = []
        for word in args:
            is_ticker = not word.startswith("-") and "/" not in word and not Path(word).is_dir()
            if is_ticker and joined[-2:-1] == ["--tickers"]:
                joined[-1] += f",{word}"
            else:
                joined.append(word)
        return super().parse_args(context, joined)


@click.group(cls=Group)
def ingest() -> None:
    """Add news, prices and other data from files.

    Files may be CSV, JSON, Parquet, Excel, Stata or SAS, and a folder or a zip stands for the files in it. Columns
    are found by their usual names. Anything ambiguous is refused, with the option that settles it.

    Each ingest is one load: a numbered write to the store, which `pitstore withdraw` can undo. Repeating an ingest
    adds no duplicates.
    """


@ingest.command()
@file_options(ArticleOptions, "feed", "keep", "timezone")
def articles(files: tuple[str, ...], **options: Any) -> None:
    """Add news: a timestamp, a ticker and a headline per row.

    Usual column names are published_at, ticker and title, and optionally summary. An article counts as known from its
    timestamp. One with only a date, or a time of exactly midnight, counts from the end of that day.

    \b
    Example: pitstore ingest articles news.csv.gz --feed wire --timezone America/New_York
    """
    click.echo(open_store(create=True).ingest_articles(files, **options))


@ingest.command()
@file_options(PriceOptions, "ticker", "adjusted")
def prices(files: tuple[str, ...], **options: Any) -> None:
    """Add daily prices, which are stored as returns.

    Usual column names are date, ticker, open, close and adj close. A file named after its ticker needs no ticker
    column. A return takes two consecutive trading days of one file, so an update has to repeat the last day of the
    file before it.

    \b
    Example: pitstore ingest prices AAPL.csv MSFT.csv
    """
    click.echo(open_store(create=True).ingest_prices(files, **options))


@ingest.command()
@file_options(ReturnOptions, "unit", "live")
def returns(files: tuple[str, ...], **options: Any) -> None:
    """Add daily total returns, such as CRSP's.

    Usual column names are ticker, date and return. The date is the trading day on which the return ends.

    \b
    Example: pitstore ingest returns returns-2024-03-01.csv --live
    """
    click.echo(open_store(create=True).ingest_returns(files, **options))


@ingest.command(cls=TickerList)
@click.argument("directory", required=False, metavar="[DIR]")
@click.option("--tickers", multiple=True, metavar="A B ...", help="Take only these tickers, such as AAPL MSFT.")
@click.option(
    "--from", "start", metavar="T", help="Take only the rows that became known from T on. A date includes that day."
)
@click.option("--until", metavar="T", help="Take only the rows that were known by T. A date includes that day.")
@store_option
def fnspid(directory: str | None, tickers: tuple[str, ...], start: str | None, until: str | None) -> None:
    """Add FNSPID, a public data set of US stock news and prices.

    DIR is a copy of the data set, which holds Stock_news/ and Stock_price/. Without DIR, the command downloads
    23.8 GB, under a non-commercial licence. The known errors in FNSPID's timestamps are corrected.

    \b
    Example: pitstore ingest fnspid ~/FNSPID --from 2014-01-01
    """
    click.echo(open_store(create=True).ingest_fnspid(directory, tickers=tickers or None, start=start, until=until))


@ingest.command()
@file_options(AliasOptions, "news_only")
def aliases(files: tuple[str, ...], **options: Any) -> None:
    """Add ticker changes, so that news meets its returns.

    The columns are alias and ticker, and optionally start_date and end_date. For example, the row FB,META,,2022-06-09
    shows FB's news and returns from before that day under META.

    \b
    Example: pitstore ingest aliases renamed.csv
    """
    click.echo(open_store(create=True).ingest_aliases(files, **options))


@ingest.command()
@file_options(AttributeOptions, "keep", "date")
def attributes(files: tuple[str, ...], **options: Any) -> None:
    """Add company data, such as sector or market value.

    A file has a ticker, a date or the time at which the row became known, and the columns that --keep names. The date
    must be no earlier than the values were public. --where, --neutralize and --weight can then use each value as it
    stood when an article appeared.

    \b
    Example: pitstore ingest attributes listings.csv --keep sector,marketCap
    """
    click.echo(open_store(create=True).ingest_attributes(files, **options))


@ingest.command()
@file_options(UniverseOptions, "name")
def universe(files: tuple[str, ...], **options: Any) -> None:
    """Add the members of an index over time.

    The columns are ticker, start_date (the first day in) and end_date (the first day out, or empty for a current
    member). Membership becomes a true-or-false attribute, so `palm report --where sp500` measures only members.

    \b
    Example: pitstore ingest universe sp500_ticker_start_end.csv --name sp500
    """
    click.echo(open_store(create=True).ingest_universe(files, **options))


@ingest.command()
@file_options(FactorOptions, "keep", "unit")
def factors(files: tuple[str, ...], **options: Any) -> None:
    """Add daily factor returns, for the alphas in reports.

    Takes Ken French's daily files as he publishes them, or any file with a date and a column for each factor.

    \b
    Example: pitstore ingest factors F-F_Research_Data_5_Factors_2x3_daily_CSV.zip
    """
    click.echo(open_store(create=True).ingest_factors(files, **options))


@ingest.command()
@click.option(
    "--checkpoint",
    required=True,
    metavar="NAME",
    help="The model that gave the scores. Register it first, with `pitstore checkpoints add`.",
)
@click.option(
    "--run", required=True, metavar="NAME", help="The name to store the scores under: a new run, or one to extend."
)
@file_options(ScoreOptions, "feed", "skip_ineligible", "allow_lookahead")
def scores(files: tuple[str, ...], **options: Any) -> None:
    """Add scores that you computed elsewhere, to measure them.

    The columns are article_id (the store's or the vendor's) and score. The whole file is refused if it scores any
    article that the model could have been trained on: one from on or before its cutoff.

    \b
    Example: pitstore ingest scores finbert.csv --checkpoint finbert --run finbert
    """
    click.echo(open_store().ingest_scores(files, **options))
