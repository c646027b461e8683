"""What a job sets out to score, and how far a run has got with it.

Every write of a job carries its goal. From those rows, `sql/private/_gaps.sql` tells whether a run is finished, and
`_settled.sql` keeps a job that sees less than an earlier one from changing what that one scored.

         dates.after   after_at              until_at   reach_at              seen_at
    ──────────┼───────────┼──●───●─────●───●────┼──────────┼─────────────────────┼─────▶ time
            close         └──── the window ─────┘        close          the job's as-of time

A sample is drawn from whole trading dates, so it depends on news up to the close after the window's last article. That
is `reach_at`, unless the job's as-of time comes first. A run has gone further than any job whose time is before it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from pitstore import times
from pitstore.errors import StoreError
from pitstore.reading import sampling
from pitstore.reading.sampling import Sample, Selection
from pitstore.reading.vantage import Vantage
from pitstore.registry import runs
from pitstore.registry.checkpoints import Checkpoint
from pitstore.registry.runs import Run
from pitstore.storage import loads
from pitstore.storage.database import Connection, Database, arrow, insert, records, scalar

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

HELD = "from _scores where run_id = $run_id and _stands(checkpoint_id)"
BLANK = """
    from _score_versions as blank
    anti join (from _score_versions where run_id = $run_id and is_revision) as later
        on later.article_id = blank.article_id and later.version > blank.version
    where run_id = $run_id and is_blank and _stands(checkpoint_id)
"""
IS_SETTLED = """
    exists(
        from _settled($run_id, $seen_at::timestamptz, $data_load, $is_sampled)
        where available_at > after_at and available_at <= until_at
    )
"""
LACKING = f"""
    select _wanted.article_id, {IS_SETTLED} as is_settled
    from _wanted
    anti join (select article_id as held_id {HELD} union all select article_id {BLANK})
        on held_id = _wanted.article_id::uuid
"""
# A date that was scored before all of its news had come has scores that the whole date's sample lacks. Dropping them
# makes a run that grew day by day equal to one that was scored at once.
SURPLUS = f"""
    with held as ({HELD} and available_at > $dates_after and available_at <= $dates_until)
    from _dated(held, 'close-close')
    where bell_at > $open_after and article_id not in (select article_id::uuid from _drawn) and not {IS_SETTLED}
"""
DAYS = """
    select max(available_at) as last_at, count(*) as n
    from _dated(selected, 'close-close')
    group by bell_at
    order by bell_at
"""
SCORED_BY = "from _checkpoints where checkpoint_id in (select checkpoint_id from _goals where run_id = ?)"
# A withdrawal that takes the last of a run's writes only takes the run back to where it was.
UNDONE = """
    insert into _store.goals by name
    select distinct lost.* replace ($write_id as write_id, null as checkpoint_id, 'undone' as state)
    from (from _goals_before anti join _goals using (write_id, run_id)) as lost
    where _is_loaded(lost.write_id)  -- its checkpoint has gone
        or lost.write_id < (select max(write_id) from _goals where run_id = lost.run_id)
"""
IS_ANYTHING_TAKEN = "select exists(from _store.loads where load > ? and kind in ('drop', 'withdrawal'))"
DROPPED_SINCE = """
    select distinct runs.name
    from _store.runs as runs, _store.loads as later
    where runs.run_id = ? and later.load > ? and later.kind = 'drop'
        and list_contains((later.detail -> 'runs')::varchar[], runs.name)
"""
WITHDRAWN_SINCE = """
    select runs.name, withdrawn.load
    from _store.loads as later
    inner join _store.loads as withdrawn on withdrawn.load = later.withdraws
    inner join _store.goals as goals on goals.write_id = withdrawn.write_id
    inner join _store.runs as runs on runs.run_id = goals.run_id
    where runs.name in (select name from _store.runs where run_id = ?) and later.load > ?
