"""What the results of jobs show in a notebook, and that they are still data. All data here is synthetic."""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from support import cli

import palm
from palm.jobs.described import DescribedPath
from pitstore import InputError

LENGTH = "select article_id, len(text) as score from articles"
FIRST_LETTER = "select article_id, ascii(text) as score from articles"


def test_a_corrected_rule_says_its_new_name_and_compares_as_the_command_does(news_store):
    view = news_store.asof()
    first, second = (palm.rule(view, "mine", query, after="2020-12-15") for query in (LENGTH, FIRST_LETTER))
    assert "This run is named" not in repr(first)
    assert "mine is enforced" in repr(first)
    assert max(map(len, repr(first).splitlines())) <= 100
    assert f"This run is named {second.run}, because mine is" in repr(second)

    gains = palm.compare(view.where("ticker != 'none'"), "mine", second.run)
    assert (
        f"{gains!r}\n" == cli(news_store, "palm", "compare", "mine", second.run, "--where", "ticker != 'none'").stdout
    )
    assert "Slice: only articles where" in repr(gains)
    assert "base" not in repr(gains)
    assert gains._repr_html_() is None, "or a notebook would show that, without the warnings"
    assert repr(pickle.loads(pickle.dumps(gains))) == repr(gains)
    assert {type(gains.T), type(gains[["ic"]]), type(gains.copy())} == {pd.DataFrame}
    gains["mine"] = 1
    assert "<th>mine</th>" in gains._repr_html_()

    for call in (palm.signals, palm.leaderboard, lambda view, run: palm.compare(view, "mine", run)):
        with pytest.raises(InputError, match="Give a run by its name"):
            call(view, second)


def test_a_head_shows_its_fit_and_its_run_shows_its_precision(news_store):
    head = palm.fit(news_store.asof("2020-11-30"), "tiny", head="ridge", penalty=10, name="head")
    assert repr(head).startswith("head: a head on tiny, with the cutoff 2020-11-30\n")
    base, recorded = news_store.asof().lineage("head")
    assert (head == recorded, recorded == head, head == base) == (True, True, False)

    palm.score(news_store.asof(), head, after="2020-12-28")
    assert "precision:  float32" in cli(news_store, "pitstore", "runs", "show", "head").stdout


def test_a_reports_path_shows_its_summary_and_is_otherwise_a_path():
    path = DescribedPath("pages/run.html")
    path.summary = "Can I trade it?"
    assert (repr(path), str(path)) == ("Can I trade it?\n\npages/run.html", "pages/run.html")
    assert path == Path("pages/run.html")
    assert repr(path.parent) == repr(Path("pages"))
