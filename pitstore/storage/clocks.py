"""Arrays of instants and wall clocks (datetime64[us], NaT for none), and the midnights that stand for whole days."""

from datetime import UTC, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

DAY, MICROSECOND, NAT = np.timedelta64(1, "D"), np.timedelta64(1, "us"), np.datetime64("NaT", "us")
PACIFIC = ZoneInfo("America/Los_Angeles")  # Google News gives its midnight to any story whose time it has forgotten
QUARTER_HOUR = 900_000_000  # in microseconds; every zone's midnight is a multiple


class Days(NamedTuple):
    """For each instant, the day that it stands for and that day's last instant. NaT where it stands for none."""

    day: np.ndarray
    end: np.ndarray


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


def end_of_day(days: np.ndarray, zone: tzinfo) -> np.ndarray:
    return to_utc((days + DAY).astype("datetime64[us]") - MICROSECOND, zone)


def is_midnight(clocks: np.ndarray) -> np.ndarray:
    return clocks == clocks.astype("datetime64[D]")


def days_named(instants: np.ndarray, market: ZoneInfo) -> Days:
    """Midnight in UTC, in market time or in US Pacific time is what a bare date becomes when a tool converts it.

    Such a day ends in market time. Outside the Americas, the Pacific day goes on after that, and so its own end counts.
    """
    named = Days(np.full(len(instants), NAT), np.full(len(instants), NAT))
    rows = np.flatnonzero(~np.isnat(instants) & (instants.view(np.int64) % QUARTER_HOUR == 0))
    is_american = market.key.startswith("America/")
    for zone, ends_in in ((UTC, market), (market, market), (PACIFIC, market if is_american else PACIFIC)):
        clocks = to_clock(instants[rows], zone)
        found, days = rows[is_midnight(clocks)], clocks[is_midnight(clocks)]
        named.day[found] = days
        named.end[found] = end_of_day(days, ends_in)
    return named
