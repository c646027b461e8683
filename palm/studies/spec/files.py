"""Reads a study from a TOML file, a built-in or a mapping, into the plain values that the store records."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from palm.studies.spec.variants import MOST_VARIANTS
from pitstore import InputError

Source = str | os.PathLike | Mapping[str, Any]

BUILT_IN = Path(__file__).parent.with_name("builtin")


def read(source: Source) -> tuple[str, dict[str, Any]]:
    """The name and content of a built-in study, a TOML file or a mapping. The name is `name`, else the file's."""
    if isinstance(source, Mapping):
        default_name = "study"
        given = dict(source)
    else:
        default_name = Path(source).stem
        given = _parse_toml(source)
    document = json.loads(json.dumps(given, default=_plain))
    name = document.pop("name", default_name)
    if not isinstance(name, str):
        raise InputError(f"name: must be text, not {name!r}.")
    return name, document


def text_of(source: str | os.PathLike) -> str:
    built_in = {file.stem: file for file in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"{source} is neither a file nor a built-in study ({', '.join(built_in)}).")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{source} is not TOML: {error}.") from None


def _parse_toml(source: str | os.PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(source))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not TOML: {error}.") from None


def _plain(value: Any) -> Any:
    """What JSON can hold of a date, or of a notebook's range, array or NumPy number."""
    if isinstance(value, range):
        return list(value[: MOST_VARIANTS + 1])  # a longer one is refused all the same
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)
