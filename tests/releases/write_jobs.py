"""Writes FORMAT-jobs.zip: a small SYNTHETIC store that every kind of job has written to, and what its views showed.

Run it once for each new format, and never again for an old one:

    PYTHONPATH=tests python tests/releases/write_jobs.py EMPTY_FOLDER FORMAT

The model lies in a hub cache inside the archive, so that the commands can be repeated wherever it is unpacked.
"""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

folder, revision = Path(sys.argv[1]).resolve(), sys.argv[2]
os.environ |= {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1", "PALM_CACHE": str(folder / "cache")}
os.chdir(folder)

import pandas as pd  # noqa: E402
from support import cli, news, write, write_tiny_gpt2  # noqa: E402

import palm  # noqa: E402
import pitstore  # noqa: E402
from palm.demo import synthetic_corpus  # noqa: E402

STUDY = """
checkpoints = ["tiny"]
asof = 2020-11-30
until = 2020-12-18
per_day = 10
steps = 5
rate = 0.01

[arms.rank]
rank = [1, 4]

[arms.wording]
wording = "verbs"

[arms.earlier]
asof = 2020-11-13

[arms.scrambled]
text = "scrambled"

[arms.cheat]
text = "past-date"
allow_lookahead = true
"""
COMMANDS = [
    "pitstore ingest articles news.csv --feed synthetic --timezone America/New_York",
    "pitstore ingest articles one-day.csv",
    "pitstore ingest articles three-days.csv",
    "pitstore ingest returns returns.csv",
    "pitstore checkpoints add tiny --source tests/tiny --cutoff 2020-10-01",
    "pitstore checkpoints add outside --cutoff 2020-11-01",
    "palm fit --asof 2020-11-30 --name adapter --steps 20 --rate 0.01",
    "palm fit --asof 2020-11-20 --steps 5 --rank 4 --per-day 9 --feed synthetic --padding-in-loss",
    "palm score adapter --per-day 9 --asof 2020-12-08",
    "palm score adapter --per-day 9 --asof 2020-12-15",
    "palm score adapter --per-day all --until 2020-12-03 --readout first-token --tickers ELM,FIR",
    "palm score adapter --per-day 9 --asof 2020-12-15 --anonymize",
    "palm score adapter --run peek --from 2020-11-25 --until 2020-12-02 --allow-lookahead",
    "palm walk --from 2020-11-15 --until 2020-12-10 --every month --per-day 10 --steps 5 --rate 0.01",
    "palm signals walk --asof 2020-12-10",
    "palm study mine.toml",
    "pitstore ingest scores scores.csv --checkpoint outside --run outside --skip-ineligible",
    "pitstore ingest articles wire.csv --feed wire --keep publisher,relevance --delay 2h",
    "pitstore ingest aliases aliases.csv",
    "pitstore ingest attributes facts.csv --keep sector,market_cap",
    "pitstore ingest universe members.csv --name members",
    "pitstore ingest factors factors.csv",
    "palm score adapter --run worded --until 2020-12-03 --prompt question.txt --up up --down down",
    "palm fit --asof 2020-11-30 --head ridge --base words --name counts",
    "palm fit --asof 2020-11-30 --head ridge --base tiny --name head --label reaction",
    "palm score counts --until 2020-12-04",
    "palm score head --until 2020-12-04",
    "palm rule long --from 2020-12-20 --sql 'select article_id, length(text) as score from articles'",
    "palm rule busy --from 2020-12-29 --sql 'select article_id, count(*) over (partition by ticker) as score from articles'",
]
QUERIES = [
    "select article_id, feed, ticker, text, published_at, available_at, trading_date, vendor_id from articles",
    "select ticker, start_date, end_date, close_close, open_close, available_at from returns",
    "select name, suite, parent, cutoff, fingerprint, is_lookahead from checkpoints",
    "select run, checkpoint, base_run, readout, per_day, settings, load, is_lookahead from runs",
    "select run, checkpoint, article_id, trading_date, score, forward_return from scores",
    "select run, trading_date, round(ic, 12), n_articles from daily_ic",
    "select article_id, ticker, ticker_as_written from articles where feed = 'wire'",
    "select alias, ticker, start_date, end_date from aliases",
    "select ticker, name, value, available_at from attributes",
    "select factor, return_date, value from factors",
    "select run, assurance, standing, is_finished from runs",
    "select feed, verdict from clock_verdicts",
]

repository, commit = folder / "hub/models--tests--tiny", "0" * 40
write_tiny_gpt2(repository / "snapshots" / commit)
write(repository, "refs/main", commit)
articles, returns = synthetic_corpus()
evening = news(*[("2020-12-08 18:00", "ELM", f"Elm after the bell {n}") for n in range(12)])
articles = pd.concat([articles.astype(str), evening], ignore_index=True)
articles.assign(id=articles.index).to_csv("news.csv", index=False)
returns.to_csv("returns.csv", index=False)
# Midnight in New York, in UTC and in California, none of which is written as midnight.
news("2020-12-21T05:00:00Z", "2020-12-21T19:00:00-05:00", "2020-12-22T08:00:00Z").to_csv("one-day.csv", index=False)
news(*[(f"2020-12-{day}T05:00:00Z", "FIR") for day in (28, 29, 30)]).to_csv("three-days.csv", index=False)
pd.DataFrame({"id": articles.index, "score": articles.index * 37 % 101}).to_csv("scores.csv", index=False)
write(folder, "mine.toml", STUDY)
write(folder, "question.txt", "{ticker}: {text} The price will go")
wire = news(("2021-01-06 15:00Z", "ELM.US"), ("2021-01-06 16:00Z", "OAK"))
wire.assign(publisher="Synthetic Wire", relevance=[0.5, 1]).to_csv("wire.csv", index=False)
write(folder, "aliases.csv", "alias,ticker,start_date\nOAK,FIR,2021-01-01\n")
write(folder, "facts.csv", "ticker,date,sector,market_cap\nELM,2020-10-01,chips,5\nELM,2020-12-01,cloud,6\n")
write(folder, "members.csv", "ticker,start_date,end_date\nELM,2019-01-02,2020-11-19\nFIR,2020-01-02,\n")
write(folder, "factors.csv", "date,mkt_rf\n2020-12-01,0.011\n2020-12-02,-0.004\n2020-12-03,0.002\n")

store = pitstore.open("store.duckdb")
for command in COMMANDS:
    result = cli(store, *shlex.split(command))
    assert result.exit_code == 0, (command, result.stderr)
notebook = {"name": "notebook", "checkpoints": ["tiny"], "steps": 5, "rate": 0.01}
palm.study(store, notebook | {"asof": pd.Timestamp("2020-11-30"), "until": pd.Timestamp("2020-12-04")})
view = store.asof("2020-12-15")
own = view.articles("2020-12-10")[["article_id"]]
view.record_scores(view.plan_run("own", "outside", {"rule": 1}, "2020-12-10"), "outside", own.assign(score=own.index))
palm.rule(store.asof(), "dropped", "select article_id, 1 as score from articles", after="2020-12-29")
store.asof().probe()
pinned = store.asof().pinned().load
store.drop_run("dropped")
store.withdraw(store.ingest_articles(news("2021-01-04", "2021-01-05")).load)

expected = [
    {"load": load, "query": query, "csv": view.sql(f"{query} order by all").to_csv(index=False, date_format="%F %T")}
    for load in (pinned, None)
    for view in [store.asof("2021-06-30", load=load, allow_lookahead=load is None)]
    for query in QUERIES
]
write(folder, "expected.json", json.dumps(expected))
write(folder, "commands.json", json.dumps(COMMANDS, indent=2))
shutil.rmtree(".store.duckdb.locks")
shutil.rmtree("cache")
shutil.make_archive(str(Path(__file__).with_name(f"{revision}-jobs")), "zip", folder)
