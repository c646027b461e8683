import numpy as np
import pytest
import torch
from models.model_kit import (
    CPU,
    KINDS,
    PROMPTS,
    TEXTS,
    plain_model,
    plain_score,
    plain_tokens,
    retune,
    scores_of,
)

from benchmarks.model_checkpoints import write_random_adapter
from palm.models import scoring
from palm.models.adapters import new_adapter, write_adapter
from palm.models.loading import load_backbone
from palm.models.placement import Placement
from palm.models.prompts import make_prompt
from palm.models.scoring import score_prompts
from palm.models.settings import READOUTS, WORDINGS, FitSettings, ModelError


@pytest.mark.parametrize("kind", KINDS)
def test_scores_match_a_plain_calculation_with_peft(tiny, tmp_path, kind):
    directory, backbone = tiny(kind)
    for adapters in ([], [write_random_adapter(backbone, tmp_path)]):
        model = plain_model(directory, adapters)
        for readout in READOUTS:
            expected = [[plain_score(model, backbone.tokenizer, p, w, readout) for w in WORDINGS] for p in PROMPTS[1:4]]
            scores = scores_of(backbone, PROMPTS[:4], adapters=adapters, wordings=list(WORDINGS), readout=readout)
            np.testing.assert_allclose(scores[1:], expected, atol=1e-4)
            assert np.ptp(scores[:, 0]) > 1e-3


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M"])
@pytest.mark.slow
def test_real_weights_match_a_plain_calculation_with_peft(from_hub, tmp_path, name):
    directory = from_hub(name)
    backbone = load_backbone(directory, CPU)
    adapters = [write_random_adapter(backbone, tmp_path, size=0.02)]
    model = plain_model(directory, adapters)
    for readout, prompt in zip(READOUTS, PROMPTS[1:3], strict=True):
        [[score]] = scores_of(backbone, [prompt], adapters=adapters, readout=readout)
        assert score == pytest.approx(plain_score(model, backbone.tokenizer, prompt, readout=readout), abs=1e-3)


