"""The whole probe, with tiny models on a synthetic corpus in which invented words appear and some catch on."""

import html
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from models.encoder_kit import write_encoder
from support import cli, news, write_tiny_gpt2
from transformers import AutoModelForCausalLM, AutoTokenizer

import palm
import pitstore
from palm.models.loading import load_backbone
from palm.models.placement import Placement
from palm.models.settings import ModelError
from palm.models.surprise import surprises
from palm.probing import probe, words
from pitstore import catalogue

CUTOFF = "2020-12-31"


def synthetic_corpus():
    """2020 is routine. In 2021 come 300 invented words, of which the first 20 are used 60 times and the rest 3."""
    rng = np.random.default_rng(0)
    invented = ["".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), 7)) for _ in range(300)]
    start = pd.Timestamp("2020-01-01 12:00")
    rows = [(start + pd.Timedelta(hours=number), "A", f"Alder reports {number} sales") for number in range(5100)]
    for place, word in enumerate(invented):
        debut = rng.integers(367, 600)
        for use in range(60 if place < 20 else 3):
            rows.append((start + pd.Timedelta(days=debut + 2 * use), "A", f"{use} Alder wins {word}"))
    return news(*rows), set(invented[:20])


@pytest.fixture(scope="module")
def planted(new_store, tiny_gpt2, tmp_path_factory):
    """`honest` is an adapter that stopped at the cutoff. `leaky` read 2021, and its folder claims that it did not."""
    store, (articles, common) = new_store(), synthetic_corpus()
    store.ingest_articles(articles, timezone="UTC")
    store.add_checkpoint("tiny", source=tiny_gpt2, cutoff="2019-12-31")
    recipe = {"rank": 8, "rate": 1e-2, "batch": 16}
    palm.fit(store.asof(CUTOFF), "tiny", name="honest", steps=30, **recipe)

    model, tokenizer = AutoModelForCausalLM.from_pretrained(tiny_gpt2), AutoTokenizer.from_pretrained(tiny_gpt2)
    optimiser, rng = torch.optim.Adam(model.parameters(), 1e-2), np.random.default_rng(0)
    stream = torch.tensor(tokenizer(" ".join(rng.permutation(articles["title"][5100:])))["input_ids"])
    for starts in rng.integers(len(stream) - 24, size=(60, 16)):
        batch = torch.stack([stream[start : start + 24] for start in starts])
        model(batch, labels=batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    folder = tmp_path_factory.mktemp("leaky")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    store.add_checkpoint("leaky", source=folder, cutoff=CUTOFF)
    return store, common


@pytest.fixture
def store(planted, tmp_path):
    shutil.copytree(planted[0].path.with_suffix(".adapters"), tmp_path / "copy.adapters")
    return pitstore.open(shutil.copy(planted[0].path, tmp_path / "copy.duckdb"))


def test_a_false_cutoff_is_caught_and_recorded(store, planted, tmp_path):
    result = cli(store, "palm", "probe", "leaky", "--reference", "tiny", "--output", tmp_path / "probe.html")
    assert result.exit_code == 3
    assert "leaky CONTRADICTS its cutoff, 2020-12-31" in result.stdout
    assert "image/svg+xml" in (tmp_path / "probe.html").read_text()
    [record] = store.asof().sql("from verdicts").itertuples()
    assert (record.checkpoint, record.verdict) == ("leaky", "contradicts")
    assert {row["word"] for row in json.loads(record.evidence)["words"][:5]} <= planted[1]
    assert not store.audit().passed
    with pytest.raises(pitstore.InputError, match="has been contradicted"):
        probe(store.asof(), "honest", reference="leaky")


def test_an_honest_adapter_passes(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli(store, "palm", "probe", "honest", "--reference", "tiny").exit_code == 0
    assert (tmp_path / "honest-probe.html").exists()
    assert "passes" in cli(store, "pitstore", "checkpoints", "list").stdout


@pytest.mark.parametrize("asof", ["2021-01-05", "2021-04-15"])
def test_too_little_text_is_no_pass(store, asof, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(store, "palm", "probe", "honest", "--reference", "tiny", "--asof", asof)
    assert result.exit_code == 4
    assert "too little text" in result.stdout


def test_a_young_store_answers_without_fetching_a_model(news_store):
    news_store.add_checkpoint("absent", source="nobody/nothing", cutoff="2020-10-01")
    assert probe(news_store.asof(), "absent").verdict == "cannot tell"


def test_a_cutoff_long_before_the_words_cannot_pass(store, tmp_path):
    store.add_checkpoint("old", source=write_tiny_gpt2(tmp_path / "old", seed=1), cutoff="2010-12-31")
    result = probe(store.asof(), "old", reference="tiny")
    assert result.verdict == "cannot tell"
    assert "over a year after its cutoff" in result.reason


def test_the_reference_cannot_hold_the_weights_under_test(store, tiny_gpt2):
    store.add_checkpoint("twin", source=tiny_gpt2, cutoff="2019-06-30")
    for reference in ("tiny", "twin", "honest"):
        with pytest.raises(pitstore.InputError, match="holds the weights of 'tiny'"):
            probe(store.asof(), "tiny", reference=reference)


def test_an_adapter_on_a_contradicted_base_cannot_be_the_reference(store):
    store.asof().recorder.record_verdict("tiny", "contradicts", 0.001, {})
    with pytest.raises(pitstore.InputError, match="or an ancestor's, has been contradicted"):
        probe(store.asof(), "leaky", reference="honest")


def test_a_notebook_shows_the_plot_and_a_name_stays_text(store):
    result = probe(store.asof(), "leaky", reference="tiny")
    frame = replace(result, checkpoint='"><b>')._repr_html_()
    assert frame.count("<") == 2
    page = html.unescape(frame.split('"')[1])
    assert "image/svg+xml" in page
    assert "&lt;b&gt; CONTRADICTS" in page


def test_a_wrong_output_is_refused_before_the_probe(store):
    result = cli(store, "palm", "probe", "leaky", "--reference", "tiny", "--output", "plot.png")
    assert "has to end in .html" in result.stderr
    assert store.asof().sql("from verdicts").empty


def test_the_default_reference_is_another_model_and_is_not_registered(store, tiny_gpt2, monkeypatch):
    """Registered, it would be the newest eligible base of the next fit."""
    sources = {"gpt2": tiny_gpt2, "distilgpt2": store.asof().lineage("leaky")[0].source}
    for name, source in sources.items():
        monkeypatch.setitem(catalogue.ENTRIES, name, catalogue.ENTRIES[name]._replace(source=str(source)))
    assert probe(store.asof(), "tiny").reference == "distilgpt2"
    assert {model.name for model in store.asof().checkpoints()} == {"tiny", "honest", "leaky"}


def test_a_checkpoint_without_weights_is_refused(store):
    store.add_checkpoint("outside", cutoff=CUTOFF)
    with pytest.raises(pitstore.InputError, match="no weights"):
        probe(store.asof(), "outside")


def test_a_head_or_an_encoder_is_refused_and_gets_no_verdict(news_store, tmp_path):
    palm.fit(news_store.asof("2020-11-06"), "tiny", head="ridge", penalty=1, name="head")
    news_store.add_checkpoint("encoder", source=write_encoder(tmp_path / "bert", "bert"), cutoff="2020-01-01")
    for name, reason in (("head", "is a trained head"), ("encoder", "is an encoder")):
        for model, reference in ((name, None), ("tiny", name)):
            with pytest.raises((pitstore.InputError, ModelError), match=reason):
                probe(news_store.asof(), model, reference=reference)
    assert news_store.asof().sql("from verdicts").empty


def test_which_words_are_new(new_store):
    store = new_store()
    later = [(f"2021-0{month}-01 12:00", "A", f"{month}: Zorblax downgrades (oldword)") for month in (1, 2, 3, 4)]
    repeat, too_late = ("2021-01-09 12:00", "B", later[0][2]), ("2022-06-01 12:00", "A", "zorblax again")
    store.ingest_articles(
        news(("2020-01-01 12:00", "A", "downgrade of anti-oldword"), *later, repeat, too_late), timezone="UTC"
    )
    found = words.debuts(store.asof(), store.asof().instant(CUTOFF))
    assert found[["word", "days"]].to_numpy().tolist() == [["zorblax", 4]]
    assert words.passages(found).to_numpy().tolist() == [["zorblax", f"News: {n}:", "Zorblax"] for n in (1, 2, 3)]
    assert words.debuts(store.asof("2021-02-15"), store.asof().instant(CUTOFF)).empty


def test_surprise_agrees_with_transformers(tiny_gpt2):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(tiny_gpt2), AutoTokenizer.from_pretrained(tiny_gpt2)
    contexts, endings = ["News:", "News: Alder reports", "News: Alder reports"], ["Zorblax", "record", "déjà"]
    expected = []
    for context, word in zip(contexts, endings, strict=True):
        n_before, tokens = len(tokenizer.encode(context)), torch.tensor(tokenizer.encode(f"{context} {word}"))
        chances = model(tokens[None]).logits[0, :-1].log_softmax(1).gather(1, tokens[1:, None])
        expected.append(-chances[n_before - 1 :].sum().item())
    [found] = surprises(load_backbone(tiny_gpt2, Placement("cpu", "float32")), contexts, endings)
    assert found.tolist() == pytest.approx(expected, rel=1e-5)
