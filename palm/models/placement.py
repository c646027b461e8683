"""Where a checkpoint runs and in what precision, decided before loading: the precision is part of a score's key."""

from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from palm.models.files import read_weights
from palm.models.settings import PRECISIONS, ModelError, check_choice

MEMORY_SHARE = 2 / 3  # of the machine's total, not of what is free, so that the choice is the same on every run


class Placement(NamedTuple):
    device: str
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.precision)


def choose_placement(directory: Path, device: str | None = None, precision: str | None = None) -> Placement:
    """CUDA in bfloat16, else MPS, else the CPU; those two in float32 unless the weights would not fit."""
    available = _available_devices()
    device = device or available[0]
    if device not in available:
        raise ModelError(f"on this machine, device must be one of {', '.join(available)}, not {device!r}")
    if precision is None:
        precision = "bfloat16" if _wants_bfloat16(directory, device) else "float32"
    check_choice("precision", precision, PRECISIONS)
    return Placement(device, precision)


def _available_devices() -> list[str]:
    """The best first."""
    devices = []
    n_cards = torch.cuda.device_count()
    if n_cards > 0:
        devices.append("cuda")
        devices += [f"cuda:{index}" for index in range(n_cards)]
    if torch.backends.mps.is_available():
        devices.append("mps")
    devices.append("cpu")
    return devices


def _wants_bfloat16(directory: Path, device: str) -> bool:
    memory = psutil.virtual_memory().total
    if device.startswith("cuda"):
        card = torch.cuda.get_device_properties(device)
        if card.major >= 8:  # older cards only emulate bfloat16
            return True
        memory = card.total_memory
    n_parameters = sum(tensor.numel() for tensor in read_weights(directory, "meta").values())
    return n_parameters * torch.float32.itemsize > MEMORY_SHARE * memory
