"""Runs and their scores. Every score, ours or an outsider's, enters through `_is_lookahead` and WITH_PROVENANCE."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pitstore.errors import InputError, LookaheadError
from pitstore.reading.vantage import Vantage
from pitstore.registry import adapters, checkpoints
from pitstore.registry.checkpoints import Named
from pitstore.storage import digests, loads
from pitstore.storage.database import Connection, arrow, insert, records, scalar, workspace

if TYPE_CHECKING:
    import pandas as pd

# The store fills in each score's cutoff and times itself, and the table's check compares them.
WITH_PROVENANCE = """
    select
        $run_id::integer as run_id, checkpoint_id, article_id, score, _offered.key, ticker, published_at, available_at,
        utc_day, knows_until as cutoff, $is_lookahead::boolean as is_lookahead
    from _offered
    inner join _checkpoints on _checkpoints.name = $checkpoint
"""
APPEND = f"""
    insert into _store.scores by name
    select
        $write_id as write_id,
        $write_id::bigint * {loads.ROWS_PER_WRITE} + row_number() over (order by available_at) as version,
        article_id in (select article_id from _store.scores where run_id = $run_id) as is_revision,
        *
    from ({WITH_PROVENANCE})
    where article_id not in (select article_id from _scores where run_id = $run_id)
    order by version
"""
# A trading date that was scored before all its news had come has scores that the whole date's sample lacks. Retiring
# them makes a run that grew day by day equal to one scored at once. Their versions count down from the write's last.
RETIRE = f"""
    insert into _store.scores by name
    with held as materialized (from _scores where run_id = $run_id),
    pooled as (
        select article_id, published_at, available_at, utc_day from held
        union select article_id, published_at, available_at, utc_day from _offered
    ),
    surplus as (
        select article_id
        from _dated(pooled, 'close-close')
        qualify row_number() over (partition by trading_date order by article_id) > $per_day
    )
    select * replace (
        $write_id as write_id,
        ($write_id::bigint + 1) * {loads.ROWS_PER_WRITE} - row_number() over () as version,
        true as is_revision,
        'nan'::double as score
    )
    from held
    semi join surplus using (article_id)
    anti join _offered using (article_id)
