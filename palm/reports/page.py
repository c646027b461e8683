"""A report as data (sections of prose, tables and figures), and its three forms: HTML, CSV and LaTeX.

Every string is text. Nothing that a caller passes in is ever read as markup, a formula or mathematics.
"""

import base64
import io
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import pandas as pd

from pitstore import InputError
from pitstore.terminal import printable, write_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FOLD_ABOVE = 8  # rows
INK, GREY = "#1c2430", "#8a93a0"
COLOURS = ("#1f5fa8", "#d9731a", "#2e8b6a", "#a8478c", "#6b5bb5", "#8c6d31")
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "date.converter": "concise",
    "figure.constrained_layout.use": True,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "svg.fonttype": "none",  # the browser sets the labels, so any script can be shown
    "svg.hashsalt": "palm",
    "text.color": INK,
    "text.parse_math": False,
}
LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"−": "$-$", "×": r"$\times$", "ε": r"$\varepsilon$", "α": r"$\alpha$", "±": r"$\pm$", "√": r"$\surd$"}
)


class Column(NamedTuple):
    """How a column reads: its title, a format such as "+.2f", and a factor such as 1000 for an IC in thousandths."""

    title: str
    spec: str = ""
    scale: float = 1

    def show(self, value: Any) -> str:
        if value is None or pd.isna(value):
            return ""
        if isinstance(value, str):
            return value
        if pd.api.types.is_bool(value):
            return "yes" if value else "no"
        if isinstance(value, pd.Timestamp):
            return format(value, self.spec or "%Y-%m-%d")
        return re.sub("^-", "−", format(value * self.scale if self.scale != 1 else value, self.spec))


@dataclass
class Table:
    """`name` names its exported files. `columns` chooses what the page and LaTeX show; CSV holds all, unscaled."""

    name: str
    frame: pd.DataFrame
    columns: Mapping[str, Column] = field(default_factory=dict)
    caption: str = ""
    is_folded: bool = False  # shown on a click

    def shown(self) -> dict[str, Column]:
        chosen = self.columns or {name: Column(str(name).replace("_", " ")) for name in self.frame}
        return {name: column for name, column in chosen.items() if name in self.frame}

    def alignment(self) -> list[str]:
        kinds = (self.frame[name].dtype.kind for name in self.shown())
        return ["r" if kind in "iuf" else "l" for kind in kinds]

    def rows(self) -> list[list[str]]:
        cells = [[column.show(value) for value in self.frame[name]] for name, column in self.shown().items()]
        return [list(row) for row in zip(*cells, strict=True)]

    def latex(self) -> str:
        """A table for the booktabs package."""

        def escape(text: str) -> str:
            return printable(" ".join(text.split())).translate(LATEX)

        header, *body = (
            " & ".join(map(escape, row)) + r" \\"
            for row in ([column.title for column in self.shown().values()], *self.rows())
        )
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{escape(self.caption or self.name)}}}"]
        opening += [rf"\begin{{tabular}}{{{''.join(self.alignment())}}}", r"\toprule", header, r"\midrule"]
        return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


@dataclass
class Figure:
    caption: str
    svg: bytes = field(repr=False)

    @property
    def source(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


@dataclass
class Callout:
    """Text that stands out. `tone` is finding, warning, note or quote."""

    text: str
    tone: str = "note"


Block = str | Callout | Table | Figure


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

    def tables(self) -> Iterator[Table]:
        return (block for section in self.sections for block in section.blocks if isinstance(block, Table))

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
            name = file_name(table.name)
            write_frame(table.frame, "csv", str(folder / f"{name}.csv"))
            (folder / f"{name}.tex").write_text(table.latex(), "utf-8")


def figure(caption: str, draw: Callable[..., object], panels: int = 1, height: float = 3.2) -> Figure:
    """Call `draw` with one Axes for each panel, side by side, in the reports' style."""
    import matplotlib.figure
    import matplotlib.style
    import matplotlib.text

    with matplotlib.style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        canvas, svg = matplotlib.figure.Figure(figsize=(8.6, height)), io.BytesIO()
        draw(*canvas.subplots(1, panels, squeeze=False)[0])
        for label in canvas.findobj(matplotlib.text.Text):  # XML has no place for control characters
            label.set_text("\n".join(map(printable, label.get_text().split("\n"))))
        canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return Figure(caption, svg.getvalue())


def zero_line(axes: "Axes", *, vertical: bool = False) -> None:
    (axes.axvline if vertical else axes.axhline)(0, color=GREY, linewidth=0.9, zorder=1)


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
