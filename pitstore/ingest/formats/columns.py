"""Finds the column that plays each part, by its usual names, whatever their case, spaces or punctuation."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pitstore.errors import InputError

# In order of preference.
TICKER = (
    "ticker", "tickers", "symbol", "symbols", "stocksymbol", "tickersymbol", "stock", "stocks", "tic", "sym",
    "mentionedcompanies", "relatedtickers", "permno",
)  # fmt: skip
STAMP = (
    "publishedat", "publishedutc", "timepublished", "datepublish", "datepublished", "published", "publishdate",
    "publisheddate", "publicationdate", "pubdate", "publishtime", "publishedtime", "publicationtime", "timestamp",
    "datetime", "createdat", "created", "date", "day", "time", "knownat", "availableat",
)  # fmt: skip
CLOCK = ("exacttime", "timeofday", "clock", "publishtime", "publishedtime", "publicationtime", "time")
KNOWN = (
    "knownat", "availableat", "receivedat", "ingestedat", "firstseen", "firstseenat", "deliveredat", "knowntime",
    "crawldate",
)  # fmt: skip
EDITED = ("updatedat", "updated", "lastupdated", "modifiedat", "lastmodified")
TITLE = ("title", "headline", "articletitle", "completetitle", "headlines", "newstitle")
SUMMARY = ("summary", "lsasummary", "abstract", "description", "teaser", "snippet")
BODY = ("text", "body", "content", "article", "maintext", "story", "news")
ARTICLE_ID = ("articleid", "vendorid", "storyid", "newsid", "id", "uuid")

DAY = ("enddate", "date", "tradedate", "tradingdate", "dlycaldt", "datadate", "day", "datetime", "timestamp", "time")
OPEN = ("open", "openprice", "pxopen", "openprc")
CLOSE = ("close", "closelast", "closeprice", "closingprice", "pxlast", "last", "price")
ADJUSTED_CLOSE = (
    "adjclose", "adjustedclose", "closeadj", "closeadjusted", "adjcloseprice", "adjustedcloseprice", "adjprice",
    "adjustedprice", "adjusted",
)  # fmt: skip
RETURN = ("closeclose", "totalreturn", "totalret", "dlyret", "ret", "return", "returns", "dailyreturn")
OPEN_CLOSE = ("openclose",)
DELISTING = ("dlret", "delistingreturn")
START = ("startdate",)
SCORE = ("score", "sentimentscore", "sentiment", "signal", "prediction")

USUAL = frozenset(
    TICKER + STAMP + CLOCK + KNOWN + TITLE + SUMMARY + BODY + ARTICLE_ID + DAY + OPEN + CLOSE + ADJUSTED_CLOSE + RETURN
) | {*SCORE, *EDITED, "high", "low", "volume", "url"}


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


@lru_cache(maxsize=1024)
def is_usual(name: str) -> bool:
    return plain(name) in USUAL


class Header:
    """A file's column names. Columns are told by their place, since names can repeat."""

    def __init__(self, file: str, names: Sequence[str]) -> None:
        self.file = file
        self.names = [name.strip() for name in names]
        self._plain = [plain(name) for name in names]

    def find(self, usual: Sequence[str], given: str | None = None) -> int | None:
        """The column that the caller named, else the first with a usual name."""
        if given is not None:
            if self.names.count(given) == 1:
                return self.names.index(given)
            if plain(given) not in self._plain:
                raise InputError(f"{self.file} has no column {given!r}. {self._listing()}")
            usual = [plain(given)]
        for name in usual:
            if self._plain.count(name) > 1:
                raise InputError(f"{self.file} has several columns named {name!r}. Rename all but the one to use.")
            if name in self._plain:
                return self._plain.index(name)
        return None

    def require(self, usual: Sequence[str], given: str | None, what: str, remedy: str) -> int:
        if (place := self.find(usual, given)) is None:
            raise InputError(f"{self.file} has no column of {what} that I know by name. {self._listing()} {remedy}")
        return place

    def _listing(self) -> str:
        return f"Its columns are {', '.join(repr(name[:40]) for name in self.names[:30])}."
