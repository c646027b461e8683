"""Refuses to store news a second time under another time zone, which would leave its first reading in place.

The rows decide, and not their file's name. A sample of the days that the two readings share is enough to tell.
"""

import json
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from pitstore.errors import InputError
from pitstore.ingest.loader import Loader
from pitstore.ingest.parsing import stamps
from pitstore.reading.vantage import Vantage
from pitstore.storage import clocks
from pitstore.storage.database import Connection, arrow, records, scalar

SAMPLED_DAYS = 10
LONGEST_GUESSED_SHIFT = np.timedelta64(14, "h")  # well short of a day, after which honest headlines recur
FEWEST_MOVED = 10  # to refuse rows that are read as before, and whose stamps themselves differ

EARLIER = """
    select load, write_id, detail
    from _store.loads
    where kind = 'ingest' and _is_loaded(write_id) and json_exists(detail, '$.stored.articles')
"""
SHARED_DAYS = f"""
    with own as (
        select distinct feed, _utc_day(published_at) as day from _store.articles
        where write_id = $own and not is_revision and not is_date_only
    ),
    earlier as (
        select distinct feed, _utc_day(published_at) as day from _store.articles
        where write_id in (select unnest($earlier)) and feed in (select feed from own)
    )
    select list(day) from (
        select distinct day from own
        semi join (select feed, day + unnest([-1, 0, 1]) as day from earlier) using (feed, day)
        order by hash(day)
        limit {SAMPLED_DAYS}
    )
"""
# Zones differ by whole quarters of an hour, and by at most 26 hours.
TWINS = """
    with near as materialized (
        select
            write_id = $own as is_own,
            write_id,
            article_id,
            published_at,
            hash(feed, ticker, text) as story,
            count(*) over (partition by is_own, story) > 1 as recurs
        from _store.articles
        where _utc_day(published_at) in ({nearby_days}) and not is_revision and not is_date_only
            and (write_id = $own or write_id in (select unnest($earlier)))
    ),
    own as (from near where is_own and _utc_day(published_at) in ({days})),
    earlier as (from near where not is_own)
    select
        own.article_id::varchar as article_id,
        own.published_at as own_at,
        earlier.published_at as earlier_at,
        earlier.write_id,
        own.recurs or earlier.recurs as recurs,
        least((select count(*) from own), (select count(*) from earlier)) as n_possible
    from own
    inner join earlier on own.story = earlier.story
        and epoch_us(own.published_at) % 900000000 = epoch_us(earlier.published_at) % 900000000
    where abs(epoch(own.published_at) - epoch(earlier.published_at)) between 900 and 26 * 3600
"""


class Reading(NamedTuple):
    """The options that say which zone a load's clocks are in."""

    timezone: str | None
    overrides: bool

    @classmethod
    def of(cls, words: list[str]) -> "Reading":
        return cls(words[words.index("--timezone") + 1] if "--timezone" in words else None, "--override-zone" in words)


class Copies(NamedTuple):
    n_sampled: int
    writes: set[int]  # that hold the originals


def check(loader: Loader, connection: Connection) -> None:
    """Within the load's last transaction."""
    report = loader.report
    if not report.stored["articles"]:
        return
    Vantage.omniscient(loader.database).define(connection, EARLIER, TWINS)
    loads_by_reading: dict[Reading, dict[int, int]] = defaultdict(dict)  # each by its write
    for row in records(connection, EARLIER):
        loads_by_reading[Reading.of(json.loads(row["detail"]).get("options", []))][row["write_id"]] = row["load"]

    own = Reading.of(report.options)
    for earlier, loads in loads_by_reading.items():
        if earlier == own and report.stored["articles"] < FEWEST_MOVED:
            continue
        copies = _copies(connection, {"own": loader.write_id, "earlier": list(loads)}, own, earlier)
        if copies is None:
            continue
        first, *others = sorted(loads[write] for write in copies.writes)
        withdraw = f"run `pitstore withdraw {first}`"
        if others:
            withdraw += " (and likewise for any other load that has them)"
        if earlier != own:
            raise InputError(
                f"Load {first} already has these articles, read in another time zone. Each would count twice, so "
                f"nothing was stored. If this command has the right zone, {withdraw} and repeat it."
            )
        if copies.n_sampled >= FEWEST_MOVED:
            raise InputError(
                f"Load {first} already has most of these articles some hours apart, as if in another time zone. Each "
                f"would count twice, so nothing was stored. If the new times are right, {withdraw} and repeat this "
                "command. If both copies are wanted, give these another --feed."
            )


def _copies(connection: Connection, writes: dict[str, object], own: Reading, earlier: Reading) -> Copies | None:
    """None, unless on the sampled days most articles of one reading are shifted copies of the other's."""
    days = scalar(connection, SHARED_DAYS, writes)
    if not days:
        return None
    nearby_days = {day + step for day in days for step in (-1, 0, 1)}
    query = TWINS.format(days=", ".join(map(str, days)), nearby_days=", ".join(map(str, nearby_days)))
    twins = arrow(connection, query, writes)
    if not len(twins):
        return None

    own_at, earlier_at = twins["own_at"].to_numpy(), twins["earlier_at"].to_numpy()
    own_zone, earlier_zone = stamps.find_zone(own.timezone), stamps.find_zone(earlier.timezone)
    if own_zone and earlier_zone and own != earlier:
        is_copy = clocks.to_clock(own_at, own_zone) == clocks.to_clock(earlier_at, earlier_zone)
    else:  # the stamps named their own zones, so the clocks as they were written are lost
        is_copy = (abs(own_at - earlier_at) <= LONGEST_GUESSED_SHIFT) & ~twins["recurs"].to_numpy()
    found = twins.filter(is_copy)
    n_sampled = len(found["article_id"].unique())
    if n_sampled <= twins["n_possible"][0].as_py() / 2:
        return None
    return Copies(n_sampled, set(found["write_id"].to_pylist()))
