"""Hides the ticker and the company's name, so that a model cannot score from what it remembers of the company.

The store holds no names, but a name gives itself away: it opens its own company's headlines and few others'. Each
month's names are learnt through a view as of the month's start, so no masked text depends on a later article.
"""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

import pandas as pd

from pitstore import View
from pitstore.terminal import progress
from pitstore.times import TICK

STAND_IN = "the company"
MEMORY = timedelta(days=3 * 365)
LEGAL_FORM = r"(?:,? (?i:inc|corp|co|ltd)\b\.?| (?:Corporation|Incorporated|Company|Holdings|Group|(?i:plc))\b)*"
NOT_NAMES = {
    *("a", "after", "an", "and", "are", "as", "at", "best", "buy", "can", "for", "here", "how", "if", "in", "is", "it"),
    *("on", "shares", "should", "stock", "stocks", "the", "these", "this", "to", "what", "why", "will", "with"),
    *("announces", "before", "declares", "earnings", "offers", "reports", "sales", "says"),
}
# The phrases of one to four words that open three or more of a ticker's headlines, and mostly that ticker's.
# n_lower counts its headlines that have the phrase in lower case, as no name is written.
OPENINGS = r"""
    with headlines as materialized (
        select distinct ticker_as_written as ticker, text[:200] as headline from articles where available_at > $after
    ),
    words as (
        select *, string_split(replace(lower(regexp_extract(headline, $opening, 1)), '-', ' '), ' ') as words
        from headlines
    ),
    openings as materialized (
        select ticker, hash(headline) as headline, array_to_string(words[:length], ' ') as phrase
        from words inner join range(1, 5) as lengths (length) on length <= len(words) and words[1] != ''
    ),
    overall as (
        select phrase, count(distinct headline) as n_overall from openings group by phrase having n_overall >= 3
    ),
    candidates as (
        select ticker, phrase, count(*) as n, n / any_value(n_overall) as share
        from openings inner join overall using (phrase)
        where ticker in (select ticker from wanted)
        group by ticker, phrase
        having n >= 3 and share >= 0.4
        qualify n >= 0.01 * max(n) over (partition by ticker)
    )
    select ticker, phrase, n, share, count(headline) as n_lower
    from candidates
    left join (select ticker as filed_under, headline from headlines)
        on filed_under = ticker and contains(headline, ' ' || phrase || ' ')
    group by ticker, phrase, n, share
    order by ticker, n desc, phrase
"""
# A word and the capitalised ones after it, past a wire's tag such as "UPDATE 2-".
OPENING = r"^(?:[A-Z]{5,}(?: \d+)?-)?([\pL\pN&]+(?:(?: of)?[ -][\p{Lu}\pN&][\pL\pN&]*){0,3})"


class Opening(NamedTuple):
    n: int  # the ticker's headlines that open with a phrase
    share: float  # as a share of all that do


def mask(view: View, articles: pd.DataFrame) -> pd.DataFrame:
    """The same articles, with "the company" for the ticker, and for its symbol and names in the text.

    The new column `is_name_known` is false where no name had been learnt, so that the text may still hold one.
    """
    texts, is_name_known = articles["text"].tolist(), [False] * len(articles)
    months = articles["available_at"].dt.tz_convert(None).dt.to_period("M").to_numpy()
    by_month = articles.reset_index(drop=True).groupby(months)
    with progress("Learning names", by_month.ngroups, "month") as bar:
        for month, batch in by_month:
            known = names(view.earlier(month.start_time.tz_localize("UTC") - TICK), batch["ticker"])
            for ticker, rows in batch.groupby("ticker").groups.items():
                pattern = _pattern(ticker, known.get(ticker, []))
                for row in rows:
                    texts[row] = _hide(texts[row], ticker, pattern)
                    is_name_known[row] = ticker in known
            bar.update()
    return articles.assign(ticker=STAND_IN, text=texts, is_name_known=is_name_known)


