"""Takes scores into the store. Those of a job and those of a file get their rows from `rows_of`, and one merge."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pitstore import times
from pitstore.errors import InputError, LookaheadError
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints, eligibility, goals, registration, runs
from pitstore.registry.checkpoints import Lineage, Named
from pitstore.registry.goals import Goal
from pitstore.registry.runs import Run
from pitstore.storage import loads
from pitstore.storage.database import Connection, arrow, scalar
from pitstore.storage.row_kinds import SCORES
from pitstore.storage.workspaces import workspace
from pitstore.terminal import count

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# The store fills in each score's cutoff and its article's times itself, and the table's check compares them.
OFFERED = """
    create temp table _offered as
    select
        _articles.* exclude (text),
        if(isfinite(_frame.score), _frame.score::double, null) as score,
        _frame.key::varchar as key,
        _frame.known_at::timestamptz as known_at,
        false as is_stated
    from _frame
    inner join _articles on _articles.article_id = try_cast(_frame.article_id as uuid)
    where available_at > $after and available_at <= $until  -- so that a save reads only its own part of the store
"""
ROWS = """
    select
        $run_id::integer as run_id, coalesce(checkpoint_id, 0) as checkpoint_id, article_id::varchar as article_id,
        coalesce(score, 0) as score, score is null as is_blank, offered.key::varchar as key, ticker, published_at,
        available_at, utc_day, coalesce(knows_until, $start_of_time::timestamptz) as cutoff,
        $is_lookahead::boolean as is_lookahead, known_at,
        if($is_sampled, least(bell_at, $seen_at::timestamptz), null) as drawn_at, false as is_dropped, is_stated
    from _dated(_offered, 'close-close') as offered
    left join _checkpoints on _checkpoints.name = $checkpoint::varchar
    where checkpoint_id is not null or $checkpoint::varchar is null
"""
# The same columns, for scores that leave the sample.
DROPPED = """
    run_id, checkpoint_id, article_id::varchar as article_id, score, key::varchar as key, ticker, published_at,
    available_at, utc_day, cutoff, is_lookahead, known_at, least(bell_at, $seen_at::timestamptz) as drawn_at,
    true as is_dropped, is_blank, false as is_stated
"""
# A key says how a score was computed, so an enforced run takes it only from another that the store can vouch for.
KNOWN = """
    select _keys.key, min(if(is_blank, 'nan'::double, score))
    from _store.scores as stored
    inner join _keys on stored.key = _keys.key::uuid
    where _is_loaded(write_id)
        and write_id in (select write_id from _store.runs where not is_declared or $from_declared_runs)
        and available_at <= as_of()
        and not isnan(score)
    group by _keys.key
"""
RELATIONS = ("_runs", "_gaps", "_timeline", "_articles_changed", ROWS, goals.SURPLUS)


def rows_of(connection: Connection, vantage: Vantage, run: Run, run_id: int, checkpoint: str | None) -> "pa.Table":
    """Rows of the scores table for the connection's `_offered`, which a job with this vantage has come up with."""
    parameters = {
        "run_id": run_id,
        "checkpoint": checkpoint,
        "is_lookahead": run.is_lookahead,
        "is_sampled": run.is_sampled,
        "seen_at": vantage.asof,
        "start_of_time": times.START_OF_TIME,
    }
    return arrow(connection, ROWS, parameters)


def record(
    vantage: Vantage,
    run: Run,
    checkpoint: Named | None,
    scores: "pd.DataFrame",
    notes: dict[str, Any],
    goal: Goal | None = None,
    *,
    is_last: bool = False,
    has_surplus: bool = False,
) -> int:
    """Append scores (article_id, score, key, known_at) as one load. Returns how many were new or changed.

    A job passes its goal, and may then give NaN for no score. Scores that have left the goal's sample are dropped at
    once if it knows of such a surplus, and in any case with its last scores, which may be none.
    """
    if scores.empty and not (is_last or has_surplus):
        return 0
    if goal and goal.seen_at > vantage.asof:
        raise LookaheadError(f"This goal was set as of {vantage.show(goal.seen_at)}, which is after the view's time.")
    seen = replace(vantage, asof=goal.seen_at if goal else vantage.asof).pinned()
    lineage = eligibility.lineage(vantage, checkpoint) if checkpoint else []
    if goal is None:
        _check_finite(scores)
    with workspace() as connection:
        _offer(connection, seen, run, lineage, scores, goal)
        registration.register(vantage.database, lineage[:1])
        with Vantage.omniscient(vantage.database).connect(*RELATIONS, write=True, connection=connection):
            save = _Save(connection, seen, run, lineage[-1].name if lineage else None)
            n_scored = save.add_offered(goal)
            n_dropped = save.drop_surplus(goal) if goal and (is_last or has_surplus) else 0
            finishes_run = save.conclude(goal, n_scored, notes, is_last=is_last)
            if not (n_scored or n_dropped or finishes_run):
                connection.rollback().begin()  # a write that changes nothing is no load
    return n_scored


