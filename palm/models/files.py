"""Read a checkpoint folder without running any of it: no remote code, no unrestricted pickle."""

import json
import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from palm.models.settings import ModelError

Config = dict[str, Any]
Weights = dict[str, Tensor]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the ways in which a file can be missing, cut short or foreign into one refusal that names it."""
    try:
        yield
    except pickle.UnpicklingError:
        raise ModelError(f"cannot read {path}: it is damaged, or holds Python objects other than tensors") from None
    except KeyError as error:
        raise ModelError(f"cannot read {path}: {error} is missing") from error
    except (OSError, EOFError, ValueError, TypeError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0] or "the file ends early"
        raise ModelError(f"cannot read {path}: {reason}") from error


def read_mapping(path: Path) -> dict[str, Any]:
    """A JSON, safetensors or PyTorch file. Tensors are mapped, so they cost no memory until they are converted."""
    with reading(path):
        if path.suffix == ".json":
            content = json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            content = load_file(path)
        else:
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        if not isinstance(content, dict):
            raise ValueError("it does not hold names and values")
    return content


def read_config(directory: Path) -> Config:
    return read_mapping(_first_of(directory, "config.json", "config.pt"))


def read_weights(directory: Path) -> Weights:
    names = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
    path = _first_of(directory, *names)
    with reading(path):
        shards = set(read_mapping(path)["weight_map"].values()) if path.suffix == ".json" else {path.name}
        weights = {key: value for shard in sorted(shards) for key, value in read_mapping(directory / shard).items()}
        if not all(isinstance(value, Tensor) for value in weights.values()):
            raise ValueError("it is not a flat dictionary of tensors")
    return weights


def _first_of(directory: Path, *names: str) -> Path:
    for name in names:
        if (directory / name).is_file():
            return directory / name
    raise ModelError(f"{directory} is not a checkpoint: it has none of {', '.join(names)}")
