"""Which articles a job reads: a window, a filter, and a sample that is the same for every model."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from pitstore import symbols, times
from pitstore.errors import InputError
from pitstore.reading.vantage import Vantage
from pitstore.storage.database import Connection, arrow

if TYPE_CHECKING:
    import pandas as pd

Labels = str | Iterable[str] | None
PerDay = int | str | None

IS_WANTED = """
    ($feeds is null or feed in (select unnest($feeds::varchar[])))
    and (
        $tickers is null
        or ticker in (select unnest($tickers::varchar[]))
        or ticker_as_written in (select unnest($tickers::varchar[]))
    )
"""
FILTERED = f"select * from _named_articles where available_at > $after and available_at <= $until and {IS_WANTED}"
# The sample is drawn from whole trading dates and only then cut to the window, so that it does not depend on where a
# model's cutoff falls. An article's id is a hash, so the lowest ids are a fair draw, and samples nest.
# The text is joined last: ranking narrow columns is several times faster.
SAMPLED = f"""
    with candidates as not materialized (
        from _named_articles where available_at > $dates_after and available_at <= $dates_until and {IS_WANTED}
    ),
    drawn as (
        select unnest(min(article_id, $per_day)) as article_id
        from _dated(candidates, 'close-close')
        group by trading_date
    )
    select * from _named_articles semi join drawn using (article_id)
    where available_at > $after and available_at <= $until
"""
# An article at the very close belongs to the next date.
WHOLE_DATES = """
    select
        coalesce(max(close_at) filter (close_at <= $after + interval 1 microsecond) - interval 1 microsecond, $after),
        coalesce(min(close_at) filter (close_at > $until) - interval 1 microsecond, $until)
    from _store.sessions
    where write_id = _calendar_write()
"""
ARTICLES = "from _shown_articles(selected) order by available_at, article_id"
RELATIONS = (SAMPLED, WHOLE_DATES, ARTICLES)  # for a caller that brings its own connection to define


@dataclass(frozen=True)
class Sample:
    """At most `per_day` articles on a trading date, from these feeds and tickers. None is no limit."""

    per_day: int | None = None
    feeds: list[str] | None = None
    tickers: list[str] | None = None

    @classmethod
    def of(cls, per_day: PerDay = None, feeds: Labels = None, tickers: Labels = None) -> "Sample":
        """Take the settings as people write them, so that equal samples compare equal."""
        chosen = read_labels(tickers)
        if chosen:
            chosen = sorted({symbols.as_stored(symbol) for label in chosen for symbol in label.split()})
        return cls(_sample_size(per_day), read_labels(feeds), chosen)


@dataclass(frozen=True)
class Selection:
    """A sample's articles that became available in (after, until]."""

    after: datetime
    until: datetime
    sample: Sample

    def spelled(self) -> dict[str, Any]:
        """As an adapter's manifest holds it."""
        return {"after": self.after, "until": self.until, **asdict(self.sample)}


def select(vantage: Vantage, after: times.When | None, until: times.When | None, sample: Sample) -> Selection:
    return Selection(
        after=times.START_OF_TIME if after is None else times.instant(after, vantage.zone),
        until=vantage.asof if until is None else min(times.instant(until, vantage.zone), vantage.asof),
        sample=sample,
    )


def read_labels(given: Labels) -> list[str] | None:
    """A list, or text with commas."""
    if given is None:
        return None
    labels = [given] if isinstance(given, str) else given
    parts = (part.strip() for label in labels for part in str(label).split(","))
    return sorted({part for part in parts if part})


def _sample_size(per_day: PerDay) -> int | None:
    if per_day is None or str(per_day).lower() == "all":
        return None
    if not (str(per_day).isdecimal() and 1 <= int(per_day) < 1_000_000):
        raise InputError(f"--per-day takes a whole number from 1 to 999,999, or 'all', not {per_day!r}.")
    return int(per_day)


def whole_dates(connection: Connection, selection: Selection) -> Selection:
    """The selection, widened to the trading dates that it touches."""
    [(after, until)] = connection.execute(WHOLE_DATES, {"after": selection.after, "until": selection.until}).fetchall()
    return replace(selection, after=after, until=until)


def query(connection: Connection, selection: Selection, outer: str) -> "pd.DataFrame":
    """Run `outer` over the selected articles, which it knows as `selected`."""
    parameters = selection.spelled()
    if selection.sample.per_day:
        dates = whole_dates(connection, selection)
        inner, parameters = SAMPLED, parameters | {"dates_after": dates.after, "dates_until": dates.until}
    else:
        inner = FILTERED
        del parameters["per_day"]
    table = arrow(connection, f"with selected as not materialized ({inner}) {outer}", parameters)
    return table.to_pandas(date_as_object=False)


def articles(vantage: Vantage, selection: Selection) -> "pd.DataFrame":
    with vantage.connect(*RELATIONS) as connection:
        return query(connection, selection, ARTICLES)


def batches(vantage: Vantage, selection: Selection, size: int) -> Iterator["pd.DataFrame"]:
    """Yield the same rows as `articles`, about `size` at a time, without holding the store in between."""
    if size < 1:
        raise InputError(f"A batch holds at least one article, not {size}.")
    vantage = vantage.pinned()
    every_nth = f"""
        select distinct available_at from selected
        qualify row_number() over (order by available_at) % {int(size)} = 0
        order by available_at
    """
    with vantage.connect(*RELATIONS) as connection:
        ends = [end.to_pydatetime() for end in query(connection, selection, every_nth)["available_at"]]
    for after, until in pairwise([selection.after, *ends, selection.until]):
        batch = articles(vantage, replace(selection, after=after, until=until))
        if len(batch):
            yield batch


def texts(connection: Connection, selection: Selection) -> tuple[list[str], int]:
    """Return the distinct texts, in the order of their hash, and the number of articles behind them."""
    frame = query(
        connection, selection, "select text, count(*) as n from selected group by text order by md5(text), text"
    )
    return frame["text"].tolist(), int(frame["n"].sum())
