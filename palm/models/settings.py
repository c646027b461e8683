"""The method's settings and their defaults. Standard library only, so that a command line can import it for free."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple


class ModelError(Exception):
    """A refusal to show the user as it is: a bad setting, an unusable checkpoint, a result that is not a number."""


class Wording(NamedTuple):
    """The continuations that name each direction. Each follows the prompt after one space."""

    up: tuple[str, ...]
    down: tuple[str, ...]


WORDINGS = {
    "paper": Wording(("rise", "increase", "go up", "gain"), ("fall", "decrease", "go down", "drop")),
    "verbs": Wording(("climb", "advance", "strengthen", "rally"), ("slide", "retreat", "weaken", "tumble")),
    "comparatives": Wording(("up", "higher", "better", "stronger"), ("down", "lower", "worse", "weaker")),
}
READOUTS = ("exact", "first-token")
PROJECTIONS = ("all", "attention", "feed-forward", "authors")
PRECISIONS = ("float32", "bfloat16")
MOST = {"steps": 1_000_000, "rank": 1024, "batch": 1024}


def check_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ModelError(f"{setting} must be one of {', '.join(choices)}, not {value!r}")


def check_positive(setting: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ModelError(f"{setting} must be a positive number, not {value!r}")
    return float(value)


@dataclass(frozen=True)
class FitSettings:
    """Everything that decides an adapter, besides its base and its texts. Equal settings give equal `asdict`s."""

    steps: int = 600
    rank: int = 2
    alpha: float | None = None  # None means 2 * rank
    rate: float = 1e-4
    batch: int = 4
    tokens: int = 256
    projections: str = "all"
    padding_in_loss: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("steps", 1), ("rank", 1), ("batch", 1), ("tokens", 2), ("seed", 0)):
            value = getattr(self, name)
            if type(value) is not int or value < least:
                raise ModelError(f"{name} must be a whole number of at least {least}, not {value!r}")
            if value > (most := MOST.get(name, 2**63 - 1)):
                raise ModelError(f"{name} must be at most {most:,}, not {value}")
        check_choice("projections", self.projections, PROJECTIONS)
        if not isinstance(self.padding_in_loss, bool):
            raise ModelError(f"padding_in_loss must be true or false, not {self.padding_in_loss!r}")
        object.__setattr__(self, "alpha", check_positive("alpha", 2 * self.rank if self.alpha is None else self.alpha))
        object.__setattr__(self, "rate", check_positive("rate", self.rate))

    @property
    def scale(self) -> float:
        """α / r in the paper's equation 6."""
        return (self.alpha or 2 * self.rank) / self.rank
