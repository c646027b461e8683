from .errors import InputError, LookaheadError, PitstoreError, QueryError, StoreError
from .registry.adapters import TrainingSet
from .registry.checkpoints import Checkpoint
from .registry.runs import Run
from .store import Store, open
from .view import View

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
