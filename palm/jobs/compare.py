"""`palm compare`: any two runs, paired on the articles that both scored."""

import pandas as pd

from palm.columns import Column, terminal_table
from palm.gains import (
    GAIN_COLUMNS,
    REACTION_GAIN_COLUMNS,
    T_INTERVAL,
    about_the_reaction,
    gains_in_terminal,
    with_t_interval,
)
from palm.jobs.described import DescribedFrame
from palm.jobs.run_names import check_run_name
from pitstore import InputError, LookaheadError, View
from pitstore.terminal import count, wrap
from pitstore.terms import SAFE_TARGETS

# The second run can be any run, so it is not called a base.
COLUMNS = GAIN_COLUMNS | {"base_ic": Column("other's IC", "+.4f")}
REACTION_COLUMNS = REACTION_GAIN_COLUMNS | {"base_reaction_ic": Column("other's reaction IC", "+.4f")}
SHARED = """
    select
        coalesce(sum(n), 0)::bigint as n_articles,
        coalesce(sum(n_known), 0)::bigint as n_with_return,
        max(n_known) as most_in_a_day
    from (
        select count(*) as n, count(own.forward_return) as n_known
        from scores as own
        inner join scores as other using (article_id, trading_date)
        where own.run = ? and other.run = ?
        group by trading_date
    )
"""


def compare(view: View, run: str, base_run: str) -> DescribedFrame:
    """`run` minus `base_run`: a row of `run_gains` for each safe target, with a 95% t interval of the IC gain.

    `is_suspect` is true if either run is. `attrs["caveats"]` has all that has to be said of them before any figure,
    and `attrs["slice"]` what the view's slice does. The columns of the reaction, which is not tradable, stand beside.
    """
    check_run_name(run)
    check_run_name(base_run)
    view = view.pinned()
    gains = _under_each_target(view, run, base_run)
    assurance, caveats = view.assess([run, base_run])
    if not gains["days"].any():
        for caveat in caveats:
            if caveat.kind == "tainted":
                raise LookaheadError(str(caveat))
        raise InputError(_why_no_day(view.of_runs([run, base_run]), run, base_run))
    gains = with_t_interval(gains).assign(
        assurance=assurance[run],
        base_assurance=assurance[base_run],
        is_suspect=any(caveat.kind == "suspect" for caveat in caveats),
    )
    gains.attrs["caveats"] = [str(caveat) for caveat in caveats]
    gains.attrs["slice"] = view.of_runs([run, base_run]).slice_note()
    return DescribedFrame.of(gains, _in_words(gains))


def _under_each_target(view: View, run: str, base_run: str) -> pd.DataFrame:
    """The reaction has no target, so it is measured once."""
    rows = [view.compare(run, base_run)]
    for target in SAFE_TARGETS:
        if target != view.target:
            own = view.with_target(target).compare(run, base_run, with_reaction=False)
            rows.append(own.join(rows[0].drop(columns=own.columns)))
    return pd.concat(rows, ignore_index=True)


def _in_words(gains: pd.DataFrame) -> str:
    first = gains.iloc[0]
    pair = f"{first['run']} ({first['assurance']}) over {first['base_run']} ({first['base_assurance']})"
    table = gains_in_terminal(gains, T_INTERVAL, COLUMNS)
    sections = [f"Gain of {pair}, on the articles that both scored:\n{table}"]
    if gains["reaction_ic"].notna().any():
        table = terminal_table(gains[:1], REACTION_COLUMNS)  # the reaction has no target, so one row says it all
        sections.append(f"{table}\n{wrap(about_the_reaction(*gains['target']))}")
    return "\n\n".join(sections)


def _why_no_day(view: View, run: str, base_run: str) -> str:
    [shared] = view.arrow(SHARED, [run, base_run]).to_pylist()
    if not view.slice.is_whole and view.whole().compare(run, base_run)["days"].any():
        why = "The slice leaves too few articles: a day needs 8 that both scored, with returns and scores that differ."
    elif not shared["n_articles"]:
        why = "They have no article in common. Score both on the same window, with the same --per-day."
    elif not shared["n_with_return"]:
        why = f"None of their {count(shared['n_articles'], 'shared article')} has a known return. Ingest their prices."
    elif shared["most_in_a_day"] < 8:
        why = (
            f"A day needs 8 shared articles with a known return, and they have at most {shared['most_in_a_day']}. "
            "Score more articles a day, with the same --per-day for both."
        )
    else:
        why = (
            "On each day that they share, one of them has too few distinct scores to rank by. A day needs 2, or 4 if "
            "both runs use the paper's prompt or were stored by release 0.1.0. If that release ingested them from a "
            "file, ingest them again under a new --run."
        )
    return f"{run} and {base_run} have no trading day on which they can be compared. {why} {view.slice_note()}".rstrip()
