"""The times that a caller types: as-of times, cutoffs and window bounds. Stamps in files are `ingest.parsing`'s."""

import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from pitstore.errors import InputError

__all__ = ["END_OF_TIME", "START_OF_TIME", "TICK", "When", "instant", "show"]

When = str | date | datetime

START_OF_TIME, END_OF_TIME = datetime(1800, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
TICK = timedelta(microseconds=1)  # from one instant to the next
DURATION = re.compile(r"(\d{1,8}(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?) ?")
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}  # by a unit's first letter


def instant(when: When, zone: ZoneInfo, *, bare: time = time.max) -> datetime:
    """Return `when` in UTC, erring early.

    A date with no clock is the last instant of that day, unless `bare` says otherwise. Any clock is taken at its word,
    midnight included, and with no zone it is market time. In the hour that the clocks repeat, the earlier one is meant.
    """
    written = _as_written(when)
    if not isinstance(written, datetime):
        written = datetime.combine(written, bare)
    if written.tzinfo is None:
        written = written.replace(tzinfo=zone)
    return written.astimezone(UTC)


def cutoff(when: When, zone: ZoneInfo) -> datetime:
    """Like `instant`, but errs late as stamps do: midnight in any zone names the whole day.

    In the hour that the clocks repeat, the later one is meant.
    """
    written = _as_written(when)
    if isinstance(written, datetime) and written.time() == time.min:
        written = written.date()
    elif isinstance(written, datetime) and written.tzinfo is None:
        return max(written.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return instant(written, zone)


def duration(text: str) -> timedelta:
    """A length of time such as 4h, 90min or 1d 12h."""
    spelled = text.strip().lower().removeprefix("+")
    if not re.fullmatch(f"(?:{DURATION.pattern}){{1,4}}", spelled):
        raise InputError(f"Cannot read {text!r} as a length of time. Write it as 30min, 4h or 1d, with no minus sign.")
    parts = re.findall(r"([\d.]+) ?([smhd])", spelled)
    return timedelta(seconds=sum(float(number) * SECONDS[unit] for number, unit in parts))


def show(moment: datetime, zone: ZoneInfo) -> str:
    """Spell an instant in market time, and the last instant of a day as its bare date."""
    if moment == START_OF_TIME:
        return "the start of time"
    local = moment.astimezone(zone)
    return f"{local:%Y-%m-%d}" if local.time() == time.max else f"{local:%Y-%m-%d %H:%M:%S %Z}"


def _as_written(when: When) -> date | datetime:
    text = re.sub(r"\s*(UTC|z)$", "Z", str(when).strip())
    for kind in (date, datetime):
        try:
            written = kind.fromisoformat(text)
        except ValueError:
            continue
        if START_OF_TIME.year <= written.year <= END_OF_TIME.year:
            return written
    raise InputError(
        f"Cannot read {when!r} as a time. Write 2020-11-30 (the end of that day), "
        "'2020-11-30 16:00' (market time) or 2020-11-30T21:00Z."
    )
