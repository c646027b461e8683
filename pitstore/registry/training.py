"""An adapter's text comes from a view, with all that is needed to draw it again."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pitstore import times
from pitstore.reading import sampling
from pitstore.reading.sampling import Sample, Selection
from pitstore.reading.vantage import Vantage
from pitstore.registry import eligibility
from pitstore.storage.database import Connection, Database
from pitstore.storage.digests import canonical, digest_texts


@dataclass(frozen=True)
class TrainingSet:
    """The distinct texts that an adapter may read, and where they came from."""

    texts: tuple[str, ...] = field(repr=False)
    digest: str
    n_articles: int
    selection: Selection
    load: int
    seen_at: datetime  # the as-of time of the view that was read

    def spelled(self) -> dict[str, Any]:
        """As an adapter's manifest holds it."""
        return {
            "selection": self.selection.spelled(),
            "seen_at": self.seen_at,
            "load": self.load,
            "n_articles": self.n_articles,
            "n_texts": len(self.texts),
            "digest": self.digest,
        }


def draw(vantage: Vantage, after: times.When | None, until: times.When | None, sample: Sample) -> TrainingSet:
    seen_at = vantage.asof if until is None else max(times.instant(until, vantage.zone), vantage.asof)
    eligibility.check(vantage, eligibility.objection_to_reading(vantage, seen_at))
    source = replace(vantage, asof=seen_at).pinned()
    with source.database.connect() as connection:
        return _draw(connection, source, sampling.select(source, after, until, sample))


def redraw(connection: Connection, database: Database, training: dict[str, Any]) -> TrainingSet:
    """Draw a recorded adapter's texts again, from the store as it was then. This redefines the connection's views."""
    source = Vantage(database, datetime.fromisoformat(training["seen_at"]), training["load"])
    read = training["selection"]
    sample = Sample(read["per_day"], read["feeds"], read["tickers"])
    return _draw(connection, source, sampling.select(source, read["after"], read["until"], sample))


def draw_key(training: dict[str, Any]) -> str:
    """Equal for adapters that read the same texts, as the arms of a study do."""
    return canonical([training["selection"], training["seen_at"], training["load"]])


def _draw(connection: Connection, pinned: Vantage, selection: Selection) -> TrainingSet:
    assert pinned.load is not None
    pinned.define(connection, *sampling.RELATIONS)
    texts, n_articles = sampling.texts(connection, selection)
    return TrainingSet(tuple(texts), digest_texts(texts), n_articles, selection, pinned.load, pinned.asof)
