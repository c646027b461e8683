from dataclasses import replace

import duckdb
import pandas as pd
import pytest
from support import cli, news, rows, utc, write

import pitstore
from pitstore import InputError, LookaheadError


def names(view):
    return [checkpoint.name for checkpoint in view.checkpoints()]


def test_a_checkpoint_is_eligible_from_the_end_of_its_cutoff_day(store):
    store.add_checkpoint("m", cutoff="2019-12-31")
    assert names(store.asof("2019-12-31 23:59:59")) == []
    assert rows(store.asof("2019-12-31"), "select name, cutoff, staleness_years from checkpoints") == [
        ("m", utc("2020-01-01 04:59:59.999999"), 0)
    ]
    assert rows(store.asof("2023-12-31"), "select staleness_years from checkpoints") == [(4,)]
    with pytest.raises(LookaheadError, match=r"'m' is not eligible as of 2019-06-30: its cutoff is 2019-12-31"):
        store.asof("2019-06-30").lineage("m")


def test_the_papers_pool(store):
    for suite in ("chronogpt", "chronogpt-instruct", "datedgpt", "pit-4b"):
        assert cli(store, "pitstore", "checkpoints", "add", "--suite", suite).exit_code == 0
    view = store.asof("2020-11-30")
    counts = dict(rows(view, "select suite, count(*) from checkpoints group by suite"))
    assert counts == {"chronogpt": 21, "chronogpt-instruct": 16, "datedgpt": 7, "pit-4b": 7}
    odd_one = view.lineage("pit-4b-2015")[0]
    assert (odd_one.source, view.show(odd_one.cutoff)) == ("Diamegs/PIT-4B-201511", "2015-11-30")


def test_registering(store, tmp_path):
    for _ in range(2):
        store.add_checkpoint("m", cutoff="2019-12-31")
    assert len(store.loads()) == 2
    assert store.add_checkpoint("mine", source="openai-community/gpt2").cutoff == utc("2019-03-01 04:59:59.999999")
    assert store.add_checkpoint("z", cutoff="2019-12-31 00:00:00Z").cutoff == utc("2020-01-01 04:59:59.999999")
    for arguments, message in [
        ({"name": "m", "cutoff": "2018-12-31"}, "already stands for another"),
        ({"name": "unknown", "source": "someone/model"}, "cutoff of 'unknown' is not known"),
        ({"name": "gpt2", "cutoff": "2015-01-01"}, "later cutoff 2019-02-28"),
        ({"name": "x", "source": tmp_path / "absent", "cutoff": "2019-01-01"}, "neither a folder nor a hub id"),
        ({"name": "a\nb", "cutoff": "2019-01-01"}, "cannot be a name"),
    ]:
        with pytest.raises(pitstore.PitstoreError, match=message):
            store.add_checkpoint(**arguments)


@pytest.fixture
def scoring(store):
    """The model's cutoff is the very instant at which the first article became available."""
    store.ingest_articles(news("2019-12-31", "2020-01-01 00:00:01-05:00", "2021-01-04"))
    store.add_checkpoint("m", cutoff="2019-12-31")
    return store, store.asof().articles()[["article_id"]].assign(score=[1.0, 2.0, 3.0])


def test_the_store_refuses_a_score_that_is_not_strictly_after_the_cutoff(scoring):
    store, scores = scoring
    view = store.asof("2020-12-31")
    run = view.plan_run(None, "m", {}, "2020-06-30")
    for offered, message in ((scores[:2], "may have read"), (scores[1:], "do not exist as of 2020-12-31")):
        with pytest.raises(LookaheadError, match=message):
            view.record_scores(run, "m", offered)
    with pytest.raises(LookaheadError):
        view.record_scores(replace(run, is_lookahead=True), "m", scores[1:2])
    with pytest.raises(LookaheadError):
        store.asof(allow_lookahead=True).record_scores(run, "m", scores)
    with pytest.raises(InputError, match="finite"):
        view.record_scores(run, "m", scores[1:2].assign(score=float("nan")))
    assert rows(store.asof(allow_lookahead=True), "from runs") == []
    assert [view.record_scores(run, "m", scores[1:2]) for _ in range(2)] == [1, 0]


def test_the_table_itself_checks_the_cutoff(scoring):
    store, scores = scoring
    store.ingest_scores(scores[1:], checkpoint="m", run="r")
    with duckdb.connect(store.path) as connection, pytest.raises(duckdb.ConstraintException):
        connection.execute("insert into scores select * replace (available_at as cutoff) from scores")


def test_lookahead_is_marked_for_good(scoring):
    store, scores = scoring
    store.ingest_scores(scores, checkpoint="m", run="r", allow_lookahead=True)
    clean = store.ingest_scores(scores[1:], checkpoint="m", run="r").run
    assert clean.startswith("r-")
    for name in ("runs", "scores", "run_summary"):
        assert rows(store.asof(), f"select distinct run from {name}") == [(clean,)]
        assert rows(store.asof(allow_lookahead=True), f"select distinct run, is_lookahead from {name} order by 1") == [
            ("r", True),
            (clean, False),
        ]
    assert (store.audit().passed, store.audit().marked) == (True, ["the run r"])


def test_a_run_is_absent_with_its_checkpoint(scoring):
    store, scores = scoring
    store.ingest_scores(scores[1:], checkpoint="m", run="r")
    assert [len(store.asof(when).sql("from runs")) for when in ("2019-12-30", "2019-12-31")] == [0, 1]


