"""A tear sheet's first screen: its warnings, and whether the run reads the news, can be traded and can be believed."""

import pandas as pd

from palm.columns import typeset
from palm.gains import about_the_reaction
from palm.jobs.leaderboard import SIGNIFICANT
from palm.jobs.score_result import LOPSIDED
from palm.reports.desk import Desk
from palm.reports.page import Block, Callout
from palm.reports.tear_sheet_columns import COSTS, IC, MEASURES
from palm.reports.tear_sheet_plots import Z_95
from palm.short_runs import few_days_note
from pitstore.terminal import count

FEWEST_DAYS = 20  # to judge an IC
LOOKAHEAD = "LOOK-AHEAD: these figures use information that was not available at the time."
NO_EVIDENCE = "These figures cannot say: see the warning above."
DECLARED = (
    "This run is declared: its scores came from a file or from your own code, so the store cannot vouch that they "
    "knew nothing of the future."
)
ASSURANCES = {
    "enforced": "The store checked that every input of its scores was available at the time.",
    "declared": "Only as far as you trust what made its scores.",
}


def warnings(desk: Desk) -> list[Block]:
    blocks: list[Block] = [Callout(str(caveat), "warning") for caveat in desk.assessment.caveats]
    if desk.is_lookahead:
        blocks.append(Callout(LOOKAHEAD, "warning"))
    if desk.state.assurance == "declared":
        blocks.append(Callout(DECLARED))
    return blocks


def answers(desk: Desk) -> list[Block]:
    overall = desk["summaries"].iloc[0]  # by article
    return [*_reading(desk), _trading(desk, overall), _believing(desk, overall), *_lopsided(overall)]


def _reading(desk: Desk) -> list[Block]:
    if desk["reaction"].empty:
        return []
    reaction = desk["reaction"].iloc[0]
    text = f"The IC with the reaction is {_judged(reaction)}. {about_the_reaction(desk.view.target)}"
    answer = _doubt(desk, reaction) or ("Yes." if reaction["ic"] > 0 else "Yes, but with the sign reversed.")
    return [Callout(text, "finding", f"Does it read the news? {answer}")]


def _trading(desk: Desk, overall: pd.Series) -> Callout:
    text = (
        f"The IC is {_judged(overall)}. The long-short book returns {_show(overall, 'annual_return')} a year before "
        f"costs, and {_show(overall, 'net_annual_return')} after {overall['cost_bps']:g} bp a trade."
    )
    if overall["break_even_bps"] > 0:
        text += f" It breaks even at a cost of {overall['break_even_bps']:.2f} bp."
    if len(desk["summaries"]) > 1:
        by_ticker = desk["summaries"].iloc[1]
        text += f" With one position for each ticker, it returns {_show(by_ticker, 'annual_return')} before costs."
    if _is_compromised(desk):
        answer = NO_EVIDENCE
    elif doubt := _doubt(desk, overall):
        answer = doubt
    elif overall["ic"] < 0:
        answer = "Not with this sign: its IC is negative."
    else:
        answer = "Perhaps." if overall["net_annual_return"] > 0 else "Not after costs."
    return Callout(text, "finding", f"Can I trade it? {answer}")


def _believing(desk: Desk, overall: pd.Series) -> Callout:
    sentences = []
    if _is_compromised(desk):
        sentences.append("Not as it stands: see the warning above.")
    else:
        sentences.append(ASSURANCES[desk.state.assurance])
    sentences.append(few_days_note(overall["days"]))
    for tries in desk["tries"].dropna().itertuples():
        sentences.append(
            f"This store has tried {count(tries.n_trials, 'run')}. Allowing for that, its deflated Sharpe ratio is "
            f"{tries.deflated_sharpe:.2f}, where {SIGNIFICANT} or more is significant."
        )
    if not desk["alphas"].empty:
        alphas = desk["alphas"]
        alpha = alphas[alphas["unit"] == alphas["unit"].iloc[0]].iloc[-1]  # against the most factors
        sentences.append(
            f"Its alpha against {alpha['model'].upper()} is {typeset(alpha['alpha'], '+.1%')} a year "
            f"(standard error {alpha['alpha_se']:.1%})."
        )
    return Callout(" ".join(filter(None, sentences)), "finding", "Can I believe it?")


def _is_compromised(desk: Desk) -> bool:
    """Whether the figures may rest on something that was not known at the time."""
    return desk.is_lookahead or any(caveat.kind != "unfinished" for caveat in desk.assessment.caveats)


def _lopsided(overall: pd.Series) -> list[Block]:
    if abs(overall["net_exposure"]) <= LOPSIDED:
        return []
    remark = (
        "The scores are skewed, so the book's sides do not balance: its net exposure is "
        f"{_show(overall, 'net_exposure')} and its beta {_show(overall, 'beta')}. Part of its return is the market's. "
        "That does not affect the IC or the quantiles."
    )
    return [Callout(remark)]


def _doubt(desk: Desk, row: pd.Series) -> str:
    """The answer, if an IC does not stand apart from zero."""
    if row["days"] < FEWEST_DAYS:
        return "Too early to say."
    if desk.view.slice.neutralize and desk["slice"]["is_mostly_tied"].any():
        return "This slice cannot tell: most scores are tied."
    return "There is no sign of it." if abs(row["ic_t"]) <= Z_95 or row["ic"] == 0 else ""


def _judged(row: pd.Series) -> str:
    """An IC, its days, and how far it is from zero."""
    if row["days"] < FEWEST_DAYS:
        judgement = "too few days to judge"
    elif pd.isna(row["ic_t"]):
        judgement = "the same on every day, so there is no variance to test it against"
    elif abs(row["ic_t"]) > Z_95:
        judgement = f"t = {_show(row, 'ic_t')}, distinguishable from zero"
    else:
        judgement = f"t = {_show(row, 'ic_t')}, not distinguishable from zero"
    return f"{IC.typeset(row['ic']) or 'unknown'} over {count(int(row['days']), 'day')} ({judgement})"


def _show(row: pd.Series, name: str) -> str:
    return (MEASURES | COSTS)[name].typeset(row[name]) or "unknown"