"""


@dataclass(frozen=True)
class Run:
    """A named series of scores under fixed settings. It enters the store with its first scores."""

    name: str
    checkpoint: str | None  # None for a walk, whose scores each name their own
    settings: dict[str, Any]
    base: "Run | None"
    is_lookahead: bool
    asked_name: str  # `name`, less any suffix


def plan(
    vantage: Vantage,
    name: str | None,
    checkpoint: Named,
    settings: dict[str, Any],
    earliest: datetime,
    base: Run | None,
) -> Run:
    """Name a run whose first article became available at `earliest`, or refuse it. Nothing is written."""
    own = checkpoints.lineage(vantage, checkpoint)[-1].name
    is_marked = _is_lookahead(vantage, own, earliest) or bool(base and base.is_lookahead)
    return _named(vantage, own if name is None else name, own, settings, base, is_marked)


def plan_walk(vantage: Vantage, name: str, settings: dict[str, Any], base: Run | None) -> Run:
    return _named(vantage, name, None, settings, base, False)


def _named(
    vantage: Vantage, name: str, checkpoint: str | None, settings: dict[str, Any], base: Run | None, is_marked: bool
) -> Run:
    run = Run(checkpoints.check_name(name), checkpoint, settings, base, is_marked, name)
    with vantage.everything().connect("_runs") as connection:
        return replace(run, name=find(connection, run)[0])


def _is_lookahead(vantage: Vantage, checkpoint: str, earliest: datetime) -> bool:
    """Whether scoring articles from `earliest` on is look-ahead. If it is, the view has to allow it."""
    chain = checkpoints.lineage(vantage, checkpoint)
    cutoff = checkpoints.knows_until(chain)
    if earliest <= cutoff and not vantage.allow_lookahead:
        raise LookaheadError(
            f"The checkpoint {chain[-1].name!r} has the cutoff {vantage.show(cutoff)}, so it may have read an article "
            f"available at {vantage.show(earliest)}. Start after the cutoff, or pass --allow-lookahead to mark the run."
        )
    reason = next(filter(None, (adapters.redated(vantage, link) for link in chain)), None)
    if reason and not vantage.allow_lookahead:
        raise LookaheadError(f"{reason} Fit it again, or pass --allow-lookahead to mark the run.")
    return earliest <= cutoff or bool(reason or checkpoints.violation(vantage, chain))


def record(vantage: Vantage, run: Run, checkpoint: Named, scores: "pd.DataFrame", notes: dict[str, Any]) -> int:
    """Append a batch of scores (article_id, score, key) as one load. Returns how many the run did not have yet."""
    import numpy as np

    chain = checkpoints.lineage(vantage, checkpoint)
    model = chain[-1].name
    if run.checkpoint not in (None, model):
        raise InputError(f"The run {run.name!r} holds the scores of {run.checkpoint!r}, not of {model!r}.")
    if not np.isfinite(scores["score"].to_numpy(dtype=float)).all():
        raise InputError("A score has to be a finite number.")
    offered = scores.reindex(columns=["article_id", "score", "key"]).drop_duplicates("article_id")
    if offered.empty:
        return 0
    source = vantage.pinned()
    with workspace() as connection:
        connection.register("_frame", offered)
        with vantage.database.connect(connection=connection):
            source.define(connection, "_articles")
            connection.execute(
                """
                create temp table _offered as
                select _articles.* exclude (text), _frame.score::double as score, _frame.key::varchar::uuid as key
                from _frame inner join _articles on _articles.article_id = try_cast(_frame.article_id as uuid)
                """
            )
        [(found, earliest)] = connection.execute("select count(*), min(available_at) from _offered").fetchall()
        if found < len(offered):
            asof = vantage.show(vantage.asof)
            raise LookaheadError(f"{len(offered) - found} of these articles do not exist as of {asof}.")
        if _is_lookahead(vantage, model, earliest) > run.is_lookahead or run.is_lookahead > vantage.allow_lookahead:
            raise LookaheadError(f"Look-ahead scores need a marked run, and a view that allows them; see {run.name!r}.")
        checkpoints.register(vantage, chain[:1])
        with vantage.everything().transaction("_runs", RETIRE, connection=connection):
            return _append(connection, run, model, source.load or 0, notes)


def _append(connection: Connection, run: Run, checkpoint: str, seen_load: int, notes: dict[str, Any]) -> int:
    write_id = loads.next_write(connection)
    name, run_id = find(connection, run)
    values = {"write_id": write_id, "run_id": run_id or write_id}
    if run_id and (per_day := run.settings.get("per_day")):
        connection.execute(RETIRE, values | {"per_day": per_day}).fetchall()
    added = scalar(connection, APPEND, values | {"checkpoint": checkpoint, "is_lookahead": run.is_lookahead})
    if not added:
        connection.rollback().begin()
    else:
        enter(connection, run, write_id, seen_load)
        loads.append(connection, "scores", f"{added:,} scores for {name}", notes, write_id=write_id)
    return added


def find(connection: Connection, run: Run) -> tuple[str, int | None]:
    """Return the run's name, with a suffix if other settings have taken it, and its id if it exists."""
    base_name, base_id = find(connection, run.base) if run.base else (None, None)
    identity = (run.checkpoint, digests.canonical(run.settings), run.is_lookahead)
    suffix = digests.digest(identity, base_name)
    for name in (run.asked_name, *(f"{run.asked_name}-{suffix[:length]}" for length in range(6, 64))):
        rows = records(connection, "from _runs where name = ?", [name])
        if not rows and name != base_name:
            return name, None
        for row in rows:
            if (row["checkpoint"], row["settings"], row["is_lookahead"], row["base_run_id"]) == (*identity, base_id):
                return name, row["run_id"]
    raise InputError(f"The run name {run.asked_name!r} is taken.")


def enter(connection: Connection, run: Run, write_id: int, seen_load: int) -> int:
    """Note that a write added to a run. A new run takes that write's id as its own, which is returned."""
    base_id = find(connection, run.base)[1] if run.base else None
    if run.base and base_id is None:
        raise InputError(f"Record the scores of the base run {run.base.name!r} before those of {run.name!r}.")
    name, run_id = find(connection, run)
    insert(
        connection,
        "runs",
        write_id=write_id,
        run_id=run_id or write_id,
        name=name,
        checkpoint_id=run.checkpoint and checkpoints.identify(connection, run.checkpoint),
        base_run_id=base_id,
        settings=digests.canonical(run.settings),
        seen_load=seen_load,
        is_lookahead=run.is_lookahead,
    )
    return run_id or write_id


def scored_articles(vantage: Vantage, run: Run) -> set[str]:
    query = "select article_id::varchar from _scores semi join _runs using (run_id)"
    with replace(vantage, load=None, runs=(run.name,)).connect(query) as connection:
        return set(arrow(connection, query)[0].to_pylist())


def known_scores(vantage: Vantage, keys: Sequence[str]) -> dict[str, float]:
    """Look up scores by key (32 hexadecimal digits), in any run."""
    import pyarrow as pa

    query = "select _keys.key, min(score) from _scores inner join _keys on _scores.key = _keys.key::uuid group by all"
    with replace(vantage, load=None, runs=None).connect(query) as connection:
        connection.register("_keys", pa.table({"key": pa.array(keys, pa.string())}))
        return dict(connection.execute(query).fetchall())
