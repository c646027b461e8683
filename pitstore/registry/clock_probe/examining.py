"""Runs the relations of `sql/clock/` in order, and gathers what a probe shows and records."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from pitstore.errors import InputError
from pitstore.reading.vantage import Vantage
from pitstore.registry.clock_probe import findings, recording, remedies
from pitstore.registry.clock_probe.findings import ClockSource, Feed, Test
from pitstore.registry.clock_probe.result import ClockProbe, Exhibit
from pitstore.storage.database import Connection, records, scalar

MOST_EXHIBITS = 3  # for one feed
FEWEST_REPORTS = 20  # with fewer no test can run, and a small store's audit need not plan any
STEPS = ("_clock_sources", "_price_reports", "_agreements", "_clock_tests", "_clock_errors", "_usual_clocks")
SHOWING = ("_clock_curves", "_telling_stories")
COUNTED = "select *, (select count(*) from _reports where source = _sources.source) as n_reports from _sources"
TESTED = f"""
    from ({COUNTED})
    left join _clock_errors(_agreed) using (source)
    left join _usual_clocks(_reports) using (source)
"""


def examine(vantage: Vantage) -> list[Feed]:
    """The verdict on each feed, and no more."""
    with _examined(vantage, None) as (_, feeds):
        return feeds


def probe(vantage: Vantage, feed: str | None, *, record: bool) -> ClockProbe:
    vantage = vantage.pinned()
    with _examined(vantage, feed, *SHOWING) as (connection, feeds):
        if feed is not None and not feeds:
            raise _unknown_feed(connection, vantage, feed)
        exhibits = {found.name: _exhibits(connection, found) for found in feeds}
        fixes = {found.name: remedies.advise(connection, vantage, found) for found in feeds if found.at_fault}
        verdicts = recording.describe(connection, vantage, feeds) if record else []
    notes = recording.record(vantage, verdicts)
    return ClockProbe(vantage.asof, vantage.zone, feeds, exhibits, fixes, notes)


@contextmanager
def _examined(vantage: Vantage, feed: str | None, *mentions: str) -> Iterator[tuple[Connection, list[Feed]]]:
    """The connection keeps the sources, their price reports and those reports' agreements as tables."""
    with vantage.connect(*STEPS, *mentions) as connection:
        connection.execute("create temp table _sources as from _clock_sources(?::varchar)", [feed])
        connection.execute("create temp table _reports as from _price_reports(_sources)")
        tests: dict[int, list[Test]] = defaultdict(list)
        if scalar(connection, "select count(*) from _reports") < FEWEST_REPORTS:
            rows = records(connection, f"select *, null as usual_clock from ({COUNTED}) order by source")
        else:
            connection.execute("create temp table _agreed as from _agreements(_reports)")
            rows = records(connection, f"{TESTED} order by source")
            for row in records(connection, "from _clock_tests(_agreed) order by source, shift, reach, bell"):
                number = row.pop("source")
                tests[number].append(Test(**row))

        n_tests = sum(test.shift == 0 for own in tests.values() for test in own)
        by_feed: dict[str, list[ClockSource]] = defaultdict(list)
        for row in rows:
            by_feed[row["feed"]].append(findings.judge(row, tests[row["source"]], max(n_tests, 1)))
        yield connection, [Feed.of(sources) for sources in by_feed.values()]


def _exhibits(connection: Connection, feed: Feed) -> list[Exhibit]:
    return [_exhibit(connection, source) for source in feed.deciding[:MOST_EXHIBITS] if source.test]


def _exhibit(connection: Connection, source: ClockSource) -> Exhibit:
    """Its stories are those stamped too early or, if there are none, those that follow a bell."""
    curve = records(connection, "from _clock_curves(_agreed) where source = ?", [source.number])
    hours = (1, source.error.likely) if source.error else (-23, 0)
    stories = records(connection, "from _telling_stories(_reports, _agreed, ?, ?, ?)", [source.number, *hours])
    return Exhibit(source, curve, stories)


def _unknown_feed(connection: Connection, vantage: Vantage, feed: str) -> InputError:
    rows = records(connection, "select distinct feed from _articles order by feed limit 20")
    known = ", ".join(row["feed"] for row in rows) or "none"
    return InputError(f"There is no feed named {feed!r} as of {vantage.show(vantage.asof)}. The feeds: {known}.")
