"""Makes article rows from a table: a ticker, a text, the stamp, and the instant from which it was surely known."""

from functools import partial
from string import digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest import rereads
from pitstore.ingest.delays import Delays
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.kept import KeptColumns
from pitstore.ingest.loader import Loader, loading
from pitstore.ingest.options import ArticleOptions
from pitstore.ingest.parsing import cells, finnhub_times, fnspid_times, known_at
from pitstore.ingest.parsing.cells import Filter
from pitstore.ingest.parsing.stamp_columns import StampColumn
from pitstore.ingest.report import IngestReport
from pitstore.storage.clocks import NAT
from pitstore.storage.database import Connection, Database, insert

SHORTEST_SUMMARY = 40
SWALLOWED_RECORD = r"\n.*(\t|\d[-/.]\d\d?[-/.]\d|\d{8})"  # a later line of a text holds a tab or a date
MIDNIGHTS = "articles timed at exactly midnight, which are taken as date-only and available from the end of that day"
MIDNIGHTS_ADVICE = (
    f"{MIDNIGHTS}. Midnight in UTC, market or US Pacific time counts. "
    "If those times are real, withdraw this load and repeat it with --exact-times."
)
UNREAD_CLOCKS = "articles taken as date-only, because their time of day is unreadable. Write it like 9:30."
WITHOUT_URL = "articles made available 8 hours after their timestamp, because FNSPID's times of day are that early"
OPTIONS = {
    "stamp": "--time-column",
    "clock": "--time-column",
    "ticker": "--ticker-column",
    "id": "--id-column",
    "text": "--text-column",
}
TIMES = ("published_at", "stamped_at", "available_at", "other_published_at", "labelled_at", "literal_at")
SPACED_LISTS = "articles whose tickers were in a list with spaces"
DELAYED = "articles that --delay made later"
OTHER_ZONES = "timestamps that name their own zone, and were read in it and not in --timezone"
MARKETWATCH = (
    "MarketWatch articles made available 4 or 5 hours later, because Finnhub gives their New York time as UTC. "
    "`pitstore probe` tests the other publishers, and --delay PUBLISHER=5h corrects one."
)


def ingest(database: Database, sources: Sources, options: ArticleOptions) -> IngestReport:
    with loading(database, live=options.live) as loader:
        Reader(loader, options, Filter()).read(sources)
    return loader.report


