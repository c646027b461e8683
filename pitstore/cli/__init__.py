"""The `pitstore` command. Each subcommand is a thin shell over one method of `Store` or `View`."""

from typing import TYPE_CHECKING, Any

import click

from pitstore import catalogue
from pitstore.cli.common import (
    Commands,
    asof_option,
    cost_option,
    format_options,
    is_on_screen,
    load_option,
    lookahead_option,
    open_store,
    open_view,
    stacked,
    store_option,
    target_option,
    view_options,
)
from pitstore.cli.headings import Group
from pitstore.cli.ingest import ingest
from pitstore.cli.runs import runs
from pitstore.cli.sql import sql
from pitstore.terminal import output as results
from pitstore.terminal import show_size

if TYPE_CHECKING:
    import pyarrow as pa

    from pitstore import View

PROBE_EXIT_CODES = {"passes": 0, "early": 3, "cannot tell": 4}


@click.group("pitstore", cls=Commands)
@click.version_option(package_name="pitstore")
@store_option
def main() -> None:
    """A point-in-time store of news, returns and language models.

    Every row carries the time at which it became known, and a query as of T sees nothing later. The `palm` command
    turns the news into signals and measures them. Add --help to any command for its options and an example.

    \b
    Example:
      pitstore ingest articles news.csv
      pitstore ingest prices prices.csv
      pitstore status
      pitstore sql "select count(*) from articles" --asof 2020-11-30
    """


@main.command()
@click.option("--market", default="XNYS", metavar="CODE", help="The exchange's ISO code (MIC), such as XLON or XTKS.")
@store_option
def init(market: str) -> None:
    """Create an empty store for a market other than New York.

    A store has one market, which sets its trading calendar and its time zone ("market time"). For US stocks you can
    skip this command: the first `pitstore ingest` creates a store for XNYS.

    \b
    Example: pitstore init --market XLON
    """
    click.echo(open_store(market, create=True).path)


main.add_command(ingest)


@main.command()
@click.option(
    "--load",
    type=int,
    metavar="N",
    help="Which ingest, by its number in `pitstore loads`.  [default: the newest ingest]",
)
@click.option(
    "--limit", type=int, metavar="N", help="List at most N rows.  [default: 1,000 in a table on the screen, else all]"
)
@store_option
@format_options
def rejections(load: int | None, limit: int | None, form: str | None, output: str | None) -> None:
    """List the rows that an ingest rejected, and why.

    Each comes with its file and its record number, which is the row that a spreadsheet would show.

    \b
    Example: pitstore rejections --load 1 --output rejected.csv
    """
    is_capped = limit is None and is_on_screen(form, output)
    rows = open_store().rejections(load, limit=1000 if is_capped else limit)
    results.write_frame(rows, form, output)
    if is_capped and len(rows) == 1000:
        click.echo("These are the first 1,000 rows. To save them all, add --output rejected.csv.", err=True)


@main.command()
@view_options
def status(**view: Any) -> None:
    """Summarise the news, returns and models in the store.

    Shows the dates and tickers that are covered, the tickers that have news but no returns, and the models that may
    be used as of --asof. Run it after an ingest, to check that the data is what you expect.

    \b
    Example: pitstore status --asof 2020-11-30
    """
    click.echo(open_view(view).status())


main.add_command(sql)


@main.group(cls=Group)
def checkpoints() -> None:
    """Register and list language models and their cutoffs.

    A checkpoint is a model's weights together with its cutoff: the last day of text that it may have been trained on.
    It may score only news from after that day. The adapters and heads that `palm fit` makes are checkpoints too.
    """


@checkpoints.command()
@click.argument("name", required=False)
@click.option(
    "--source",
    metavar="HUB_ID_OR_DIR",
    help="Its weights: a Hugging Face id or a local folder. Leave it out for a model that you run elsewhere.",
)
@click.option(
    "--cutoff",
    metavar="DATE",
    help="The last day of text that it may have been trained on. If none is published, its day of release is safe.",
)
@click.option(
    "--suite",
    metavar="SUITE",
    help="The family of models that NAME belongs to. Without NAME, register a whole family: "
    f"one of {', '.join(catalogue.SUITES)}.",
)
@store_option
def add(name: str | None, source: str | None, cutoff: str | None, suite: str | None) -> None:
    """Register a model, or a whole family of models.

    Nothing is downloaded until the model is used. Models in the built-in catalogue, such as gpt2 and chronogpt-2019,
    have a known source and cutoff, and register themselves at their first use. Any other needs --cutoff.

    \b
    Examples:
      pitstore checkpoints add --suite chronogpt
      pitstore checkpoints add my-model --source ./my-model --cutoff 2019-12-31
      pitstore checkpoints add finbert --cutoff 2020-12-31
    """
    if name is None and (suite is None or source or cutoff):
        raise click.UsageError("Give the NAME of a model, or --suite by itself to register a whole family.")
    store = open_store(create=True)
    if name is None:
        added = store.add_suite(suite or "")
    else:
        added = [store.add_checkpoint(name, source=source, cutoff=cutoff, suite=suite)]
    view = store.asof()
    for checkpoint in added:
        click.echo(f"{checkpoint.name}: cutoff {view.show(checkpoint.cutoff)}, {checkpoint.source or 'no source'}")


