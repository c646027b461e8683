"""`palm leaderboard`: the runs, ranked on the days that they share, against the best that luck would give."""

from collections.abc import Iterable

import pandas as pd

from palm.columns import Column, mark_lookahead, terminal_table
from palm.jobs.described import DescribedFrame
from palm.jobs.run_kinds import Signals
from palm.jobs.run_names import check_run_name
from palm.short_runs import few_days_note
from pitstore import InputError, View
from pitstore.terminal import count, listing, wrap

SIGNIFICANT = 0.95
COLUMNS = {
    "rank": Column("rank"),
    "run": Column("run"),
    "ic": Column("IC", "+.4f"),
    "ic_se": Column("s.e.", ".4f"),
    "annual_return": Column("annual return", "+.1%"),
    "sharpe": Column("Sharpe", "+.2f"),
    "deflated_sharpe": Column("deflated Sharpe", ".3f"),
    "own_days": Column("days in its whole run", ","),
}


def leaderboard(view: View, runs: str | Iterable[str] | None = None) -> DescribedFrame:
    """The rows of the `leaderboard` view for these runs, by default all, the best first. Every try counts either way.

    `attrs["caveats"]` has all that has to be said of them before any figure, and `attrs["slice"]` what the view's
    slice does.
    """
    view = view.pinned()
    if runs is None:
        runs = []
    names = list(runs) if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    if names:
        _check_are_tries(view, names)
    chosen = view.of_runs(names) if names else view
    board = chosen.arrow("from leaderboard order by rank, run").to_pandas().astype({"rank": "Int64"})
    if board.empty:
        raise InputError(
            f"There is no run to rank as of {view.show(view.asof)}. `palm score` or `palm rule` makes one."
        )
    caveats = view.assess(board["run"].tolist()).caveats
    board["is_suspect"] = board["run"].isin([caveat.run for caveat in caveats if caveat.kind == "suspect"])
    board.attrs["caveats"] = [*map(str, caveats), *_declared(board)]
    board.attrs["slice"] = view.of_runs(board["run"]).slice_note()
    return DescribedFrame.of(board, "\n".join([_ranking(board), *map(wrap, remarks(board))]))


def _check_are_tries(view: View, names: list[str]) -> None:
    shown = {state.name: state for state in view.runs()}
    for name in names:
        check_run_name(name)
        state = shown.get(name) or view.run(name)  # which says why the view does not show it
        if state.kind == Signals.NAME:
            own = state.settings["signals_of"]
            raise InputError(f"{name} only holds the scores of `palm signals {own}`. Rank {own} in its place.")


def _declared(board: pd.DataFrame) -> list[str]:
    names = board.loc[board["assurance"] == "declared", "run"].tolist()
    if not names:
        return []
    return [f"DECLARED: {listing(names)}. The store cannot vouch for scores from a file or from code of your own."]


def _ranking(board: pd.DataFrame) -> str:
    """The table of the ranked runs, and how to read it."""
    ranked = board[board["rank"].notna()]
    if ranked.empty:
        return (
            "No run has a Sharpe ratio yet. A run needs two trading days, each with 8 articles whose returns are "
            "known and whose scores are not all equal."
        )
    best = ranked.iloc[0]
    heading = (
        f"Ranked by Sharpe ratio before costs, on {best['target']} returns,\n"
        f"over {best['days']:,} shared days from {best['first_date']:%Y-%m-%d} to {best['last_date']:%Y-%m-%d}:"
    )
    return "\n".join([heading, terminal_table(mark_lookahead(ranked, "run"), COLUMNS), _against_luck(ranked)])


def _against_luck(ranked: pd.DataFrame) -> str:
    best = ranked.iloc[0]
    winners = ranked.loc[ranked["deflated_sharpe"] >= SIGNIFICANT, "run"].tolist()
    luck = (
        f"This store has tried {count(best['n_trials'], 'run')}, dropped ones included. By luck alone, the best of "
        f"them would show a Sharpe ratio of about {best['luck_sharpe']:.2f}. "
        "The deflated Sharpe ratio is the probability that a run's true ratio is above that."
    )
    return f"{wrap(luck)}\nSignificant, at {SIGNIFICANT} or more: {listing(winners) or 'none'}."


def remarks(board: pd.DataFrame) -> list[str]:
    """What has to be said after the figures: which runs have none, and whether the days are few."""
    is_ranked = board["rank"].notna()
    unranked = [f"{row.run} ({count(row.own_days, 'day')})" for row in board[~is_ranked].itertuples()]
    notes = [few_days_note(board["days"].max())] if is_ranked.any() else []
    lopsided = [
        f"{row.run} (net exposure {row.net_exposure:+.0%}, balanced Sharpe {row.balanced_sharpe:+.2f})"
        for row in board.dropna(subset="balanced_sharpe").itertuples()
    ]
    if lopsided:
        notes.append(
            "A book that is net long or short earns part of the market's return. So for these runs, the deflated "
            f"Sharpe ratio is that of a book with equal long and short sides: {listing(lopsided)}."
        )
    if unranked and is_ranked.any():
        notes.append(
            f"Not ranked, for too few days in common with the others: {listing(unranked)}. "
            "To rank runs on whatever days they share, name them: palm leaderboard RUN RUN"
        )
    return [note for note in notes if note]
