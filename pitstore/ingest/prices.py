"""Turns daily prices into returns. The prices are not kept: adjusted levels contain later splits and dividends."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pitstore.ingest.daily import changes, closes, file_names, names, regrouping, repeats, wide
from pitstore.ingest.daily.closes import Traits
from pitstore.ingest.daily.crsp import delistings, tickers
from pitstore.ingest.daily.intake import Intake
from pitstore.ingest.daily.records import Records
from pitstore.ingest.formats import columns
from pitstore.ingest.formats.batch import Batch, joined
from pitstore.ingest.formats.tables import Sources, Table
from pitstore.ingest.loader import Loader, loading
from pitstore.ingest.options import PriceOptions
from pitstore.ingest.parsing.cells import Filter
from pitstore.ingest.report import IngestReport
from pitstore.storage.database import Database

FNSPID_FOLDER = "full_history"
FNSPID_COLUMNS = {"date", "open", "high", "low", "close", "adjclose", "volume"}
MOST_READ_WHOLE = 1_000_000  # records. A larger table is taken some tickers at a time.
HAS_CRSP_RETURNS = "files that hold CRSP's own returns, with dividends and delistings, which `ingest returns` takes"
# What is kept of a file of one day, until the others have been read.
HELD = ("ticker", "security", "permno", "day", "session", "known_at", "is_stated", "paid_at", *closes.NUMBERS.values())


def ingest(database: Database, sources: Sources, options: PriceOptions) -> IngestReport:
    with loading(database, live=options.live) as loader:
        Reader(loader, options).read(sources)
    return loader.report


class Reader:
    """`fnspid` is the filter of an FNSPID ingest, whose files are all named after their tickers."""

    def __init__(self, loader: Loader, options: PriceOptions, fnspid: Filter | None = None) -> None:
        self._loader, self._options, self._fnspid = loader, options, fnspid
        self._intake = Intake(loader, options, "bars")
        self._days: dict[tuple[Traits, tuple[str, ...]], list[Batch]] = defaultdict(list)  # files of one day, by layout

    def read(self, sources: Sources, *, may_be_empty: bool = False) -> None:
        self._loader.read(sources, self._options, self._read_table, "returns", may_be_empty=may_be_empty)
        self._intake.spacing.finish()
        for (traits, _), batches in self._days.items():
            self._join_days(batches, replace(traits, is_one_file_a_day=True))
        self._intake.finish()

    def _read_table(self, table: Table) -> None:
        options, wanted = self._options, self._fnspid.tickers if self._fnspid else None
        if wanted is not None and file_names.stem(table.file).upper() not in wanted:
            self._loader.leave_out(1)
            return
        if not options.daily:
            self._intake.spacing.check_names(table.header)
        named: str | None
        if self._fnspid is not None or _is_from_fnspid(table):
            long, traits, named = wide.Long(table), Traits(is_fnspid=True), file_names.stem(table.file).upper()
        else:
            long = wide.lengthen(table, options, "close", options.close_column)
            traits, named = Traits(has_adjusted_closes=long.is_from_yfinance), file_names.ticker(table.file)
        places = closes.find_columns(long.table.header, options) | self._crsp_columns(long.table)
        records = Records(self._intake, long.table, places, named, is_daily=options.daily or traits.is_fnspid)
        if not traits.is_fnspid:
            is_told = traits.has_adjusted_closes and "adjusted" not in places and options.adjusted is not False
            records.describe(**long.notes(), **({"adjusted": "already, as by yfinance"} if is_told else {}))
        prices = closes.Reader(long.table, places, options, is_matrix=long.is_matrix)
        if (batch := records.whole(MOST_READ_WHOLE)) is None:
            for number, group in enumerate(regrouping.by_ticker(self._chunks(records, prices))):
                self._merge_repeats(group)
                self._take(group, traits, n_files=1 if number == 0 else 0)
            return
        is_one_day = not traits.is_fnspid and _has_one_day_for_each(batch)
        records.place(batch)
        if "permno" in batch and len(batch):
            self._read_crsp(records, batch, tickers.Tickers([tickers.survey(batch)]))
        prices.read(batch)
        self._merge_repeats(batch)
        if is_one_day:
            self._hold(batch, traits)
        else:
            self._take(batch, traits)

    def _chunks(self, records: Records, prices: closes.Reader) -> Iterator[Batch]:
        """A large table's prices. CRSP's tickers depend on rows anywhere in it, so such a table is read twice."""

        def placed() -> Iterator[Batch]:
            for batch in records.chunks():
                records.place(batch)
                yield batch

        is_crsp = records.places.get("permno") is not None
        surveys = [tickers.survey(batch) for batch in placed() if len(batch)] if is_crsp else []
        settled = tickers.Tickers(surveys) if surveys else None
        for batch in placed():
            if settled and len(batch):
                self._read_crsp(records, batch, settled)
            prices.read(batch)
            self._loader.account(batch, n_rows=0)
            batch.table = batch.table.select([name for name in (*HELD, "record", "date") if name in batch])
            yield batch

    def _merge_repeats(self, batch: Batch) -> None:
        values = [name for name in closes.NUMBERS.values() if name in batch]
        self._intake.remark(repeats.PARTLY_DIFFERENT, batch, repeats.merge(batch, values, closes.is_usable))

    def _crsp_columns(self, table: Table) -> dict[str, int | None]:
        header = table.header
        if (permno := header.find(names.PERMNO)) is None:
            return {}
        if header.find(columns.RETURN) is not None:
            self._loader.remark(HAS_CRSP_RETURNS, 1)
        return {"permno": permno, "share_class": header.find(names.SHARE_CLASS), **delistings.find_columns(header)}

    def _read_crsp(self, records: Records, batch: Batch, settled: tickers.Tickers) -> None:
        settled.assign(batch)
        self._intake.name_tickers(tickers.RENAMED, settled.renamed)
        is_delisting = delistings.is_flagged(batch)
        batch["paid_at"] = delistings.known_times(batch, is_delisting, self._intake.sessions, records.dates)
        self._intake.remark(delistings.DELAYED, batch, np.flatnonzero(is_delisting))

    def _hold(self, batch: Batch, traits: Traits) -> None:
        """Whether one day gives a return is seen only at the end. So a holiday's file is no error."""
        self._loader.account(batch, n_rows=1)
        held = tuple(name for name in HELD if name in batch)
        batch.table = batch.table.select(held)
        if len(batch):
            self._days[traits, held].append(batch)

    def _join_days(self, batches: list[Batch], traits: Traits) -> None:
        first, last = batches[0].file, batches[-1].file
        batch = joined(batches)
        batch.file = first if len(batches) == 1 else f"{first} to {last}"
        repeats.sort(batch)
        batch.keep(np.diff(batch.array("key"), append=-1) != 0)  # between files, the later one counts
        if not self._take(batch, traits, n_files=len(batches)):
            raise self._loader.nothing(f"{batch.file} yields no returns")

    def _take(self, batch: Batch, traits: Traits, n_files: int = 1) -> int:
        rows = changes.returns(self._intake, batch, self._options, traits, n_files)
        if self._fnspid:
            kept = rows.filter(self._fnspid.has_time(rows["available_at"].to_numpy()))
            self._loader.leave_out(len(rows) - len(kept))
            rows = kept
        self._intake.take(rows, batch)
        return len(rows)


def _has_one_day_for_each(batch: Batch) -> bool:
    """A day's file may give a suspended ticker under the day of its last trade."""
    if not len(batch):
        return False
    days = batch.array("day")
    return bool((days == days[0]).all()) or len(batch["security"].unique()) == len(batch)


def _is_from_fnspid(table: Table) -> bool:
    """FNSPID's prices are known by the exact name of their folder and by their columns, together."""
    if Path(table.file).absolute().parent.name != FNSPID_FOLDER:
        return False
    found = {columns.plain(name) for name in table.header.names}
    return {"date", "open", "close", "adjclose"} <= found <= FNSPID_COLUMNS
