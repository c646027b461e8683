"""Sets rows of text as a table for LaTeX's booktabs package. No text is ever read as a command."""

from collections.abc import Sequence

from pitstore.terminal import printable

ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"−": "$-$", "×": r"$\times$", "ε": r"$\varepsilon$", "α": r"$\alpha$", "±": r"$\pm$", "√": r"$\surd$"}
)


def booktabs(caption: str, alignment: Sequence[str], header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """`alignment` has "l" or "r" for each column."""
    lines = [
        r"\begin{table}",
        r"\centering",
        r"\caption{" + _escape(caption) + "}",
        r"\begin{tabular}{" + "".join(alignment) + "}",
        r"\toprule",
        _row(header),
        r"\midrule",
        *(_row(row) for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _row(texts: Sequence[str]) -> str:
    return " & ".join(_escape(text) for text in texts) + r" \\"


def _escape(text: str) -> str:
    one_line = " ".join(text.split())
    return printable(one_line).translate(ESCAPES)