def names(view: View, tickers: Iterable[str]) -> dict[str, list[str]]:
    """The names, in lower case, that the view's last three years of headlines give to each of these tickers."""
    wanted = pd.DataFrame({"ticker": sorted(set(tickers))})
    openings = view.sql(OPENINGS, {"after": view.asof - MEMORY, "opening": OPENING}, wanted=wanted)
    candidates: dict[str, dict[str, Opening]] = {}
    for ticker, phrase, n, share, n_lower in openings.itertuples(index=False):
        if n_lower <= 0.25 * n and _could_be_name(phrase):
            candidates.setdefault(ticker, {})[phrase] = Opening(n, share)
    return {ticker: _choose(ticker, phrases) for ticker, phrases in candidates.items()}


def _could_be_name(phrase: str) -> bool:
    """A name may consist of two ordinary words, as Best Buy does, but holds none beside other words."""
    words = phrase.split()
    n_ordinary = sum(word in NOT_NAMES for word in words)
    return (
        len(phrase) > 1
        and not phrase.isdigit()
        and (n_ordinary == 0 or (words[0] == "best" and n_ordinary == len(words) == 2))
    )


def _choose(ticker: str, openings: dict[str, Opening]) -> list[str]:
    """Among a ticker's openings, commonest first, tell its names from rivals' and from "Boeing says"."""
    commonest = next(iter(openings))
    initials = commonest[0], ticker[0].lower()
    chosen, fragments = [], set()
    for phrase, (n, share) in openings.items():
        start = phrase.rpartition(" ")[0]
        if start not in openings:
            is_alias = (
                n >= 0.4 * openings[commonest].n  # Facebook beside Meta
                or (n >= 0.025 * openings[commonest].n and phrase[0] in initials)  # Citi beside Citigroup
                or any(f"{phrase} {form}" in openings for form in ("inc", "corp"))  # Alphabet beside Google
            )
            if phrase == commonest or (is_alias and share >= 0.6):
                chosen.append(phrase)
        elif start in chosen and n >= 0.25 * openings[start].n:
            chosen.append(phrase)
            if n >= 0.95 * openings[start].n:  # "Applied" never stands for Applied Materials
                fragments.add(start)
    return [phrase for phrase in chosen if phrase not in fragments]


def _pattern(ticker: str, phrases: list[str]) -> re.Pattern[str]:
    symbol = re.escape(ticker)
    if len(ticker) == 1:  # "Vitamin C" and "A New Plan" are no tickers
        symbol = rf"(?:(?<=[$:(]){symbol}|(?<=[:,] ){symbol}(?=[,)]|$)|{symbol}(?= [Ss]tock\b))"
    spelt = [r"[\s-]+".join(map(re.escape, phrase.split())) for phrase in sorted(phrases, key=len, reverse=True)]
    return re.compile(
        rf"(?<![\w&])\$?(?:{'|'.join([*(f'(?i:{name})' for name in spelt), symbol])})(?![\w&]){LEGAL_FORM}"
    )


def _hide(text: str, ticker: str, pattern: re.Pattern[str]) -> str:
    """Hide what `pattern` finds, and the names that the text itself gives away."""
    label = rf" ?\((?:[A-Za-z]+: ?)?\$?{re.escape(ticker)}\)"
    hidden = pattern.sub(lambda found: found[0] if found[0].islower() else STAND_IN, re.sub(label, "", text))
    if len(ticker) >= 3:  # "Microsoft" spells out MSFT
        letters = [re.escape(letter) for letter in ticker.lower()]
        spelt_out = rf"\b{re.escape(ticker[0])}(?i:[a-z]*{'[a-z]*'.join(letters[1:])})[A-Za-z]*{LEGAL_FORM}"
        hidden = re.sub(rf"^{spelt_out}", STAND_IN, hidden)
    hidden = re.sub(rf"(?:\b[Tt]he |\bTHE )?{STAND_IN}(?: {STAND_IN})*", STAND_IN, hidden) if hidden != text else text
    return hidden[:1].upper() + hidden[1:] if hidden.startswith(STAND_IN) else hidden
