"""Writes FORMAT.zip: a small SYNTHETIC store with every kind of row, its adapter, and what its views showed.

Run it once for each new format, and never again for an old one:

    PYTHONPATH=tests python tests/releases/write.py EMPTY_FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
from support import news, write_tiny_gpt2

import palm
import pitstore
from palm.demo import synthetic_corpus
from pitstore.storage import migrate

QUERIES = [
    "select article_id, feed, ticker, text, published_at, available_at, trading_date, vendor_id from articles",
    "select ticker, start_date, end_date, close_close, open_close, available_at from returns",
    "select name, suite, parent, cutoff, fingerprint, verdict from checkpoints",
    "select run, checkpoint, base_run, readout, per_day, is_lookahead from runs",
    "select run, checkpoint, article_id, trading_date, score, forward_return from scores",
    "select run, trading_date, round(ic, 12), n_articles from daily_ic",
]

folder = Path(sys.argv[1])
store, (articles, returns) = pitstore.open(folder / "store.duckdb"), synthetic_corpus()
store.ingest_articles(articles.assign(id=articles.index), feed="synthetic", timezone="America/New_York")
store.ingest_returns(returns)
store.add_checkpoint("tiny", source=write_tiny_gpt2(folder / "tiny"), cutoff="2020-10-01")
palm.fit(store.asof("2020-11-30"), name="adapter", steps=20, rate=0.01)
palm.score(store.asof("2020-12-15"), "adapter")
palm.walk(store.asof(), "2020-11-30", "2020-12-03", every="month", steps=20, rate=0.01)
pinned = store.asof().pinned().load

store.add_checkpoint("outside", cutoff="2020-11-01")
outside = pd.DataFrame({"id": range(200), "score": range(200)})
store.ingest_scores(outside, checkpoint="outside", run="marked", allow_lookahead=True)
store.ingest_returns(pd.DataFrame({"ticker": ["ELM"], "date": ["2020-12-02"], "ret": [0.05]}))
mistake = store.ingest_articles(news("2020-12-02", "2020-12-03", "never")).load
store.ingest_articles(news("2020-12-02").assign(known_at="2020-12-04"))
store.withdraw(mistake)
store.asof().recorder.record_verdict("tiny", "cannot tell", None, {})

expected = [
    {"load": load, "query": query, "csv": view.sql(f"{query} order by all").to_csv(index=False, date_format="%F %T")}
    for load in (pinned, None)
    for view in [store.asof("2021-06-30", load=load, allow_lookahead=load is None)]
    for query in QUERIES
]
(folder / "expected.json").write_text(json.dumps(expected))
shutil.rmtree(folder / ".store.duckdb.locks")
shutil.make_archive(str(Path(__file__).with_name(migrate.revisions()[-1])), "zip", folder)
shutil.rmtree(folder)
