"""`palm fit` and `palm score` on a tiny random model. The arithmetic itself is tested in tests/models."""

import json

import pytest
from support import cli, news, rows

import palm
import pitstore
from palm.models import loading
from palm.models.settings import ARITHMETIC_VERSIONS

pytestmark = pytest.mark.usefixtures("results_measured_when_read")


@pytest.fixture
def forbid_loading(monkeypatch):
    return lambda: monkeypatch.setattr(loading, "load_backbone", lambda *_, **__: pytest.fail("a model was loaded"))


def fit(store, when="2020-11-30", **options):
    return palm.fit(store.asof(when), **{"steps": 4, "rate": 0.01} | options)


def test_the_main_job_from_the_command_line(news_store):
    fitted = cli(
        news_store, "palm", "fit", "--asof", "2020-11-30", "--name", "palm-2020", "--steps", 30, "--rate", 0.01
    )
    assert "held-out loss" in fitted.stdout
    assert "no better than chance" in fitted.stderr
    [(training,)] = rows(news_store.asof(), "select training from checkpoints where name = 'palm-2020'")
    training = json.loads(training)
    assert training["notes"]["loss_after"] < training["notes"]["loss_before"]
    assert (training["load"], training["n_articles"], training["settings"]["seed"]) == (3, 30 * 12, 0)
    assert {"torch", "transformers", "peft"} < training["notes"]["versions"].keys()

    loads = len(news_store.loads())
    assert "palm-2020       220" in cli(news_store, "palm", "score", "palm-2020", "--per-day", 10, "--dry-run").stdout
    assert len(news_store.loads()) == loads
    scored = cli(news_store, "palm", "score", "palm-2020", "--per-day", 10)
    assert all(word in scored.stdout for word in ("close-close", "open-close", "Gain of palm-2020 over tiny"))
    [gain] = json.loads(cli(news_store, "pitstore", "sql", "from run_gains", "--format", "json").stdout)
    ic = dict(rows(news_store.asof(), "select run, avg(ic) from daily_ic group by run"))
    assert (gain["run"], gain["base_run"], gain["days"]) == ("palm-2020", "tiny", 21)
    assert gain["ic_gain"] == pytest.approx(ic["palm-2020"] - ic["tiny"]) != 0


def test_stored_scores_are_those_of_plain_transformers_and_peft(news_store, tiny_gpt2):
    import torch
    from peft import PeftModel
    from transformers import AutoModelForCausalLM, AutoTokenizer

    adapter = fit(news_store)
    palm.score(news_store.asof("2020-12-01"), adapter)
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(tiny_gpt2), adapter.path)
    encode = AutoTokenizer.from_pretrained(tiny_gpt2).encode

    def mass(prompt, words):
        ids = [encode(f"{prompt} {word}") for word in words]
        steps = [model(torch.tensor([each])).logits[0].log_softmax(-1)[range(len(each) - 1), each[1:]] for each in ids]
        return torch.stack([each[len(encode(prompt)) - 1 :].sum() for each in steps]).logsumexp(0).item()

    query = "select articles.ticker, text, score from scores join articles using (article_id) where run = ?"
    found = rows(news_store.asof(), query, [adapter.name])
    assert len(found) == 12
    for ticker, text, score in found:
        prompt = f"News about {ticker}: {text}\nFollowing this news, the stock price of {ticker} will"
        up, down = (
            mass(prompt, ["rise", "increase", "go up", "gain"]),
            mass(prompt, ["fall", "decrease", "go down", "drop"]),
        )
        assert score == pytest.approx(up - down, abs=1e-4)


def test_nothing_is_computed_twice(news_store, forbid_loading):
    first = fit(news_store, name="first")
    palm.score(news_store.asof(), first)
    forbid_loading()
    loads = len(news_store.loads())
    assert fit(news_store) == fit(news_store, name="first") == first
    assert [size.n_done for size in palm.score(news_store.asof(), "first").sizes] == [264, 264]
    assert len(news_store.loads()) == loads

    second = fit(news_store, "2020-12-01 05:00", name="second")  # another name and cutoff, but the same texts
    assert (second.key, second.fingerprint) == (first.key, first.fingerprint)
    result = palm.score(news_store.asof(), second, per_day=9)
    assert (result.run, result.base_run[:5], result.summary["n_articles"].tolist()) == ("second", "tiny-", [198] * 4)
    with pytest.raises(pitstore.InputError, match="already stands for another"):
        fit(news_store, name="first", seed=1)


def test_a_wider_window_extends_a_run_and_other_settings_start_a_new_one(news_store):
    view = news_store.asof()
    sizes = [
        palm.score(view, "tiny", after="2020-11-30", until=until, per_day=5).sizes[0] for until in ("2020-12-02", None)
    ]
    assert [(size.run, size.n_articles, size.n_done) for size in sizes] == [("tiny", 10, 0), ("tiny", 110, 10)]
    other = palm.score(view, "tiny", after="2020-12-30", per_day=5, readout="first-token").run
    assert dict(rows(view, "select run, readout from runs")) == {"tiny": "exact", other: "first-token"}


