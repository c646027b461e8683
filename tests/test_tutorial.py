"""docs/tutorial.md and its notebook run as written, with a tiny random model under the name distilgpt2."""

import contextlib
import re
from unittest import mock

import nbformat
import pytest
from support import ROOT

import palm
import pitstore
from docs import write_tutorial
from palm.jobs import adapters, score_result
from pitstore import catalogue

PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
STALE = "run `make docs`"
QUESTION_OR_PATH = re.compile(r"^.+\?|^\S+\.html$", re.MULTILINE)
SHOW_THE_MODELS_FIGURES = ("palm fit", "palm score", "palm compare", 'pitstore sql "select trading_date, ic')


def outputs(page):
    """Each command's output, by the command."""
    found = {}
    for session in write_tutorial.BLOCK.findall(page):
        _, *parts = write_tutorial.COMMAND.split(session)
        found |= dict(zip(parts[0::2], parts[1::2], strict=True))
    return found


def without_figures(output):
    """Counts and dates stay. Fractions, percentages and digests go, with the column widths that follow from them."""
    masked = re.sub(r"[-+]?\d+\.\d+|[-+]?\d+(?=%)|\b[0-9a-f]{12}\b|-{2,}", "#", output)
    return [line.split() for line in masked.splitlines()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_gpt2, results_measured_when_read):
    """The current folder, empty at first."""
    folder = tmp_path_factory.mktemp("tutorial")
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(folder):
        patch.delenv("PITSTORE", raising=False)
        patch.setitem(catalogue.ENTRIES, "distilgpt2", catalogue.find("distilgpt2")._replace(source=str(tiny_gpt2)))
        patch.setattr(score_result, "LOPSIDED", 0.01)  # the page remarks that the real model's scores are skewed
        patch.setattr(adapters.log, "disabled", True)  # it would warn, rightly, that the weights may be random
        yield folder


@pytest.fixture(scope="module")
def fresh(folder):
    return outputs(write_tutorial.with_fresh_output(PAGE, folder))


@pytest.mark.parametrize("command", outputs(PAGE), ids=lambda command: command[:40])
def test_the_page_shows_what_the_command_prints(fresh, command):
    shown, printed = outputs(PAGE)[command], fresh[command]
    if command.startswith(SHOW_THE_MODELS_FIGURES):
        shown, printed = without_figures(shown), without_figures(printed)
    elif command.startswith("palm report"):  # the answers depend on the model
        shown, printed = (QUESTION_OR_PATH.findall(output) for output in (shown, printed))
        assert len(shown) == 4
    assert shown == printed, STALE


@pytest.mark.parametrize(("command", "message"), [("palm --nonsense", "2, not 0"), ("palm -h  # refused", "0, not 1")])
def test_a_wrong_exit_code_stops_the_tutorial(command, message):
    with pytest.raises(RuntimeError, match=f"exited with {message}"):
        write_tutorial.run(command)


def test_the_readme_quotes_the_page():
    quoted, shown = outputs((ROOT / "README.md").read_text("utf-8")), outputs(PAGE)
    assert len(quoted) == 4
    for command, output in quoted.items():
        assert set(output.splitlines()) - {"", "..."} <= set(shown[command].splitlines())


def test_the_notebook_is_current():
    notebook = nbformat.read(write_tutorial.NOTEBOOK, as_version=4)
    assert notebook == write_tutorial.notebook(PAGE), STALE
    assert [cell.cell_type for cell in notebook.cells].count("code") == len(write_tutorial.BLOCK.findall(PAGE))


def test_the_notebook_repeats_the_commands(fresh, capsys):
    """It runs where they ran, so a call with other settings would leave a new run or checkpoint, or be refused."""
    view = pitstore.open().asof()
    made = "select run, checkpoint, count(*) as n_scores from scores group by all order by all"
    by_the_commands = view.sql(made)

    names = {}
    with mock.patch.object(palm, "report", autospec=True) as report:  # a second tear sheet would take too long
        for code in write_tutorial.PYTHON.findall(PAGE):
            exec(code, names)

    assert by_the_commands["run"].tolist() == ["distilgpt2", "palm-2019", "word-list"]
    assert view.sql(made).equals(by_the_commands)
    [refusal] = [output for command, output in fresh.items() if command.endswith("# refused")]
    assert refusal.removeprefix("Error: ") in capsys.readouterr().out
    report.assert_called_once_with(names["store"], "palm-2019")
