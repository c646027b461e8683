"""`palm signals`: the latest trading date's ranking of tickers, before any return exists."""

import json
from datetime import timedelta
from itertools import pairwise
from typing import Any

import pandas as pd

from palm.jobs import score as scoring
from palm.jobs import walk as walking
from palm.machine import Machine
from pitstore import InputError, View

RANKING = """
    select
        rank() over (order by avg(score order by score) desc) as rank,
        ticker,
        avg(score order by score) as score,
        count(*) as n_articles,
        trading_date
    from (from scores where run = ? qualify trading_date = max(trading_date) over ())
    group by trading_date, ticker
    order by rank, ticker
"""
LONGEST_CLOSURE = timedelta(days=31)


def signals(view: View, run: str, *, device: str | None = None) -> pd.DataFrame:
    """Rank the tickers by their mean score over all of the latest trading date's articles, the most bullish first.

    The scores go to the run RUN-signals, so that RUN keeps to its sample. Outside scores are ranked as they stand.
    """
    rows = view.sql("select checkpoint, settings from runs where run = ?", [run])
    if rows.empty:
        raise InputError(
            f"There is no run named {run!r} as of {view.show(view.asof)}. `pitstore status` lists the runs."
        )
    settings = json.loads(rows["settings"][0])
    if "readout" in settings:
        run = _score_latest(view, run, rows["checkpoint"].dropna().tolist(), settings, device)
    ranking = view.unpinned().arrow(RANKING, [run]).to_pandas()
    if ranking.empty:
        raise InputError(f"{run} has no scores as of {view.show(view.asof)}.")
    return ranking


def _score_latest(view: View, name: str, own: list[str], settings: dict[str, Any], device: str | None) -> str:
    models = [view.lineage(own[0])[-1]] if own else walking.pieces(view, name)
    source, filters = view.pinned(), {part: settings[part] for part in ("feeds", "tickers")}
    [newest] = source.arrow(
        "select max(available_at) from articles where ($feeds is null or feed in $feeds::varchar[])"
        " and ($tickers is null or ticker in $tickers::varchar[])",
        filters,
    )[0].to_pylist()
    if not models or newest is None or newest <= models[0].cutoff:
        raise InputError(f"There is no article after the cutoff of {name}, as of {view.show(view.asof)}.")
    if "every" in settings and len(due := walking.refit_dates(view, models[-1].cutoff, newest, settings["every"])) > 1:
        raise InputError(f"{name} is due for its refit of {view.show(due[1])}. Repeat its `palm walk` command first.")
    articles = source.articles(newest - LONGEST_CLOSURE, **filters)
    articles = articles[articles["trading_date"] == articles["trading_date"].max()]
    if settings.get("anonymized"):
        from palm.scorers.masking import mask

        articles = mask(source, articles)
    run = view.plan_walk(f"{name}-signals", settings | {"per_day": None, "signals_of": name, "from": models[0].cutoff})
    machine = Machine(device, settings["precision"], settings.get("norm_eps"))
    for model, (start, end) in zip(models, pairwise([*(model.cutoff for model in models), newest]), strict=True):
        piece = articles[articles["available_at"].between(start, end, inclusive="right")]
        if len(piece):
            scoring.complete(source, scoring.plan(view, run, model, piece), machine)
    return run.name
