"""The market's trading calendar. The store keeps its own copy, so that upgrading a library changes no old result."""

import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import pandas as pd
import pyarrow as pa
from packaging.version import Version

from pitstore.errors import InputError
from pitstore.storage import loads
from pitstore.storage.database import Connection, Database, arrow, insert, records

FIRST_DAY, LAST_DAY = pd.Timestamp("1950-01-01"), pd.Timestamp("2060-12-31")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Calendar:
    market: str
    timezone: str
    library_version: str
    sessions: pa.Table  # session_date, open_at, close_at, in order


@cache
def build(market: str) -> Calendar:
    import exchange_calendars

    try:
        kind = type(exchange_calendars.get_calendar(market.upper()))
    except exchange_calendars.errors.InvalidCalendarName:
        raise InputError(f"Unknown market {market!r}. Give its ISO code, such as XNYS, XLON, XETR or XTKS.") from None
    exchange = kind(
        start=max(FIRST_DAY, kind.bound_min() or FIRST_DAY), end=min(LAST_DAY, kind.bound_max() or LAST_DAY)
    )
    instant = pa.timestamp("us", "UTC")
    sessions = {
        "session_date": pa.array(exchange.sessions).cast(pa.date32()),
        "open_at": pa.array(exchange.opens).cast(instant),
        "close_at": pa.array(exchange.closes).cast(instant),
    }
    return Calendar(exchange.name, str(exchange.tz), version("exchange_calendars"), pa.table(sessions))


def append(connection: Connection, calendar: Calendar) -> None:
    write_id = loads.append(connection, "calendar", f"{calendar.market}, exchange_calendars {calendar.library_version}")
    insert(
        connection,
        "markets",
        write_id=write_id,
        market=calendar.market,
        timezone=calendar.timezone,
        library_version=calendar.library_version,
    )
    connection.register("_calendar", calendar.sessions)
    connection.execute("insert into _store.sessions by name select ? as write_id, * from _calendar", [write_id])


def current(database: Database) -> Calendar:
    """Return the store's calendar, after taking in any closure that a newer exchange_calendars has learnt of."""
    with database.connect() as connection:
        [row] = records(connection, "from _store.markets order by write_id desc limit 1")
        sessions = arrow(
            connection,
            "select session_date, open_at, close_at from _store.sessions where write_id = ? order by session_date",
            [row.pop("write_id")],
        )
    stored = Calendar(**row, sessions=sessions)
    if Version(version("exchange_calendars")) <= Version(stored.library_version):
        return stored
    newer = build(stored.market)
    if newer.sessions.equals(sessions.cast(newer.sessions.schema)):
        return stored
    with database.connect(write=True) as connection:
        append(connection, newer)
    log.warning("The %s calendar has changed, and the store now follows it. --load shows the old one.", newer.market)
    return newer
