"""A run's tear sheet. Every number on it is read from a view in `sql/desk/`; this file only lays them out."""

from functools import partial

import pandas as pd

from palm.columns import Column, typeset
from palm.gains import GAIN_COLUMNS, REACTION_GAIN_COLUMNS, T_INTERVAL, about_the_reaction, with_t_interval
from palm.jobs.score_result import no_measurable_day
from palm.reports import tear_sheet_plots as draw
from palm.reports.desk import Desk
from palm.reports.page import Block, Callout, Page, PageTable, Section
from palm.reports.plots import plot
from palm.reports.referee import referee
from palm.reports.tear_sheet_answers import answers, warnings
from palm.reports.tear_sheet_columns import COSTS, DAYS, ERROR, IC, MEASURES
from palm.short_runs import few_days_note
from pitstore import View
from pitstore.terms import DEFAULT_COST_BPS

MOST_BARS = 24


def tear_sheet(view: View, run: str, cost_bps: float = DEFAULT_COST_BPS) -> Page:
    """Judge a run as a desk would, at a cost in basis points of all that is bought and sold."""
    return lay_out(Desk.read(view.pinned().with_cost(cost_bps), run))


def lay_out(desk: Desk) -> Page:
    view, run = desk.view, desk.state.name
    subtitle = f"{view.target} returns; {desk.state.assurance}"
    if desk["summaries"].empty:
        opening = [*warnings(desk), Callout(no_measurable_day(is_sliced=bool(view.slice_note())), "warning")]
        sections = [Section("Summary", opening), _coverage(desk)]
    else:
        overall = desk["summaries"].iloc[0]  # by article
        subtitle = f"{overall['first_date']:%Y-%m-%d} to {overall['last_date']:%Y-%m-%d}, {subtitle}"
        sections = [_summary(desk), *_reaction(desk), _ic(desk)]
        if not desk["fifths"].empty:  # which needs a day with 8 tickers
            sections += [_decay(desk), _quantiles(desk)]
        sections += [*referee(desk), _costs(desk), _concentration(desk, overall["annual_return"]), _coverage(desk)]
    page = Page(f"Tear sheet of {run}", subtitle, sections, desk.runs)
    if not desk["summaries"].empty:
        page.note_beside_sharpe(few_days_note(desk["summaries"]["days"].iloc[0]))
    if desk.is_lookahead:
        page.mark_lookahead()
    if not view.slice.is_whole:
        page.mark_sliced(view.slice.with_cost(desk["slice"].to_dict("records")), str(view.slice))
    return page


def _summary(desk: Desk) -> Section:
    cost_bps = desk["summaries"]["cost_bps"].iloc[0]
    weights = f"weighted by {desk.view.slice.weight}" if desk.view.slice.weight else "in equal weights"
    growth = plot(
        f"The book is long the articles above the day's mean score and short those below, {weights}. "
        "Its returns are compounded.",
        partial(draw.performance, desk["book"], desk.base_book(), cost_bps),
        panels=2,
    )
    return Section("Summary", [*warnings(desk), *answers(desk), growth, _measures(desk["summaries"]), *_gain(desk)])


def _measures(summaries: pd.DataFrame) -> PageTable:
    caption = (
        "Per article, a ticker is held once for each of its articles. Per ticker-day, it is held once, by their mean "
        "score. The implied information ratio (IR) is IC × √(252 × tickers a day)."
    )
    return PageTable("summary", summaries, {"unit": Column("position per")} | MEASURES, caption)


def _gain(desk: Desk) -> list[Block]:
    base_run = desk.state.base_run
    if base_run is None:
        return []
    gains = with_t_interval(desk.view.compare(desk.state.name, base_run))
    caption = f"Against the base run, {base_run}, on the articles that both scored. {T_INTERVAL}"
    blocks: list[Block] = [PageTable("gain", gains, GAIN_COLUMNS, caption)]
    if gains["reaction_ic"].notna().any():
        caption = "The same for the reaction, which is not tradable."
        blocks.append(PageTable("reaction-gain", gains, REACTION_GAIN_COLUMNS, caption))
    return blocks


def _reaction(desk: Desk) -> list[Section]:
    blocks: list[Block] = []
    if not desk["events"].empty:
        tradable = "from the open of day 0" if desk.view.target == "open-close" else "after the close of day 0"
        caption = (
            "Close-to-close returns around each ticker's news, less the mean of the day's tickers. Day 0 is the "
            f"article's trading date: only what comes {tradable} could have been earned."
        )
        columns = {
            "quantile": Column("quintile"),
            "session": Column("event day"),
            "days": DAYS,
            "abnormal_return": Column("abnormal return, bp", "+.1f", 1e4),
            "abnormal_return_nw_se": Column(ERROR.title, ".1f", 1e4),
            "cumulative_return": Column("cumulative, bp", "+.1f", 1e4),
        }
        blocks.append(plot(caption, partial(draw.event_time, desk["events"], desk.view.target)))
        blocks.append(PageTable("event-time", desk["events"], columns, "Every event day", is_folded=True))
    if not desk["reaction"].empty:
        reaction = desk["reaction"].assign(outcome="reaction (not tradable)")
        drift = desk["summaries"][:1].assign(outcome="forward return")
        both = pd.concat([reaction, drift], join="inner", ignore_index=True)
        columns = {"outcome": Column("scores against")} | MEASURES
        blocks.append(
            PageTable("reaction", both, columns, f"One position per article. {about_the_reaction(desk.view.target)}")
        )
    return [Section("Reaction and drift", blocks)] if blocks else []


