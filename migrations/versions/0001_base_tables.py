"""The base tables.

A released revision is never edited. A file's name starts with its revision, which is how a store is found to be
current without importing Alembic.
"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


class Prose(sa.types.UserDefinedType):
    """Text stored as it is. Compressing it would halve its size, but triple the time for which an ingest writes."""

    cache_ok = True

    def get_col_spec(self) -> str:
        return "varchar using compression uncompressed"


TYPES = {
    "prose": Prose(),
    "int": sa.Integer(),
    "bigint": sa.BigInteger(),
    "double": sa.Double(),
    "bool": sa.Boolean(),
    "text": sa.String(),
    "uuid": sa.UUID(),
    "date": sa.Date(),
    "instant": sa.DateTime(timezone=True),
}

# A question mark allows nulls.
TABLES = {
    "loads": "load int, kind text, loaded_at instant, summary text, detail text, withdraws int?",
    "unfinished": "",
    "repeats": "table_name text, version bigint",
    "rejections": "file text, record bigint, reason text, value text?",
    "markets": "market text, timezone text, library_version text",
    "sessions": "session_date date, open_at instant, close_at instant",
    "articles": """version bigint, is_revision bool, article_id uuid, feed text, ticker text, text prose,
        published_at instant, available_at instant, utc_day int, is_date_only bool, vendor_id text?""",
    "returns": """version bigint, is_revision bool, ticker text, start_date date, end_date date,
        close_close double?, open_close double?, available_at instant""",
    "checkpoints": """checkpoint_id int, name text, suite text?, source text?, parent_id int?, cutoff instant,
        is_lookahead bool, key text?, training text?, seal text""",
    "weights": "checkpoint_id int, revision text?, fingerprint text, path text",
    "verdicts": "checkpoint_id int, verdict text, p_value double?, evidence text, available_at instant",
    "studies": "name text, record text",
    "runs": """run_id int, name text, checkpoint_id int?, base_run_id int?, settings text, seen_load int,
        is_lookahead bool""",
    "scores": """version bigint, is_revision bool, run_id int, checkpoint_id int, article_id uuid, score double,
        key uuid?, ticker text, published_at instant, available_at instant, utc_day int, cutoff instant,
        is_lookahead bool""",
}
CHECKS = {"scores": ["is_lookahead or cutoff < available_at"]}


def upgrade() -> None:
    for table, spelled in TABLES.items():
        pairs = (column.split() for column in f"write_id int, {spelled}".split(",") if column.strip())
        columns = (sa.Column(name, TYPES[kind.rstrip("?")], nullable=kind.endswith("?")) for name, kind in pairs)
        op.create_table(table, *columns, *map(sa.CheckConstraint, CHECKS.get(table, [])))
