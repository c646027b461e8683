"""Reads the date part of a stamp in its common spellings, and settles 01/02/2020 by the whole file or not at all."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import lru_cache

from pitstore.errors import InputError

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bof\b")
ORDERS = ("mdy", "dmy", "ymd")


@lru_cache(maxsize=100_000)
def readings(text: str) -> dict[str, date]:
    """The date that a text stands for under each order in which it stands for any."""
    parts = re.findall(r"[a-z]+|\d+", FILLER.sub(" ", text.lower()), re.ASCII)
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if len(parts) != 3 or max(map(len, parts)) > 9:
        return {}
    fixed = None
    if len(parts[0]) == 4 and parts[0].isdigit():
        fixed = "ymd"
    elif not parts[0].isdigit():
        fixed = "mdy"
    elif not parts[1].isdigit():
        fixed = "dmy"
    found = {order: _build(**dict(zip(fixed or order, parts, strict=True))) for order in ORDERS}
    return {order: day for order, day in found.items() if day}


def _build(y: str, m: str, d: str) -> date | None:
    month = next((str(number) for number, name in enumerate(MONTHS, 1) if len(m) >= 3 and name.startswith(m)), m)
    try:
        year = {4: int(y), 2: int(y) + (2000 if int(y) < 62 else 1900)}.get(len(y), 0)
        return date(year, int(month), int(d))
    except ValueError:
        return None


class DateReader:
    """Reads one column. At the first date whose order matters, it looks through all of them, by `every_text`."""

    def __init__(self, file: str, order: str | None, every_text: Callable[[], Iterable[str]]) -> None:
        self._file, self._every_text = file, every_text
        self._orders = {order} if order else None

    def __call__(self, text: str) -> date | None:
        found = readings(text)
        if not found or (len(found) == len(ORDERS) and len(set(found.values())) == 1):
            return next(iter(found.values()), None)
        self._orders = self._orders or self._possible_orders()
        days = {order: found[order] for order in ORDERS if order in self._orders and order in found}
        if len(set(days.values())) > 1:
            choices = " or ".join(f"--date-order {order} ({day:%Y-%m-%d})" for order, day in days.items())
            raise InputError(
                f"{self._file}: the date {text!r} is ambiguous, and no other row settles it. Pass {choices}."
            )
        return next(iter(days.values()), None)

    def _possible_orders(self) -> set[str]:
        orders, witness = set(ORDERS), ""
        for text in self._every_text():
            if (possible := readings(text).keys()) and not orders <= possible:
                if not orders & possible:
                    raise InputError(
                        f"{self._file} writes day and month in different orders: {witness!r} and {text!r}. "
                        "Mend the file, or pass --date-order to reject the rows that do not fit."
                    )
                orders, witness = orders & possible, text
        return orders
