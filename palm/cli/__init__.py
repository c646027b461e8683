"""The `palm` command. Each subcommand is a thin shell over one function."""

from pathlib import Path
from typing import Any

import click

import palm
from palm.cli.cache import cache
from palm.cli.leaderboard import leaderboard
from palm.cli.options import (
    anonymize_option,
    arguments,
    articles_option,
    cluster_options,
    device_option,
    dry_run_option,
    fit_options,
    machine_options,
    plain_arguments,
    sample_options,
    sampling,
    score_options,
    until_option,
)
from palm.cli.probe import probe
from palm.cli.report import report
from palm.cli.study import study
from palm.models.settings import ModelError
from pitstore.cli.common import (
    TIME,
    Commands,
    asof_option,
    format_options,
    is_on_screen,
    load_option,
    lookahead_option,
    memory_option,
    open_view,
    slice_options,
    stacked,
    store_option,
    view_options,
)
from pitstore.terminal import write_frame


class PalmCommands(Commands):
    refusals = (*Commands.refusals, ModelError)


@click.group("palm", cls=PalmCommands)
@click.version_option(package_name="pitstore")
@store_option
def main() -> None:
    """Turn news into trading signals with language models, without look-ahead, and measure them.

    palm reads the news and returns that `pitstore ingest` has stored. A model may score only news from after its
    cutoff, the last day of text that it may have been trained on. One signal's scores are saved as a named run.

    To see it work without data of your own, run `palm demo`. Add --help to any command for its options and an example.

    \b
    Example:
      palm fit --asof 2020-11-30 --name palm-2020
      palm score palm-2020
      palm report palm-2020
    """


@main.command()
@click.option(
    "--asof",
    required=True,
    metavar="T",
    help=f"Train only on what was known at T, which becomes the new model's cutoff. T is {TIME}.",
)
@click.option(
    "--base",
    metavar="NAME",
    help="The model to start from. With --head, `words` uses word counts and needs no model.  "
    "[default: the registered model with the latest cutoff before T, else gpt2]",
)
@click.option(
    "--name",
    metavar="NAME",
    help="What to call the new model.  [default: BASE-palm-YYYYMMDD, or BASE-head-YYYYMMDD]",
)
@articles_option(
    "--from",
    "after",
    metavar="T",
    help="Train only on articles after T.  [default: the base's cutoff; for a head, all articles]",
)
@articles_option(
    "--until",
    metavar="T",
    help="Train only on articles up to T. A time after --asof needs --allow-lookahead.  [default: --asof]",
)
@stacked(sample_options, fit_options, machine_options, store_option, load_option, lookahead_option)
def fit(**options: Any) -> None:
    """Train a model on the news up to a date.

    By default this fits an adapter: a small set of extra weights (LoRA) that brings an older language model up to
    date. It trains on the text of the news between that model's cutoff and --asof, and sees no returns.

    With --head ridge it fits a head instead: a ridge regression of each article's return on its word counts, or on a
    model's embedding of it. It uses only the returns that had ended by --asof.

    Either way the result is a new model, which `palm score` takes by name.

    \b
    Examples:
      palm fit --asof 2020-11-30 --name palm-2020
      palm fit --asof 2020-11-30 --head ridge --base words --name words-2020
    """
    click.echo(palm.fit(open_view(options), **arguments(options)))


@main.command()
@click.argument("checkpoint", metavar="NAME")
@click.option(
    "--run",
    metavar="NAME",
    help="The name to store the scores under: a new run, or one to extend.  [default: the model's]",
)
@articles_option(
    "--from",
    "after",
    metavar="T",
    help="Score only articles after T. A time before the model's cutoff needs --allow-lookahead.  "
    "[default: that cutoff]",
)
@until_option
@stacked(sample_options, dry_run_option, score_options, anonymize_option)
@stacked(machine_options, cluster_options, view_options)
def score(**options: Any) -> None:
    """Score the news with a model, and measure the signal.

    NAME is a model that you fitted or registered, or one from the catalogue, such as gpt2. It scores the articles
    after its cutoff, and the command prints their IC (rank correlation with the forward return) and long-short return.

    A language model's score is the log-odds that it continues a prompt about the article with "rise" rather than
    "fall", or words like them. A classifier or a head needs no prompt. For an adapter, the model that it started from
    scores the same articles, to show what the adapter added.

    Repeating the command computes only what is missing, so it also resumes a job that was interrupted.

    \b
    Example: palm score palm-2020 --per-day 25
    """
    click.echo(palm.score(open_view(options), **arguments(options)))