class _Save:
    """The steps of one write to a run, within its transaction. `seen` is what the scores were made from."""

    def __init__(self, connection: Connection, seen: Vantage, run: Run, checkpoint: str | None) -> None:
        from pitstore.storage.versions import Write

        self._connection, self._seen, self._run, self._checkpoint = connection, seen, run, checkpoint
        self._write = Write(loads.next_write(connection))
        self._name, self._run_id = runs.enter(connection, run, self._write.write_id, seen.load or 0)

    def add_offered(self, goal: Goal | None) -> int:
        if goal:  # another job may have taken the run further since this one was planned
            self._connection.execute(f"delete from _offered where {goals.IS_SETTLED}", goal.parameters(self._run_id))
        return self._merge(rows_of(self._connection, self._seen, self._run, self._run_id, self._checkpoint))

    def drop_surplus(self, goal: Goal) -> int:
        if not self._run.is_sampled:
            return 0
        return self._merge(goals.surplus(self._connection, self._run_id, goal, DROPPED))

    def conclude(self, goal: Goal | None, n_scored: int, notes: dict[str, Any], *, is_last: bool) -> bool:
        """Make the write a load. Returns whether it makes good a goal that the run had left open."""
        connection, write_id = self._connection, self._write.write_id
        loads.append(connection, "scores", f"{count(n_scored, 'score')} for {self._name}", notes, write_id=write_id)
        if goal is None:
            return False
        n_gaps = goals.count_gaps(connection, self._run_id)
        checkpoint_id = checkpoints.identify(connection, self._checkpoint) if n_scored and self._checkpoint else None
        goals.enter(connection, write_id, self._run_id, checkpoint_id, goal, is_reached=is_last)
        if not (is_last and n_gaps):
            return False
        Vantage.omniscient(self._seen.database).define(connection, "_gaps")  # now with this load
        return goals.count_gaps(connection, self._run_id) < n_gaps

    def _merge(self, rows: "pa.Table") -> int:
        from pitstore.storage.versions import Merge

        if not len(rows):
            return 0
        merge = Merge(self._connection, SCORES, self._write, rows)
        merge.look_up()
        tally = merge.compare()
        merge.append()
        return tally.stored + tally.corrected


def _check_finite(scores: "pd.DataFrame") -> None:
    import numpy as np

    if not np.isfinite(scores["score"].to_numpy(dtype=float)).all():
        raise InputError("A score has to be a finite number.")


def _offer(
    connection: Connection, seen: Vantage, run: Run, lineage: Lineage, scores: "pd.DataFrame", goal: Goal | None
) -> None:
    """Make `_offered`, or refuse all of the scores."""
    name = lineage[-1].name if lineage else None
    if run.checkpoint not in (None, name):
        raise InputError(f"The run {run.name!r} holds the scores of {run.checkpoint!r}, not of {name!r}.")
    frame = scores.reindex(columns=["article_id", "score", "key"])
    frame = frame.assign(known_at=scores.get("known_at")).drop_duplicates("article_id")
    connection.register("_frame", frame.astype({"article_id": "str", "score": float}))
    with seen.connect(OFFERED, connection=connection):
        after, until = (goal.dates.after, goal.dates.until) if goal else (times.START_OF_TIME - times.TICK, seen.asof)
        n_found = scalar(connection, OFFERED, {"after": after, "until": until})
    if n_found < len(frame):
        raise LookaheadError(f"{len(frame) - n_found} of these articles do not exist as of {seen.show(seen.asof)}.")
    earliest = scalar(connection, "select min(available_at) from _offered")
    objection = eligibility.objection_to_scoring(seen, lineage, earliest) if earliest and lineage else None
    if eligibility.is_marked(seen, objection) and not run.is_lookahead:
        raise LookaheadError(f"These scores look ahead, and the run {run.name!r} is not marked. Plan another for them.")
    if run.is_lookahead and not seen.allow_lookahead:
        raise LookaheadError(f"The run {run.name!r} is marked as look-ahead, so it needs a view that allows that.")


def known(vantage: Vantage, keys: Sequence[str], *, from_declared_runs: bool) -> dict[str, float]:
    """Look up scores by key (32 hexadecimal digits), in any run. NaN stands for no score."""
    import pyarrow as pa

    if not keys:
        return {}
    with replace(vantage, load=None).connect(KNOWN) as connection:
        connection.register("_keys", pa.table({"key": pa.array(keys, pa.string())}))
        return dict(connection.execute(KNOWN, {"from_declared_runs": from_declared_runs}).fetchall())
