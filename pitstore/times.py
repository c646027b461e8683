"""The times that a caller types: as-of times, cutoffs and window bounds. Stamps in files are `ingest.stamps`."""

import re
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

from pitstore.errors import InputError

When = str | date | datetime

START_OF_TIME, END_OF_TIME = datetime(1800, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)


def instant(when: When, zone: ZoneInfo, *, bare: time = time.max) -> datetime:
    """Return `when` in UTC.

    A clock with no zone is market time. A bare date, which includes a zoneless midnight, is the last instant of that
    day unless `bare` says otherwise. In the hour that the clocks repeat, the earlier instant is meant.
    """
    written = _as_written(when)
    if written.tzinfo is None:
        clock = bare if written.time() == time.min else written.time()
        written = datetime.combine(written.date(), clock, zone)
    return written.astimezone(UTC)


def cutoff(when: When, zone: ZoneInfo) -> datetime:
    """Like `instant`, but errs late as stamps do: midnight in any zone is a bare date."""
    written = _as_written(when)
    return instant(written.date() if written.time() == time.min else written, zone)


def show(moment: datetime, zone: ZoneInfo) -> str:
    """Spell an instant in market time, and the last instant of a day as its bare date."""
    local = moment.astimezone(zone)
    return f"{local:%Y-%m-%d}" if local.time() == time.max else f"{local:%Y-%m-%d %H:%M:%S %Z}"


def _as_written(when: When) -> datetime:
    try:
        written = datetime.fromisoformat(re.sub(r"\s*(UTC|z)$", "Z", str(when).strip()))
    except ValueError:
        written = None
    if written is None or not START_OF_TIME.year <= written.year <= END_OF_TIME.year:
        raise InputError(
            f"Cannot read {when!r} as a time. Write 2020-11-30 (the end of that day), "
            "'2020-11-30 16:00' (market time) or 2020-11-30T21:00Z."
        )
    return written
