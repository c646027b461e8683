"""Results that are an ordinary DataFrame, Path or Checkpoint, and that a notebook shows as the command prints them."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from pitstore import Checkpoint


class DescribedFrame(pd.DataFrame):
    """Measures of runs, which show as their `warnings` and then a description.

    Once it has been changed it shows as any DataFrame does, and whatever is made from it is a plain one.
    """

    _metadata: ClassVar[list[str]] = ["_description", "_as_described"]

    @classmethod
    def of(cls, frame: pd.DataFrame, description: str) -> Self:
        described = cls(frame.copy())
        described.attrs = frame.attrs
        described._description, described._as_described = description, frame
        return described

    def warnings(self) -> list[str]:
        """What has to be said before any figure."""
        return [text for text in (*self.attrs["caveats"], self.attrs["slice"]) if text]

    def __repr__(self) -> str:
        if not self.equals(self._as_described):
            return super().__repr__()
        return "\n\n".join([*self.warnings(), self._description])

    def _repr_html_(self) -> str | None:
        return None if self.equals(self._as_described) else super()._repr_html_()


class DescribedPath(Path):
    """`summary` says what the file holds."""

    summary = ""

    def with_segments(self, *segments: str | os.PathLike) -> Any:
        return Path(*segments)  # its parent, say, is not the file that was described

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self}".lstrip()


@dataclass(frozen=True, repr=False, eq=False)
class DescribedCheckpoint(Checkpoint):
    description: str = field(default="", compare=False)

    @classmethod
    def of(cls, checkpoint: Checkpoint, description: str) -> Self:
        return cls(**_fields_of(checkpoint), description=description)

    def __repr__(self) -> str:
        return self.description

    def __eq__(self, other: object) -> bool:
        """It equals the store's own record, which a dataclass of another type would not."""
        if not isinstance(other, Checkpoint):
            return NotImplemented
        return Checkpoint(**_fields_of(self)) == Checkpoint(**_fields_of(other))


def _fields_of(checkpoint: Checkpoint) -> dict[str, Any]:
    return {part.name: getattr(checkpoint, part.name) for part in fields(Checkpoint)}
