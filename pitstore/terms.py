"""The choices and defaults that commands and calls share. Standard library only, so that `--help` can show them."""

__all__ = ["DEFAULT_COST_BPS", "DEFAULT_PER_DAY", "SAFE_TARGETS", "TARGETS", "VERDICTS"]

SAFE_TARGETS = ("close-close", "open-close")
TARGETS = (*SAFE_TARGETS, "paper")
VERDICTS = ("passes", "contradicts", "cannot tell")
DEFAULT_COST_BPS = 10.0
DEFAULT_PER_DAY = 100  # the paper's median day