class Reader:
    """Reads the news of one load, and then checks the options that only the load as a whole can show to be wrong."""

    def __init__(self, loader: Loader, options: ArticleOptions, wanted: Filter) -> None:
        self._loader, self._options, self._wanted = loader, options, wanted
        self._delays = Delays(options.delays())
        self._kept: set[tuple[str, bool | None]] = set()
        self._n_in_zone = self._n_in_other_zones = 0

    def read(self, sources: Sources) -> None:
        self._loader.read(sources, self._options, self._read_table, "articles")
        self._delays.check_publishers(self._loader.database)
        self._check_zones()
        filled = {name for name, is_number in self._kept if is_number is not None}
        for name in self._options.kept_names():
            if name not in filled:
                self._loader.note(
                    f"The kept column {name} has no value in any row. If it is nested, use --keep COLUMN.FIELD."
                )
        self._loader.before_finishing += [partial(rereads.check, self._loader), self._record_kept_columns]

    def _read_table(self, table: Table) -> None:
        loader, options, zone = self._loader, self._options, self._loader.database.zone
        known = known_at.KnownAt(table, options, zone)
        places = _find_columns(table, options, known.places)
        _check_records_agree(table, options, places)
        stamp_column = StampColumn(table, places["stamp"], options, zone)
        is_fnspid, is_finnhub = _has_columns(table, fnspid_times.COLUMNS), _has_columns(table, finnhub_times.COLUMNS)
        has_fnspid_stamps = _has_columns(table, fnspid_times.COLUMNS[:3])
        if has_fnspid_stamps and options.exact_times:
            raise InputError(
                f"{table.file} has FNSPID's columns, and FNSPID's timestamps are known to be wrong. Drop --exact-times."
            )
        is_renamed = _is_renamed_fnspid(table, options)
        has_fnspid_stamps |= is_renamed
        corrects_finnhub = is_finnhub and finnhub_times.are_read_as_utc(options)
        kept = KeptColumns(table, options, with_publisher=is_fnspid or is_finnhub or self._delays.need_publishers)
        places |= kept.places
        loader.describe(table, places)

        for batch in table.batches(pad=True, **places):
            cells.read_tickers(batch, options.ticker, lists_of=loader.calendar.market)
            loader.leave_out(batch.keep(self._wanted.has_ticker(batch["ticker"])))
            if has_fnspid_stamps and "url" not in batch:
                batch["url"] = pa.repeat("", len(batch))
            _read_times(batch, stamp_column, known, is_renamed=is_renamed)
            if options.delay:
                _delay(batch, self._delays.of(batch, kept))
            if corrects_finnhub:
                finnhub_times.correct(batch, kept.publishers(batch))
            cells.reject_outside(batch, loader.calendar, "published_at", "available_at", shown="stamp")
            loader.leave_out(batch.keep(self._wanted.has_time(batch.array("available_at"))))
            batch["text"] = _text([batch[name] for name in places if name.startswith("text")])
            batch.reject(pc.equal(batch["text"], ""), "no text")
            if not is_fnspid and pc.any(pc.match_substring_regex(batch["text"], SWALLOWED_RECORD)).as_py():
                table.check_quotes()
            batch["kept"] = kept.read(batch)
            if "spaced_list" in batch:
                lists = batch["spaced_list"].drop_null()
                loader.remark(SPACED_LISTS, len(lists), [repr(cell) for cell in lists.unique()[:3].to_pylist()])
            self._remark_on_times(batch, has_fnspid_stamps=has_fnspid_stamps)
            loader.take("articles", _rows(batch, options.feed or ("fnspid" if is_fnspid else "news"), options), batch)

        self._kept.update(kept.kinds())
        for column in (stamp_column, *known.columns.values()):
            self._n_in_zone += column.n_in_zone
            self._n_in_other_zones += column.n_in_other_zones

    def _remark_on_times(self, batch: Batch, *, has_fnspid_stamps: bool) -> None:
        remark = self._loader.remark
        is_date_only, is_placeholder = batch.array("is_date_only"), batch.array("is_placeholder")
        remark(MIDNIGHTS if has_fnspid_stamps else MIDNIGHTS_ADVICE, is_placeholder.sum())
        if "clock" in batch:
            remark(UNREAD_CLOCKS, ((batch.array("clock") != "") & is_date_only & ~is_placeholder).sum())
        if "lacks_site" in batch:
            remark(WITHOUT_URL, batch.array("lacks_site").sum())
        if "is_marketwatch_moved" in batch:
            remark(MARKETWATCH, batch.array("is_marketwatch_moved").sum())
        if "is_delayed" in batch:
            remark(DELAYED, batch.array("is_delayed").sum())

    def _check_zones(self) -> None:
        if self._n_in_other_zones and not self._n_in_zone:
            raise InputError(
                f"Every timestamp in these files names a time zone other than {self._options.timezone}, so "
                "--timezone would have no effect. Nothing was stored. If the files' zones are right, drop --timezone. "
                f"If the times are really in {self._options.timezone}, add --override-zone."
            )
        self._loader.remark(OTHER_ZONES, self._n_in_other_zones)

    def _record_kept_columns(self, connection: Connection) -> None:
        for name, is_number in self._kept:
            insert(connection, "kept_columns", write_id=self._loader.write_id, name=name, is_number=is_number)


def _has_columns(table: Table, names: tuple[str, ...]) -> bool:
    return set(names) <= set(map(columns.plain, table.header.names))


def _is_renamed_fnspid(table: Table, options: ArticleOptions) -> bool:
    """Whoever renamed its columns may have corrected its times too, and says so with --exact-times."""
    return not options.exact_times and fnspid_times.is_renamed_extract(set(map(columns.plain, table.header.names)))


def _rows(batch: Batch, feed: str, options: ArticleOptions) -> pa.Table:
    vendor_ids = cells.ids(batch["id"]) if "id" in batch else pa.repeat("", len(batch))
    rows = {
        "feed": pa.repeat(feed, len(batch)),
        **{name: batch[name] for name in ("ticker", "text", "is_date_only", "kept")},
        **{name: batch[name].cast(cells.INSTANT) for name in TIMES},
        "is_stated": known_at.is_stated(batch),
        "is_keep_asked": np.full(len(batch), bool(options.keep)),
        "has_exact_times": np.full(len(batch), options.exact_times),
        "vendor_id": pc.if_else(pc.equal(vendor_ids, ""), None, vendor_ids),
    }
    return pa.table(rows)