def test_a_chain_of_adapters_adds_up_on_every_route(routed_gpt2, tmp_path):
    directory, backbone = routed_gpt2
    chain = [
        write_random_adapter(backbone, tmp_path / "old", rank=3, alpha=1.5),
        write_random_adapter(backbone, tmp_path / "new", projections="attention", seed=1),
    ]
    model = plain_model(directory, chain)
    expected = [plain_score(model, backbone.tokenizer, prompt) for prompt in PROMPTS]
    np.testing.assert_allclose(scores_of(backbone, adapters=chain)[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["gpt2", "chronogpt", "gemma2-capped"])
def test_a_score_does_not_depend_on_its_batch(tiny, monkeypatch, kind):
    _, backbone = tiny(kind)
    prompts = [make_prompt("ABC"[index % 3], text) for index, text in enumerate(TEXTS[:20])] + PROMPTS
    together = scores_of(backbone, prompts, wordings=["verbs", "paper"])[:, 1:]
    for device in ("cuda", "mps"):
        retune(monkeypatch, device)
        np.testing.assert_allclose(scores_of(backbone, prompts), together, atol=1e-4)
    retune(monkeypatch, batch_tokens=1)
    monkeypatch.setattr(scoring, "WINDOW", 7)
    np.testing.assert_allclose(scores_of(backbone, prompts), together, atol=1e-4)


def test_a_new_adapter_changes_no_score(tiny, tmp_path):
    _, backbone = tiny("gpt2")
    write_adapter(backbone.network, new_adapter(backbone.network, FitSettings()), FitSettings(), tmp_path, "")
    np.testing.assert_array_equal(scores_of(backbone, adapters=[tmp_path]), scores_of(backbone))


def test_base_and_adapter_can_take_turns_on_one_backbone(tiny, tmp_path, monkeypatch):
    _, backbone = tiny("llama")
    retune(monkeypatch, batch_tokens=1)
    adapters = [write_random_adapter(backbone, tmp_path)]
    base, adapted = scores_of(backbone), scores_of(backbone, adapters=adapters)
    assert np.abs(adapted - base).max() > 0.01
    turns = zip(score_prompts(backbone, PROMPTS), score_prompts(backbone, PROMPTS, adapters=adapters), strict=True)
    for (indices, first), (_, second) in turns:
        np.testing.assert_array_equal(first, base[indices])
        np.testing.assert_array_equal(second, adapted[indices])


@pytest.mark.parametrize(("kind", "text"), [("gpt2", "a <|endoftext|> b"), ("datedgpt", "a <s> b </s> c")])
def test_special_tokens_in_text_are_just_text(tiny, kind, text):
    _, backbone = tiny(kind)
    (tokens,) = backbone.encode([text])
    assert not set(tokens) & set(backbone.tokenizer.all_special_ids)
    assert backbone.tokenizer.decode(tokens) == text


def test_an_overlong_prompt_loses_article_text_and_keeps_its_closing_sentence(tiny):
    directory, backbone = tiny("gpt2")
    tokenizer, prompt = backbone.tokenizer, make_prompt("AAL", " ".join(TEXTS))
    closing = plain_tokens(tokenizer, "\nFollowing this news, the stock price of AAL will")
    longest = max(len(plain_tokens(tokenizer, f" {word}")) for up, down in WORDINGS.values() for word in up + down)
    whole = plain_tokens(tokenizer, str(prompt))
    assert len(whole) > 256
    kept = whole[: 256 - (longest - 1) - len(closing)] + closing
    expected = plain_score(plain_model(directory), tokenizer, prompt, tokens=kept)
    assert scores_of(backbone, [prompt], wordings=list(WORDINGS))[0, 0] == pytest.approx(expected, abs=1e-4)


def test_a_bare_space_token_does_not_flatten_the_scores(tiny):
    _, backbone = tiny("bare-space")
    assert backbone.tokenizer.tokenize(" rise")[0] == "Ġ"
    assert np.abs(scores_of(backbone, readout="first-token")).min() > 1e-3


@pytest.mark.parametrize("kind", ["chronogpt", "datedgpt", "granite-scaled"])
def test_bfloat16_scores_are_close_to_float32_and_finer_than_bfloat16(tiny, tmp_path, kind):
    directory, backbone = tiny(kind)
    options = {"adapters": [write_random_adapter(backbone, tmp_path)], "readout": "first-token"}
    scores = scores_of(load_backbone(directory, Placement("cpu", "bfloat16")), **options)
    np.testing.assert_allclose(scores, scores_of(backbone, **options), atol=0.1)
    assert (torch.from_numpy(scores).bfloat16().float().numpy() != scores).all()


@pytest.mark.slow
def test_bfloat16_keeps_real_scores_close_to_float32(from_hub):
    directory, prompts = from_hub("distilbert/distilgpt2"), PROMPTS[:2]  # few, as most processors emulate bfloat16
    full, half = (
        scores_of(load_backbone(directory, Placement("cpu", each)), prompts) for each in ("float32", "bfloat16")
    )
    assert np.abs(half - full).max() < 0.03  # a rounded output head alone would move them by more


def test_only_the_first_window_is_tokenised_before_the_first_scores(tiny, monkeypatch):
    _, backbone = tiny("gpt2")
    encode, counts = scoring.PromptEncoder.encode, []
    monkeypatch.setattr(
        scoring.PromptEncoder,
        "encode",
        lambda self, prompts, room: counts.append(len(prompts)) or encode(self, prompts, room),
    )
    next(score_prompts(backbone, PROMPTS * 2000))
    assert counts == [scoring.WINDOW]


def test_no_prompts_give_no_batches(tiny):
    assert list(score_prompts(tiny("gpt2")[1], [])) == []


def test_a_score_that_is_not_a_number_is_refused(tiny, tmp_path):
    _, backbone = tiny("gpt2")
    with pytest.raises(ModelError, match="not a number"):
        scores_of(backbone, adapters=[write_random_adapter(backbone, tmp_path, size=1e30)])


@pytest.mark.parametrize("options", [{"readout": "last"}, {"wordings": ["nouns"]}, {"wordings": []}])
def test_unknown_choices_are_refused(tiny, options):
    with pytest.raises(ModelError, match=r"first-token|comparatives"):
        scores_of(tiny("gpt2")[1], **options)
