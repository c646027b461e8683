"""What an adapter or a head may read comes from a view, with all that is needed to draw it again."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from pitstore import times
from pitstore.errors import InputError
from pitstore.reading import sampling
from pitstore.reading.sampling import Sample, Selection
from pitstore.reading.vantage import Vantage
from pitstore.registry import eligibility
from pitstore.storage.database import Connection, Database, literal
from pitstore.storage.digests import canonical, digest, digest_texts
from pitstore.terms import LABELS, SAFE_TARGETS

if TYPE_CHECKING:
    import pandas as pd

# Each continues the `with` that names the selected articles.
LABELLED = """
    , chosen as materialized (from selected)
    select text, label, trading_date::varchar as trading_date
    from _labels(chosen, {outcome})
    inner join (select article_id, text from chosen) using (article_id)
    order by trading_date, article_id
"""
RETURNS_READ = """
    , chosen as materialized (select * exclude (text) from selected)
    select article_id::varchar as article_id, unnest(returns_read, recursive := true)
    from _known_outcomes(chosen, {outcome})
"""


class TrainingLabels(NamedTuple):
    """One for each text, oldest first. `sql/labels/_labels.sql` defines them."""

    outcome: str  # forward or reaction
    target: str
    values: tuple[float, ...]
    trading_dates: tuple[str, ...]


@dataclass(frozen=True)
class TrainingSet:
    """What a fit may read, and where that came from: distinct texts or, with `labels`, each labelled article's text."""

    texts: tuple[str, ...] = field(repr=False)
    digest: str
    n_articles: int
    selection: Selection
    load: int
    seen_at: datetime  # the as-of time of the view that was read
    labels: TrainingLabels | None = field(default=None, repr=False)

    @property
    def is_as_given(self) -> bool:
        return _digest(self.texts, self.labels) == self.digest

    def spelled(self) -> dict[str, Any]:
        """As a manifest holds it."""
        spelled = {
            "selection": self.selection.spelled(),
            "seen_at": self.seen_at,
            "load": self.load,
            "n_articles": self.n_articles,
            "n_texts": len(self.texts),
            "digest": self.digest,
        }
        if self.labels:
            spelled |= {"label": self.labels.outcome, "target": self.labels.target}
        return spelled


def draw(
    vantage: Vantage, after: times.When | None, until: times.When | None, sample: Sample, label: str | None = None
) -> TrainingSet:
    if label not in (None, *LABELS):
        raise InputError(f"A label is one of {', '.join(LABELS)}, not {label!r}.")
    if label and vantage.target not in SAFE_TARGETS:
        raise InputError(f"Labels come from one of the targets {' and '.join(SAFE_TARGETS)}, not {vantage.target}.")
    seen_at = vantage.asof if until is None else max(times.instant(until, vantage.zone), vantage.asof)
    eligibility.check(vantage, eligibility.objection_to_reading(vantage, seen_at))
    seen = replace(vantage, asof=seen_at, target=vantage.target if label == "forward" else "close-close").pinned()
    with seen.database.connect() as connection:
        return _draw(connection, seen, sampling.select(seen, after, until, sample), label)


def redraw(connection: Connection, database: Database, training: dict[str, Any]) -> TrainingSet:
    """Draw what a recorded fit read again, from the store as it was then. This redefines the connection's views."""
    return _draw(connection, *_as_it_was(database, training), training.get("label"))


def returns_read(connection: Connection, database: Database, training: dict[str, Any]) -> "pd.DataFrame":
    """The article_id, ticker and end_date of each return behind a head's labels. This too redefines the views."""
    seen, selection = _as_it_was(database, training)
    seen.define(connection, *sampling.RELATIONS, RETURNS_READ)
    return sampling.query(connection, selection, RETURNS_READ.format(outcome=literal(training["label"])))


def draw_key(training: dict[str, Any]) -> str:
    """Equal for fits that read the same, as the arms of a study do."""
    return canonical([training.get(part) for part in ("selection", "seen_at", "load", "label", "target")])


def _as_it_was(database: Database, training: dict[str, Any]) -> tuple[Vantage, Selection]:
    seen_at = datetime.fromisoformat(training["seen_at"])
    seen = Vantage(database, seen_at, training["load"], training.get("target", "close-close"))
    read = training["selection"]
    sample = Sample(read["per_day"], read["feeds"], read["tickers"])
    return seen, sampling.select(seen, read["after"], read["until"], sample)


def _draw(connection: Connection, pinned: Vantage, selection: Selection, label: str | None) -> TrainingSet:
    assert pinned.load is not None
    if label is None:
        pinned.define(connection, *sampling.RELATIONS)
        texts, n_articles = sampling.texts(connection, selection)
        labels = None
    else:
        pinned.define(connection, *sampling.RELATIONS, LABELLED)
        frame = sampling.query(connection, selection, LABELLED.format(outcome=literal(label)))
        texts, n_articles = frame["text"].tolist(), len(frame)
        labels = TrainingLabels(
            label, pinned.target, tuple(frame["label"].tolist()), tuple(frame["trading_date"].tolist())
        )
    read = tuple(texts)
    return TrainingSet(read, _digest(read, labels), n_articles, selection, pinned.load, pinned.asof, labels)


def _digest(texts: tuple[str, ...], labels: TrainingLabels | None) -> str:
    return digest(digest_texts(texts), *labels) if labels else digest_texts(texts)
