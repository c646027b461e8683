"""Streams a Parquet file as text cells."""

from collections.abc import Iterator

import numpy as np

from pitstore.ingest.formats import spelling
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.formats.files import File
from pitstore.ingest.formats.table import Table

BATCH_ROWS = 20_000


def table(file: File) -> Table:
    import pyarrow.parquet  # slow to import, and most ingests never need it

    with file.open_raw() as raw:
        names = pyarrow.parquet.read_schema(raw).names

    def read(wanted: dict[str, int]) -> Iterator[Batch]:
        included = sorted({names[place] for place in wanted.values()})
        first_record = 1
        with file.open_raw() as raw:
            reader = pyarrow.parquet.ParquetFile(raw, pre_buffer=False)
            for block in reader.iter_batches(BATCH_ROWS, columns=included):
                cells = {name: spelling.of_array(block[names[place]]) for name, place in wanted.items()}
                yield Batch(file.name, cells, first_record + np.arange(len(block)))
                first_record += len(block)

    return Table(file.name, names, read)
