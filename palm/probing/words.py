"""The words that a view's text first uses after some time, each with its first few uses."""

import re
from datetime import datetime, timedelta

import pandas as pd

from pitstore import View

USES = 3
CONTEXT_WORDS = 10
SETTLING_TEXTS, SETTLING_TIME = 5000, timedelta(days=180)
OPENING = "News:"  # so that a text's first word has a context too
# A word has four letters or more. Words that share a stem are one family, and only the first of them is new:
# "downgrades" is not, after "downgrade". `days` counts the days on which a word was used in its first year.
DEBUTS = r"""
    with texts as materialized (
        select text[:1500] as text, min(available_at) as available_at from articles group by all
    ),
    uses as not materialized (
        select
            hash(text) as text_hash,
            available_at,
            unnest(list_distinct(regexp_extract_all(lower(text), '\pL{4,}'))) as word
        from texts
    ),
    firsts as (
        select word, min(available_at) as first_at, count(*) as n_texts
        from uses
        group by word
        qualify row_number() over (partition by rtrim(word, 's')[:7] order by first_at, n_texts desc, word) = 1
    ),
    debuts as (
        select
            word,
            first_at,
            count(distinct available_at::date) filter (available_at < first_at + interval 365 days) as days,
            min_by(text_hash, (available_at, text_hash), $uses) as first_texts
        from firsts inner join uses using (word)
        where first_at > $after and n_texts >= $uses
        group by word, first_at
    )
    select word, first_at, days, list(text order by available_at, text) as texts
    from (select *, unnest(first_texts) as text_hash from debuts)
    inner join texts on hash(text) = text_hash
    group by word, first_at, days
    order by md5(word)
"""


def settled_at(view: View) -> datetime | None:
    """When the store had read enough for a word's absence to mean something. At first, every word is new to it."""
    query = """
        select min(first_at) as first_at, max(first_at) as last_at, count(*) as n_texts
        from (select min(available_at) as first_at from articles group by hash(text) order by first_at limit ?)
    """
    [(first_at, last_at, n_texts)] = view.sql(query, [SETTLING_TEXTS]).itertuples(index=False)
    return max(first_at + SETTLING_TIME, last_at).to_pydatetime() if n_texts == SETTLING_TEXTS else None


def debuts(view: View, after: datetime) -> pd.DataFrame:
    """One row per word, in an order that has nothing to do with its fate: word, first_at, days, texts."""
    return view.sql(DEBUTS, {"after": after, "uses": USES})


def passages(words: pd.DataFrame) -> pd.DataFrame:
    """One row per use of a word after a space, where all tokenizers start a token: its context and its spelling."""
    rows = []
    for word, texts in zip(words["word"], words["texts"], strict=True):
        for text in texts:
            if found := re.search(rf"(?<!\S){re.escape(word)}(?![^\W\d_])", text, re.IGNORECASE):
                rows.append((word, " ".join([OPENING, *text[: found.start()].split()[-CONTEXT_WORDS:]]), found[0]))
    return pd.DataFrame(rows, columns=["word", "context", "spelling"])
