"""Where a report's files go."""

import os
import re
from pathlib import Path

from pitstore import InputError


def destination(output: str | os.PathLike | None, name: str) -> Path:
    """Where a page goes, by default NAME.html. Asked before the work, so that none is lost to a wrong path."""
    path = Path(output or f"{file_name(name)}.html")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output is an HTML page, so {path} has to end in .html.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write the page in.")
    return path


def file_name(name: str) -> str:
    return re.sub(r"^\.|[^\w.-]", "_", name)
