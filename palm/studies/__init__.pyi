from .results import Results
from .running import study

__all__ = ["Results", "study"]
