"""The import rules, and what a command may load just to show its help."""

import ast
import subprocess
import sys

import pytest
from support import ROOT

# The parts of pitstore that reach the tables without going through a `Store` or a `View`.
INTERNAL = {"adapters", "database", "findings", "ingest", "loads", "migrate", "runs", "schema", "vantage", "withdrawal"}


def imports(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file.name, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("pitstore", {"palm", "torch", "transformers", "peft"}),
        ("palm", {"duckdb", "sqlalchemy"}),
        ("palm/models", {"pitstore", "pandas"}),
    ],
)
def test_import_rules(folder, forbidden):
    assert [found for found in imports(folder) if found[1].split(".")[0] in forbidden] == []


def test_palm_keeps_to_pitstores_public_api():
    used = {name.split(".")[1] for _, name in imports("palm") if name.startswith("pitstore.")}
    assert used & INTERNAL == set()
    assert [file.name for file in (ROOT / "palm").rglob("*.py") if "._vantage" in file.read_text()] == []
    assert {name.split(".")[1] for _, name in imports("palm/models") if name.startswith("palm.")} == {"models"}


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import palm.cli, pitstore.cli", "duckdb numpy pandas pyarrow torch"),
        ("import pitstore; pitstore.open(sys.argv[1]).asof().status()", "alembic pandas sqlalchemy torch"),
    ],
)
def test_start_up_imports(store, code, unwanted):
    script = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, store.path], capture_output=True, text=True, check=True)
    assert set(unwanted.split()) & set(loaded.stdout.split()) == set()
