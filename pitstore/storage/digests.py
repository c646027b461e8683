"""Digests of values, texts and weight files. They are stored, so none of these may ever change."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

# All that decides a checkpoint's output. Pickled weights count only where there are no safetensors.
MODEL_FILES = (
    *("config.json", "config.pt", "adapter_config.json", "*.safetensors", "*.safetensors.index.json"),
    *("tokenizer*", "vocab.*", "merges.txt", "special_tokens_map.json", "added_tokens.json", "spiece.model"),
)
PICKLED_WEIGHTS = ("pytorch_model*.bin", "pytorch_model.bin.index.json")


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def digest(*values: object) -> str:
    return hashlib.sha256(canonical(values).encode()).hexdigest()


def digest_texts(texts: Iterable[str]) -> str:
    hashed = hashlib.sha256()
    for text in texts:
        encoded = text.encode()
        hashed.update(b"%d:%b" % (len(encoded), encoded))
    return hashed.hexdigest()


def model_files(directory: Path) -> list[Path]:
    patterns = MODEL_FILES if any(directory.glob("*.safetensors")) else MODEL_FILES + PICKLED_WEIGHTS
    return sorted({file for pattern in patterns for file in directory.glob(pattern) if file.is_file()})


def fingerprint(directory: Path) -> str:
    """The digest of a checkpoint's files, wherever they are kept."""
    contents = {}
    for file in model_files(directory):
        with file.open("rb") as stream:
            contents[file.name] = hashlib.file_digest(stream, "sha256").hexdigest()
    return digest(contents)


def holds_weights(directory: Path) -> bool:
    return any(file.suffix in (".safetensors", ".bin") for file in model_files(directory))
