"""Lists the files and DataFrames that a caller's sources stand for."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import TypeAlias

import pandas as pd

from pitstore.errors import InputError

Source: TypeAlias = str | os.PathLike | pd.DataFrame
Sources: TypeAlias = Source | Iterable[Source]

FORMAT_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".pq", ".json", ".jsonl", ".ndjson"}
DATA_SUFFIXES = FORMAT_SUFFIXES | {".zip", ".gz", ".bz2", ".xz", ".zst"}


def expand(sources: Sources) -> list[Path | pd.DataFrame]:
    """List the sources, with the data files of any folder among them."""
    if isinstance(sources, Source) or not isinstance(sources, Iterable):
        sources = [sources]
    found: list[Path | pd.DataFrame] = []
    for source in sources:
        if isinstance(source, pd.DataFrame):
            found.append(source)
        elif isinstance(source, str | os.PathLike):
            found += _files(Path(source).expanduser())
        else:
            raise InputError(f"A source is a path or a pandas DataFrame, not a {type(source).__name__}.")
    if not found:
        raise InputError("There are no data files to ingest there.")
    return found


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        return data_files(path)
    if path.is_file():
        return [path]
    raise InputError(f"There is no file {path}.")


def data_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file() and is_data(file.relative_to(folder)))


def is_data(path: PurePath) -> bool:
    """Whether to read a file that lies at this path within a folder or a zip."""
    is_hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    is_readme = path.name.lower().startswith("readme")
    return path.suffix.lower() in DATA_SUFFIXES and not is_hidden and not is_readme


def label(source: Path | pd.DataFrame) -> str:
    return str(source) if isinstance(source, Path) else "the DataFrame"
