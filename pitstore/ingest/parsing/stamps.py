"""Reads a column of stamps into instants. It never guesses a zone, and where a clock is ambiguous it errs late."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest.parsing.dates import DateReader

PARTS = (
    r"(?i)^(?P<date>[^:]*?)(?:(?:t|[ ,]+(?:at |— |- )?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d{1,3}(?:\.\d+)?))? ?(?P<half>[ap]\.?m\b\.?)? ?(?P<zone>.*))?$"
)
COMPACT = (r"^((?:19|20)\d{6})T?(\d\d)(\d\d)(\d\d)?(Z|[+-]\d\d:?\d\d)?$", r"\1 \2:\3:0\4\5")
EPOCH = r"^(\d{9,10}(\.\d+)?|\d{12,13}(\.0)?|\d{16}|\d{19})$"
OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?):?([0-5]\d)?(?: ?\(?[a-z ]+\)?)?")
# Only abbreviations with one meaning. CST, IST and BST have several, so they count as no zone.
HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "est": -5,
    "edt": -4,
    "cdt": -5,
    "pst": -8,
    "pdt": -7,
    "cet": 1,
    "cest": 2,
    "jst": 9,
}
REGIONS = {"et": "America/New_York", "ct": "America/Chicago", "pt": "America/Los_Angeles"}
DAY, MICROSECOND, NAT = np.timedelta64(1, "D"), np.timedelta64(1, "us"), np.datetime64("NaT", "us")


@dataclass(frozen=True)
class Stamps:
    """Arrays of datetime64[us], NaT where a cell cannot be read."""

    written: np.ndarray  # the date and clock as they stand
    instant: np.ndarray  # in UTC; also NaT where there is no zone to read the clock in

    @property
    def day(self) -> np.ndarray:
        return self.written.astype("datetime64[D]")

    @property
    def is_bare(self) -> np.ndarray:
        return self.written == self.day

    @property
    def published(self) -> np.ndarray:
        """The stamp itself. A bare date stands as midnight UTC, however it was spelled."""
        return np.where(self.is_bare, self.written, self.instant)

    def unconverted(self, market: tzinfo) -> "Stamps":
        """Bare dates that were converted to another zone gain a clock, but all fall on one zone's midnight."""
        is_timed = ~self.is_bare & ~np.isnat(self.instant)
        for zone in (UTC, market) if len(pd.unique(self.instant[is_timed][:1000])) >= 3 else ():
            clocks = to_clock(self.instant, zone)
            if (clocks == clocks.astype("datetime64[D]"))[is_timed].all():
                return Stamps(np.where(is_timed, clocks, self.written), self.instant)
        return self

    def available(self, market: tzinfo) -> np.ndarray:
        return np.where(self.is_bare, end_of_day(self.day, market), self.instant)


def find_zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    if (zone := _zone(str(name))) is None:
        raise InputError(f"Unknown time zone {name!r}. Write it as UTC, America/New_York, Europe/Berlin or +05:30.")
    return zone


def end_of_day(days: np.ndarray, zone: tzinfo) -> np.ndarray:
    return to_utc((days + DAY).astype("datetime64[us]") - MICROSECOND, zone)


def to_clock(instants: np.ndarray, zone: tzinfo) -> np.ndarray:
    return pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy("datetime64[us]")


def to_utc(clocks: np.ndarray, zone: tzinfo) -> np.ndarray:
    """In the hour that is repeated or skipped when the clocks change, take the later reading."""
    places, distinct = pd.factorize(pd.DatetimeIndex(clocks), use_na_sentinel=False)
    both = (
        distinct.tz_localize(zone, ambiguous=np.full(len(distinct), is_summer), nonexistent=pd.Timedelta(hours=1))
        for is_summer in (True, False)
    )
    return np.maximum(*(reading.tz_convert(None).to_numpy("datetime64[us]") for reading in both))[places]


def date_texts(cells: Iterator[pa.Array]) -> Iterator[str]:
    for chunk in cells:
        yield from _parts(chunk.unique()).field("date").unique().drop_null().to_pylist()


