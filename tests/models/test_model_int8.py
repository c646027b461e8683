"""int8 against float32: on one hard product, on tiny random networks and on real weights."""

import numpy as np
import pytest
import torch
from models.encoder_kit import in_order, write_classifier
from models.model_kit import CPU, TEXTS, scores_of

from benchmarks.model_checkpoints import write_random_adapter
from palm.models import int8
from palm.models.loading import load_backbone
from palm.models.prompts import make_prompt
from palm.models.whole_texts import class_probabilities

PROMPTS = [make_prompt("AAL", text) for text in TEXTS[:32]]


def agreement(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_a_product_survives_inputs_that_dwarf_the_others_by_either_route(monkeypatch):
    generator = torch.Generator().manual_seed(0)
    weight, bias, x = (torch.randn(shape, generator=generator) for shape in ((40, 96), (40,), (300, 96)))
    x[:, 3] += 500
    x[:, 7] *= 30
    weight[:, 7] /= 30
    true = x.double() @ weight.double().T + bias
    results = []
    for has_kernel in {int8.has_kernel(), False}:
        monkeypatch.setattr(int8, "has_kernel", lambda has_kernel=has_kernel: has_kernel)
        results.append(int8.Int8Product(weight, bias, int8.Rounder(x[:100], [weight]))(x))
    error = (results[0] - true).std() / true.std(0).mean()
    assert 1e-4 < error < 0.02  # one scale for each row would give 1
    torch.testing.assert_close(results[0], results[-1], rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "chronogpt", "pit-4b", "phi-biased"])
def test_each_architecture_with_an_adapter_and_float32_afterwards(tiny, tmp_path, kind):
    _, backbone = tiny(kind)
    options = {"adapters": [write_random_adapter(backbone, tmp_path)]}
    before = scores_of(backbone, PROMPTS, **options)
    rounded = scores_of(backbone.at("int8"), PROMPTS, **options)
    assert agreement(rounded, before) > 0.99 and (rounded != before).all()
    np.testing.assert_array_equal(scores_of(backbone, PROMPTS, **options), before)


def test_a_classifier(tmp_path):
    backbone = load_backbone(write_classifier(tmp_path, "bert"), CPU, any_kind=True)
    exact, rounded = (in_order(class_probabilities(each, TEXTS))[:, 0] for each in (backbone, backbone.at("int8")))
    assert agreement(rounded, exact) > 0.99 and (rounded != exact).any()


@pytest.mark.slow
def test_real_scores_and_a_small_adapters_change_to_them_survive(from_hub, tmp_path):
    exact = load_backbone(from_hub("distilbert/distilgpt2"), CPU)
    adapters = [write_random_adapter(exact, tmp_path, size=0.1)]
    base, adapted, rounded_base, rounded_adapted = (
        scores_of(backbone, PROMPTS, adapters=chain)
        for backbone in (exact, exact.at("int8"))
        for chain in ([], adapters)
    )
    assert agreement(rounded_base, base) > 0.997
    assert agreement(rounded_adapted - rounded_base, adapted - base) > 0.9
