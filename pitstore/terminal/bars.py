"""Progress bars with the time remaining, on standard error."""

import sys
from typing import Any


def progress(description: str, total: int, unit: str) -> Any:
    """Return a tqdm bar. It appears only once a job has taken a second, and is sparing in a log file."""
    from tqdm import tqdm

    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        delay=1,
        mininterval=0.2 if is_watched else 10,
        maxinterval=60,
        smoothing=0.05,
        dynamic_ncols=True,
    )
