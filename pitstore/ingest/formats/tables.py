"""Any source as a table of text cells: delimited text, Parquet, JSON, JSON Lines, zips of them, and DataFrames.

Everything becomes text, so that one set of rules reads every format and no library guesses a type.
"""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import chain, pairwise
from pathlib import Path, PurePath
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from pitstore.errors import InputError
from pitstore.ingest.formats import columns, delimited, structured
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.options import FileOptions

Source: TypeAlias = str | os.PathLike | pd.DataFrame
Sources: TypeAlias = Source | Iterable[Source]
Opener = Callable[[], Any]

DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.input_stream, compression="zstd"),
}
DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".pq", ".json", ".jsonl", ".ndjson", ".zip", *DECOMPRESSORS}
UNREADABLE = (pa.ArrowException, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)


class Table:
    """One file's header, and its records as often as they are asked for."""

    def __init__(self, file: str, names: list[str], read: Callable[[dict[str, int]], Iterator[Batch]]) -> None:
        self.file = file
        self.header = columns.Header(file, names)
        self._read = read
        self.check_quotes: Callable[[], None] = lambda: (
            None
        )  # slow, so it is for a text that looks like several records

    def renamed(self, names: list[str]) -> "Table":
        return Table(self.file, names, self._read)

    def batches(self, *, pad: Any = False, **wanted: int | None) -> Iterator[Batch]:
        """Yield the columns at these places, under these names. No other column is ever read.

        A row that ends early is rejected, since a number in it may be cut or shifted, unless `pad` is true.
        """
        with _reading(self.file):
            for batch in self._read({name: place for name, place in wanted.items() if place is not None}):
                if (short := delimited.SHORT_ROW) in batch:
                    batch.reject((batch.array(short) != "") & (not pad), delimited.MISSHAPEN, short)
                    batch.table = batch.table.drop_columns(short)
                yield batch

    def whole(self, **wanted: int | None) -> Batch:
        empty = {name: pa.array([], pa.string()) for name, place in wanted.items() if place is not None}
        first, *rest = list(self.batches(**wanted)) or [Batch(self.file, empty, np.arange(0))]
        if rest:
            first.table = pa.concat_tables([first.table, *(batch.table for batch in rest)]).combine_chunks()
            first.rejections += [rejection for batch in rest for rejection in batch.rejections]
        return first

    def cells(self, place: int) -> Iterator[pa.Array]:
        return (batch["cell"] for batch in self.batches(pad=True, cell=place))


def expand(sources: Sources) -> list[Path | pd.DataFrame]:
    """List the sources, with the data files of any folder among them."""
    found: list[Path | pd.DataFrame] = []
    for source in [sources] if isinstance(sources, Source) or not isinstance(sources, Iterable) else sources:
        if isinstance(source, pd.DataFrame):
            found.append(source)
        elif not isinstance(source, str | os.PathLike):
            raise InputError(f"A source is a path or a pandas DataFrame, not a {type(source).__name__}.")
        elif (path := Path(source).expanduser()).is_dir():
            found += data_files(path)
        elif path.is_file():
            found.append(path)
        else:
            raise InputError(f"There is no file {path}.")
    if not found:
        raise InputError("There are no data files to ingest there.")
    return found


def data_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file() and _is_data(file.relative_to(folder)))


def label(source: Path | pd.DataFrame) -> str:
    return str(source) if isinstance(source, Path) else "the DataFrame"


def tables(source: Path | pd.DataFrame, options: FileOptions, watch: Callable[[IO[bytes]], None]) -> Iterator[Table]:
    """Yield a source's tables: one, or each member of a zip. `watch` is given each raw file, to follow its progress."""
    if isinstance(source, pd.DataFrame):
        yield _from_frame(source)
        return
    known = columns.USUAL | {columns.plain(name) for name in options.named_columns()}

    def open_raw() -> IO[bytes]:
        watch(raw := source.open("rb"))
        return raw

    with _reading(str(source)), ExitStack() as stack:
        members: Iterable[tuple[str, Opener]] = [(str(source), open_raw)]
        if source.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(open_raw())))
            entries = (entry for entry in archive.infolist() if _is_data(PurePath(entry.filename)))
            thread = stack.enter_context(ThreadPoolExecutor(1))  # inflates the next member while this one is read
            ahead = ((f"{source}/{entry.filename}", thread.submit(_member, archive, entry)) for entry in entries)
            members = ((file, member.result()) for (file, member), _ in pairwise(chain(ahead, [("", Future())])))
        for file, opener in members:
            with _reading(file):
                table = _from_file(file, opener, options, known)
            if table:
                yield table


