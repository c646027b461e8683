"""A store of articles, returns and checkpoints that can only be read as of a time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pitstore.errors import InputError, LookaheadError, PitstoreError, QueryError, StoreError

if TYPE_CHECKING:
    from pitstore.adapters import TrainingSet
    from pitstore.checkpoints import Checkpoint
    from pitstore.runs import Run
    from pitstore.store import Store, open
    from pitstore.view import View

__all__ = [
    "Checkpoint",
    "InputError",
    "LookaheadError",
    "PitstoreError",
    "QueryError",
    "Run",
    "Store",
    "StoreError",
    "TrainingSet",
    "View",
    "open",
]
_HOMES = {
    "Checkpoint": "checkpoints",
    "Run": "runs",
    "Store": "store",
    "TrainingSet": "adapters",
    "View": "view",
    "open": "store",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` does not wait for DuckDB."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pitstore' has no attribute {name!r}")
    return getattr(import_module(f"pitstore.{_HOMES[name]}"), name)
