"""`palm probe`: tests a declared cutoff against the store's own text."""

from palm.probing.examining import probe
from palm.probing.result import ProbeResult

__all__ = ["ProbeResult", "probe"]
