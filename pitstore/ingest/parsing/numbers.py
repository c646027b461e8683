"""Reads a column of numbers as people write them: $1,234.50, 1.234,50, (0.5), 1.2%."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.errors import InputError

DECORATION = r"[\s\x{a0}\x{202f}'’$€£¥%]|USD|EUR|GBP"
# A number under each decimal mark, with or without the other mark between thousands.
FORMS = {
    mark: rf"^[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    for mark, other in (".,", ",.")
}


class NumberReader:
    """Reads one column. At the first comma it looks through the whole column, by `every_cell`, for the decimal mark."""

    def __init__(self, file: str, decimal: str | None, every_cell: Callable[[], Iterable[pa.Array]]) -> None:
        self._file, self._decimal, self._every_cell = file, decimal, every_cell

    def __call__(self, cells: pa.Array) -> np.ndarray:
        """Return floats, with NaN for a cell that is empty, unreadable or not finite."""
        if self._decimal != ",":
            try:
                return _finite(cells.cast(pa.float64()))
            except pa.ArrowInvalid:
                pass
        bare = _undecorated(cells)
        if self._decimal is None and pc.any(pc.match_substring(bare, ",")).as_py():
            self._decimal = self._find_decimal()
        mark = self._decimal or "."
        digits = pc.replace_substring(pc.replace_substring(bare, ",."[mark == ","], ""), mark, ".")
        values = _finite(pc.if_else(pc.match_substring_regex(bare, FORMS[mark]), digits, None).cast(pa.float64()))
        return np.where(pc.ends_with(cells, "%").to_numpy(zero_copy_only=False), values / 100, values)

    def _find_decimal(self) -> str:
        only: dict[str, str] = {}  # for each mark, a cell that can be read under no other
        unsettled = ""
        for cells in map(_undecorated, self._every_cell()):
            point, comma = (pc.match_substring_regex(cells, FORMS[mark]) for mark in ".,")
            for mark, mask in ((".", pc.and_not(point, comma)), (",", pc.and_not(comma, point))):
                if len(witnesses := cells.filter(mask)):
                    only[mark] = witnesses[0].as_py()
            both = cells.filter(pc.and_(pc.and_(point, comma), pc.match_substring(cells, ",")))
            unsettled = unsettled or "".join(both[:1].to_pylist())
        if len(only) == 1 or not (only or unsettled):
            return next(iter(only), ".")
        doubt = f"holds both {only['.']!r} and {only[',']!r}" if only else f"does not show how to read {unsettled!r}"
        raise InputError(f"{self._file} {doubt}. Name its decimal mark with --decimal . or --decimal ,")


def _undecorated(cells: pa.Array) -> pa.Array:
    bare = pc.replace_substring(pc.replace_substring_regex(cells, DECORATION, ""), "−", "-")
    return pc.replace_substring_regex(bare, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")


def _finite(values: pa.Array) -> np.ndarray:
    floats = values.to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(floats), floats, np.nan)