@pytest.fixture
def adapter_files(tmp_path):
    return write(tmp_path, "fitted/adapter_model.safetensors", "stands in for weights").parent


def test_the_view_stamps_an_adapter(news_store, adapter_files):
    view, flagged = news_store.asof("2020-11-30"), news_store.asof("2020-11-30", allow_lookahead=True)
    view.weights("tiny")
    with pytest.raises(LookaheadError, match="cannot read text up to 2020-12-15"):
        view.training_set("2020-10-01", "2020-12-15")
    later_texts = news_store.asof("2020-12-15").training_set("2020-10-01")
    with pytest.raises(LookaheadError):
        view.record_adapter("peek", "tiny", later_texts, {}, adapter_files)
    with pytest.raises(InputError, match="not the texts"):
        view.record_adapter(
            "peek", "tiny", replace(view.training_set(None), texts=later_texts.texts), {}, adapter_files
        )

    honest = view.record_adapter("honest", "tiny", view.training_set("2020-10-01"), {}, adapter_files)
    peek = flagged.record_adapter("peek", "tiny", later_texts, {}, adapter_files)
    child = flagged.record_adapter("child", "peek", view.training_set("2020-10-01"), {}, adapter_files)
    assert [(each.cutoff, each.is_lookahead) for each in (honest, peek, child)] == [
        (view.asof, False),
        (view.asof, True),
        (view.asof, True),
    ]
    assert names(news_store.asof()) == ["tiny", "honest"]
    assert names(news_store.asof("2020-11-29")) == ["tiny"]
    with pytest.raises(LookaheadError, match="marked as look-ahead"):
        news_store.asof().lineage("child")


def test_an_adapter_on_an_ineligible_parent_is_marked(news_store, adapter_files, tiny_gpt2):
    news_store.add_checkpoint("late", source=tiny_gpt2, cutoff="2024-01-01")
    flagged = news_store.asof("2020-11-30", allow_lookahead=True)
    flagged.weights("late")
    assert flagged.record_adapter("a", "late", flagged.training_set(None), {}, adapter_files).is_lookahead
    with pytest.raises(LookaheadError, match="its ancestor 'late' is 2024-01-01"):
        news_store.asof("2021-01-01").lineage("a")


def test_a_view_never_leads_to_a_later_one(store):
    assert store.asof("2020-11-30").earlier("2020-01-01").asof == store.asof("2020-01-01").asof
    with pytest.raises(LookaheadError):
        store.asof("2020-11-30").earlier("2020-12-01")


def test_outside_scores_by_either_id(store, tmp_path):
    articles = news(("2020-01-02", "A,B"), ("2020-01-03", "C"), ("2019-01-02", "D")).assign(id=["v1", "v2", "v3"])
    store.ingest_articles(articles)
    store.add_checkpoint("finbert", cutoff="2019-12-31")
    [(ours,)] = rows(store.asof(), "select article_id from articles where ticker = 'C'")
    file = write(tmp_path, "s.csv", f"article_id,score\nv1,0.5\n{ours},-1\nv3,2\nv9,1\nv2,oops\n")
    command = ["ingest", "scores", file, "--checkpoint", "finbert", "--run", "fb"]
    refused = cli(store, "pitstore", *command)
    assert refused.exit_code == 1
    assert "1 of 4 scores" in refused.stderr
    assert "--skip-ineligible" in refused.stderr
    assert rows(store.asof(allow_lookahead=True), "from runs") == []
    assert cli(store, "pitstore", *command, "--skip-ineligible").exit_code == 0
    assert rows(store.asof(), "select ticker, score from scores order by 1") == [("A", 0.5), ("B", 0.5), ("C", -1)]
    assert store.rejections()[["record", "reason"]].values.tolist() == [
        [4, "not after the checkpoint's cutoff"],
        [5, "no such article"],
        [6, "no readable score"],
    ]

    before = store.asof().pinned()
    report = store.ingest_scores(
        pd.DataFrame({"id": ["v1"], "ticker": ["b"], "score": [9]}), checkpoint="finbert", run="fb"
    )
    assert (report.run, report.corrected["scores"]) == ("fb", 1)
    assert [rows(view, "select score from scores order by ticker") for view in (before, store.asof())] == [
        [(0.5,), (0.5,), (-1,)],
        [(0.5,), (9,), (-1,)],
    ]


def test_a_classifiers_confidence_is_not_taken_for_a_score(scoring):
    store, scores = scoring
    with pytest.raises(InputError, match="confidence"):
        store.ingest_scores(scores[1:].assign(label=["positive", "negative"], score=0.9), checkpoint="m", run="r")


@pytest.mark.parametrize("second", ["2020-01-02", "2020-01-03"])
def test_a_vendor_id_for_several_versions_of_a_story_is_refused(store, second):
    store.ingest_articles(news("2020-01-02", second).assign(id="v1"))
    store.add_checkpoint("m", cutoff="2019-12-31")
    with pytest.raises(InputError, match="several feeds or versions"):
        store.ingest_scores(pd.DataFrame({"id": ["v1"], "score": [1]}), checkpoint="m", run="r")


def test_a_goal_from_a_later_view_is_refused(scoring):
    store, scores = scoring
    view, goal = store.asof("2020-12-31"), store.asof().recorder.set_goal("2019-12-31", None, pitstore.Sample())
    with pytest.raises(LookaheadError, match="after the view's time"):
        view.recorder.record_scores(view.plan_run(None, "m", {}, "2020-06-30"), "m", scores[1:], goal=goal)
