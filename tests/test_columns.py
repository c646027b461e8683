import subprocess
import sys

import pandas as pd
import pytest

from palm.columns import Column, terminal_table
from palm.gains import T_INTERVAL, gains_in_terminal, with_t_interval
from palm.studies.summary import Summary


@pytest.mark.parametrize(
    ("column", "value", "plain", "typeset"),
    [
        (Column("", "+.2f", 1000), -0.00126, "-1.26", "−1.26"),
        (Column("", ".1e"), -0.00002, "-2.0e-05", "−2.0e-05"),
        (Column("", ","), 12345, "12,345", "12,345"),
        (Column("", "+.1%"), float("nan"), "", ""),
        (Column(""), "-5% for Alder", "-5% for Alder", "-5% for Alder"),
        (Column(""), pd.Timestamp("2020-01-06"), "2020-01-06", "2020-01-06"),
        (Column(""), False, "no", "no"),
    ],
)
def test_only_a_number_on_a_page_gets_the_typeset_minus(column, value, plain, typeset):
    assert (column.plain(value), column.typeset(value)) == (plain, typeset)


def test_a_title_may_take_two_lines():
    columns = {"run": Column("run"), "annual_return": Column("annual\nreturn", "+.0%")}
    assert terminal_table(pd.DataFrame({"run": ["a"], "annual_return": 0.05}), columns).splitlines() == [
        "     annual",
        "run  return",
        "---  ------",
        "a       +5%",
    ]


def test_a_pair_of_runs_gets_a_t_interval_and_says_so():
    gains = pd.DataFrame(
        {"target": ["close-close", "paper"], "is_lookahead": [False, True], "days": [11, 1]}
        | {"ic_gain": [0.01, -0.5], "ic_gain_se": [0.01, None]}
    )
    # The tables give 2.228 for a two-sided 95% interval at 10 degrees of freedom.
    assert gains_in_terminal(with_t_interval(gains), T_INTERVAL).splitlines() == [
        "target              days  IC gain    s.e.  95% from       to",
        "------------------  ----  -------  ------  --------  -------",
        "close-close           11  +0.0100  0.0100   -0.0123  +0.0323",
        "paper (look-ahead)     1  -0.5000",
        "The 95% interval is a t interval over days.",
        "With only 11 days, a Sharpe ratio says little: luck alone gives anything from -9.4 to +9.4.",
    ]


def test_a_study_gets_the_bootstrap_and_says_why_one_is_blank(monkeypatch):
    gains = pd.DataFrame(
        {"target": ["close-close", "open-close"], "is_lookahead": False, "checkpoints": 2}
        | {"ic_gain": 0.002, "low": [-0.001, None], "high": [0.005, None]}
    )
    monkeypatch.setattr(Summary, "gains", gains)
    assert repr(Summary("s", pd.DataFrame({"status": ["done"]}), None, 1)).splitlines()[3:8] == [
        "target       checkpoints  IC gain  95% from       to",
        "-----------  -----------  -------  --------  -------",
        "close-close            2  +0.0020   -0.0010  +0.0050",
        "open-close             2  +0.0020",
        "The 95% interval is the paper's bootstrap over months. Where it is blank there are too few months: it needs 6.",
    ]


def test_scoring_imports_nothing_that_draws_pages():
    code = "import sys, palm.jobs.score, palm.jobs.compare; print(sorted({'jinja2', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
