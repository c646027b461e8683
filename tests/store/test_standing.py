"""A checkpoint's standing: what taints it, what does not, and that everything reads the same one."""

import json

import duckdb
import pytest
from support import cli, copy_store, news, rows, write_tiny_gpt2

import palm
import pitstore
from pitstore import LookaheadError

pytestmark = pytest.mark.usefixtures("results_measured_when_read")

STORY = news(("2020-11-30 20:00", "ELM", "Elm agrees to be bought"))
DECISION = "2020-11-30 16:00"


def fit(store, when=DECISION, **options):
    return palm.fit(store.asof(when), **{"name": "a", "steps": 2, "rate": 0.01} | options)


def standings(view):
    return {model.name: model.standing for model in view.checkpoints(include_tainted=True)}


def runs(view):
    return [run for (run,) in rows(view, "select distinct run from scores order by 1")]


def contradict(store, name):
    store.asof().recorder.record_verdict(name, "contradicts", 0.001, {})
    return store.asof().pinned().load


@pytest.fixture(scope="module")
def _mistaken(new_news_store):
    store = new_news_store()
    load = store.ingest_articles(STORY, timezone="UTC").load
    fit(store)
    palm.score(store.asof("2020-12-03"), "a")
    return store.path, load


@pytest.fixture
def mistaken(_mistaken, tmp_path):
    """The story is stored as 15:00 in New York, five hours early, and the adapter `a` has read it."""
    path, load = _mistaken
    return copy_store(path, tmp_path), load


@pytest.mark.parametrize("how", ["withdraw first", "ingest first", "known-at"])
def test_a_text_that_moves_past_the_cutoff_taints_its_adapter(mistaken, how):
    store, load = mistaken
    before = store.asof().pinned()
    if how == "known-at":
        store.ingest_articles(STORY.assign(known_at="2020-12-01 01:00"), timezone="UTC")
    else:
        mended = STORY.assign(published_at="2020-12-01 01:00")
        steps = [lambda: store.withdraw(load), lambda: store.ingest_articles(mended, timezone="UTC")]
        first, second = steps if how == "withdraw first" else steps[::-1]
        first()
        assert store.audit().passed
        second()

    assert standings(store.asof()) == {"tiny": "clean", "a": "tainted"}
    assert (runs(store.asof()), runs(store.asof("2020-12-01")), runs(before)) == (["tiny"], ["tiny"], ["a", "tiny"])
    assert (
        rows(store.asof(), "select name from checkpoints") == rows(store.asof(), "select run from runs") == [("tiny",)]
    )
    for call in (lambda: palm.score(store.asof(), "a"), lambda: palm.compare(store.asof(), "a", "tiny")):
        with pytest.raises(
            LookaheadError, match=r"a read 1 text that a later correction \(load \d+\) has dated after its cutoff"
        ):
            call()
    [breach] = store.audit().breaches
    assert f"`pitstore withdraw {before.lineage('a')[-1].registered_load}`" in breach

    flagged = store.asof(allow_lookahead=True)
    assert rows(flagged, "select distinct is_lookahead from scores where run = 'a'") == [(True,)]
    assert rows(flagged, "select standing, is_lookahead from runs where run = 'a'") == [("tainted", True)]


@pytest.mark.slow
def test_recovering_by_a_new_fit_or_by_withdrawing_the_correction(mistaken):
    store, _ = mistaken
    correction = store.ingest_articles(STORY.assign(known_at="2020-12-01 01:00"), timezone="UTC").load
    store.withdraw(correction)
    assert (runs(store.asof()), runs(store.asof(load=correction)), store.audit().passed) == (
        ["a", "tiny"],
        ["tiny"],
        True,
    )

    store.ingest_articles(STORY.assign(known_at="2020-12-01 01:00"), timezone="UTC")
    with pytest.raises(pitstore.InputError, match="stands for a tainted checkpoint"):
        fit(store)
    store.withdraw(store.asof().lineage("a", even_if_tainted=True)[-1].registered_load)
    palm.score(store.asof("2020-12-03"), fit(store))
    assert (runs(store.asof()), store.audit().passed) == (["a", "tiny"], True)


def test_an_adapter_fitted_on_a_load_that_has_since_been_corrected_is_tainted_at_once(news_store):
    early = news_store.ingest_articles(STORY, timezone="UTC").load
    news_store.ingest_articles(STORY.assign(known_at="2020-12-01 01:00"), timezone="UTC")
    assert palm.fit(news_store.asof(DECISION, load=early), name="a", steps=2).standing == "tainted"
    assert standings(news_store.asof())["a"] == "tainted"


def test_a_recurring_headline_a_plain_withdrawal_and_a_corrected_return_taint_nothing(mistaken):
    store, load = mistaken
    recurs = store.ingest_articles(STORY.assign(published_at="2020-12-15 10:00Z")).load
    store.ingest_returns(news("2020-11-03").assign(date="2020-11-03", ticker="ELM", ret=0.2))
    assert (standings(store.asof())["a"], store.audit().remarks) == ("clean", [])
    store.withdraw(recurs)
    store.withdraw(load)
    assert (standings(store.asof())["a"], store.audit().passed) == ("clean", True)
    assert store.audit().remarks == ["a read 1 text that the store has since withdrawn."]


