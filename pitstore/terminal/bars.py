"""Progress bars with the time remaining, on standard error."""

import sys
import warnings
from typing import Any

IS_IN_NOTEBOOK = "ipykernel" in sys.modules
if IS_IN_NOTEBOOK:
    # The libraries that load a model import tqdm.auto, which asks for widgets that these bars do not need.
    warnings.filterwarnings("ignore", "IProgress not found", module="tqdm")


def progress(description: str, total: int, unit: str) -> Any:
    """Return a tqdm bar. It appears only once a job has taken a second, and is sparing in a log file."""
    from tqdm import tqdm

    is_watched = sys.stderr.isatty() or IS_IN_NOTEBOOK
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
