import functools
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from models.model_kit import CPU, write_tiny

from palm.models.loading import load_backbone


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """kind -> (folder, backbone). Tests share the backbones, which also shows that nothing sticks to one."""

    @functools.cache
    def make(kind):
        directory = write_tiny(kind, tmp_path_factory.mktemp(kind))
        return directory, load_backbone(directory, CPU)

    return make


@pytest.fixture(scope="session")
def from_hub():
    def download(name):
        try:
            patterns = ["*.json", "*.txt", "model.safetensors"]
            return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns=["*/*"]))
        except OSError:
            pytest.skip(f"the hub cannot supply {name}")

    return download
