"""When an FNSPID article was really available. Its stamps are wrong in ways that depend on the site that it came from.

The evidence is in docs/time.md. Where a correction cannot be exact, it errs late.
"""

from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.ingest.parsing.dates import readings
from pitstore.ingest.parsing.stamps import Stamps, read_days
from pitstore.storage.clocks import DAY, end_of_day, to_utc

COLUMNS = ("date", "articletitle", "stocksymbol", "url")
SUMMARIES = {"lsasummary", "luhnsummary", "textranksummary", "lexranksummary"}
NEW_YORK = ZoneInfo("America/New_York")
HOUR = np.timedelta64(1, "h")


def is_renamed_extract(names: set[str]) -> bool:
    """Whether a header, spelled plainly, lacks one of FNSPID's main columns, but has others that only FNSPID has."""
    has_own_names = not names.isdisjoint(SUMMARIES) or {"articletitle", "stocksymbol"} <= names
    return has_own_names and not set(COLUMNS[:3]) <= names


def lacks_site(stamp: Stamps, urls: pa.Array) -> np.ndarray:
    """The timed rows without a URL. They are taken for Benzinga's, as most timed rows with a ticker are."""
    return np.asarray(pc.equal(urls, "")) & ~stamp.is_date_only


def correct(stamp: Stamps, urls: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's `available_at`, and whether only its day is known."""
    is_benzinga, is_nasdaq = _is_from(urls, "benzinga"), _is_from(urls, "nasdaq")
    available = stamp.available.copy()

    timed = (is_benzinga & ~stamp.is_date_only) | lacks_site(stamp, urls)
    available[timed] = stamp.instant[timed] + 8 * HOUR

    bare = is_benzinga & stamp.is_date_only
    available[bare] = to_utc(stamp.published[bare] + DAY + HOUR, NEW_YORK)

    day = np.fmax(stamp.day[is_nasdaq], _day_in(urls.filter(is_nasdaq)))
    available[is_nasdaq] = end_of_day(day, NEW_YORK)
    return available, stamp.is_date_only | is_nasdaq


def _is_from(urls: pa.Array, site: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(urls, rf"(?i)^(\w+://)?([\w-]+\.)*{site}\.com([/:?#]|$)"))


def _day_in(urls: pa.Array) -> np.ndarray:
    """The last date in each URL, sought from the end, where it nearly always is. Without one, a day long past."""
    backwards = pc.extract_regex(pc.utf8_reverse(urls), r"(?:^|\D)(?P<day>\d\d-\d\d-\d\d02)\D").field("day")
    found = pc.if_else(pc.equal(backwards, ""), "1800-01-01", pc.utf8_reverse(backwards)).dictionary_encode()
    return read_days(found.dictionary, lambda text: readings(text).get("ymd"))[found.indices.to_numpy()]
