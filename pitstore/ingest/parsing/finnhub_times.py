"""Finnhub counts the seconds of MarketWatch's articles from New York's clock, as if it were UTC.

So reports that quote the day's close are stamped 12:31 in New York. Only the time of availability is corrected, which
leaves each article its id.
"""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.options import FileOptions
from pitstore.ingest.parsing import stamps
from pitstore.storage.clocks import NAT, to_utc

COLUMNS = ("category", "datetime", "headline", "related", "source")
NEW_YORK = ZoneInfo("America/New_York")


def are_read_as_utc(options: FileOptions) -> bool:
    """Whether the caller has said nothing of these clocks: neither that they are true, nor which zone they are in."""
    zone = stamps.find_zone(options.timezone)
    is_utc = zone is None or datetime(2020, 7, 1, tzinfo=zone).utcoffset() == timedelta(0)  # under any of its names
    return is_utc and not options.exact_times


def correct(batch: Batch, publishers: pa.Array) -> None:
    """Move MarketWatch's articles to their true times. Any --delay counts from there."""
    is_marketwatch = np.asarray(pc.equal(pc.utf8_lower(publishers.fill_null("")), "marketwatch"))
    is_wrong = is_marketwatch & ~batch.array("is_date_only")
    written = batch.array("published_at")[is_wrong]
    true_times = np.full(len(batch), NAT)
    true_times[is_wrong] = batch.array("stamped_at")[is_wrong] + (to_utc(written, NEW_YORK) - written)

    available, literal = batch.array("available_at"), batch.array("literal_at")
    batch["is_marketwatch_moved"] = is_moved = true_times > available
    batch["literal_at"] = np.where(is_moved, np.fmin(literal, available), literal)  # as format 0001 read them
    batch["stamped_at"] = np.fmax(batch.array("stamped_at"), true_times)
    batch["available_at"] = np.fmax(available, true_times)
