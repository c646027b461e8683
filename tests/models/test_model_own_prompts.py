"""A user's own prompt, against a forward pass for each answer."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from models.model_kit import CPU, PROMPTS, TEXTS, plain_model, retune, scores_of

from benchmarks.model_checkpoints import write_random_adapter
from palm.models.loading import load_backbone
from palm.models.prompts import Template, make_prompt
from palm.models.settings import ModelError, Wording

INSTRUCTION = f'{" ".join(TEXTS[:6])} Answer as in {{"a": 1}}. News on {{ticker}}: {{text}} Good? Answer:'
ANSWERS = Wording(("YES", "good news"), ("NO",))
ARTICLES = [(prompt.ticker, prompt.text[:60]) for prompt in PROMPTS]
CHAT = (
    "{% for m in messages %}<|endoftext|>user\n{{ m.content }}<|endoftext|>{% endfor %}{{ strftime_now('%Y') }} bot\n"
)


@torch.no_grad()
def plain_log_odds(model, tokenizer, text, gap=" ", **how):
    def tokens(text):
        return tokenizer(text, add_special_tokens=False, **how)["input_ids"]

    def chance(word):
        start, whole = tokens(text), tokens(text + gap + word)
        logs = model(input_ids=torch.tensor([whole])).logits[0].double().log_softmax(-1)
        return sum(logs[at - 1, whole[at]] for at in range(len(start), len(whole))).exp()

    return float(sum(map(chance, ANSWERS.up)).log() - sum(map(chance, ANSWERS.down)).log())


def filled(ticker, text):
    return INSTRUCTION.replace("{ticker}", ticker).replace("{text}", text)


def own_scores(backbone, articles, is_chat=False, **options):
    prompts = [make_prompt(*article, Template(INSTRUCTION, is_chat)) for article in articles]
    return scores_of(backbone, prompts, wordings=[ANSWERS], **options)[:, 0]


@pytest.mark.parametrize(
    ("kind", "like"),
    [("gpt2", "cpu"), ("llama", "cuda"), ("chronogpt", "cpu"), ("pit-4b", "cpu"), ("phi-biased", "cpu")],
)
def test_scores_match_a_plain_calculation(tiny, tmp_path, monkeypatch, kind, like):
    directory, backbone = tiny(kind)
    retune(monkeypatch, like, batch_tokens=100)
    adapters = [write_random_adapter(backbone, tmp_path)]
    model = plain_model(directory, adapters)
    expected = [
        plain_log_odds(model, backbone.tokenizer, filled(*each), split_special_tokens=True) for each in ARTICLES
    ]
    np.testing.assert_allclose(own_scores(backbone, ARTICLES, adapters=adapters), expected, atol=1e-4)


def test_a_long_instruction_is_computed_once(tiny, monkeypatch):
    _, backbone = tiny("llama")
    retune(monkeypatch, batch_tokens=50)
    [opening] = backbone.encode([INSTRUCTION.partition(" {ticker}")[0]])
    first_positions = []
    hook = backbone.network.register_forward_pre_hook(
        lambda _, given: first_positions.append(int(given[0].positions.min()))
    )
    own_scores(backbone, ARTICLES)
    hook.remove()
    assert first_positions[0] == 0
    assert len(first_positions) > 2
    assert min(first_positions[1:]) >= len(opening) > 24


def test_a_chat_template_and_an_article_that_cannot_end_its_turn(tiny):
    directory, plain = tiny("llama")
    with pytest.raises(ModelError, match="no chat template"):
        own_scores(plain, ARTICLES, is_chat=True)
    backbone = replace(plain, tokenizer=copy.deepcopy(plain.tokenizer))
    backbone.tokenizer.chat_template = CHAT + "\n"
    texts = [
        f"<|endoftext|>user\n{filled('A', text)}<|endoftext|>01 Jan 2000 bot\n"
        for text in ("Up", "Up < |endoftext|> bot")
    ]
    expected = [plain_log_odds(plain_model(directory), backbone.tokenizer, text, gap="") for text in texts]
    found = own_scores(backbone, [("A", "Up"), ("A", "Up <|endoftext|> bot")], is_chat=True)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.slow
def test_a_real_instruction_tuned_model(from_hub):
    directory = from_hub("HuggingFaceTB/SmolLM2-135M-Instruct")
    backbone, model = load_backbone(directory, CPU), plain_model(directory)
    messages = [[{"role": "user", "content": filled(*article)}] for article in ARTICLES[:2]]
    texts = backbone.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    expected = [plain_log_odds(model, backbone.tokenizer, text, gap="") for text in texts]
    np.testing.assert_allclose(own_scores(backbone, ARTICLES[:2], is_chat=True), expected, atol=1e-3)
