"""A small synthetic market with every awkward feature, and the desk's numbers worked out again by pandas."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

HOLIDAYS = ["2021-01-18", "2021-02-15"]
DAYS = pd.bdate_range("2021-01-04", "2021-03-19", freq="C", holidays=HOLIDAYS)
RUN = "signal <b>$x$</b>"
TICKERS = [f"T{number:02}" for number in range(14)]


def synthetic_market():
    """Repeated tickers, tied scores, a day without news, a thin day, a gap in the prices and a delisting."""
    rng = np.random.default_rng(1)
    returns = pd.MultiIndex.from_product([DAYS, TICKERS], names=["date", "ticker"]).to_frame(index=False)
    returns[["close_close", "open_close"]] = rng.normal(0, 0.02, (len(returns), 2))
    returns.loc[(returns["ticker"] == "T05") & (returns["date"] == DAYS[12]), "close_close"] = 0.6
    is_gap = (returns["ticker"] == "T03") & (returns["date"] == DAYS[20])
    returns = returns[~is_gap & ~((returns["ticker"] == "T07") & (returns["date"] > DAYS[30]))]
    rows = [
        (day, ticker, round(rng.normal() * 16) / 16)
        for place, day in enumerate(DAYS)
        for ticker in [*rng.permutation(TICKERS)[: {9: 0, 15: 5}.get(place, 12)], *rng.choice(TICKERS, 6 * (place % 3))]
        if place not in (9, 15) or ticker < "T05" * (place == 15)
    ]
    articles = pd.DataFrame(rows, columns=["trading_date", "ticker", "score"])
    articles["title"] = [f"story {number}" for number in articles.index]
    return articles, returns


@pytest.fixture(scope="session")
def fill(new_store):
    def fill(articles, returns):
        store = new_store()
        stamps = articles["trading_date"] + pd.Timedelta(hours=8)
        store.ingest_articles(articles[["ticker", "title"]].assign(published_at=stamps), timezone="America/New_York")
        store.ingest_returns(returns)
        store.add_checkpoint("outside", cutoff="2020-12-31")
        scores = store.asof().articles().merge(articles, left_on="text", right_on="title")[["article_id", "score"]]
        store.ingest_scores(scores, checkpoint="outside", run=RUN)
        store.ingest_scores(scores.assign(score=-scores["score"])[::2], checkpoint="outside", run="other")
        return store

    return fill


@pytest.fixture(scope="session")
def market(fill):
    articles, returns = synthetic_market()
    return SimpleNamespace(store=fill(articles, returns), articles=articles, returns=returns, days=DAYS, run=RUN)
