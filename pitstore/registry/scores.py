"""Takes scores into the store. Those of a job and those of a file get their rows from `rows_of`, and one merge."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pitstore.errors import InputError, LookaheadError
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints, eligibility, goals, registration, runs
from pitstore.registry.checkpoints import Lineage, Named
from pitstore.registry.goals import Goal
from pitstore.registry.runs import Run
from pitstore.storage import loads
from pitstore.storage.database import Connection, arrow, scalar, workspace
from pitstore.storage.row_kinds import SCORES
from pitstore.terminal import count

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from pitstore.storage.versions import Write

# The store fills in each score's cutoff and its article's times itself, and the table's check compares them.
OFFERED = """
    create temp table _offered as
    select
        _articles.* exclude (text),
        _frame.score::double as score,
        _frame.key::varchar as key,
        null::timestamptz as known_at,
        false as is_stated
    from _frame
    inner join _articles on _articles.article_id = try_cast(_frame.article_id as uuid)
"""
ROWS = """
    select
        $run_id::integer as run_id, checkpoint_id, article_id::varchar as article_id, score,
        offered.key::varchar as key, ticker, published_at, available_at, utc_day, knows_until as cutoff,
        $is_lookahead::boolean as is_lookahead, known_at,
        if($is_sampled, least(bell_at, $seen_at::timestamptz), null) as drawn_at, false as is_dropped, is_stated
    from _dated(_offered, 'close-close') as offered
    inner join _checkpoints on _checkpoints.name = $checkpoint
"""
# The same columns, for scores that leave the sample.
DROPPED = """
    run_id, checkpoint_id, article_id::varchar as article_id, score, key::varchar as key, ticker, published_at,
    available_at, utc_day, cutoff, is_lookahead, known_at, least(bell_at, $seen_at::timestamptz) as drawn_at,
    true as is_dropped, false as is_stated
"""
# A key says how a score was computed, so it is believed only where the store can vouch for the run.
KNOWN = """
    select _keys.key, min(score)
    from _store.scores as stored
    inner join _keys on stored.key = _keys.key::uuid
    where _is_loaded(write_id)
        and write_id in (select write_id from _store.runs where not is_declared)
        and available_at <= as_of()
        and not isnan(score)
    group by _keys.key
"""
RELATIONS = ("_runs", "_gaps", ROWS, goals.SURPLUS)


def rows_of(connection: Connection, vantage: Vantage, run: Run, run_id: int, checkpoint: str) -> "pa.Table":
    """Rows of the scores table for the connection's `_offered`, which a job with this vantage has come up with."""
    parameters = {
        "run_id": run_id,
        "checkpoint": checkpoint,
        "is_lookahead": run.is_lookahead,
        "is_sampled": run.is_sampled,
        "seen_at": vantage.asof,
    }
    return arrow(connection, ROWS, parameters)


def record(
    vantage: Vantage,
    run: Run,
    checkpoint: Named,
    scores: "pd.DataFrame",
    notes: dict[str, Any],
    goal: Goal | None = None,
    *,
    is_last: bool = False,
) -> int:
    """Append scores (article_id, score, key) as one load. Returns how many were new or changed.

    A job passes its goal. With its last scores, which may be none, it leaves the run as the goal's sample has it.
    """
    from pitstore.storage.versions import Write

    if scores.empty and not is_last:
        return 0
    source = vantage.pinned() if goal is None else replace(vantage, asof=goal.seen_at).pinned()
    lineage = eligibility.lineage(vantage, checkpoint)
    omniscient = Vantage.omniscient(vantage.database)
    with workspace() as connection:
        _offer(connection, source, run, lineage, scores)
        registration.register(vantage.database, lineage[:1])
        with omniscient.connect(*RELATIONS, write=True, connection=connection):
            write = Write(loads.next_write(connection))
            name, run_id = runs.enter(connection, run, write.write_id, source.load or 0)
            assert run_id is not None
            if goal:
                connection.execute(f"delete from _offered where {goals.IS_SETTLED}", goal.parameters(run_id))
            n_scored = _merge(connection, write, rows_of(connection, source, run, run_id, lineage[-1].name))
            n_dropped = n_gaps = 0
            if goal:
                n_gaps = goals.count_gaps(connection, run_id)
                if is_last and run.is_sampled:
                    n_dropped = _merge(connection, write, goals.surplus(connection, run_id, goal, DROPPED))
                checkpoint_id = checkpoints.identify(connection, lineage[-1].name) if n_scored else None
                goals.enter(connection, write.write_id, run_id, checkpoint_id, goal, is_reached=is_last)
            loads.append(connection, "scores", f"{count(n_scored, 'score')} for {name}", notes, write_id=write.write_id)
            if not (n_scored or n_dropped):
                omniscient.define(connection, "_gaps")
                if goals.count_gaps(connection, run_id) >= n_gaps:  # nor has it finished the run
                    connection.rollback().begin()
    return n_scored


def _offer(connection: Connection, source: Vantage, run: Run, lineage: Lineage, scores: "pd.DataFrame") -> None:
    """Make `_offered`, or refuse all of the scores."""
    import numpy as np

    if run.checkpoint not in (None, lineage[-1].name):
        raise InputError(f"The run {run.name!r} holds the scores of {run.checkpoint!r}, not of {lineage[-1].name!r}.")
    if not np.isfinite(scores["score"].to_numpy(dtype=float)).all():
        raise InputError("A score has to be a finite number.")
    frame = scores.reindex(columns=["article_id", "score", "key"]).drop_duplicates("article_id")
    connection.register("_frame", frame.astype({"article_id": "str"}))
    with source.connect(OFFERED, connection=connection):
        n_found = scalar(connection, OFFERED)
    if n_found < len(frame):
        raise LookaheadError(f"{len(frame) - n_found} of these articles do not exist as of {source.show(source.asof)}.")
    earliest = scalar(connection, "select min(available_at) from _offered")
    if earliest and eligibility.check_scoring(source, lineage, earliest) and not run.is_lookahead:
        raise LookaheadError(f"These scores look ahead, and the run {run.name!r} is not marked. Plan another for them.")
    if run.is_lookahead and not source.allow_lookahead:
        raise LookaheadError(f"The run {run.name!r} is marked as look-ahead, so it needs a view that allows that.")


def _merge(connection: Connection, write: "Write", rows: "pa.Table") -> int:
    from pitstore.storage.versions import Merge

    if not len(rows):
        return 0
    merge = Merge(connection, SCORES, write, rows)
    merge.look_up()
    tally = merge.compare()
    merge.append()
    return tally.stored + tally.corrected


def known(vantage: Vantage, keys: Sequence[str]) -> dict[str, float]:
    """Look up scores by key (32 hexadecimal digits), in any run."""
    import pyarrow as pa

    if not keys:
        return {}
    with replace(vantage, load=None).connect(KNOWN) as connection:
        connection.register("_keys", pa.table({"key": pa.array(keys, pa.string())}))
        return dict(connection.execute(KNOWN).fetchall())
