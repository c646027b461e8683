"""Runs a user's SQL under the guard: once, or again and again as of several times."""

import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import duckdb

from pitstore.errors import QueryError
from pitstore.reading import frame_zones, guard, relations, slicing
from pitstore.reading.vantage import AS_USUAL, Measuring, Vantage
from pitstore.storage.database import Connection, explain, literal
from pitstore.storage.workspaces import sandbox

if TYPE_CHECKING:
    import pyarrow as pa

LONGEST_HOLD = 1.0  # seconds for which a replay keeps the store, and so a writer waiting
MOST_LISTED = 2000  # ids that are worth writing into a query, so that it may skip the other articles
# Relations that are much work for their size, each after those that it is built on.
WORTH_HOLDING = (
    "_outcomes",
    "daily_ic",
    "_article_books",
    "_article_holdings",
    "_ticker_days",
    "_paths",
    "_market_values",
    "daily_book",
    "daily_legs",
)


@contextmanager
def guarded(
    vantage: Vantage,
    queries: Sequence[str],
    frames: Mapping[str, Any],
    measuring: Measuring = AS_USUAL,
    *,
    may_hold: bool = True,
) -> Iterator[Connection]:
    """A connection of its own on which these queries may be run, or else the refusal of one."""
    mentions = [guard.relations_for(query) for query in queries]
    if not may_hold:  # as if they were one query, which shares with no other
        mentions = [[name for names in mentions for name in names]]
    try:
        with sandbox() as connection, vantage.database.connect(connection=connection):
            for query in queries:
                guard.check(connection, query, frames)
            guard.register(connection, frames)
            for query in queries:
                frame_zones.check(connection, query, frames)
            _define(connection, vantage, measuring, mentions)
            yield connection
    except duckdb.Error as error:
        raise QueryError(explain(error)) from None


def _define(connection: Connection, vantage: Vantage, measuring: Measuring, mentions: list[list[str]]) -> None:
    """Define the relations that each of some queries mentions, and work out once what several of them share."""
    wanted = [name for names in mentions for name in names]
    n_readers = Counter(name for names in mentions for name in relations.needed_by(names))
    held = [name for name in WORTH_HOLDING if n_readers[name] > 1]
    plan = slicing.plan(connection, vantage, measuring.slice)  # a mistake is refused, whatever the queries read
    if not (n_readers["_outcomes"] or n_readers["_slice"]):
        plan = None
    vantage.define(connection, *wanted, *(plan.mentions() if plan else ()), measuring=measuring)
    guard.lock_down(connection)
    if plan:
        plan.apply(connection)
    if plan and n_readers["_outcomes"] == 1:
        held.insert(0, "_outcomes")  # a slice is too much work to be done at each mention
    for name in held:
        connection.execute(f"create temp table _held_{name} as from {name}")
        connection.execute(f"create or replace temp view {name} as from _held_{name}")


def over_articles(vantage: Vantage, query: str, article_ids: list[str]) -> "pa.Table":
    """The rows of a query that takes each article by itself. It is worked out for these articles alone."""
    import pyarrow as pa

    wanted = pa.table({"article_id": pa.array(article_ids, pa.string())})
    with guarded(vantage, [query], {"wanted": wanted}) as connection:
        connection.execute("create temp table _wanted as from articles semi join wanted using (article_id)")
        connection.execute("create or replace temp view articles as from _wanted")
        return connection.sql(query).to_arrow_table()


def replay(
    vantage: Vantage, query: str, frames: Mapping[str, Any], wanted: Iterable[tuple[datetime, list[str]]]
) -> Iterator["pa.Table"]:
    """For each time and list of ids, the query's rows for those articles as of that time."""
    pending = deque(wanted)
    while pending:
        results: list[pa.Table] = []
        with guarded(vantage, [query], frames) as connection:
            deadline = time.monotonic() + LONGEST_HOLD
            while pending and not (results and time.monotonic() > deadline):
                asof, article_ids = pending.popleft()
                replace(vantage, asof=min(asof, vantage.asof)).move_time(connection, *guard.relations_for(query))
                results.append(_narrowed(connection.sql(query), article_ids).to_arrow_table())
        yield from results


def _narrowed(result: duckdb.DuckDBPyRelation, article_ids: list[str]) -> duckdb.DuckDBPyRelation:
    if len(article_ids) > MOST_LISTED or "article_id" not in map(str.lower, result.columns):
        return result
    return result.filter(f"article_id in ({', '.join(map(literal, article_ids))})")
