"""How the columns of the analyses read in a study's report: in the paper's units."""

import pandas as pd

from palm.columns import Column
from palm.gains import BOOTSTRAP_INTERVAL
from palm.reports.page import Block, Callout, PageTable
from palm.studies.statistics import FEWEST_FOR_SLOPE, FEWEST_FOR_WILCOXON, FEWEST_MONTHS

MEASURES = {"ic": ("IC", 1000), "annual_return": ("return", 100), "sharpe": ("Sharpe", 1)}
MEASURES |= {"ic_gain": ("IC gain", 1000), "return_gain": ("return gain", 100), "sharpe_gain": ("Sharpe gain", 1)}
MEASURES |= {f"base_{name}": (f"unadapted {title}", scale) for name, (title, scale) in list(MEASURES.items())[:3]}
COLUMNS = {
    **{name: Column(title, "+.2f" if "gain" in name else ".2f", scale) for name, (title, scale) in MEASURES.items()},
    **{name: Column(name.replace("_", " "), ",.0f") for name in ("days", "articles", "texts", "tickers", "no_return")},
    **{name: Column(f"median {name.replace('_', ' ')}", ",.0f") for name in ("articles_a_day", "tickers_a_day")},
    "checkpoints": Column("n"),
    "staleness_years": Column("age, years", ".1f"),
    "low": Column("95% from", "+.2f", 1000),
    "high": Column("to", "+.2f", 1000),
    "p_bootstrap": Column("bootstrap p, one-sided", ".3f"),
    "p_wilcoxon": Column("Wilcoxon p", ".2g"),
    "ic_wins": Column("IC wins", ".0%"),
    "return_wins": Column("return wins", ".0%"),
    "sharpe_wins": Column("Sharpe wins", ".0%"),
    "difference": Column("IC gain less the headline's", "+.2f", 1000),
    "difference_low": Column("95% from", "+.2f", 1000),
    "difference_high": Column("to", "+.2f", 1000),
    "difference_p_wilcoxon": Column("Wilcoxon p", ".2g"),
    "eligible_ic": Column("its suite's eligible ones", ".2f", 1000),
    "validation_ic": Column("validation IC", ".2f", 1000),
    "is_chosen": Column("chosen"),
    "scaled_slope": Column("slope a year", "+.3f"),
    "scaled_se": Column("s.e.", ".3f"),
    "t": Column("t", "+.2f"),
    "p": Column("p", ".3f"),
    "base_score": Column("unadapted score", "+.3f"),
    "score": Column("adapted score", "+.3f"),
    "shift": Column("shift", "+.2f"),
    "base_rank": Column("unadapted rank"),
    "forward_return": Column("return that followed", "+.2%"),
    "n_articles": Column("articles", ","),
    "share_before": Column("in articles before the cutoff", ".2%"),
    "share_after": Column("after", ".2%"),
    "published": Column("published", ".3g"),
    "ours": Column("ours", ".3g"),
}
GAIN = "checkpoints ic_gain low high ic_wins return_gain sharpe_gain"
DIFFERENCE = "difference difference_low difference_high"
NEEDS = {
    "low": f"Too few months for an interval where it is blank: the bootstrap needs {FEWEST_MONTHS}.",
    "p_wilcoxon": f"Too few checkpoints for the Wilcoxon test where it is blank: it needs {FEWEST_FOR_WILCOXON}.",
    "scaled_slope": f"Too few checkpoints for a regression: each needs {FEWEST_FOR_SLOPE}, of differing age.",
}
NEEDS["difference_p_wilcoxon"] = NEEDS["p_wilcoxon"]
UNITS = {1000: "IC × 1000", 100: "annual return in percent"}


def table(name: str, frame: pd.DataFrame, shown: str, caption: str, *, is_folded: bool = False) -> list[Block]:
    """A table of the columns named in `shown`, and a note for each statistic that has too little behind it."""
    names = shown.split()
    columns = {column: COLUMNS.get(column, Column(column.replace("_", " "))) for column in names}
    is_marked = "is_lookahead" in frame and frame["is_lookahead"].any()
    if is_marked:
        frame = frame.assign(mark=marks(frame))
        columns = {names[0]: columns[names[0]], "mark": Column("")} | columns
    notes = [
        text for column, text in NEEDS.items() if column in names and column in frame and frame[column].isna().any()
    ]
    scales = {column.scale for column in columns.values()}
    if units := "; ".join(unit for scale, unit in UNITS.items() if scale in scales):
        caption = f"{caption.rstrip('.')} ({units})."
    if "low" in names or "difference_low" in names:
        caption = f"{caption} {BOOTSTRAP_INTERVAL}"
    return [PageTable(name, frame, columns, caption, is_folded), *([Callout(" ".join(notes))] if notes else [])]


def slopes(name: str, frame: pd.DataFrame, caption: str) -> list[Block]:
    """Regressions of several measures, each slope in its measure's unit."""
    titles, scales = map(list, zip(*frame["measure"].map(MEASURES), strict=True))
    scaled = frame.assign(quantity=titles, scaled_slope=frame["slope"] * scales, scaled_se=frame["se"] * scales)
    blocks = table(
        name,
        scaled,
        "suite quantity checkpoints scaled_slope scaled_se t p",
        f"{caption} ({'; '.join(UNITS.values())}).",
    )
    return blocks[1:] if frame["slope"].isna().all() else blocks


def marks(frame: pd.DataFrame) -> pd.Series:
    return frame["is_lookahead"].map({True: "LOOK-AHEAD", False: ""})
