"""How a value reads. The terminal keeps the ASCII minus sign, which can be pasted; a page gets the typeset one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from pitstore.terminal import grid


def typeset(number: float, spec: str) -> str:
    """A number in a page's prose."""
    return Column("", spec).typeset(number)


class Column(NamedTuple):
    """How a column reads: its title, a format such as "+.2f", and a factor such as 1000 for an IC in thousandths.

    A title for the terminal may have one line break.
    """

    title: str
    spec: str = ""
    scale: float = 1

    def plain(self, value: Any) -> str:
        """For the terminal. A missing value is blank."""
        if value is None or pd.isna(value):
            return ""
        if isinstance(value, str):
            return value
        if pd.api.types.is_bool(value):
            return "yes" if value else "no"
        if isinstance(value, pd.Timestamp):
            return format(value, self.spec or "%Y-%m-%d")
        if self.scale != 1:
            value = value * self.scale
        return format(value, self.spec)

    def typeset(self, value: Any) -> str:
        """For a page. Text is left as it is, even if it starts with a hyphen."""
        text = self.plain(value)
        if text.startswith("-") and not isinstance(value, str):
            return "−" + text.removeprefix("-")
        return text


def present(frame: pd.DataFrame, columns: Mapping[str, Column]) -> dict[str, Column]:
    """Those of the columns that the frame has."""
    return {name: column for name, column in columns.items() if name in frame}


def terminal_table(frame: pd.DataFrame, columns: Mapping[str, Column]) -> str:
    shown = present(frame, columns)
    above, _, header = zip(*(column.title.rpartition("\n") for column in shown.values()), strict=True)
    rows = [[column.plain(row[name]) for name, column in shown.items()] for row in frame.to_dict("records")]
    return grid(header, rows, above=above)


def mark_lookahead(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Say so in the named column of each row that is look-ahead."""
    marks = frame["is_lookahead"].map({True: " (look-ahead)", False: ""})
    return frame.assign(**{name: frame[name] + marks})
