"""The manual's examples run, on synthetic data and with a tiny model under the name gpt2."""

import re
import shlex
import subprocess
import sys

import click
import pytest
from support import ROOT

import palm.cli
import pitstore.cli
from palm.demo import synthetic_corpus

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def store(tmp_path_factory, tiny_gpt2):
    """The store that the examples of docs/python.md leave behind."""
    news, returns = synthetic_corpus()
    prices = returns[["date", "ticker"]].assign(close=(1 + returns["close_close"]).groupby(returns["ticker"]).cumprod())
    names = {"news": news, "prices": prices.assign(open=prices["close"] / (1 + returns["open_close"]))}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("notebook"))
        pitstore.open("news.duckdb").add_checkpoint("gpt2", source=tiny_gpt2, cutoff="2019-02-28")
        for code in blocks(ROOT / "docs/python.md", "python"):
            exec(code, names)
    assert names["result"].gains["days"].tolist() == [21, 21]
    return names["store"]


@pytest.mark.parametrize(
    "query", [query for page in PAGES for query in blocks(page, "sql")], ids=lambda query: query[:30]
)
def test_sql_examples(store, query):
    assert len(store.asof().sql(query)) > 0


def test_the_readmes_example(store, monkeypatch):
    monkeypatch.setenv("PITSTORE", str(store.path))
    [code] = blocks(ROOT / "README.md", "python")
    *steps, result = code.splitlines()
    exec("\n".join(steps), names := {})
    assert eval(result, names)["run"].tolist() == ["palm-2020"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_resolve(page):
    for block in blocks(page, "(?:bash|sh|console)"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.removeprefix("$ ").startswith(("palm ", "pitstore ")):
                program, *words = shlex.split(re.sub(r" > \S+", "", line.removeprefix("$ ")), comments=True)
                command = {"palm": palm.cli.main, "pitstore": pitstore.cli.main}[program]
                while isinstance(command, click.Group):
                    command = command.commands[words.pop(0)]
                command.make_context(program, words)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "docs/write_commands.py"], text=True)
    assert (ROOT / "docs/commands.md").read_text() == page, "run `make docs`"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
