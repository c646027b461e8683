"""Takes an outside model's scores, under the same eligibility rule as our own."""

from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore import times
from pitstore.errors import InputError, LookaheadError, StoreError
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.loader import IngestReport, Loader, loading
from pitstore.ingest.options import ScoreOptions
from pitstore.ingest.parsing import cells
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints, runs
from pitstore.registry.checkpoints import Named
from pitstore.storage import loads
from pitstore.storage.database import Connection, arrow
from pitstore.terminal import count

SETTINGS = {"source": "outside"}
# A vendor's id names one story, and so one article for each of its tickers.
MATCH = """
    with candidates as not materialized (
        select article_id, feed, ticker, vendor_id, published_at, available_at, utc_day
        from _articles
        where $feed is null or feed = $feed
    ),
    matches as (
        select _file.record, _file.score, _file.ticker as wanted_ticker, candidates.*
        from _file inner join candidates on candidates.article_id = try_cast(_file.id as uuid)
        union
        select _file.record, _file.score, _file.ticker, candidates.*
        from _file inner join candidates on candidates.vendor_id = _file.id
    )
    select * exclude (wanted_ticker, feed, vendor_id) replace (article_id::varchar as article_id),
        min((feed, published_at)) over story != max((feed, published_at)) over story
            or count(*) over (partition by record, ticker) > 1 as is_ambiguous
    from matches
    where wanted_ticker in ('', ticker)
    window story as (partition by record)
    order by record, ticker
"""


def ingest(vantage: Vantage, sources: Sources, checkpoint: Named, name: str, options: ScoreOptions) -> IngestReport:
    vantage = replace(vantage, allow_lookahead=options.allow_lookahead)
    chain = checkpoints.lineage(vantage, checkpoint)
    cutoff = checkpoints.knows_until(chain)
    with loading(vantage.everything()) as loader:
        matched: list[pa.Table] = []
        loader.read(sources, options, partial(_match, loader, options, cutoff, matched), "scores")
        offered = pa.concat_tables(matched)
        available = offered["available_at"].to_numpy()
        if (n_early := int((available <= cells.as_numpy(cutoff)).sum())) and not options.allow_lookahead:
            raise LookaheadError(
                f"{n_early:,} of {count(len(offered), 'score')} are for articles that {chain[-1].name!r} could have "
                f"read: its cutoff is {vantage.show(cutoff)}. Nothing was stored. Pass --skip-ineligible to leave them "
                "out, or --allow-lookahead to keep them in a marked run."
            )
        earliest = times.instant(f"{available.min()}Z", vantage.zone)
        run = runs.plan(vantage, name, chain[-1], SETTINGS, earliest, None)
        checkpoints.register(vantage, chain[:1])
        with vantage.everything().connect("_runs") as connection:
            run_id = runs.find(connection, run)[1] or loader.write_id
            seen_load = loads.pin(connection, None).load
            connection.register("_offered", offered.append_column("key", pa.nulls(len(offered), pa.string())))
            values = {"run_id": run_id, "checkpoint": run.checkpoint, "is_lookahead": run.is_lookahead}
            rows = arrow(connection, runs.WITH_PROVENANCE, values)
        loader.add("scores", rows)

        def enter_run(connection: Connection) -> None:
            loader.report.run = runs.find(connection, run)[0]
            if runs.enter(connection, run, loader.write_id, seen_load) != run_id:
                raise StoreError(f"The run {run.name!r} changed during the ingest. Repeat the command.")

        loader.before_finishing = enter_run
    return loader.report


def _match(loader: Loader, options: ScoreOptions, cutoff: datetime, matched: list[pa.Table], table: Table) -> None:
    header = table.header
    score = header.require(columns.SCORE, options.score_column, "scores", "Name it with --score-column.")
    batch = table.whole(
        id=header.require(columns.ARTICLE_ID, options.id_column, "article ids", "Name it with --id-column."),
        ticker=header.find(columns.TICKER),
        cell=score,
    )
    batch["id"] = cells.ids(batch["id"])
    batch["score"] = cells.number_reader(table, score, options)(batch["cell"])
    batch.reject(np.isnan(batch.array("score")), "no readable score", "cell")
    is_probability = len(batch) > 0 and bool(((batch.array("score") >= 0) & (batch.array("score") <= 1)).all())
    if is_probability and not options.score_column and header.find(["label"]) is not None:
        raise InputError(
            f"{table.file} has a label beside scores from 0 to 1, so they seem to be a classifier's confidence. Give "
            "a signed score, such as p(positive) - p(negative), or pass --score-column if higher does mean a rise."
        )
    found = _articles(loader.vantage, batch, options.feed)
    batch.reject(~np.isin(batch.array("record"), found["record"].to_numpy()), "no such article", "id")
    if len(ambiguous := found.filter(found["is_ambiguous"])):
        raise InputError(
            f"{table.file}, record {ambiguous['record'][0]}: this vendor id names articles of several feeds or "
            "versions. Pass --feed, or use the article_id of the `articles` view."
        )
    distinct = found.select(["article_id", "score"]).to_pandas().drop_duplicates()["article_id"]
    is_contested = found["article_id"].to_pandas().isin(distinct[distinct.duplicated()]).to_numpy()
    is_skipped = (found["available_at"].to_numpy() <= cells.as_numpy(cutoff)) & options.skip_ineligible
    for mask, reason in (
        (is_contested, "different scores for one article"),
        (is_skipped, "not after the checkpoint's cutoff"),
    ):
        batch.reject(np.isin(batch.array("record"), found["record"].to_numpy()[mask]), reason, "id")
    matched.append(found.filter(np.isin(found["record"].to_numpy(), batch.array("record"))))
    loader.account(batch, len(matched[-1]))


def _articles(vantage: Vantage, batch: Batch, feed: str | None) -> pa.Table:
    tickers = pa.repeat("", len(batch))
    if "ticker" in batch:  # narrows a story to one of its tickers, unless the cell lists several
        tickers = pc.if_else(pc.match_substring_regex(batch["ticker"], r"[,;|\[]"), "", pc.utf8_upper(batch["ticker"]))
    with vantage.connect(MATCH) as connection:
        connection.register("_file", batch.table.select(["record", "id", "score"]).append_column("ticker", tickers))
        return arrow(connection, MATCH, {"feed": feed})