def test_looking_ahead_is_refused_or_marked(news_store):
    adapter = fit(news_store, name="a")
    for command, message in [
        (["score", "a", "--from", "2020-11-15"], "'a' has the cutoff 2020-11-30"),
        (["score", "a", "--asof", "2020-11-15"], "not eligible as of 2020-11-15: its cutoff is 2020-11-30"),
        (["fit", "--asof", "2020-11-30", "--base", "smollm2-135m"], "its cutoff is 2024-11-01"),
        (["fit", "--asof", "2020-11-30", "--until", "2020-12-15"], "cannot read text up to 2020-12-15"),
    ]:
        result = cli(news_store, "palm", *command)
        assert result.exit_code == 1
        assert message in result.stderr

    flagged = news_store.asof("2020-11-30", allow_lookahead=True)
    peek = palm.fit(flagged, name="peek", until="2020-12-15", steps=2)
    for model, after in ((peek, None), (adapter, "2020-11-15")):
        palm.score(news_store.asof(allow_lookahead=True), model, after=after)
    assert rows(news_store.asof(), "select run from runs") == [("tiny",)]
    assert news_store.audit().marked == ["the adapter peek", "the run a", "the run peek"]
    assert news_store.audit().passed


def test_the_default_base_is_the_newest_with_a_source_and_text_left(news_store, tiny_gpt2):
    for name, source, cutoff in [
        ("newer", tiny_gpt2, "2020-10-20"),
        ("no-source", None, "2020-10-25"),
        ("nothing-left", tiny_gpt2, "2020-11-30"),
        ("ineligible", tiny_gpt2, "2020-12-01"),
    ]:
        news_store.add_checkpoint(name, source=source, cutoff=cutoff, suite=name)
    adapter = fit(news_store)
    assert (adapter.name, adapter.training["n_articles"]) == ("newer-palm-20201130", 28 * 12)
    news_store.add_checkpoint("rival", source=tiny_gpt2, cutoff="2020-10-20", suite="rival")
    with pytest.raises(pitstore.InputError, match=r"newer, rival share .* --base"):
        fit(news_store)


def test_with_no_checkpoint_it_turns_to_gpt2_and_needs_a_hundred_texts(store):
    store.ingest_articles(news(*[("2020-01-02", "A,B")] * 99))
    result = cli(store, "palm", "fit", "--asof", "2020-11-30", "--per-day", "all")
    assert "checkpoints add --suite" in result.stderr
    assert "there are 99 between the cutoff of gpt2, 2019-02-28, and 2020-11-30" in result.stderr


def test_an_adapter_on_an_adapter_is_set_against_the_pretrained_base(news_store):
    second = fit(news_store, "2020-12-15", base=fit(news_store, "2020-11-15"))
    assert second.training["n_articles"] == 21 * 12
    assert palm.score(news_store.asof(), second).base_run == "tiny"


def test_an_old_adapter_can_be_had_again_after_a_backfill(news_store, forbid_loading):
    before = fit(news_store)
    news_store.ingest_articles(news("2020-11-02"))
    after = fit(news_store)
    assert (after.key != before.key, after.name[: len(before.name) + 1]) == (True, f"{before.name}-")
    forbid_loading()
    assert palm.fit(news_store.asof("2020-11-30", load=before.training["load"]), steps=4, rate=0.01) == before


def test_a_run_that_grew_within_a_day_equals_one_scored_at_once(news_store):
    news_store.ingest_articles(news(*[("2020-12-01 22:00Z", "ELM")] * 12))  # after the close: these trade on the 2nd
    for when in ("2020-12-01", "2020-12-02"):
        palm.score(news_store.asof(when), "tiny", after="2020-11-30", per_day=8)
    sample = news_store.asof("2020-12-02").articles("2020-11-30", per_day=8)
    assert sorted(news_store.asof().sql("from scores")["article_id"]) == sorted(sample["article_id"])
    assert news_store.audit().passed


@pytest.mark.slow
def test_a_run_in_an_earlier_bfloat16_is_kept_and_never_extended(news_store, monkeypatch):
    def work(until):
        machine = palm.Machine(precision="bfloat16")
        adapter = fit(news_store, machine=machine)
        return adapter.name, palm.score(news_store.asof(until), adapter, machine=machine).run

    with monkeypatch.context() as earlier:
        earlier.setitem(ARITHMETIC_VERSIONS, "bfloat16", 1)
        old_adapter, old_run = work("2020-12-02")
    query = "select article_id, score from scores where run = ? order by article_id"
    old_scores = rows(news_store.asof(), query, [old_run])
    new_adapter, new_run = work("2020-12-03")
    assert (new_adapter, new_run) != (old_adapter, old_run)
    extended = palm.score(news_store.asof("2020-12-03"), old_adapter, machine=palm.Machine(precision="bfloat16"))
    assert len(palm.signals(news_store.asof("2020-12-04"), old_run)) == 12
    assert extended.run not in (old_run, new_run)
    assert rows(news_store.asof(), query, [old_run]) == old_scores != []
    settings = dict(rows(news_store.asof(), "select run, settings from runs"))
    for run in (new_run, extended.run, f"{old_run}-signals"):
        assert json.loads(settings[run])["arithmetic version"] == 2
