"""Makes article rows from a table: a ticker, a text, the stamp, and the instant from which it was surely known."""

from datetime import tzinfo
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.loader import IngestReport, Loader, loading
from pitstore.ingest.options import ArticleOptions
from pitstore.ingest.parsing import cells, fnspid_times, stamps
from pitstore.ingest.parsing.cells import Filter
from pitstore.ingest.parsing.dates import DateReader
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints

SHORTEST_SUMMARY = 40
SWALLOWED_RECORD = r"\n.*(\t|\d[-/.]\d\d?[-/.]\d|\d{8})"  # a later line of a text holds a tab or a date
UNREAD_CLOCKS = "rows taken as date-only, because their clock is midnight or is not written as 9:30"
UNCORRECTED = "timed rows of FNSPID that cannot be corrected without its Url column, and may be 8 hours early"


def ingest(vantage: Vantage, sources: Sources, options: ArticleOptions) -> IngestReport:
    with loading(vantage, live=options.live) as loader:
        loader.read(sources, options, partial(read, loader, options, Filter()), "articles")
    return loader.report


def read(loader: Loader, options: ArticleOptions, wanted: Filter, table: Table) -> None:
    places = _find_columns(table, options)
    feed = checkpoints.check_name(options.feed or ("fnspid" if "url" in places else "news"))
    if "," in feed:
        raise InputError(f"A feed's label cannot hold a comma, as {feed!r} does.")
    zone, market = stamps.find_zone(options.timezone), loader.vantage.zone
    dates: dict[str, DateReader] = {
        name: cells.date_reader(table, places[name], options) for name in places if name.startswith(("stamp", "known"))
    }
    sessions = loader.calendar.sessions
    first, last = (sessions[name][end].as_py() for name, end in (("close_at", 1), ("open_at", -2)))
    loader.describe(table, places)
    is_fnspid_extract = "url" not in places and all(
        table.header.find([name]) is not None for name in fnspid_times.COLUMNS[:3]
    )
    for batch in table.batches(pad=True, **places):
        cells.read_tickers(batch, options.ticker, several=True)
        loader.leave_out(batch.keep(wanted.has_ticker(batch["ticker"])))
        _read_times(batch, dates, zone, market)
        is_inside = (batch.array("published_at") > cells.as_numpy(first)) & (
            batch.array("available_at") < cells.as_numpy(last)
        )
        batch.reject(~is_inside, f"outside the calendar, {first.year} to {last.year}", "stamp")
        loader.leave_out(batch.keep(wanted.has_time(batch.array("available_at"))))
        batch["text"] = _text([batch[name] for name in places if name.startswith("text")])
        batch.reject(pc.equal(batch["text"], ""), "no text")
        if "url" not in places and pc.any(pc.match_substring_regex(batch["text"], SWALLOWED_RECORD)).as_py():
            table.check_quotes()
        if "clock" in batch:
            loader.remark(UNREAD_CLOCKS, ((batch.array("clock") != "") & batch.array("is_date_only")).sum())
        if is_fnspid_extract:
            loader.remark(UNCORRECTED, (~batch.array("is_date_only")).sum())
        vendor_ids = cells.ids(batch["id"]) if "id" in batch else pa.repeat("", len(batch))
        rows = {
            "feed": pa.repeat(feed, len(batch)),
            **{name: batch[name] for name in ("ticker", "text", "is_date_only", "is_stated")},
            **{name: batch[name].cast(cells.INSTANT) for name in ("published_at", "available_at")},
            "vendor_id": pc.if_else(pc.equal(vendor_ids, ""), None, vendor_ids),
        }
        loader.take("articles", pa.table(rows), batch)


