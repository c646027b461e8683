"""Gives scores and studies a time of their own, and records what taints a checkpoint and what a run set out to do.

Format 0001 did not record everything that the new columns hold. Each is filled with the safest value that its rows
allow: a sampled score shows from its date's close, and a run counts as finished.
"""

import json
import re
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Instant = sa.DateTime(timezone=True)
VERSIONED = ("articles", "returns", "scores")
STUDY_DATES = ("start", "asof", "until", "validate_from")
ZONELESS_MIDNIGHT = re.compile(r"(\d{4}-?\d\d-?\d\d)[ T]00(:?00(:?00(\.0+)?)?)?")


def upgrade() -> None:
    _add_columns()
    _add_tables()
    _name_time_sources()
    _classify_runs()
    _date_scores()
    _record_goals()
    _date_studies()


def _add_columns() -> None:
    for table in (*VERSIONED, "repeats"):
        op.add_column(table, sa.Column("time_source", sa.String))
    op.add_column("repeats", sa.Column("lacks", sa.String))
    op.add_column("articles", sa.Column("has_exact_times", sa.Boolean))
    op.add_column("returns", sa.Column("is_withheld", sa.Boolean, nullable=False, server_default="false"))
    op.add_column("scores", sa.Column("known_at", Instant))
    op.add_column("scores", sa.Column("drawn_at", Instant))
    op.add_column("scores", sa.Column("is_dropped", sa.Boolean, nullable=False, server_default="false"))
    op.add_column("runs", sa.Column("kind", sa.String, nullable=False, server_default="own"))
    op.add_column("runs", sa.Column("scorer", sa.String))
    op.add_column("runs", sa.Column("is_declared", sa.Boolean, nullable=False, server_default="true"))
    op.add_column("runs", sa.Column("starts_at", Instant))
    op.add_column("studies", sa.Column("available_at", Instant, nullable=False, server_default="9000-01-01"))


def _add_tables() -> None:
    op.create_table(
        "redatings",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("checkpoint_id", sa.Integer, nullable=False),
        sa.Column("n_texts", sa.Integer, nullable=False),
    )
    op.create_table(
        "study_outcomes",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("available_at", Instant, nullable=False),
    )
    op.create_table(
        "goals",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("checkpoint_id", sa.Integer),
        sa.Column("after_at", Instant, nullable=False),
        sa.Column("until_at", Instant, nullable=False),
        sa.Column("n_articles", sa.Integer),
        sa.Column("seen_at", Instant, nullable=False),
        sa.Column("reach_at", Instant, nullable=False),
        sa.Column("data_load", sa.Integer, nullable=False),
        sa.Column("state", sa.String, nullable=False),
    )


def _name_time_sources() -> None:
    """In format 0001 an article's newest version held the time that counted, as one from a named column does now."""
    op.execute("update articles set time_source = 'named' where is_revision")
    live = "select write_id from loads where (detail ->> 'live') = 'true'"
    for table in ("articles", "returns"):
        op.execute(f"update {table} set time_source = 'live' where write_id in ({live})")


def _classify_runs() -> None:
    """Format 0001 shows a run's kind only by the keys of its settings. Only palm gave its scores a key."""
    op.execute("update runs set kind = 'file' where write_id in (select write_id from loads where kind = 'ingest')")
    op.execute(
        """
        update runs set
            kind = case
                when json_exists(settings, 'signals_of') then 'signals'
                when json_exists(settings, 'every') then 'walk'
                when json_exists(settings, 'articles') then 'study'
                else 'score'
            end,
            scorer = 'prompt',
            is_declared = false,
            starts_at = try_cast(settings ->> 'from' as timestamptz)
        where list_has_all(json_keys(settings), ['readout', 'wording', 'precision', 'per_day', 'feeds', 'tickers'])
            and write_id in (select write_id from scores where key is not null)
        """
    )


def _date_scores() -> None:
    """A job's as-of time was not recorded, but it was no later than the write. A NaN meant a dropped score."""
    op.execute("update scores set is_dropped = true where isnan(score)")
    op.execute(
        """
        update scores set drawn_at = least(closes.close_at, loads.loaded_at)
        from loads, (
            select lag(close_at) over (order by close_at) as from_at, close_at
            from sessions
            where write_id = (select max(write_id) from sessions)
        ) as closes
        where loads.write_id = scores.write_id
            and scores.available_at >= closes.from_at
            and scores.available_at < closes.close_at
            and scores.run_id in (select run_id from runs where try_cast(settings ->> 'per_day' as integer) is not null)
        """
    )


