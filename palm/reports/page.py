"""A report as data (sections of prose, tables and plots), and its three forms: HTML, CSV and LaTeX.

Every string is text. Nothing that a caller passes in is ever read as markup, a formula or mathematics.
"""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import jinja2
import pandas as pd

from palm.columns import Column, present
from palm.reports.destinations import check_file, file_name
from palm.reports.latex import booktabs
from pitstore.terminal import printable, wrap, write_frame

FOLD_ABOVE = 8  # rows


@dataclass
class PageTable:
    """`name` names its exported files. `columns` chooses what the page and LaTeX show; CSV holds all, unscaled."""

    name: str
    frame: pd.DataFrame
    columns: Mapping[str, Column] = field(default_factory=dict)
    caption: str = ""
    is_folded: bool = False  # shown on a click
    exported_note: str = ""  # what the page says elsewhere, and LaTeX has to say in the caption

    def shown(self) -> dict[str, Column]:
        if self.columns:
            return present(self.frame, self.columns)
        return {name: Column(str(name).replace("_", " ")) for name in self.frame}

    def alignment(self) -> list[str]:
        """Numbers go to the right ("r"), and all else to the left ("l")."""
        kinds = [self.frame[name].dtype.kind for name in self.shown()]
        return ["r" if kind in "iuf" else "l" for kind in kinds]

    def rows(self) -> list[list[str]]:
        by_column = [[column.typeset(value) for value in self.frame[name]] for name, column in self.shown().items()]
        return [list(row) for row in zip(*by_column, strict=True)]

    def latex(self) -> str:
        header = [column.title for column in self.shown().values()]
        return booktabs(f"{self.caption or self.name} {self.exported_note}", self.alignment(), header, self.rows())


@dataclass
class Plot:
    caption: str
    svg: bytes = field(repr=False)

    @property
    def source(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@dataclass
class Callout:
    """Text that stands out. `tone` is finding, warning, note or quote, and `lead` a heading on the same line."""

    text: str
    tone: str = "note"
    lead: str = ""

    def in_terminal(self) -> str:
        """With the minus sign that can be pasted."""
        text = wrap(printable(self.text)).replace("−", "-")
        return f"{self.lead}\n{text}" if self.lead else text


Block = str | Callout | PageTable | Plot


@dataclass
class Section:
    """A string among the blocks is a paragraph."""

    title: str
    blocks: list[Block]


@dataclass
class Page:
    """`runs` names the runs that the page rests on, whose provenance `palm.report` appends."""

    title: str
    subtitle: str = ""
    sections: list[Section] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)

    def tables(self) -> Iterator[PageTable]:
        for section in self.sections:
            for block in section.blocks:
                if isinstance(block, PageTable):
                    yield block

    def warn(self, text: str) -> None:
        """Add a warning after those that open the page."""
        blocks = self.sections[0].blocks
        opening = list(takewhile(lambda block: isinstance(block, Callout) and block.tone == "warning", blocks))
        blocks.insert(len(opening), Callout(text, "warning"))

    def mark_sliced(self, note: str, sentence: str) -> None:
        """Open with the note on a slice. An exported table leaves that behind, so it gets the `sentence`."""
        self.warn(note)
        for table in self.tables():
            table.frame = table.frame.assign(slice=sentence)
            table.columns = table.columns or {name: column for name, column in table.shown().items() if name != "slice"}
            table.exported_note = f"{table.exported_note} {sentence}"

    def mark_lookahead(self) -> None:
        """A table that is copied or exported leaves the page's warning behind, so it gets a mark and a column.

        One that has the column already, to set safe rows beside the others, keeps its own.
        """
        for table in self.tables():
            if "is_lookahead" not in table.frame:
                table.columns = table.shown()
                table.frame = table.frame.assign(is_lookahead=True)
            if table.frame["is_lookahead"].all():
                table.caption = f"LOOK-AHEAD. {table.caption}"

    def note_beside_sharpe(self, note: str) -> None:
        """Have each exported table with a Sharpe ratio repeat what the page says of those."""
        for table in self.tables():
            if any("sharpe" in name for name in table.shown()):
                table.exported_note = f"{note} {table.exported_note}"

    def summary(self) -> str:
        """The warnings and findings that open the page, for the terminal."""
        callouts = [block for block in self.sections[0].blocks if isinstance(block, Callout)]
        return "\n\n".join(callout.in_terminal() for callout in callouts)

    def html(self) -> str:
        """One file that needs no other, and runs no script."""
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("palm.reports"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        return templates.get_template("page.html").render(page=self, kind=lambda block: type(block).__name__)

    def export(self, folder: Path) -> None:
        """Write each table as NAME.csv and NAME.tex."""
        folder.mkdir(parents=True, exist_ok=True)
        for table in self.tables():
            csv = folder / file_name(table.name, ".csv")
            tex = folder / file_name(table.name, ".tex")
            check_file(csv, "--tables")
            check_file(tex, "--tables")
            write_frame(table.frame, "csv", str(csv))
            tex.write_text(table.latex(), "utf-8")