def _ic(desk: Desk) -> Section:
    book, periods = desk["book"], desk["periods"]
    by_period = {period: periods[periods["period"] == period] for period in ("month", "quarter", "year")}
    bars = next((rows for rows in by_period.values() if len(rows) <= MOST_BARS), by_period["year"])
    caption = (
        "The daily rank correlation of articles' scores with their returns. Whiskers are 95% Newey–West intervals."
    )
    blocks: list[Block] = [plot(caption, partial(draw.ic_over_time, book, bars), panels=2)]
    columns = {"start_date": Column("from"), "days": DAYS, "ic": IC, "ic_nw_se": ERROR}
    for period, rows in by_period.items():
        blocks.append(PageTable(f"ic-by-{period}", rows, columns, f"By {period}", is_folded=True))
    return Section("IC over time", blocks)


def _decay(desk: Desk) -> Section:
    horizons = desk["decay"]
    columns = {
        "horizon": Column("horizon, trading days"),
        "days": DAYS,
        "ic": IC,
        "ic_nw_se": ERROR,
        "day_ic": Column("IC of its last day alone", "+.4f"),
        "day_ic_nw_se": ERROR,
    }
    caption = "One score per ticker and day. Bands are 95% Newey–West intervals, where the run is long enough."
    curves = plot(caption, partial(draw.decay, horizons), panels=2)
    return Section("Decay", [curves, PageTable("decay", horizons, columns, "By horizon", is_folded=True)])


def _quantiles(desk: Desk) -> Section:
    means, daily = desk["fifths"], desk["daily_fifths"]
    horizons = desk["spreads"].join(desk["decay"].set_index("horizon")[["days", "ic", "ic_nw_se"]], on="horizon")
    columns = {
        "horizon": Column("horizon, trading days"),
        **{f"excess_{fifth}": Column(f"quintile {fifth}", "+.1f", 1e4) for fifth in draw.FIFTHS},
        "spread": Column("5 − 1", "+.1f", 1e4),
        "spread_nw_se": Column(ERROR.title, ".1f", 1e4),
    }
    caption = (
        "One score per ticker and day. Returns are in excess of the mean of the day's tickers. "
        "Whiskers are 95% Newey–West intervals."
    )
    blocks: list[Block] = [
        plot(caption, partial(draw.quantiles, means, daily), panels=2),
        PageTable("quantiles", horizons, columns, "Mean excess return over the whole horizon, in basis points."),
    ]
    return Section("Quantiles", blocks)


def _costs(desk: Desk) -> Section:
    book, summaries = desk["book"], desk["summaries"]
    turnover = "Turnover is all that is bought and sold, as a share of the book: 200% replaces it whole."
    caption = (
        f"Net of {summaries['cost_bps'].iloc[0]:g} bp of what is traded, with no cost of borrowing. The long and "
        "short sides need not be equal. Beta is measured against the mean return of the day's tickers."
    )
    blocks: list[Block] = [
        plot(turnover, partial(draw.trading, book, summaries), panels=2),
        PageTable("costs", summaries, {"unit": Column("position per")} | COSTS, caption),
    ]
    persistence = desk["persistence"]
    if not persistence.empty:
        mean = typeset(persistence["autocorrelation"].mean(), "+.2f")
        blocks.append(
            f"The rank autocorrelation of tickers' scores, from one trading day to the next, averages {mean}."
        )
    return Section("Turnover and costs", blocks)


def _concentration(desk: Desk, annual_return: float) -> Section:
    largest = desk["largest"]
    columns = {
        "trading_date": Column("trading date"),
        "ticker": Column("ticker"),
        "forward_return": Column("return", "+.1%"),
        "weight": Column("weight", "+.1%"),
        "contribution": Column("contribution to annual return", "+z.2%"),
        "annual_return_without": Column("annual return without it and those above", "+z.2%"),
    }
    caption = "Stock returns ranked by absolute size, gains and losses alike. One position per article, before costs."
    curve = plot(caption, partial(draw.concentration, largest, annual_return), height=2.4)
    return Section(
        "The largest returns",
        [curve, PageTable("largest-returns", largest[:10], columns, "The largest stock returns in the book.")],
    )


def _coverage(desk: Desk) -> Section:
    days = desk["coverage"]
    if days.empty:
        within = "" if desk.view.slice.is_whole else " within this slice"
        return Section("Coverage", [f"The run has no scores{within} as of this time."])
    titles = {
        "sessions": "trading days",
        "is_counted": "days with enough articles",
        "n_available": "articles in the store",
        "n_scored": "scored",
        "n_with_return": "with a return",
        "n_missing": "return missing",
        "n_pending": "return not yet known",
    }
    totals = days.assign(sessions=1)[list(titles)].sum().to_frame().T
    caption = (
        "A missing return is a delisting, a gap or a ticker without prices. Those articles are in no figure above."
    )
    table = PageTable("coverage", totals, {name: Column(title, ",") for name, title in titles.items()}, caption)
    chart = plot("From the run's first score to its last.", partial(draw.coverage, days), height=2.6)
    return Section("Coverage", [chart, table])
