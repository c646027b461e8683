"""Brings a point-in-time checkpoint up to a decision date with a small adapter, and measures its signal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from palm.models.settings import ModelError

if TYPE_CHECKING:
    from palm.comparing import compare
    from palm.fitting import fit
    from palm.machine import Machine
    from palm.probing import probe
    from palm.ranking import signals
    from palm.reports import report
    from palm.scoring import score
    from palm.studies import study
    from palm.walking import walk

__all__ = ["Machine", "ModelError", "compare", "fit", "probe", "report", "score", "signals", "study", "walk"]
_HOMES = {
    "Machine": "machine",
    "compare": "comparing",
    "fit": "fitting",
    "probe": "probing",
    "report": "reports",
    "score": "scoring",
    "signals": "ranking",
    "study": "studies",
    "walk": "walking",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` is quick and `palm.models` needs no store."""
    if name not in _HOMES:
        raise AttributeError(f"module 'palm' has no attribute {name!r}")
    return getattr(import_module(f"palm.{_HOMES[name]}"), name)
