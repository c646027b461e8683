"""The base tables.

What a released revision does never changes. A file's name starts with its revision, which is how a store is found to be
current without importing Alembic.
"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Instant = sa.DateTime(timezone=True)


class Prose(sa.types.UserDefinedType):
    """Text stored as it is. Compressing it would halve its size, but triple the time for which an ingest writes."""

    cache_ok = True

    def get_col_spec(self) -> str:
        return "varchar using compression uncompressed"


def upgrade() -> None:
    op.create_table(
        "loads",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("load", sa.Integer, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("loaded_at", Instant, nullable=False),
        sa.Column("summary", sa.String, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
        sa.Column("withdraws", sa.Integer),
    )
    op.create_table(
        "unfinished",
        sa.Column("write_id", sa.Integer, nullable=False),
    )
    op.create_table(
        "repeats",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("table_name", sa.String, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "rejections",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("file", sa.String, nullable=False),
        sa.Column("record", sa.BigInteger, nullable=False),
        sa.Column("reason", sa.String, nullable=False),
        sa.Column("value", sa.String),
    )
    op.create_table(
        "markets",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("market", sa.String, nullable=False),
        sa.Column("timezone", sa.String, nullable=False),
        sa.Column("library_version", sa.String, nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("session_date", sa.Date, nullable=False),
        sa.Column("open_at", Instant, nullable=False),
        sa.Column("close_at", Instant, nullable=False),
    )
    op.create_table(
        "articles",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("is_revision", sa.Boolean, nullable=False),
        sa.Column("article_id", sa.UUID, nullable=False),
        sa.Column("feed", sa.String, nullable=False),
        sa.Column("ticker", sa.String, nullable=False),
        sa.Column("text", Prose(), nullable=False),
        sa.Column("published_at", Instant, nullable=False),
        sa.Column("available_at", Instant, nullable=False),
        sa.Column("utc_day", sa.Integer, nullable=False),
        sa.Column("is_date_only", sa.Boolean, nullable=False),
        sa.Column("vendor_id", sa.String),
    )
    op.create_table(
        "returns",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("is_revision", sa.Boolean, nullable=False),
        sa.Column("ticker", sa.String, nullable=False),
        sa.Column("start_date", sa.Date, nullable=False),
        sa.Column("end_date", sa.Date, nullable=False),
        sa.Column("close_close", sa.Double),
        sa.Column("open_close", sa.Double),
        sa.Column("available_at", Instant, nullable=False),
    )
    op.create_table(
        "checkpoints",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("checkpoint_id", sa.Integer, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("suite", sa.String),
        sa.Column("source", sa.String),
        sa.Column("parent_id", sa.Integer),
        sa.Column("cutoff", Instant, nullable=False),
        sa.Column("is_lookahead", sa.Boolean, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("training", sa.String),
        sa.Column("seal", sa.String, nullable=False),
    )
    op.create_table(
        "weights",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("checkpoint_id", sa.Integer, nullable=False),
        sa.Column("revision", sa.String),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("path", sa.String, nullable=False),
    )
    op.create_table(
        "verdicts",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("checkpoint_id", sa.Integer, nullable=False),
        sa.Column("verdict", sa.String, nullable=False),
        sa.Column("p_value", sa.Double),
        sa.Column("evidence", sa.String, nullable=False),
        sa.Column("available_at", Instant, nullable=False),
    )
    op.create_table(
        "studies",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("record", sa.String, nullable=False),
    )
    op.create_table(
        "runs",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("checkpoint_id", sa.Integer),
        sa.Column("base_run_id", sa.Integer),
        sa.Column("settings", sa.String, nullable=False),
        sa.Column("seen_load", sa.Integer, nullable=False),
        sa.Column("is_lookahead", sa.Boolean, nullable=False),
    )
    op.create_table(
        "scores",
        sa.Column("write_id", sa.Integer, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("is_revision", sa.Boolean, nullable=False),
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("checkpoint_id", sa.Integer, nullable=False),
        sa.Column("article_id", sa.UUID, nullable=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("key", sa.UUID),
        sa.Column("ticker", sa.String, nullable=False),
        sa.Column("published_at", Instant, nullable=False),
        sa.Column("available_at", Instant, nullable=False),
        sa.Column("utc_day", sa.Integer, nullable=False),
        sa.Column("cutoff", Instant, nullable=False),
        sa.Column("is_lookahead", sa.Boolean, nullable=False),
        sa.CheckConstraint("is_lookahead or cutoff < available_at"),
    )