def test_a_contradicted_base_is_passed_over_and_taints_all_that_rests_on_it(news_store, tmp_path):
    news_store.add_checkpoint("newer", source=write_tiny_gpt2(tmp_path / "newer", seed=1), cutoff="2020-10-20")
    child = fit(news_store, "2020-12-15", base=fit(news_store, "2020-11-15"), name="child")
    palm.score(news_store.asof(), child)
    verdict = contradict(news_store, "newer")

    view = news_store.asof()
    assert standings(view) == {"tiny": "clean", "newer": "tainted", "a": "tainted", "child": "tainted"}
    assert (runs(view), standings(news_store.asof("2020-11-01"))["newer"]) == ([], "tainted")
    assert fit(news_store, name="other").parent == "tiny"
    for command in (["score", "newer"], ["fit", "--asof", "2020-11-30", "--base", "newer"], ["signals", "child"], ["report", "child"], ["walk", "--from", "2020-11-15", "--every", "month", "--base", "newer"]):  # fmt: skip
        result = cli(news_store, "palm", *command)
        assert (result.exit_code, "contradicts the cutoff of newer" in result.stderr) == (1, True)
    listed = json.loads(cli(news_store, "pitstore", "checkpoints", "list", "--format", "json").stdout)
    assert {row["name"] for row in listed if row["standing"] == "tainted"} == {"newer", "a", "child"}
    assert "tainted, and so are their scores: newer, a, child" in str(view.status())

    marked = palm.score(news_store.asof(allow_lookahead=True), "newer", run="anyway", after="2020-12-29").run
    news_store.withdraw(verdict)
    assert (runs(news_store.asof()), news_store.audit().marked) == (["child", "newer"], [f"the run {marked}"])


def test_a_contradiction_follows_the_weights_to_another_name(news_store, tiny_gpt2):
    for name, cutoff in (("same", "2020-10-01"), ("later", "2020-10-02")):
        news_store.add_checkpoint(name, source=tiny_gpt2, cutoff=cutoff)
    news_store.asof().weights("tiny")
    contradict(news_store, "tiny")
    assert standings(news_store.asof())["same"] == "tainted"  # by its source, before any use
    with pytest.raises(LookaheadError, match="contradicts the cutoff of same"):
        palm.score(news_store.asof(), "same", after="2020-12-29")
    assert palm.score(news_store.asof(), "later", after="2020-12-29").run == "later"


def test_what_is_marked_never_fails_the_audit(mistaken):
    store, load = mistaken
    store.withdraw(store.asof().lineage("a")[-1].registered_load)
    flagged = store.asof(DECISION, allow_lookahead=True)
    palm.fit(flagged, name="peek", until="2020-12-15", steps=2)
    flagged.recorder.record_verdict("peek", "contradicts", 0.001, {})
    store.withdraw(load)
    store.ingest_articles(STORY, timezone="America/New_York")
    assert (store.audit().passed, store.audit().marked) == (True, ["the adapter peek"])


@pytest.mark.slow
def test_a_walk_hides_its_tainted_piece_and_is_whole_again_once_that_is_refitted(news_store):
    def walk():
        return palm.walk(news_store.asof(), "2020-11-15", every="month", steps=2)

    story = news(("2020-11-10 15:00Z", "ELM", "Elm agrees to be bought"))
    news_store.ingest_articles(story)
    walk()
    first, second = news_store.asof().run("walk").scored_by
    news_store.ingest_articles(story.assign(known_at="2020-11-20 15:00Z"))

    view, query = news_store.asof(), "select checkpoint, count(*) from scores where run = 'walk' group by 1 order by 1"
    assert rows(view, query) == [(second, 264)]
    assert [caveat.kind for caveat in view.assess("walk").caveats] == ["tainted"]
    with pytest.raises(LookaheadError, match="is tainted"):
        walk()
    news_store.withdraw(view.lineage(first, even_if_tainted=True)[-1].registered_load)
    assert [caveat.kind for caveat in view.assess("walk").caveats] == ["unfinished"]
    assert (walk().caveats, rows(view, query)) == ([], [(first, 121), (second, 264)])
    assert news_store.audit().passed


def test_the_list_of_runs_has_those_of_the_runs_view(mistaken):
    def listed(view):
        states = [(run.name, run.load, run.shows_lookahead) for run in view.runs()]
        assert states == rows(view, "select run, load, is_lookahead from runs order by run")
        return [(name, shows_lookahead) for name, _, shows_lookahead in states]

    store, _ = mistaken
    contradict(store, "a")
    assert listed(store.asof()) == [("tiny", False)]
    assert listed(store.asof(allow_lookahead=True)) == [("a", True), ("tiny", False)]


def test_a_view_that_is_kept_sees_each_change_of_standing_and_no_other_views(news_store):
    """A vantage's manifests are derived once for each load."""
    kept, too_early = news_store.asof("2020-12-15"), news_store.asof("2020-09-30")
    pinned = kept.pinned()
    assert [standings(view) for view in (kept, pinned, too_early)] == [{"tiny": "clean"}, {"tiny": "clean"}, {}]
    elsewhere = pitstore.open(news_store.path)
    verdict = contradict(elsewhere, "tiny")
    assert [standings(view) for view in (kept, pinned, too_early)] == [{"tiny": "tainted"}, {"tiny": "clean"}, {}]
    elsewhere.withdraw(verdict)
    assert standings(kept) == {"tiny": "clean"}
    with duckdb.connect(news_store.path) as connection:
        connection.execute("update checkpoints set cutoff = '2021-01-01'")
    assert standings(kept) == {}