def _member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Opener:
    """A table opens its file several times, so a small member is inflated once and kept."""
    if entry.flag_bits & 1:
        raise InputError(f"{archive.filename} needs a password. Unpack it first.")
    is_small = entry.file_size <= delimited.MAX_RECORD_BYTES
    return partial(io.BytesIO, archive.read(entry)) if is_small else partial(archive.open, entry)


def _is_data(path: PurePath) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    return path.suffix.lower() in DATA_SUFFIXES and not is_hidden and not path.name.lower().startswith("readme")


@contextmanager
def _reading(file: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, *UNREADABLE) as error:
        if isinstance(error, UnicodeError) or "utf8" in str(error).lower():
            raise InputError(
                f"{file} is not in the expected text encoding. Pass --encoding, such as cp1252 or utf-16."
            ) from None
        if "straddl" in str(error):
            limit = delimited.MAX_RECORD_BYTES >> 20
            raise InputError(f"{file} has a record over the limit of {limit} MiB, or a quote left open.") from None
        raise InputError(f"Cannot read {file}: {' '.join(str(error).split())[:300]}") from None


def _from_file(file: str, opener: Opener, options: FileOptions, known: Collection[str]) -> Table | None:
    """Tell the format by the first bytes. An empty file has no table."""
    encoding = options.encoding

    @contextmanager
    def open_text() -> Iterator[IO[bytes]]:
        with opener() as raw:
            stream = DECOMPRESSORS.get(PurePath(file).suffix.lower(), lambda plain: plain)(raw)
            yield (
                stream
                if encoding == "utf-8"
                else pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf-8")
            )

    with opener() as raw:
        magic = raw.read(4)
    if magic == b"PAR1":
        return _from_parquet(file, opener)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file} is a workbook or a nested archive. Save it as CSV.")
    with open_text() as stream:
        head = stream.read(delimited.HEAD_BYTES)
    body = head.removeprefix(b"\xef\xbb\xbf")
    if not body.strip():
        return None
    if (start := b"".join(body[:200].split())[:2]) in (b"[{", b'{"', b"[]"):
        return _from_json(file, head, open_text, structured.json_lines if start == b'{"' else structured.json_array)
    layout = replace(delimited.find_header(head, known), has_quotes=not options.no_quotes)

    def read(wanted: dict[str, int]) -> Iterator[Batch]:
        with open_text() as stream:
            yield from delimited.batches(file, stream, layout, wanted)

    @cache
    def check_quotes() -> None:
        with _reading(file), open_text() as stream:
            delimited.check_quotes(file, stream, layout)

    table = Table(file, layout.names, read)
    table.check_quotes = check_quotes
    return table


def _from_parquet(file: str, opener: Opener) -> Table:
    import pyarrow.parquet

    with opener() as raw:
        names = pyarrow.parquet.read_schema(raw).names

    def read(wanted: dict[str, int]) -> Iterator[Batch]:
        with opener() as raw:
            yield from structured.parquet_batches(file, raw, _pick(names, wanted))

    return Table(file, names, read)


def _from_frame(frame: pd.DataFrame) -> Table:
    file, pairs = label(frame), structured.frame_columns(frame)
    names, series = [name for name, _ in pairs], [values for _, values in pairs]
    return Table(file, names, lambda wanted: structured.frame_batches(file, _pick(series, wanted)))


def _from_json(file: str, head: bytes, open_text: Opener, parse: Callable[[str, IO[str]], Iterator[Any]]) -> Table:
    """The columns are all the keys of all the objects, so that one which appears late is not missed."""

    def items() -> Iterator[Any]:
        with open_text() as stream:
            yield from parse(file, io.TextIOWrapper(stream, "utf-8"))

    names = list(dict.fromkeys(key for item in items() if isinstance(item, dict) for key in item))
    if not names or re.match(rb'\s*\{"[^"]*":\s*\{"0":', head):
        raise InputError(f"{file} is neither an array of objects nor one object a line. From pandas: orient='records'.")
    return Table(file, names, lambda wanted: structured.json_batches(file, items(), _pick(names, wanted)))


def _pick(by_place: list, wanted: dict[str, int]) -> dict[str, Any]:
    return {name: by_place[place] for name, place in wanted.items()}
