"""What `View.probe` returns, and how it reads."""

import textwrap
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pitstore import times
from pitstore.registry.clock_probe import plot
from pitstore.registry.clock_probe.findings import ClockSource, Feed
from pitstore.registry.clock_probe.remedies import Remedy
from pitstore.terminal import count, grid, printable

WIDTH = 120
HEADLINE_WIDTH = 60
COLUMNS = ("source", "articles", "price reports", "z", "p", "verdict")


class Exhibit(NamedTuple):
    """What is shown of one source: rows of `_clock_curves`, and of `_telling_stories`."""

    source: ClockSource
    curve: list[dict[str, Any]]
    stories: list[dict[str, Any]]


@dataclass(frozen=True, repr=False)
class ClockProbe:
    """What a probe found of each feed. `exhibits` and `remedies` are by the feed's name."""

    asof: datetime
    zone: ZoneInfo
    feeds: list[Feed]
    exhibits: dict[str, list[Exhibit]]
    remedies: dict[str, Remedy]
    notes: list[str]

    @property
    def verdict(self) -> str:
        """It is "early" if any feed is, "passes" if all do, and otherwise "cannot tell"."""
        verdicts = {feed.verdict for feed in self.feeds}
        if "early" in verdicts:
            return "early"
        return "passes" if verdicts == {"passes"} else "cannot tell"

    @property
    def sources(self) -> list[ClockSource]:
        return [source for feed in self.feeds for source in feed.sources]

    @property
    def commands(self) -> list[str]:
        """Those that correct the early feeds."""
        return [command for remedy in self.remedies.values() for command in remedy.commands]

    def __repr__(self) -> str:
        if not self.feeds:
            return f"The probe cannot tell: there are no articles as of {times.show(self.asof, self.zone)}."
        feeds = sorted(self.feeds, key=lambda feed: not feed.at_fault)
        parts = ["\n".join(map(_opening, feeds))]
        listed = sorted(self.sources, key=lambda source: (source.feed, source.is_date_only))  # publishers stay together
        parts.append(grid(COLUMNS, map(_cells, listed)))
        for feed in feeds:
            for exhibit in self.exhibits[feed.name]:
                parts += self._show(exhibit)
            if feed.at_fault:
                parts.append(str(self.remedies[feed.name]))
        return "\n\n".join(parts + self.notes)

    def _show(self, exhibit: Exhibit) -> list[str]:
        parts = []
        if exhibit.curve:
            caption = (
                f"{printable(exhibit.source.label)}: the mean move from an open to the close, or from a close to the "
                "next open, signed by the direction that each headline reports. If the timestamps are right, only "
                "stories timed after the move began agree with it."
            )
            parts += [textwrap.fill(caption, WIDTH), plot.draw(exhibit.curve)]
        if exhibit.stories:
            side = "before" if exhibit.source.error else "after"
            header = (f"timestamp ({self.zone.key})", f"{side} the", "move", "ticker", "headline")
            parts.append(grid(header, map(self._story_cells, exhibit.stories)))
        return parts

    def _story_cells(self, story: dict[str, Any]) -> list[str]:
        headline = story["headline"]
        if len(headline) > HEADLINE_WIDTH:
            headline = headline[: HEADLINE_WIDTH - 3] + "..."
        stamp = f"{story['available_at'].astimezone(self.zone):%Y-%m-%d %H:%M}"
        return [stamp, story["bell"], f"{story['move']:+.1%}", story["ticker"], headline]


def _opening(feed: Feed) -> str:
    source = feed.deciding[0]
    sentences = [feed.finding, _reason(source)]
    if source.is_doubtful and not any(other.publisher for other in feed.sources):
        sentences.append("To test each publisher, repeat the ingest with --keep publisher.")
    if source.usual_clock and not source.is_date_only:
        sentences.append(f"Most stories are timed at {source.usual_clock}, so only their dates may be real.")
    return textwrap.fill(" ".join(sentences), WIDTH)


def _reason(source: ClockSource) -> str:
    if source.error:
        return "Stories report moves that, by their timestamps, had not yet begun."
    if source.catches:
        return f"The test would have caught timestamps that were {count(source.catches, 'hour')} early."
    if source.is_doubtful:
        return (
            f"The stories of {printable(source.label)} foresee moves a little. That may be chance, drift in prices, or "
            "early timestamps on some of them."
        )
    if source.test is None:
        return (
            f"A test needs 20 days of English headlines that report a move in price, with their tickers' returns. "
            f"The feed has {count(source.n_reports, 'such headline')}."
        )
    return "Its headlines agree too weakly with price moves for the test to detect early timestamps."


def _cells(source: ClockSource) -> list[str]:
    name = f"  {source.publisher}" if source.publisher is not None else source.label
    verdict = source.verdict
    if source.error:
        verdict = f"EARLY by {source.error}"
    elif source.is_doubtful:
        verdict = "cannot tell; some may be early"
    elif source.catches:
        verdict = f"passes; would catch {count(source.catches, 'hour')}"
    z = f"{source.test.z:+.1f}" if source.test else ""
    p_value = "" if source.p_value is None else f"{source.p_value:.2g}"
    return [name, f"{source.n_articles:,}", f"{source.n_reports:,}", z, p_value, verdict]
