"""Brings a point-in-time checkpoint up to a decision date with a small adapter, and measures its signal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from palm.models.settings import ModelError

if TYPE_CHECKING:
    from palm.comparing import compare
    from palm.fitting import fit
    from palm.machine import Machine
    from palm.ranking import signals
    from palm.scoring import score
    from palm.walking import walk

__all__ = ["Machine", "ModelError", "compare", "fit", "score", "signals", "walk"]
_HOMES = {
    "compare": "comparing",
    "fit": "fitting",
    "score": "scoring",
    "Machine": "machine",
    "signals": "ranking",
    "walk": "walking",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` is quick and `palm.models` needs no store."""
    if name not in _HOMES:
        raise AttributeError(f"module 'palm' has no attribute {name!r}")
    return getattr(import_module(f"palm.{_HOMES[name]}"), name)