"""


@dataclass(frozen=True, eq=False)
class Goal:
    """A sample's articles in a window, as one pinned view sees them.

    A large one comes in parts of whole trading dates. `articles`, `dates` and `drawn` are then those of one part.
    """

    selection: Selection
    articles: "pd.DataFrame" = field(repr=False)
    dates: Selection  # the window, widened to whole trading dates
    drawn: "pd.DataFrame" = field(repr=False)  # the ids of the sample on those dates
    open_after: datetime  # the job drops no score from a date that had closed by then
    seen_at: datetime
    reach_at: datetime
    data_load: int
    set_after_load: int  # the store's newest, whatever the view's
    n_earlier: int = 0  # articles in the parts before this one
    n_later: int = 0

    @property
    def n_articles(self) -> int:
        return self.n_earlier + len(self.articles) + self.n_later

    def parameters(self, run_id: int | None) -> dict[str, Any]:
        """For IS_SETTLED."""
        is_sampled = self.selection.sample.per_day is not None
        return {"run_id": run_id, "seen_at": self.seen_at, "data_load": self.data_load, "is_sampled": is_sampled}


@dataclass(frozen=True)
class Progress:
    """How a run stands against a goal."""

    lacking: frozenset[str]  # the articles to score
    n_settled: int  # others that it lacks, but where it has gone further than this job sees
    has_begun: bool  # it is in the store
    has_surplus: bool  # scores that have left the sample
    is_complete: bool  # there is nothing to score, to drop or to finish
    has_holes: bool  # a withdrawal has taken scores out of it
    checkpoints: list[Checkpoint]  # those that have given it scores, whatever their time or standing


def set_goal(vantage: Vantage, after: times.When | None, until: times.When | None, sample: Sample) -> Goal:
    [whole] = in_parts(vantage, after, until, sample, None)
    return whole


def in_parts(
    vantage: Vantage, after: times.When | None, until: times.When | None, sample: Sample, size: int | None
) -> Iterator[Goal]:
    """The goal, oldest articles first and about `size` at a time. There is always a part, though it may be empty."""
    asked = selection = sampling.select(vantage, after, until, sample)
    with vantage.connect(*sampling.RELATIONS) as connection:
        pin, newest_load = loads.pin(connection, vantage.load), loads.next_load(connection) - 1
        dates = sampling.whole_dates(connection, selection) if sample.per_day else selection
        reach_at = _reach(connection, selection)
        seen_at = vantage.asof
        if seen_at > datetime.now(UTC):  # as with today's date: the job cannot have seen what has yet to come
            seen_at = max(datetime.now(UTC), _last_article(connection, dates) or times.START_OF_TIME)
            selection = replace(selection, until=min(selection.until, seen_at))
        cuts, n_articles = _cuts(connection, asked, size)
        spans = [replace(dates, after=start, until=end) for start, end in pairwise([dates.after, *cuts, dates.until])]
        drawn = sampling.query(connection, spans[0], sampling.ARTICLES)
    n_earlier = 0
    for span in spans:
        if span is not spans[0]:
            drawn = sampling.articles(replace(vantage, load=pin.load), span)
        articles = drawn[drawn["available_at"].between(selection.after, selection.until, inclusive="right")]
        yield Goal(
            selection,
            articles=articles.reset_index(drop=True),
            dates=replace(span, until=min(span.until, seen_at)),
            drawn=drawn[["article_id"]],
            open_after=selection.after,
            seen_at=seen_at,
            reach_at=min(reach_at, seen_at),
            data_load=pin.data_load,
            set_after_load=newest_load,
            n_earlier=n_earlier,
            n_later=n_articles - n_earlier - len(articles) if cuts else 0,
        )
        n_earlier += len(articles)


def _cuts(connection: Connection, selection: Selection, size: int | None) -> tuple[list[datetime], int]:
    """The last instant of each part but the last, and how many articles there are if it takes several."""
    if size is None or scalar(connection, "select count(*) from _store.articles") <= size:
        return [], 0
    days = sampling.query(connection, selection, DAYS)
    part = (days["n"].cumsum() - 1) // size
    lasts = [moment.to_pydatetime() for moment in days.groupby(part)["last_at"].max()[:-1]]
    cuts = [sampling.whole_dates(connection, replace(selection, until=last)).until for last in lasts]
    return cuts, int(days["n"].sum())


def _reach(connection: Connection, selection: Selection) -> datetime:
    """The window's last article, sampled or not. A sample of it depends on the rest of its trading date too."""
    last = _last_article(connection, selection)
    if last is None:
        return selection.after
    return sampling.whole_dates(connection, replace(selection, until=last)).until if selection.sample.per_day else last


