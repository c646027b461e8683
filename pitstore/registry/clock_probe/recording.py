"""Verdicts on clocks in the ledger of loads: writing them, and reading those that still stand."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pitstore.reading.vantage import Vantage
from pitstore.registry.clock_probe.findings import ClockSource, Feed
from pitstore.storage import loads
from pitstore.storage.database import Connection, records, scalar

N_WITNESSES = 50  # see `sql/clock/clock_verdicts.sql`
WITNESSES = f"""
    select article_id::varchar as article_id, available_at as stamped_at
    from _feed_articles
    where feed = ? and is_date_only = ? and (?::varchar is null or publisher = ?)
    order by hash(article_id), article_id
    limit {N_WITNESSES}
"""
NEWEST_EVIDENCE = "select greatest((select max(available_at) from _articles), (select max(available_at) from _returns))"
ANY_EARLY = "select exists(from _recorded_clocks where verdict = 'early')"
EARLY = "select feed, load, evidence from clock_verdicts where verdict = 'early' order by feed"


def describe(connection: Connection, vantage: Vantage, feeds: Sequence[Feed]) -> list[dict[str, Any]]:
    """What to record of each feed. A verdict is as-of like the newest article or return that it may rest on."""
    available_at = scalar(connection, NEWEST_EVIDENCE)
    return [
        {
            "feed": feed.name,
            "verdict": feed.verdict,
            "p_value": feed.p_value,
            "available_at": available_at,
            "evidence": {"finding": feed.finding, "load": vantage.load, "sources": list(map(_evidence, feed.sources))},
            "witnesses": _witnesses(connection, feed),
        }
        for feed in feeds
    ]


def _evidence(source: ClockSource) -> dict[str, Any]:
    names = ("publisher", "is_date_only", "n_articles", "n_reports", "verdict", "p_value", "catches")
    return {
        **{name: getattr(source, name) for name in names},
        "test": source.test._asdict() if source.test else None,
        "error": source.error._asdict() if source.error else None,
    }


def _witnesses(connection: Connection, feed: Feed) -> list[dict[str, Any]]:
    return [
        witness
        for source in feed.deciding
        for witness in records(
            connection, WITNESSES, [feed.name, source.is_date_only, source.publisher, source.publisher]
        )
    ]


def record(vantage: Vantage, verdicts: Sequence[dict[str, Any]]) -> list[str]:
    """Append a load for each verdict, so that each can be withdrawn. Returns what the user should know of that."""
    if not verdicts:
        return []
    if not vantage.database.is_writable:
        return ["The store is read-only, so nothing was recorded."]
    numbers = []
    with vantage.database.connect(write=True) as connection:
        for verdict in verdicts:
            numbers.append(str(loads.next_load(connection)))
            loads.append(connection, "verdict", f"the feed {verdict['feed']}: {verdict['verdict']}", verdict)
    notes = [f"Recorded as {'load' if len(numbers) == 1 else 'loads'} {', '.join(numbers)}."]

    milder = {verdict["feed"] for verdict in verdicts if verdict["verdict"] != "early"}
    return notes + [
        f"An earlier probe (load {row['load']}) found the timestamps of {row['feed']} early. Some are still "
        f"uncorrected, so that verdict stands. If it was mistaken: pitstore withdraw {row['load']}"
        for row in standing_early(replace(vantage, load=None))
        if row["feed"] in milder
    ]


def standing_early(vantage: Vantage) -> list[dict[str, Any]]:
    """The recorded verdicts of early stamps that have not lapsed."""
    with vantage.connect(ANY_EARLY) as connection:
        if not scalar(connection, ANY_EARLY):
            return []
    return [row | {"evidence": json.loads(row["evidence"])} for row in vantage.records(EARLY)]