@main.command()
@click.option(
    "--from",
    "start",
    required=True,
    metavar="T",
    help=f"Fit for the first time as of T, and score the articles after it. T is {TIME}.",
)
@click.option(
    "--every",
    type=click.Choice(["year", "quarter", "month"]),
    required=True,
    help="Refit at the end of each calendar year, quarter or month.",
)
@click.option("--name", default="walk", metavar="RUN", help="The name to store the scores under.")
@click.option(
    "--base",
    metavar="NAME",
    help="The model that every fit starts from. With --head, `words` uses word counts.  "
    "[default: at each refit, the registered model with the latest cutoff before it, else gpt2]",
)
@until_option
@stacked(sample_options, dry_run_option, fit_options, score_options, machine_options, cluster_options)
@stacked(store_option, asof_option)
def walk(**options: Any) -> None:
    """Run a walk-forward backtest: fit, score, then refit.

    Fits an adapter or a head as `palm fit` does, scores the news until the end of the period, and fits again as of
    then. All periods go into one out-of-sample run. A walk of adapters also makes RUN-base, the same walk without
    them, to compare with.

    After new data arrives, repeat the command: it does only the new work. A walk never refits an adapter, and never
    rescores a period once the next one has begun. To include articles that arrived late, walk under a new --name.

    \b
    Examples:
      palm walk --from 2020-12-31 --until 2023-12-31 --every quarter
      palm walk --from 2020-12-31 --every quarter --head ridge --base words --name words
    """
    click.echo(palm.walk(open_view(options), **arguments(options)))


@main.command()
@click.argument("run")
@click.option(
    "--sql",
    required=True,
    metavar="QUERY",
    help="A query over the views of `pitstore sql` that returns article_id and score. Higher means more bullish.",
)
@articles_option("--from", "after", metavar="T", help="Score only articles after T.  [default: all articles]")
@until_option
@stacked(sampling("all"), dry_run_option, store_option, asof_option, load_option)
def rule(**options: Any) -> None:
    """Score the news with a SQL query, such as a word list.

    The scores are stored as the run RUN. Each article gets the score that the query gives just before the first open
    or close after it, so the query cannot see the future, whatever it joins or averages. A query that does more than
    read each article by itself is run again for every open and close, so narrow it with --from.

    \b
    Example: palm rule beats --sql "select article_id, (text ilike '%beats%')::integer as score from articles"
    """
    click.echo(palm.rule(open_view(options), **plain_arguments(options)))


@main.command()
@click.argument("run")
@click.argument("base_run", metavar="OTHER_RUN")
@stacked(view_options, slice_options, format_options)
def compare(run: str, base_run: str, form: str | None, output: str | None, **options: Any) -> None:
    """Test whether one run beats another.

    Shows RUN's gain over OTHER_RUN in IC, with a 95% interval, and in long-short return, on the articles that both
    scored. Each run is labelled enforced if the store controlled all of its inputs, or declared if it has to take
    your word, as for scores from a file.

    \b
    Example: palm compare palm-2020 gpt2
    """
    gains = palm.compare(open_view(options), run, base_run)
    if is_on_screen(form, output):
        click.echo(gains)
        return
    for warning in gains.warnings():
        click.echo(warning, err=True)
    write_frame(gains, form, output)


main.add_command(report)
main.add_command(leaderboard)


@main.command()
@click.argument("run")
@stacked(device_option, store_option, asof_option, format_options)
def signals(run: str, device: str | None, form: str | None, output: str | None, **options: Any) -> None:
    """Rank the tickers on the latest trading day's news.

    Scores all of that day's articles in the way that RUN was scored, and ranks the tickers by their mean score, the
    most bullish first. Beside each ticker are its rank and score on the previous trading day with news. Below the
    table are the tickers that joined or left the ranking. RUN itself does not change.

    \b
    Example: palm signals walk
    """
    from palm.jobs.signal_changes import in_words

    ranking = palm.signals(open_view(options), run, device=device)
    write_frame(ranking, form, output)
    click.echo(in_words(ranking), err=not is_on_screen(form, output))


main.add_command(study)
main.add_command(probe)
main.add_command(cache)


@main.command()
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="palm-demo",
    help="The folder for the demo's own store.",
)
@memory_option
def demo(folder: Path) -> None:
    """Try the whole workflow on a small synthetic data set.

    Fits an adapter on distilgpt2, which is downloaded at its first use, scores the later news, and shows an attempt
    at look-ahead being refused. It also shows a head trained on returns, and a feed whose clock is caught as early.
    The demo has stores of its own, and leaves yours alone.

    \b
    Example: palm demo
    """
    from palm.demo import run

    for text in run(folder, memory=click.get_current_context().meta.get("memory")):
        click.echo(text)
