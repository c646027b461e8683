"""The commands that correct an early feed, made from those that loaded it."""

import json
import math
import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pitstore import times
from pitstore.reading.vantage import Vantage
from pitstore.registry.clock_probe.findings import ClockSource, Feed
from pitstore.storage.database import Connection, records
from pitstore.terminal import printable

HOUR = timedelta(hours=1)
DATAFRAME = "the DataFrame"  # what the ledger has in place of a file's name
LOADS = """
    with writes as (
        select write_id
        from _feed_articles
        where feed = $feed and (len($publishers::varchar[]) = 0 or publisher in $publishers::varchar[])
    )
    select load, detail from _store.loads semi join writes using (write_id) order by load
"""


class Ingest(NamedTuple):
    """A load of news, as the ledger has it."""

    load: int
    files: list[str]
    options: list[str]  # as they are typed

    def values(self, flag: str) -> list[str]:
        return [value for word, value in pairwise(self.options) if word == flag]

    def without(self, *flags: str) -> list[str]:
        """Its options, less these flags and their values. A live ingest moves no stored row, so less --live too."""
        words = pairwise(["", *self.options])
        return [word for before, word in words if word not in (*flags, "--live") and before not in flags]


@dataclass(frozen=True)
class Remedy:
    """Ways to correct a feed: the lines to run, by the sentence that introduces them. The first way errs late."""

    ways: dict[str, list[str]]

    @property
    def commands(self) -> list[str]:
        return [line for line in next(iter(self.ways.values())) if not line.startswith("#")]

    def __str__(self) -> str:
        return "\n".join(
            "\n  ".join([sentence, *map(printable, lines)]) for sentence, lines in self.ways.items() if lines
        )


def advise(connection: Connection, vantage: Vantage, feed: Feed) -> Remedy:
    """The connection has to have the relations of LOADS."""
    store = _store_option(vantage.database.path)

    def delaying(sources: Sequence[ClockSource]) -> list[str]:
        ingests = _ingests(connection, sources)
        return _repeats(ingests, feed.name, store, lambda ingest: _with_delays(ingest, sources))

    ways = {f"To correct the timestamps of {feed.name}, run this where you ran the ingest:": delaying(feed.at_fault)}
    whole = next((source for source in feed.at_fault if source.publisher is None), None)
    if whole is None:
        return Remedy(ways)
    publishers = [source for source in feed.sources if source.publisher is not None and source.error]
    if publishers:
        ways["If you know that its other publishers' timestamps are right, run this instead:"] = delaying(publishers)
    ingests = _ingests(connection, [whole])
    if _may_be_market_time(whole, ingests, vantage.zone):
        zone = vantage.zone.key
        # A clock with no zone of its own gets a new id in a new zone, so its first reading has to go.
        withdrawals = [["pitstore", "withdraw", str(own.load), *store] for own in ingests if own.values("--timezone")]
        override = ["--timezone", zone, "--override-zone"]
        ways[f"If the file's times are really in {zone}, and were read as UTC, run this instead:"] = [
            *map(shlex.join, withdrawals),
            *_repeats(ingests, feed.name, store, lambda ingest: [*ingest.without("--timezone", "--delay"), *override]),
        ]
    return Remedy(ways)


def _ingests(connection: Connection, sources: Sequence[ClockSource]) -> list[Ingest]:
    """The loads that brought these sources' articles."""
    publishers = [source.publisher for source in sources]
    parameters = {"feed": sources[0].feed, "publishers": [] if None in publishers else publishers}
    found = []
    for row in records(connection, LOADS, parameters):
        detail = json.loads(row["detail"])
        news = [file for file in detail.get("files", []) if "Stock_price" not in Path(file).parts]  # FNSPID has both
        found.append(Ingest(row["load"], news, detail.get("options", [])))
    return found


def _with_delays(ingest: Ingest, sources: Sequence[ClockSource]) -> list[str]:
    """The error was measured on stamps that the load may have delayed already, so it is added to those delays."""
    given = {}  # by publisher in small letters, as the ingest matches them; "" is all others
    for entry in ingest.values("--delay"):
        publisher, _, spelled = entry.rpartition("=")
        given[publisher.strip().lower()] = (publisher.strip(), times.duration(spelled))
    usual = given.get("", ("", timedelta(0)))
    errors: dict[str, timedelta] = defaultdict(timedelta)
    for source in sources:
        if source.error:
            errors[source.publisher or ""] = max(errors[source.publisher or ""], source.error.delay * HOUR)
    if "" in errors:
        delays = {key: (name, length + errors[""]) for key, (name, length) in {"": usual, **given}.items()}
    else:
        delays = given | {name.lower(): (name, given.get(name.lower(), usual)[1] + errors[name]) for name in errors}
    words = ingest.without("--delay")
    for name, length in delays.values():
        words += ["--delay", f"{name}={_spell(length)}" if name else _spell(length)]
    return words


def _spell(length: timedelta) -> str:
    if not length % HOUR:
        return f"{length // HOUR}h"
    return f"{math.ceil(length / timedelta(minutes=1))}min"


def _may_be_market_time(source: ClockSource, ingests: Sequence[Ingest], market: ZoneInfo) -> bool:
    """Whether the error is what comes of reading the market's clock as UTC."""
    error = source.error
    zones = {zone.upper() for ingest in ingests for zone in ingest.values("--timezone")}
    if error is None or error.is_in_days or zones - {"UTC"} or any("--override-zone" in own.options for own in ingests):
        return False
    offsets = [datetime(2020, month, 15, tzinfo=market).utcoffset() for month in (1, 7)]  # in winter and in summer
    return any(offset and error.least <= -offset / HOUR <= error.most for offset in offsets)


def _repeats(
    ingests: Sequence[Ingest], feed: str, store: list[str], options_for: Callable[[Ingest], list[str]]
) -> list[str]:
    """One command for all the files that need the same options. What came from Python gets a comment."""
    files: dict[tuple[str, ...], list[str]] = defaultdict(list)
    comments = []
    for ingest in ingests:
        options = options_for(ingest)
        if "--feed" not in options:
            options = ["--feed", feed, *options]
        if DATAFRAME in ingest.files:
            comments.append(f"# load {ingest.load}: repeat its `ingest_articles` call with {_keywords(options)}")
        else:
            files[tuple(options)] += ingest.files
    commands = [["pitstore", "ingest", "articles", *dict.fromkeys(own), *words, *store] for words, own in files.items()]
    return [*map(shlex.join, commands), *comments]


def _keywords(options: list[str]) -> str:
    """The options that correct a clock, in Python."""
    if delays := [value for word, value in pairwise(options) if word == "--delay"]:
        return f"delay={delays}"
    return f"timezone={options[options.index('--timezone') + 1]!r}, override_zone=True"


def _store_option(path: Path) -> list[str]:
    usual = Path(os.environ.get("PITSTORE") or "pitstore.duckdb").expanduser().resolve()
    return [] if path == usual else ["--store", str(path)]