def _find_columns(table: Table, options: ArticleOptions, known: dict[str, int]) -> dict[str, int]:
    header = table.header
    named_stamp = options.time_column[0] if options.time_column else None
    named_clock = options.time_column[1] if len(options.time_column) == 2 else None
    stamp = header.require(columns.STAMP, named_stamp, "times", "Name it with --time-column.")
    usual_clocks = [] if named_stamp else [name for name in columns.CLOCK if header.find([name]) != stamp]
    texts = _text_columns(header, options)
    has_fnspid_urls = _has_columns(table, fnspid_times.COLUMNS) or _is_renamed_fnspid(table, options)
    places = {
        "stamp": stamp,
        "clock": header.find(usual_clocks, named_clock),
        **known,
        "ticker": cells.ticker_column(table, options),
        "id": header.find(columns.ARTICLE_ID, options.id_column),
        "url": header.find(["url"]) if has_fnspid_urls else None,
        **{f"text{number}": place for number, place in enumerate(texts)},
    }
    return {name: place for name, place in places.items() if place is not None}


def _check_records_agree(table: Table, options: ArticleOptions, places: dict[str, int]) -> None:
    """A record of JSON that would be read from another key in a file of its own would be stored twice, differently."""
    for alone in table.as_seen_by_records():
        try:
            own_places = _find_columns(alone, options, {})
        except InputError:
            continue  # in a file of its own, it would not be stored at all
        if others := _parts(own_places) - _parts(places):
            part, place = min(others)
            raise InputError(
                f"Some records of {table.file} have only {table.header.names[place]!r} where others have another key. "
                f"Name the keys to read with {OPTIONS[part]}, or give each layout a file of its own."
            )


def _parts(places: dict[str, int]) -> set[tuple[str, int]]:
    """Each place with its part, where text0 and text1 are both the text."""
    return {(name.rstrip(digits), place) for name, place in places.items()}


def _text_columns(header: columns.Header, options: ArticleOptions) -> list[int | None]:
    if options.text_column:
        return [header.find((), name) for name in options.text_column]
    title, summary, body = (header.find(names) for names in (columns.TITLE, columns.SUMMARY, columns.BODY))
    header.require(columns.TITLE + columns.BODY + columns.SUMMARY, None, "text", "Name it with --text-column.")
    if title is None:
        return [summary if body is None else body]
    return [title, body if summary is None else summary]


def _read_times(batch: Batch, stamp_column: StampColumn, known: known_at.KnownAt, *, is_renamed: bool) -> None:
    if "clock" in batch:
        batch["stamp"] = _with_clock(batch["stamp"], batch["clock"])
    stamp = stamp_column.read(batch, "stamp")
    available, is_date_only = stamp.available, stamp.is_date_only
    reads_later = stamp.available > stamp.literal
    if "url" in batch:
        batch["lacks_site"] = fnspid_times.lacks_site(stamp, batch["url"])
        reads_later |= batch.array("lacks_site")
        available, is_date_only = fnspid_times.correct(stamp, batch["url"])
        if is_renamed:  # format 0001 corrected none of such a file's rows
            reads_later |= available > stamp.available
    batch["published_at"], batch["other_published_at"] = stamp.published, stamp.other_published
    batch["labelled_at"] = np.full(len(batch), NAT)
    if stamp_column.overrides_zones:
        batch["labelled_at"] = stamp_column.as_labelled(batch, "stamp").published
    batch["is_date_only"], batch["is_placeholder"] = is_date_only, stamp.is_placeholder
    batch["stamped_at"], batch["available_at"], batch["literal_at"] = available, available, stamp.literal
    batch["reads_later"] = reads_later
    cells.reject_unreadable(batch, np.isnat(stamp.written), "stamp", "time")

    # `literal_at` is the time that format 0001 gave, for a row that is now read as later.
    known.read(batch)
    known_times, known_literally = known_at.known_times(batch), known_at.known_times(batch, "known_literally")
    reads_later = batch.array("reads_later") | (known_times > known_literally)
    batch["available_at"] = np.fmax(batch.array("available_at"), known_times)
    batch["literal_at"] = np.where(reads_later, np.fmax(batch.array("literal_at"), known_literally), NAT)


def _delay(batch: Batch, delays: np.ndarray) -> None:
    batch["is_delayed"] = delays > np.timedelta64(0, "s")
    for name in ("stamped_at", "available_at", "literal_at"):
        batch[name] = batch.array(name) + delays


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
