"""Takes the members of an index: a ticker, its first day in, and its first day out."""

from datetime import date
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest import facts
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.loader import Loader, loading
from pitstore.ingest.options import UniverseOptions
from pitstore.ingest.parsing import cells, known_at, spans
from pitstore.ingest.parsing.stamp_columns import StampColumn
from pitstore.ingest.report import IngestReport
from pitstore.reading.vantage import Vantage
from pitstore.storage import clocks
from pitstore.storage.database import Connection, Database, records
from pitstore.terminal import count, listing

OPEN_END = np.datetime64(date.max, "us")
EARLIEST, LATEST = np.datetime64("1800"), np.datetime64("2200")  # a later end, such as 9999-12-31, is none
KNOWN_LATE = "memberships that are available only from their known-at time, which is after their start date"
STILL_IN = r"(?i)^(present|current|now|ongoing|active)$"
# Stored spells that a new one overlaps, and that this load does not deliver too. It may mean to correct their start.
OVERLAPPED = """
    with spells as (
        from _store.memberships where name = $name and _is_loaded(write_id)
    ),
    delivered as (
        from spells
        where write_id = $own
            or version in (select version from _store.repeats where write_id = $own and table_name = 'memberships')
    ),
    added as (
        from delivered anti join (from spells where write_id != $own) using (ticker, starts_at)
    ),
    others as (
        select distinct on (ticker, starts_at) *
        from spells
        anti join delivered using (ticker, starts_at)
        order by restatement desc, version desc
    )
    select ticker, min(load) as load
    from others
    inner join _store.loads using (write_id)
    inner join added using (ticker)
    where others.starts_at < added.ends_at and added.starts_at < others.ends_at
    group by ticker
    order by ticker
"""


def ingest(database: Database, sources: Sources, options: UniverseOptions) -> IngestReport:
    name = options.attribute()
    with loading(database, live=options.live) as loader:
        if facts.stored_kinds(database).get(name, "membership") != "membership":
            raise facts.name_is_taken(name, "an attribute", "Give the universe another --name.")
        loader.read(sources, options, partial(_read, loader, options), "memberships")
        loader.note(f"The attribute {name} is true for these members, and false for all other tickers.")
        loader.before_finishing.append(partial(_refuse_overlaps, loader, name))
    return loader.report


def _read(loader: Loader, options: UniverseOptions, table: Table) -> None:
    zone = loader.database.zone
    known = known_at.KnownAt(table, options, zone)
    places = _find_columns(table.header, options, known.places)
    loader.describe(table, places)

    batch = table.whole(pad=True, **places)
    cells.read_symbols(batch, "ticker")
    known.read(batch)
    batch.reject(pc.is_in(batch["start"], cells.NO_VALUE), "no start date", "ticker")
    if "end" in batch:
        batch["end"] = pc.replace_substring_regex(batch["end"], STILL_IN, "")
    spans.read(table, batch, options, places, shown="ticker")
    starts = batch.array("start_date")
    batch.reject((starts < EARLIEST) | (starts >= LATEST), "no readable date", "start")

    facts.date_rows(batch, _instants(table, batch, options, zone, places, "start"))
    loader.remark(KNOWN_LATE, int((batch.array("available_at") > batch.array("starts_at")).sum()))
    ends = _instants(table, batch, options, zone, places, "end")
    # Spells of one file that start together overlap, and so the longest counts.
    longest = facts.keys(batch).assign(ends_at=ends).groupby(facts.KEY)["ends_at"].transform("max").to_numpy()
    loader.take("memberships", facts.rows(batch, options.attribute(), ends_at=cells.instants(longest)), batch)


def _instants(
    table: Table, batch: Batch, options: UniverseOptions, zone: ZoneInfo, places: dict[str, int | None], name: str
) -> np.ndarray:
    """When each spell has its "start" or its "end": as its day begins, unless the cell gives a time of day."""
    days = batch.array(f"{name}_date").astype("datetime64[us]")
    instants = np.full(len(batch), OPEN_END)
    instants[days < LATEST] = clocks.to_utc(days[days < LATEST], zone)
    if (place := places[name]) is not None:
        stamps = StampColumn(table, place, options, zone).read(batch, name)
        is_timed = ~stamps.is_date_only & ~np.isnat(stamps.available)
        instants[is_timed] = stamps.available[is_timed]
        # A midnight that was converted to UTC may be written on the day before its own.
        instants[stamps.is_placeholder] = clocks.to_utc(stamps.published[stamps.is_placeholder], zone)
    return instants


def _find_columns(header: columns.Header, options: UniverseOptions, known: dict[str, int]) -> dict[str, int | None]:
    places: dict[str, int | None] = {
        "ticker": header.require(columns.TICKER, options.ticker_column, "tickers", "Name it with --ticker-column."),
        "start": header.require(columns.JOINED, options.start_column, "start dates", "Name it with --start-column."),
        "end": header.find(columns.LEFT, options.end_column),
        **known,
    }
    unread = [name for place, name in enumerate(header.names) if name and place not in places.values()]
    if places["end"] is None and unread:
        raise InputError(
            f"{header.file} has no column of end dates with a recognised name. Without one, no member would ever "
            f"leave. If it is among {listing(map(repr, unread))}, name it with --end-column; if not, add an empty "
            "column end_date."
        )
    return places


def _refuse_overlaps(loader: Loader, name: str, connection: Connection) -> None:
    """If the new start is a correction, the old one would go on making the ticker a member too early."""
    Vantage.omniscient(loader.database).define(connection, OVERLAPPED, unfinished=loader.write_id)
    overlaps = records(connection, OVERLAPPED, {"name": name, "own": loader.write_id})
    if overlaps:
        tickers = listing(row["ticker"] for row in overlaps)
        raise InputError(
            f"Nothing was stored, because a new membership overlaps a stored one with another start date for "
            f"{count(len(overlaps), 'ticker')}: {tickers}. If the stored start is wrong, run "
            f"`pitstore withdraw {overlaps[0]['load']}` and repeat this command. If both are right, ingest the old "
            "rows and the new ones in one command."
        )