def _record_goals() -> None:
    """Each write is taken to have finished the run as far as its scores went by then."""
    op.execute(
        """
        insert into goals by name
        with writes as (
            select write_id, run_id, max(checkpoint_id) filter (not is_dropped) as checkpoint_id,
                min(available_at) as first_at, max(available_at) as last_at
            from scores
            group by write_id, run_id
        )
        select
            write_id,
            run_id,
            writes.checkpoint_id,
            min(first_at) over so_far - interval 1 microsecond as after_at,
            max(last_at) over so_far as until_at,
            until_at as seen_at,
            until_at as reach_at,
            (select max(load) from loads where load <= seen_load and kind in ('ingest', 'withdrawal', 'calendar'))
                as data_load,
            'reached' as state
        from writes
        inner join runs using (write_id, run_id)
        where not is_declared
        window so_far as (partition by run_id order by write_id)
        """
    )
    # A sample's last date may have been drawn whole and then cut by --until. Only that date is taken to reach its
    # close, so that a job which was killed can still be resumed as of its own time.
    op.execute(
        """
        insert into goals by name
        select goals.* replace (
            until_at - interval 1 microsecond as after_at,
            greatest(until_at, drawn_at - interval 1 microsecond) as reach_at
        )
        from goals
        inner join (select write_id, max(drawn_at) as drawn_at from scores group by write_id) using (write_id)
        where drawn_at is not null
        """
    )


def _date_studies() -> None:
    """A study exists from its decision date, and each outcome from its own, or from its checkpoint's cutoff."""
    connection = op.get_bind()
    studies = connection.execute(sa.text("select write_id, record from studies")).fetchall()
    if not studies:
        return
    zone = ZoneInfo(connection.execute(sa.text("select timezone from markets")).fetchall()[0][0])
    cutoffs = dict(connection.execute(sa.text("select name, max(cutoff) from checkpoints group by name")).fetchall())
    starts = dict(connection.execute(sa.text("select name, max(starts_at) from runs group by name")).fetchall())
    for write_id, text in studies:
        record = json.loads(text)
        outcomes, document = record.pop("outcomes", {}), record.get("document", {})
        tables = [document, *document.get("arms", {}).values()]
        for table in tables:
            table |= {key: _as_meant(table[key]) for key in STUDY_DATES if key in table}
        dates = [_instant(when, zone) for table in tables for when in _listed(table.get("asof", []))]
        dates = dates or [datetime.now(UTC)]
        connection.execute(
            sa.text("update studies set record = :record, available_at = :at where write_id = :write_id"),
            {"record": json.dumps(record), "at": dates[0], "write_id": write_id},
        )
        rows = []
        for key, outcome in outcomes.items():
            decided_at = starts.get(outcome[1]) or max(dates)
            known = [dates[0], decided_at, cutoffs.get(key.partition(" ")[2], decided_at)]
            rows.append({"key": key, "outcome": _named(outcome, decided_at), "available_at": max(known).isoformat()})
        connection.execute(
            sa.text(
                "insert into study_outcomes by name select :write_id as write_id, unnest(from_json(:rows, :shape), "
                "recursive => true)"
            ),
            {
                "write_id": write_id,
                "rows": json.dumps(rows),
                "shape": '[{"key": "varchar", "outcome": "varchar", "available_at": "timestamptz"}]',
            },
        )


def _named(outcome: list, decided_at: datetime) -> str:
    """An outcome was a list. Its last item was a load, and then a count if the window had not yet ended."""
    *parts, data = outcome
    load, _, n_articles = (data or "-1").partition(" ")
    named = dict(zip(("status", "base_run", "run", "adapter", "reason", "precision"), parts, strict=True))
    return json.dumps(named | {"data_load": int(load), "cut_at": decided_at.isoformat() if n_articles else None})


def _as_meant(when: str | list[str]) -> str | list[str]:
    """In format 0001 a midnight with no zone meant its whole day, as only a bare date does now."""
    if isinstance(when, list):
        return [str(_as_meant(each)) for each in when]
    found = ZONELESS_MIDNIGHT.fullmatch(when.strip())
    return found[1] if found else when


def _listed(when: str | list[str]) -> list[str]:
    return when if isinstance(when, list) else [when]


def _instant(when: str, zone: ZoneInfo) -> datetime:
    text = re.sub(r"\s*(UTC|z)$", "Z", when.strip())
    try:
        written = datetime.combine(date.fromisoformat(text), time.max)
    except ValueError:
        written = datetime.fromisoformat(text)
    return written if written.tzinfo else written.replace(tzinfo=zone)
