"""What differs between a CPU, CUDA and Apple's MPS. The loops ask here, and are the same on all three."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

# All but cuDNN, which PyTorch prefers on recent cards, and which stops to build a plan for every new shape.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
PASSES_BETWEEN_TIDYING = 64


class Tuning(NamedTuple):
    """Constants, and never trials or free memory, so that a job is cut into the same batches every time."""

    batch_tokens: int  # in one forward pass
    padding: float  # padded slots that cost about as much as one more call of the attention kernel
    logits: int  # made at a time while fitting
    rank_multiple: int = 1  # an adapter's factors are filled with zeros up to this
    rounds_passes: bool = False  # whether to round the sizes of a forward pass up, so that few occur
    rounds_steps: bool = False  # likewise for a fitting step


TUNINGS = {
    # Its logits stay just under the 32 MiB above which malloc maps fresh pages for every tensor.
    "cpu": Tuning(batch_tokens=1024, padding=64, logits=2**23 - 2**16),
    # Tensor cores want rows of 16 bytes. A fitting step is replayed from a graph, and each shape needs its own.
    "cuda": Tuning(batch_tokens=16384, padding=math.inf, logits=2**27, rank_multiple=8, rounds_steps=True),
    # MPS compiles each operation for each shape, and keeps them all.
    "mps": Tuning(batch_tokens=1024, padding=math.inf, logits=2**25, rounds_passes=True, rounds_steps=True),
}


def tuning(device: torch.device) -> Tuning:
    return TUNINGS[device.type]


@contextmanager
def computing_on(device: torch.device) -> Iterator[None]:
    """Within the block, attention avoids cuDNN, and a lack of memory is an `OutOfMemoryError` on any device."""
    with ExitStack() as stack:
        stack.enter_context(sdpa_kernel(ATTENTION_KERNELS))
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
        try:
            yield
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise torch.OutOfMemoryError(str(error)) from None
            raise


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA's own allocator raises an error of that name. MPS, cuBLAS and the CPU say it in words."""
    phrases = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError) or any(phrase in str(error) for phrase in phrases)


def tidy(device: torch.device, n_passes: int) -> None:
    """Now and then, have MPS hand back the buffers that it keeps. They are taken from the machine's own memory."""
    if device.type == "mps" and n_passes % PASSES_BETWEEN_TIDYING == 0:
        torch.mps.empty_cache()


def send(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy from the CPU. CUDA takes the bytes at once, so there is no need to wait for its earlier work."""
    return values.to(device, non_blocking=device.type == "cuda")


def send_together(device: torch.device, **arrays: np.ndarray) -> dict[str, Any]:
    """Flat arrays of one type as tensors, in one copy."""
    joined = send(torch.from_numpy(np.concatenate(list(arrays.values()))), device)
    return dict(zip(arrays, joined.split([len(array) for array in arrays.values()]), strict=True))