def read(cells: pa.Array, dates: DateReader, default_zone: tzinfo | None) -> Stamps:
    encoded = cells.dictionary_encode()
    texts, places = encoded.dictionary, encoded.indices.to_numpy()
    parts = _parts(texts)
    spelled = parts.field("date").fill_null("").dictionary_encode()
    is_epoch = _flags(pc.match_substring_regex(parts.field("date"), EPOCH))
    days = read_days(spelled.dictionary, dates)
    days = np.where((days > np.datetime64("1800")) & (days < np.datetime64("2200")), days, NAT)
    written = days[spelled.indices.to_numpy()] + _clock(parts)

    instant = np.full(len(texts), NAT)
    zones = parts.field("zone").fill_null("").dictionary_encode()
    for index, name in enumerate(zones.dictionary.to_pylist()):
        rows = zones.indices.to_numpy() == index
        if not (zone := _zone(name)) and not re.fullmatch(r"[A-Z]{0,5}", name):
            written[rows] = NAT
        elif zone := zone or (default_zone if not name or name in _abbreviations(default_zone) else None):
            instant[rows] = to_utc(written[rows], zone)
    if is_epoch.any():
        if _abbreviations(default_zone) - {"UTC"}:
            raise InputError(
                f"A stamp such as {texts.filter(is_epoch)[0]} counts from 1970 in UTC, which --timezone contradicts. "
                "If it is a true instant, drop --timezone. If it was a local clock, save the times as text."
            )
        written[is_epoch] = instant[is_epoch] = _from_epoch(texts.filter(is_epoch))
    return Stamps(written[places], instant[places])


def read_days(texts: pa.Array, dates: Callable[[str], date | None]) -> np.ndarray:
    try:
        return texts.cast(pa.date32()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return np.array([dates(text) for text in texts.to_pylist()], "datetime64[D]")


def _abbreviations(zone: tzinfo | None) -> set[str | None]:
    return {datetime(2020, month, 1, tzinfo=zone).tzname() for month in (1, 7)} if zone else set()


def _parts(texts: pa.Array) -> pa.StructArray:
    return pc.extract_regex(pc.replace_substring_regex(texts, *COMPACT), PARTS)


def _flags(mask: pa.Array) -> np.ndarray:
    return mask.fill_null(False).to_numpy(zero_copy_only=False)


def _clock(parts: pa.StructArray) -> np.ndarray:
    def number(name: str) -> np.ndarray:
        return pc.utf8_lpad(parts.field(name).fill_null(""), 1, "0").cast(pa.float64()).to_numpy()

    hour, minute, second = number("hour"), number("minute"), number("second")
    is_am, is_pm = (_flags(pc.starts_with(parts.field("half"), letter, ignore_case=True)) for letter in "ap")
    is_valid = (hour < np.where(is_am | is_pm, 13, 24)) & (minute < 60) & (second < 61) & _flags(parts.is_valid())
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    microseconds = np.round((hour * 3600 + minute * 60 + second) * 1e6).astype("timedelta64[us]")
    return np.where(is_valid, microseconds, np.timedelta64("NaT", "us"))


def _from_epoch(texts: pa.Array) -> np.ndarray:
    """Seconds, or milli-, micro- or nanoseconds, told apart by their size."""
    values = texts.cast(pa.float64()).to_numpy()
    scale = np.select([values < 1e11, values < 1e14, values < 1e17], [1e6, 1e3, 1.0], 1e-3)
    microseconds = np.round(values * scale)
    return np.where(microseconds < 7e15, microseconds.astype(np.int64).astype("datetime64[us]"), NAT)


def _zone(name: str) -> tzinfo | None:
    short = name.strip().lower()
    if short in HOURS:
        return timezone(timedelta(hours=HOURS[short]))
    if (offset := OFFSET.fullmatch(short)) and int(offset[2]) <= 14:
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo(REGIONS.get(short, name)) if short in REGIONS or "/" in name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