def _find_columns(table: Table, options: ArticleOptions) -> dict[str, int]:
    header = table.header
    if len(options.time_column) > 2:
        raise InputError("--time-column names one column of stamps, or a date and then a clock.")
    stamp, clock = [*options.time_column, None, None][:2]
    places = {"stamp": header.require(columns.STAMP, stamp, "times", "Name it with --time-column.")}
    if options.text_column:
        texts = [header.find((), name) for name in options.text_column]
    else:
        title, summary, body = (header.find(names) for names in (columns.TITLE, columns.SUMMARY, columns.BODY))
        header.require(columns.TITLE + columns.BODY + columns.SUMMARY, None, "text", "Name it with --text-column.")
        texts = (
            [title, body if summary is None else summary] if title is not None else [summary if body is None else body]
        )
    known = (
        [header.find((), options.known_column)]
        if options.known_column
        else [header.find([name]) for name in columns.KNOWN]
    )
    is_fnspid = all(header.find([name]) is not None for name in fnspid_times.COLUMNS)
    optional = {
        "clock": header.find(
            () if stamp else [name for name in columns.CLOCK if header.find([name]) != places["stamp"]], clock
        ),
        **{f"known{number or ''}": place for number, place in enumerate(place for place in known if place is not None)},
        "ticker": cells.ticker_column(table, options),
        "id": header.find(columns.ARTICLE_ID, options.id_column),
        "url": header.find(["url"]) if is_fnspid else None,
        **{f"text{number}": place for number, place in enumerate(texts)},
    }
    return places | {name: place for name, place in optional.items() if place is not None}


def _read_times(batch: Batch, dates: dict[str, DateReader], zone: tzinfo | None, market: tzinfo) -> None:
    if "clock" in batch:
        batch["stamp"] = _with_clock(batch["stamp"], batch["clock"])
    stamp = _stamps(batch, "stamp", dates["stamp"], zone, market)
    available, is_date_only = stamp.available(market), stamp.is_bare
    if "url" in batch:
        available, is_date_only = fnspid_times.correct(stamp, available, batch["url"])
    known, is_unread = np.full(len(batch), stamps.NAT), np.full(len(batch), False)
    for name in dates.keys() - {"stamp"}:  # of several known-at times, the latest counts
        stated = _stamps(batch, name, dates[name], zone, market).available(market)
        known, is_unread = np.fmax(known, stated), is_unread | (np.isnat(stated) & (batch.array(name) != ""))
    batch["published_at"], batch["available_at"] = stamp.published, np.fmax(available, known)
    batch["is_date_only"], batch["is_stated"], batch["is_unread"] = is_date_only, ~np.isnat(known), is_unread
    cells.reject_unreadable(batch, np.isnat(stamp.written), "stamp", "time")
    batch.reject(batch["is_unread"], "no readable known-at time", "known")


def _stamps(batch: Batch, name: str, dates: DateReader, zone: tzinfo | None, market: tzinfo) -> stamps.Stamps:
    stamp = stamps.read(batch[name], dates, zone)
    if (zoneless := np.flatnonzero(~np.isnat(stamp.written) & np.isnat(stamp.published))).size:
        raise InputError(
            f"{batch.file}, record {batch['record'][zoneless[0]]}: the time '{batch[name][zoneless[0]]}' "
            "does not settle its time zone, and a wrong guess could date an article before it existed. "
            "Pass --timezone, such as UTC or America/New_York."
        )
    return stamp.unconverted(market)


def _with_clock(days: pa.Array, clocks: pa.Array) -> pa.Array:
    """Join a date column to its clock column. Where either is a whole stamp already, that one stands."""
    days = pc.replace_substring_regex(days, r"[ T]00:00(:00(\.0+)?)?$", "")
    is_clock = pc.match_substring_regex(clocks, r"^\d\d?:\d\d")
    is_whole = pc.match_substring_regex(clocks, r"^[^:]{8,}[ T]\d\d?:\d\d")
    joined = pc.if_else(is_clock, pc.binary_join_element_wise(days, clocks, " "), pc.if_else(is_whole, clocks, days))
    return pc.if_else(pc.match_substring(days, ":"), days, joined)


def _text(parts: list[pa.Array]) -> pa.Array:
    """The title, then ". " and the summary if it has 40 characters or more."""
    text, *rest = (pc.replace_substring(part, "\r\n", "\n") if _holds(part, b"\r") else part for part in parts)
    for part in rest:
        has_title = np.asarray(pc.binary_length(text)) > 0
        is_kept = ~has_title | (np.asarray(pc.utf8_length(part)) >= SHORTEST_SUMMARY)
        if is_kept.any():
            stop = pa.array(["", ". "]).take((has_title & is_kept).astype(np.int8))
            text = pc.binary_join_element_wise(text, part if is_kept.all() else pc.if_else(is_kept, part, ""), stop)
    return text


def _holds(cells: pa.Array, byte: bytes) -> bool:
    """One scan of the column's bytes, which is many times faster than a search of each cell."""
    return len(cells) > 0 and bool((np.frombuffer(cells.buffers()[2] or b"", np.uint8) == ord(byte)).any())
