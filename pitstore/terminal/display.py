"""Plain-text tables and counts for people to read."""

import re
import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 100  # of a line of prose
NUMBER_OR_EMPTY = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?%?|")


def count(n: int, noun: str) -> str:
    return f"1 {noun}" if n == 1 else f"{n:,} {noun}s"


def listing(names: Iterable[str], most: int = 10) -> str:
    """The first few of some names from a user's file, and how many more there are."""
    every = list(names)
    shown = ", ".join(printable(name[:100]) for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def wrap(paragraph: str) -> str:
    """Break it into lines, but never within a word, a name or an option."""
    return textwrap.fill(paragraph, WIDTH, break_long_words=False, break_on_hyphens=False)


def printable(text: str) -> str:
    """Keep a headline's line breaks and escape codes from acting on the terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else _escaped(character) for character in text)


def _escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], widest: int = 100, above: Sequence[str] = ()) -> str:
    """Align cells in columns, numbers to the right. A cell longer than `widest` overflows; nothing is cut.

    `above` is a first line for each title, where titles take two.
    """
    headers = [above, header] if any(above) else [header]
    columns = [
        _column(cells[: len(headers)], cells[len(headers) :], widest) for cells in zip(*headers, *rows, strict=True)
    ]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def _column(title: Sequence[str], cells: Sequence[str], widest: int) -> list[str]:
    """The title's lines, a rule and the cells, padded to one width."""
    title = [printable(line) for line in title]
    cells = [printable(cell) for cell in cells]
    width = min(widest, max(map(len, [*title, *cells])))
    rule = "-" * width if any(title) else ""
    lines = [*title, rule, *cells]
    if all(map(NUMBER_OR_EMPTY.fullmatch, cells)):
        return [line.rjust(width) for line in lines]
    return [line.ljust(width) for line in lines]
