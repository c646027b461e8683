"""`palm compare`: any two runs, paired on the articles that both scored."""

import pandas as pd

from palm.gains import with_t_interval
from pitstore import InputError, LookaheadError, View
from pitstore.terms import SAFE_TARGETS


def compare(view: View, run: str, base_run: str) -> pd.DataFrame:
    """`run` minus `base_run`: a row of `run_gains` for each safe target, with a 95% t interval of the IC gain.

    `is_suspect` is true if either run is. `attrs["caveats"]` has all that has to be said of them before any figure.
    """
    view = view.pinned()
    targets = dict.fromkeys([view.target, *SAFE_TARGETS])
    gains = pd.concat([view.with_target(target).compare(run, base_run) for target in targets], ignore_index=True)
    assurance, caveats = view.assess([run, base_run])
    if not gains["days"].any():
        for caveat in caveats:
            if caveat.kind == "tainted":
                raise LookaheadError(str(caveat))
        raise InputError(
            f"{run} and {base_run} share no day with 8 articles that both scored, 4 distinct scores and known returns. "
            "Score both on the same window, with the same --per-day."
        )
    gains = with_t_interval(gains).assign(
        assurance=assurance[run],
        base_assurance=assurance[base_run],
        is_suspect=any(caveat.kind == "suspect" for caveat in caveats),
    )
    gains.attrs["caveats"] = [str(caveat) for caveat in caveats]
    return gains
