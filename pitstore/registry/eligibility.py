"""Decides whether using a checkpoint is look-ahead. Every job, ingest and recording asks here, and nowhere else.

Each `check_` function refuses look-ahead, unless the vantage allows it. It then returns True: the result is marked.
"""

from datetime import datetime

from pitstore.errors import LookaheadError
from pitstore.reading.vantage import Vantage
from pitstore.registry.checkpoints import Lineage, Named, knows_until, unchecked_lineage

ON_PURPOSE = "To look ahead on purpose, pass --allow-lookahead; the result is marked."


def lineage(vantage: Vantage, checkpoint: Named, *, even_if_tainted: bool = False) -> Lineage:
    """Return a checkpoint after its ancestors, or refuse it."""
    found = unchecked_lineage(vantage, checkpoint)
    check_use(vantage, found, even_if_tainted=even_if_tainted)
    return found


def check_use(vantage: Vantage, lineage: Lineage, *, even_if_tainted: bool = False) -> bool:
    """May this checkpoint be used at all, as of the vantage's time?"""
    own, latest = lineage[-1], max(reversed(lineage), key=lambda link: link.cutoff)
    if latest.cutoff > vantage.asof:
        whose = "its cutoff" if latest is own else f"the cutoff of its ancestor {latest.name!r}"
        return _object(
            vantage,
            f"The checkpoint {own.name!r} is not eligible as of {vantage.show(vantage.asof)}: "
            f"{whose} is {vantage.show(latest.cutoff)}. {ON_PURPOSE}",
        )
    if own.standing == "tainted" and not even_if_tainted:
        return _object(vantage, f"The checkpoint {own.name!r} is tainted. {own.taint} {ON_PURPOSE}")
    if own.is_lookahead:
        return _object(vantage, f"The checkpoint {own.name!r} is marked as look-ahead. {ON_PURPOSE}")
    return False


def check_scoring(vantage: Vantage, lineage: Lineage, earliest: datetime, advice: str = "") -> bool:
    """May it score articles, of which the first became available at `earliest`?"""
    if check_use(vantage, lineage):
        return True
    if earliest <= knows_until(lineage):
        return _object(
            vantage,
            f"The checkpoint {lineage[-1].name!r} has the cutoff {vantage.show(knows_until(lineage))}, so it may have "
            f"read an article available at {vantage.show(earliest)}. "
            + (advice or "Start after the cutoff, or pass --allow-lookahead to mark the run."),
        )
    return False


def check_reading(vantage: Vantage, until: datetime) -> bool:
    """May an adapter, whose cutoff will be the vantage's time, read text up to `until`?"""
    if until > vantage.asof:
        return _object(
            vantage,
            f"An adapter as of {vantage.show(vantage.asof)} cannot read text up to {vantage.show(until)}. {ON_PURPOSE}",
        )
    return False


def _object(vantage: Vantage, objection: str) -> bool:
    if not vantage.allow_lookahead:
        raise LookaheadError(objection)
    return True
