"""Studies: many checkpoints and settings from one file, and the analyses of what comes out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from palm.studies.results import Results
    from palm.studies.running import study

__all__ = ["Results", "study"]
_HOMES = {"Results": "results", "study": "running"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'palm.studies' has no attribute {name!r}")
    return getattr(import_module(f"palm.studies.{_HOMES[name]}"), name)
