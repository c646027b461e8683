"""From the tests of `sql/clock/` to verdicts: on each source, and on each feed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pitstore.terminal import count, printable

ALARM = 0.01  # the chance of calling any true clock early, over all the tests of one probe
DOUBT = 0.05  # below this, a clock that is not called early does not pass either
CLEAR_SHARE = 0.25  # of a feed's articles: with so many clear of it, the fault is not the whole feed's


class Test(NamedTuple):
    """A row of `_clock_tests`."""

    shift: int
    bell: str
    reach: int
    near: float
    baseline: float
    z: float
    is_large: bool

    @property
    def window(self) -> tuple[str, int]:
        return self.bell, self.reach

    def p_value(self, n_tests: int) -> float:
        """One-sided, with Bonferroni's correction."""
        return min(1.0, n_tests * math.erfc(self.z / math.sqrt(2)) / 2)

    def is_alarm(self, n_tests: int) -> bool:
        return self.is_large and self.p_value(n_tests) < ALARM


class Error(NamedTuple):
    """By how many hours stamps are early."""

    likely: int
    least: int
    most: int
    is_in_days: bool  # the stamps share one time of day, so each stands for a day and is wrong by up to whole days

    @property
    def delay(self) -> int:
        """The hours to add, erring late."""
        return 24 * math.ceil(self.least / 24) if self.is_in_days else self.most

    def __str__(self) -> str:
        if self.is_in_days:
            return f"up to {self.delay} hours"
        spread = f" ({self.least} to {self.most})" if self.least < self.most else ""
        return f"about {count(self.likely, 'hour')}{spread}"


@dataclass(frozen=True)
class ClockSource:
    """A feed's timed or date-only articles, or one publisher's. `verdict` is "passes", "early" or "cannot tell"."""

    number: int = field(repr=False)
    feed: str
    publisher: str | None
    is_date_only: bool
    n_articles: int
    n_reports: int  # headlines that report a move in price, among the articles that were read
    usual_clock: str | None  # the time of day that most of those are stamped with, if there is one
    verdict: str
    tests: list[Test] = field(repr=False)  # of the stamps as they are
    test: Test | None  # the one that decided
    p_value: float | None
    error: Error | None  # if it is early
    catches: int | None  # if it passes: the least error, in hours, that would have been caught

    @property
    def is_doubtful(self) -> bool:
        return self.verdict == "cannot tell" and self.p_value is not None and self.p_value < DOUBT

    def is_clear_of(self, early: "ClockSource") -> bool:
        """Whether it passes, and its stories lack the foresight that gave another source away."""
        if self.verdict != "passes" or early.test is None or (self.usual_clock and early.usual_clock):
            return False
        return any(test.window == early.test.window and not test.is_large for test in self.tests)

    @property
    def label(self) -> str:
        if self.publisher is not None:
            return f"{self.publisher} in {self.feed}"
        return f"{self.feed} (dates only)" if self.is_date_only else self.feed


def judge(row: dict[str, Any], tests: Sequence[Test], n_tests: int) -> ClockSource:
    """`row` describes a source, and `n_tests` counts the unshifted tests of all the probe's sources."""
    as_stamped = [test for test in tests if test.shift == 0]
    test = max(as_stamped, key=lambda test: (test.is_alarm(n_tests), test.z), default=None)
    p_value = test.p_value(n_tests) if test else None
    least_error = 24 if row["usual_clock"] else 1
    caught = [other.shift for other in tests if other.shift >= least_error and other.is_alarm(n_tests)]
    if test and test.is_alarm(n_tests):
        verdict = "early"
    elif caught and p_value is not None and p_value >= DOUBT:
        verdict = "passes"
    else:
        verdict = "cannot tell"
    return ClockSource(
        number=row["source"],
        **{name: row[name] for name in ("feed", "publisher", "is_date_only", "n_articles", "n_reports", "usual_clock")},
        verdict=verdict,
        tests=as_stamped,
        test=test,
        p_value=p_value,
        error=_error(row, test) if test and verdict == "early" else None,
        catches=min(caught) if verdict == "passes" else None,
    )


def _error(row: dict[str, Any], test: Test) -> Error:
    is_in_days = row["usual_clock"] is not None
    if row["likely_hours"] is None:  # all its stories are at one hour from the bell, so no step could be fitted
        return Error(test.reach, 1, test.reach, is_in_days)
    return Error(row["likely_hours"], row["least_hours"], row["most_hours"], is_in_days)


@dataclass(frozen=True)
class Feed:
    """What the probe found of one feed. The first of its `sources` is the bulk of the feed."""

    sources: list[ClockSource]
    at_fault: list[ClockSource]  # those to correct

    @classmethod
    def of(cls, sources: list[ClockSource]) -> "Feed":
        """One early publisher can make its whole feed test early. The feed is at fault unless enough of it is clear."""
        early = [source for source in sources if source.verdict == "early"]
        timed = next((source for source in early if source.publisher is None and not source.is_date_only), None)
        if timed is None:
            return cls(sources, early)
        n_clear = sum(source.n_articles for source in sources if source.publisher and source.is_clear_of(timed))
        if any(source.publisher for source in early) and n_clear >= CLEAR_SHARE * timed.n_articles:
            return cls(sources, [source for source in early if source is not timed])
        return cls(
            [_in_an_early_feed(source, timed) for source in sources],
            [source for source in early if source.publisher is None],
        )

    @property
    def name(self) -> str:
        return self.sources[0].feed

    @property
    def deciding(self) -> list[ClockSource]:
        """The sources that give the feed its verdict. A publisher that is too small to test does not."""
        return self.at_fault or [source for source in self.sources if source.is_doubtful] or self.sources[:1]

    @property
    def verdict(self) -> str:
        return self.deciding[0].verdict

    @property
    def p_value(self) -> float | None:
        return min((source.p_value for source in self.deciding if source.p_value is not None), default=None)

    @property
    def finding(self) -> str:
        """One sentence, which the audit, reports and summaries repeat."""
        if self.verdict == "passes":
            return f"The timestamps of the feed {self.name} pass."
        if self.verdict == "cannot tell":
            return f"The probe cannot tell whether the timestamps of the feed {self.name} are right."
        return f"{early_opening(self.name)} {'; '.join(map(_fault, self.at_fault))}."


def early_opening(feed: str) -> str:
    """The words that open every finding against this feed. No other feed's open so, since no label holds a comma."""
    return f"The timestamps of the feed {feed} are EARLY,"


def _in_an_early_feed(source: ClockSource, timed: ClockSource) -> ClockSource:
    """A publisher that is too small to show its feed's error does not pass."""
    if source.publisher and source.verdict == "passes" and not source.is_clear_of(timed):
        return replace(source, verdict="cannot tell", catches=None)
    return source


def _fault(source: ClockSource) -> str:
    if source.publisher is not None:
        return f"those of {printable(source.publisher)} by {source.error}"
    return f"those with only a date by {source.error}" if source.is_date_only else f"by {source.error}"
