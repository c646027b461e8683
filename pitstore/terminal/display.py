"""Plain-text tables and counts for people to read."""

import re
from collections.abc import Iterable, Sequence

NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?%?|")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def printable(text: str) -> str:
    """Keep a headline's line breaks and escape codes from acting on the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], widest: int = 100) -> str:
    """Align cells in columns, numbers to the right. A cell longer than `widest` overflows; nothing is cut."""
    columns = []
    for title, *cells in zip(header, *rows, strict=True):
        title, cells = printable(title), [printable(cell) for cell in cells]
        width = min(widest, max(map(len, [title, *cells])))
        align = str.rjust if all(map(NUMBER.fullmatch, cells)) else str.ljust
        columns.append([align(cell, width) for cell in (title, "-" * width * bool(title), *cells)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))