def _last_article(connection: Connection, selection: Selection) -> datetime | None:
    everything = replace(selection, sample=replace(selection.sample, per_day=None))
    found = sampling.query(connection, everything, "select max(available_at) as last_at from selected").dropna()
    return None if found.empty else found["last_at"].iloc[0].to_pydatetime()


def progress(database: Database, run: Run, goal: Goal) -> Progress:
    with Vantage.omniscient(database).connect("_runs", "_gaps", LACKING, SURPLUS) as connection:
        run_id = runs.find(connection, run).run_id
        if run_id is None:
            return Progress(
                frozenset(goal.articles["article_id"].tolist()),
                n_settled=0,
                has_begun=False,
                has_surplus=False,
                is_complete=False,
                has_holes=False,
                checkpoints=[],
            )
        connection.register("_wanted", goal.articles[["article_id", "available_at"]])
        missing = arrow(connection, LACKING, goal.parameters(run_id)).to_pandas()
        gaps = {row["state"] for row in records(connection, "select state from _gaps where run_id = ?", [run_id])}
        has_surplus = run.is_sampled and len(surplus(connection, run_id, goal, "article_id")) > 0
        scored_by = records(connection, SCORED_BY, [run_id])
    lacking = frozenset(missing.loc[~missing["is_settled"], "article_id"].tolist())
    return Progress(
        lacking,
        n_settled=len(missing) - len(lacking),
        has_begun=True,
        has_surplus=has_surplus,
        is_complete=not (lacking or has_surplus or gaps),
        has_holes="undone" in gaps,
        checkpoints=list(map(Checkpoint.from_row, scored_by)),
    )


def surplus(connection: Connection, run_id: int, goal: Goal, columns: str) -> "pa.Table":
    """The run's scores on the goal's dates that are not in its sample."""
    connection.register("_drawn", goal.drawn)
    span = {"dates_after": goal.dates.after, "dates_until": goal.dates.until, "open_after": goal.open_after}
    return arrow(connection, f"select {columns} from ({SURPLUS})", goal.parameters(run_id) | span)


def count_gaps(connection: Connection, run_id: int) -> int:
    return scalar(connection, "select count(*) from _gaps where run_id = ?", [run_id])


def enter(
    connection: Connection, write_id: int, run_id: int, checkpoint_id: int | None, goal: Goal, *, is_reached: bool
) -> None:
    _check_nothing_was_taken(connection, run_id, goal)
    insert(
        connection,
        "goals",
        write_id=write_id,
        run_id=run_id,
        checkpoint_id=checkpoint_id,
        after_at=goal.selection.after,
        until_at=goal.selection.until,
        n_articles=goal.n_articles,
        seen_at=goal.seen_at,
        reach_at=goal.reach_at,
        data_load=goal.data_load,
        state="reached" if is_reached else "begun",
    )


def _check_nothing_was_taken(connection: Connection, run_id: int, goal: Goal) -> None:
    """A job counts on the scores that its run had. Without them, the rest would pass for a finished run."""
    if not scalar(connection, IS_ANYTHING_TAKEN, [goal.set_after_load]):
        return
    if dropped := records(connection, DROPPED_SINCE, [run_id, goal.set_after_load]):
        raise StoreError(f"The run {dropped[0]['name']} was dropped while this job was scoring it, so the job stops.")
    if taken := records(connection, WITHDRAWN_SINCE, [run_id, goal.set_after_load]):
        raise StoreError(
            f"Load {taken[0]['load']} was withdrawn from the run {taken[0]['name']} while this job was scoring it, "
            "so the job stops. Repeat it to finish the run."
        )


@contextmanager
def noting_holes(connection: Connection, database: Database, write_id: int) -> Iterator[None]:
    """Around a withdrawal: a run that loses a checkpoint's scores, or some from its middle, is unfinished again."""
    omniscient = Vantage.omniscient(database)
    omniscient.define(connection, "_goals")
    connection.execute("create temp table _goals_before as from _goals where state != 'undone'")
    yield
    omniscient.define(connection, "_goals")
    connection.execute(UNDONE, {"write_id": write_id})
