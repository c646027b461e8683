"""Finds `sql/` and `migrations/`, which sit inside the package in a wheel and beside it in a checkout."""

from pathlib import Path


def folder(name: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / f"_{name}" if (package / f"_{name}").is_dir() else package.parent / name
