"""The base tables. A test holds the migrations to this description.

Rows are appended and never updated. Each carries the `write_id` that brought it, and is visible once that write has a
row in `loads`. There are no keys or indexes: in DuckDB they slow bulk inserts and block later migrations.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
Instant = sa.DateTime(timezone=True)


def _table(name: str, /, *constraints: sa.CheckConstraint, optional: str = "", **types: Any) -> sa.Table:
    columns = (sa.Column(column, kind, nullable=column in optional.split()) for column, kind in types.items())
    return sa.Table(name, metadata, sa.Column("write_id", sa.Integer, nullable=False), *columns, *constraints)


text, integer, boolean, day = sa.String(), sa.Integer(), sa.Boolean(), sa.Date()
double, uuid = sa.Double[float](), sa.UUID()

# `version` is write_id * 2^32 + the row's place in its write. `is_revision` marks a row whose key was already there.
VERSIONED: dict[str, Any] = {"version": sa.BigInteger(), "is_revision": boolean}

# A write gets its number when it becomes visible, so that finishing late never changes an earlier pin.
loads = _table(
    "loads",
    optional="withdraws",
    load=integer,
    kind=text,
    loaded_at=Instant,
    summary=text,
    detail=text,
    withdraws=integer,
)
unfinished = _table("unfinished")

# Which stored rows a write delivered again. They survive the withdrawal of the load that first brought them.
repeats = _table("repeats", table_name=text, version=sa.BigInteger())
rejections = _table("rejections", optional="value", file=text, record=sa.BigInteger(), reason=text, value=text)

# Each calendar write is a whole calendar, and the newest visible one counts.
markets = _table("markets", market=text, timezone=text, library_version=text)
sessions = _table("sessions", session_date=day, open_at=Instant, close_at=Instant)

# `utc_day` is available_at in days since 1970: the join key to the calendar.
articles = _table(
    "articles",
    optional="vendor_id",
    **VERSIONED,
    article_id=uuid,
    feed=text,
    ticker=text,
    text=text,
    published_at=Instant,
    available_at=Instant,
    utc_day=integer,
    is_date_only=boolean,
    vendor_id=text,
)
returns = _table(
    "returns",
    optional="close_close open_close",
    **VERSIONED,
    ticker=text,
    start_date=day,
    end_date=day,
    close_close=double,
    open_close=double,
    available_at=Instant,
)

# `training` is JSON, for adapters only. `seal` is a digest of the manifest, by which the audit notices an edit.
checkpoints = _table(
    "checkpoints",
    optional="suite source parent_id key training",
    checkpoint_id=integer,
    name=text,
    suite=text,
    source=text,
    parent_id=integer,
    cutoff=Instant,
    is_lookahead=boolean,
    key=text,
    training=text,
    seal=text,
)
# Written at a checkpoint's first use. An adapter's `path` is relative to the folder beside the store.
weights = _table("weights", optional="revision", checkpoint_id=integer, revision=text, fingerprint=text, path=text)

# A test of a declared cutoff. It rests on text up to `available_at`, so it is as-of like that text. `evidence` is JSON.
verdicts = _table(
    "verdicts",
    optional="p_value",
    checkpoint_id=integer,
    verdict=text,
    p_value=double,
    evidence=text,
    available_at=Instant,
)
# What a study consists of, as JSON. The newest record under a name counts.
studies = _table("studies", name=text, record=text)

# One row for each write that adds to a run, with the load that it saw. `settings` is JSON.
# A run with no checkpoint is a walk, in which each score names its own.
runs = _table(
    "runs",
    optional="checkpoint_id base_run_id",
    run_id=integer,
    name=text,
    checkpoint_id=integer,
    base_run_id=integer,
    settings=text,
    seen_load=integer,
    is_lookahead=boolean,
)
# The article's and the checkpoint's columns are copies, filled inside the store and re-checked by the audit.
scores = _table(
    "scores",
    sa.CheckConstraint("is_lookahead or cutoff < available_at"),
    optional="key",
    **VERSIONED,
    run_id=integer,
    checkpoint_id=integer,
    article_id=uuid,
    score=double,
    key=uuid,
    ticker=text,
    published_at=Instant,
    available_at=Instant,
    utc_day=integer,
    cutoff=Instant,
    is_lookahead=boolean,
)
