"""A column of stamps in one file, read under that file's options."""

from zoneinfo import ZoneInfo

import numpy as np

from pitstore.errors import InputError
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.tables import Table
from pitstore.ingest.options import FileOptions
from pitstore.ingest.parsing import cells, stamps


class StampColumn:
    def __init__(self, table: Table, place: int, options: FileOptions, market: ZoneInfo) -> None:
        self._dates = cells.date_reader(table, place, options)
        self._zone = stamps.find_zone(options.timezone)
        self._market = market
        self._exact_times = options.exact_times

    def read(self, batch: Batch, name: str) -> stamps.Stamps:
        """Refuse the file if a clock has no zone."""
        found = stamps.read(batch[name], self._dates, self._zone, self._market, exact_times=self._exact_times)
        zoneless = np.flatnonzero(~np.isnat(found.written) & np.isnat(found.published))
        if len(zoneless):
            raise InputError(
                f"{batch.file}, record {batch['record'][zoneless[0]]}: the time '{batch[name][zoneless[0]]}' "
                "does not settle its time zone, and a wrong guess could date a row before it existed. "
                "Pass --timezone, such as UTC or America/New_York."
            )
        return found