@checkpoints.command("list")
@store_option
@asof_option
@load_option
@lookahead_option
@format_options
def list_checkpoints(form: str | None, output: str | None, **options: Any) -> None:
    """List the models that may be used as of a time.

    Those are the checkpoints whose cutoff is no later than --asof. Tainted ones are listed too, with the reason: a
    checkpoint is tainted once the store has evidence that it read text or returns from after its cutoff.

    \b
    Example: pitstore checkpoints list --asof 2020-11-30
    """
    view = open_view(options)
    table = view.checkpoint_table()
    results.write(_readable_cutoffs(view, table) if is_on_screen(form, output) else table, form, output)
    for taint in dict.fromkeys(model.taint for model in view.checkpoints(include_tainted=True) if model.taint):
        click.echo(taint, err=True)


def _readable_cutoffs(view: "View", table: "pa.Table") -> "pa.Table":
    """Word counts know nothing, so their cutoff is the start of time, and they do not go stale."""
    import pyarrow as pa

    from pitstore.times import START_OF_TIME

    rows = table.to_pylist()
    for row in rows:
        row["staleness_years"] = None if row["cutoff"] == START_OF_TIME else f"{row['staleness_years']:.1f}"
        row["cutoff"] = view.show(row["cutoff"])
    return pa.table({name: [row[name] for row in rows] for name in table.column_names})


main.add_command(runs)


@main.command()
@click.option("--feed", metavar="F", help="Test only this news feed.  [default: every feed]")
@store_option
@asof_option
@load_option
def probe(feed: str | None, **options: Any) -> None:
    """Test whether the timestamps of the news are too early.

    An early timestamp lets a backtest trade a move that had already happened. This test takes the English headlines
    that report a price move, and checks that they come after that move. It tests each feed and publisher, records
    the verdicts in the store, and prints the command that corrects an early one.

    Exits with 0 if every feed passes, 3 if any timestamps are early, and 4 if it cannot tell.

    \b
    Example: pitstore probe --feed wire
    """
    result = open_view(options).probe(feed)
    click.echo(result)
    raise SystemExit(PROBE_EXIT_CODES[result.verdict])


@main.command()
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="How to write the findings."
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@store_option
def audit(form: str, as_json: bool) -> None:
    """Check the whole store for look-ahead and damage.

    Checks that each fitted model's training data is what was recorded, that weights match their checksums, that no
    model scored an article it could have read, and that no feed's timestamps are early. Run it before you rely on a
    result. Look-ahead that you asked for is listed, and does not fail the audit.

    Exits with 1 if a check fails.

    \b
    Example: pitstore audit --json > audit.json
    """
    result = open_store().audit()
    click.echo(result.to_json() if as_json or form == "json" else result)
    if not result.passed:
        raise SystemExit(1)


@main.command()
@store_option
@format_options
def loads(form: str | None, output: str | None) -> None:
    """List the loads: every numbered write to the store.

    Each ingest, registration, fit and batch of scores is a load, and no row is ever overwritten. Give a load's number
    to --load to see the store as it was then, or to `pitstore withdraw` to undo it.

    \b
    Example: pitstore loads
    """
    ledger = open_store().loads()
    if not (form or output):
        ledger = ledger.drop(columns="detail").assign(loaded_at=ledger["loaded_at"].dt.floor("s"))
    results.write_frame(ledger, form, output)


@main.command()
@click.argument("load", type=int)
@click.option("--reason", default="", help="A note to keep with the withdrawal, shown by `pitstore loads`.")
@store_option
def withdraw(load: int, reason: str) -> None:
    """Undo a mistaken ingest, or another write to the store.

    LOAD is the number of that write, as `pitstore loads` lists it. Its rows are hidden from now on, unless another
    load brought them too. Nothing is erased: an earlier --load still shows the store as it was.

    \b
    Example: pitstore withdraw 3 --reason "wrong time zone"
    """
    click.echo(open_store().withdraw(load, reason))


@main.command()
@click.argument("file", metavar="FILE.duckdb")
@click.option(
    "--views",
    metavar="NAME,...",
    help="Export only these views. All of them take minutes on a large store, mostly for the horizons and quantiles.",
)
@stacked(store_option, asof_option, load_option, target_option, cost_option)
def export(file: str, views: str | None, cost_bps: float, **options: Any) -> None:
    """Copy what was known at a time to a plain DuckDB file.

    The views of `pitstore sql` become ordinary tables, which any tool can read without pitstore. The file holds
    nothing later than --asof, nothing withdrawn and nothing made with look-ahead. An existing file is never
    overwritten.

    \b
    Example: pitstore export 2020.duckdb --asof 2020-12-31
    """
    view = open_view(options).with_cost(cost_bps).pinned()
    path = view.export(file, views)
    click.echo(f"Wrote {path} ({show_size(path.stat().st_size)}), as of {view.show(view.asof)} at load {view.load}.")
