"""Where a report's files go. Each path is tried before the work, so that none of it is lost to a wrong one."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pitstore import InputError

LONGEST_FILE_NAME = 255  # bytes, on the common file systems


def destination(output: str | os.PathLike | None, name: str) -> Path:
    """Where a page goes, by default NAME.html."""
    path = _path(output) if output else Path(file_name(name, ".html"))
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output is an HTML page, so {path} has to end in .html.")
    check_file(path, "--output")
    return path


def alphalens_destination(given: str | os.PathLike) -> Path:
    path = _path(given)
    if path.suffix != ".parquet":
        raise InputError(f"--alphalens writes Parquet, so {path} has to end in .parquet.")
    check_file(path, "--alphalens")
    return path


def tables_destination(given: str | os.PathLike, *files: Path | None) -> Path:
    """The folder for the tables, which need not exist yet. `files` are the report's other destinations."""
    folder = _path(given)
    with _refusing(folder, "--tables"), ExitStack() as undo:
        for level in [*reversed(folder.parents), folder]:
            if level.is_dir():
                continue
            if level.exists() or any(file and file.resolve() == level.resolve() for file in files):
                raise InputError(f"--tables needs a folder, and {level} is a file.")
            level.mkdir()
            undo.callback(level.rmdir)
        tempfile.TemporaryFile(dir=folder).close()
    return folder


def check_file(path: Path, option: str) -> None:
    """Refuse a file that cannot be written. Only the system knows for sure, so try it, and leave no trace."""
    with _refusing(path, option):
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent} to write {path.name} in. Make it, or change {option}.")
        if path.is_dir():
            raise InputError(f"{option} needs a file, and {path} is a folder.")
        is_new = not path.exists()
        path.open("ab").close()
        if is_new:
            path.resolve().unlink()  # if the path is a link, the new file is at its far end


def file_name(name: str, suffix: str) -> str:
    """A safe file name. One that is too long is cut, and ends in a digest of the whole so that it stays distinct."""
    stem = re.sub(r"^\.|[^\w.-]", "_", name)
    if len(f"{stem}{suffix}".encode()) <= LONGEST_FILE_NAME:
        return f"{stem}{suffix}"
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
    ending = f"-{digest[:12]}{suffix}"
    room = LONGEST_FILE_NAME - len(ending.encode())
    start = stem.encode()[:room].decode(errors="ignore")  # drops a character that the cut has split
    return f"{start}{ending}"


def _path(given: str | os.PathLike) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser fails on a file named ~draft.html)


@contextmanager
def _refusing(path: Path, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place with {option}.") from None
