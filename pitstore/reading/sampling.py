"""Which articles a job reads: a window, a filter, and a sample that is the same for every model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from pitstore import times
from pitstore.errors import InputError
from pitstore.reading.vantage import Vantage
from pitstore.storage.database import arrow

if TYPE_CHECKING:
    import pandas as pd

Labels = str | Iterable[str] | None
PerDay = int | str | None

DEFAULT_PER_DAY = 100

# The sample is drawn from whole trading dates and only then cut to the window, so that it does not depend on where a
# model's cutoff falls. An article's id is a hash, so the lowest ids are a fair draw, and samples nest.
# The text is joined last: ranking narrow columns is several times faster.
FILTERED = """
    select * from _articles
    where available_at > $after and available_at <= $until
        and ($feeds is null or feed in (select unnest($feeds::varchar[])))
        and ($tickers is null or ticker in (select unnest($tickers::varchar[])))
"""
SAMPLED = f"""
    with candidates as not materialized ({FILTERED.replace("$after", "$first").replace("$until", "$last")}),
    drawn as (
        select unnest(min(article_id, $per_day)) as article_id
        from _dated(candidates, 'close-close')
        group by trading_date
    )
    select * from _articles semi join drawn using (article_id)
    where available_at > $after and available_at <= $until
"""
WHOLE_DATES = """
    select
        coalesce(max(close_at) filter (close_at <= $after) - interval 1 microsecond, $after) as first,
        coalesce(min(close_at) filter (close_at > $until), $until) as last
    from _store.sessions
    where write_id = _calendar_write()
"""


@dataclass(frozen=True)
class Selection:
    """Articles available in (after, until], from these feeds and tickers, at most `per_day` on a trading date."""

    after: datetime
    until: datetime
    per_day: int | None = None
    feeds: list[str] | None = None
    tickers: list[str] | None = None


def select(
    vantage: Vantage,
    after: times.When | None = None,
    until: times.When | None = None,
    per_day: PerDay = None,
    feeds: Labels = None,
    tickers: Labels = None,
) -> Selection:
    return Selection(
        after=times.START_OF_TIME if after is None else times.instant(after, vantage.zone),
        until=vantage.asof if until is None else min(times.instant(until, vantage.zone), vantage.asof),
        per_day=_sample_size(per_day),
        feeds=labels(feeds),
        tickers=ticker_labels(tickers),
    )


def labels(given: Labels) -> list[str] | None:
    """Normalise a list, or text with commas, so that equal filters compare equal."""
    if given is None:
        return None
    parts = (part.strip() for label in ([given] if isinstance(given, str) else given) for part in str(label).split(","))
    return sorted({part for part in parts if part})


def ticker_labels(given: Labels) -> list[str] | None:
    found = labels(given)
    return found and sorted({symbol.upper() for label in found for symbol in label.split()})


def _sample_size(per_day: PerDay) -> int | None:
    if per_day is None or str(per_day).lower() == "all":
        return None
    if not (str(per_day).isdecimal() and 1 <= int(per_day) < 1_000_000):
        raise InputError(f"--per-day takes a whole number from 1 to 999,999, or 'all', not {per_day!r}.")
    return int(per_day)


def _query(vantage: Vantage, selection: Selection, outer: str) -> "pd.DataFrame":
    """Run `outer` over the selected articles, which it knows as `selected`."""
    parameters: dict[str, Any] = {name: value for name, value in vars(selection).items() if name != "per_day"}
    query = f"with selected as not materialized ({SAMPLED if selection.per_day else FILTERED}) {outer}"
    with vantage.connect(query) as connection:
        if selection.per_day:
            window = {"after": selection.after, "until": selection.until}
            [(first, last)] = connection.execute(WHOLE_DATES, window).fetchall()
            parameters |= {"per_day": selection.per_day, "first": first, "last": last}
        return arrow(connection, query, parameters).to_pandas(date_as_object=False)


def articles(vantage: Vantage, selection: Selection) -> "pd.DataFrame":
    return _query(
        vantage,
        selection,
        """
        select article_id::varchar as article_id, feed, ticker, text, published_at, available_at, trading_date,
            is_date_only, vendor_id
        from _dated(selected, _target())
        order by available_at, article_id
        """,
    )


def batches(vantage: Vantage, selection: Selection, size: int) -> Iterator["pd.DataFrame"]:
    """Yield the same rows as `articles`, about `size` at a time, without holding the store in between."""
    if size < 1:
        raise InputError(f"A batch holds at least one article, not {size}.")
    vantage = vantage.pinned()
    ends = _query(
        vantage,
        selection,
        f"""
        select distinct available_at from selected
        qualify row_number() over (order by available_at) % {int(size)} = 0
        order by available_at
        """,
    )["available_at"]
    for after, until in pairwise([selection.after, *(end.to_pydatetime() for end in ends), selection.until]):
        if len(batch := articles(vantage, replace(selection, after=after, until=until))):
            yield batch


def texts(vantage: Vantage, selection: Selection) -> tuple[list[str], int]:
    """Return the distinct texts, in the order of their hash, and the number of articles behind them."""
    frame = _query(
        vantage, selection, "select text, count(*) as n from selected group by text order by md5(text), text"
    )
    return frame["text"].tolist(), int(frame["n"].sum())
