"""Finds the adapters that read a text which no longer exists by their cutoff, and does exist after it.

Drawing an adapter's texts again is too slow for every query. So each write that could change the answer works it out
within its own transaction, and `sql/private/_taints.sql` reads the result. The audit derives it afresh.
"""

from collections import defaultdict

from pitstore.reading.vantage import Vantage
from pitstore.registry import training
from pitstore.registry.checkpoints import Checkpoint
from pitstore.storage.database import Connection, Database, arrow, insert, records, scalar

# Each text that a replaced or withdrawn version had at was_at, and whose first appearance is now later.
MOVED = """
    create or replace temp table _moved as
    with former as (
        select text, min(available_at) as was_at
        from _store.articles
        anti join (select version from _articles) using (version)
        where available_at <= $latest_cutoff
        group by text
    )
    select text, was_at, min(available_at) as first_at
    from former
    inner join _articles using (text)
    group by text, was_at
    having first_at > was_at
"""
MOVED_PAST = "select text from _moved where was_at <= $cutoff and first_at > $cutoff"
RECORDED = """
    select checkpoint_id, arg_max(n_texts, load) as n_texts
    from _store.redatings
    inner join _store.loads using (write_id)
    group by checkpoint_id
"""


def review(connection: Connection, database: Database, only: str | None = None) -> None:
    """Record what the newest load, which this transaction has just appended, changes for one adapter or for all."""
    counts = count_redated(connection, Vantage.omniscient(database), only)
    recorded = {row["checkpoint_id"]: row["n_texts"] for row in records(connection, RECORDED)} if counts else {}
    for checkpoint_id, n_texts in counts.items():
        if n_texts != recorded.get(checkpoint_id, 0):
            write_id = scalar(connection, "select arg_max(write_id, load) from _store.loads")
            insert(connection, "redatings", write_id=write_id, checkpoint_id=checkpoint_id, n_texts=n_texts)


def count_redated(connection: Connection, omniscient: Vantage, only: str | None = None) -> dict[int, int]:
    """How many such texts each unmarked adapter read, by its id. Empty while no article has ever been changed."""
    omniscient.define(connection, "_articles_changed")
    if not scalar(connection, "select _articles_changed()"):
        return {}
    omniscient.define(connection, "_checkpoints", "_articles")
    query = "from _checkpoints where training is not null and not is_lookahead and name = coalesce(?, name)"
    adapters = {row["checkpoint_id"]: Checkpoint.from_row(row) for row in records(connection, query, [only])}
    if not adapters:
        return {}
    connection.execute(MOVED, {"latest_cutoff": max(adapter.cutoff for adapter in adapters.values())})

    alike = defaultdict(list)
    for checkpoint_id, adapter in adapters.items():
        alike[adapter.cutoff, training.draw_key(adapter.training or {})].append(checkpoint_id)
    counts: dict[int, int] = {}
    for checkpoint_ids in alike.values():
        counts |= dict.fromkeys(checkpoint_ids, _count(connection, omniscient.database, adapters[checkpoint_ids[0]]))
    return counts


def _count(connection: Connection, database: Database, adapter: Checkpoint) -> int:
    moved = arrow(connection, MOVED_PAST, {"cutoff": adapter.cutoff})["text"].to_pylist()
    if not moved:
        return 0
    return len(set(moved).intersection(training.redraw(connection, database, adapter.training or {}).texts))
