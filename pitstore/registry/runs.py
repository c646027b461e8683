"""Names runs, and enters them in the store. A name belongs to one checkpoint, base and set of settings."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from pitstore.errors import InputError
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints, eligibility
from pitstore.registry.checkpoints import Named
from pitstore.storage import digests
from pitstore.storage.database import Connection, insert, records


@dataclass(frozen=True)
class Origin:
    """What makes a run. It is recorded, but is no part of the run's identity.

    The default is a user's own code, for which the store cannot vouch.
    """

    kind: str = "own"
    scorer: str | None = None
    is_declared: bool = True
    starts_at: datetime | None = None  # as of an earlier time, the run does not exist


@dataclass(frozen=True)
class Run:
    """A named series of scores under fixed settings. It enters the store with its first scores."""

    name: str
    checkpoint: str | None  # None where each score names its own, as in a walk
    settings: dict[str, Any]
    base: "Run | None"
    is_lookahead: bool
    asked_name: str  # `name`, less any suffix
    origin: Origin

    @property
    def is_sampled(self) -> bool:
        return isinstance(self.settings.get("per_day"), int)


class Found(NamedTuple):
    name: str
    run_id: int | None  # None until the run has scores


def plan(
    vantage: Vantage,
    name: str | None,
    checkpoint: Named | None,
    settings: dict[str, Any],
    earliest: datetime,
    base: Run | None,
    origin: Origin,
) -> Run:
    """Name a run whose first article became available at `earliest`, or refuse it. Nothing is written."""
    own, is_marked = None, False
    if checkpoint is not None:
        lineage = eligibility.lineage(vantage, checkpoint)
        own, is_marked = lineage[-1].name, eligibility.check_scoring(vantage, lineage, earliest)
    if base is not None and base.is_lookahead:
        is_marked = True
    asked_name = checkpoints.check_name((own or "") if name is None else name)
    run = Run(asked_name, own, settings, base, is_marked, asked_name, origin)
    with Vantage.omniscient(vantage.database).connect("_runs") as connection:
        return replace(run, name=find(connection, run).name)


def find(connection: Connection, run: Run) -> Found:
    """The run's name, with a suffix if another run has taken the one that was asked for."""
    base_name, base_id = find(connection, run.base) if run.base else (None, None)
    identity = (run.checkpoint, digests.canonical(run.settings), run.is_lookahead)
    suffix = digests.digest(identity, base_name)
    for name in (run.asked_name, *(f"{run.asked_name}-{suffix[:length]}" for length in range(6, 64))):
        holders = records(connection, "from _runs where name = ?", [name])
        for holder in holders:
            is_same = (holder["checkpoint"], holder["settings"], holder["is_marked"]) == identity
            if is_same and holder["base_run_id"] == base_id:
                return Found(name, holder["run_id"])
        if not holders and name != base_name:
            return Found(name, None)
    raise InputError(f"The run name {run.asked_name!r} is taken.")


def enter(connection: Connection, run: Run, write_id: int, seen_load: int) -> Found:
    """Note that a write added to a run. A new run takes that write's id as its own."""
    base_id = find(connection, run.base).run_id if run.base else None
    if run.base and base_id is None:
        raise InputError(f"Record the scores of the base run {run.base.name!r} before those of {run.name!r}.")
    name, run_id = find(connection, run)
    run_id = write_id if run_id is None else run_id
    insert(
        connection,
        "runs",
        write_id=write_id,
        run_id=run_id,
        name=name,
        checkpoint_id=checkpoints.identify(connection, run.checkpoint) if run.checkpoint else None,
        base_run_id=base_id,
        settings=digests.canonical(run.settings),
        seen_load=seen_load,
        is_lookahead=run.is_lookahead,
        **vars(run.origin),
    )
    return Found(name, run_id)
