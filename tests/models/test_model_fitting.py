import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from models.model_kit import CPU, TEXTS, VOCABULARY, plain_model, retune, scores_of
from peft import PeftModel, get_peft_model_state_dict
from safetensors.torch import load_file

from benchmarks import model_baselines
from benchmarks.model_checkpoints import write_random_adapter
from palm.models import fitting
from palm.models.adapters import new_adapter, write_adapter
from palm.models.fitting import draw_batches, fit_adapter
from palm.models.loading import load_backbone
from palm.models.placement import Placement
from palm.models.settings import FitSettings, ModelError

SEEN, UNSEEN = TEXTS[:50], TEXTS[50:]


def check_against_peft(directory, backbone, folder, settings, chain=()):
    """Both sides start from the same adapter and read the same batches; losses and final weights must agree."""
    losses = []
    fit_adapter(backbone, SEEN, UNSEEN, settings, folder / "ours", adapters=chain, on_step=losses.append)
    write_adapter(backbone.network, new_adapter(backbone.network, settings), settings, folder / "start", "")
    model = plain_model(directory, chain)
    if chain:
        model = model.merge_and_unload()
    model = PeftModel.from_pretrained(model, folder / "start", is_trainable=True).eval()
    batches = [[SEEN[index] for index in drawn] for drawn in draw_batches(len(SEEN), settings)]
    np.testing.assert_allclose(
        losses, list(model_baselines.fit(model, backbone.tokenizer, batches, settings)), atol=1e-3
    )
    ours = load_file(folder / "ours" / "adapter_model.safetensors")
    torch.testing.assert_close(ours, get_peft_model_state_dict(model), atol=1e-3, rtol=0)
    assert max(tensor.abs().max() for key, tensor in ours.items() if "lora_B" in key) > 0.01


@pytest.mark.parametrize("kind", ["gpt2", "llama", "datedgpt", "chronogpt", "pit-4b", "gemma2-capped", "gpt2-relu"])
def test_fitting_matches_a_plain_peft_loop(tiny, tmp_path, kind):
    check_against_peft(*tiny(kind), tmp_path, FitSettings(steps=20, rate=3e-3, tokens=24))


def test_fitting_matches_with_padding_in_the_loss_and_logits_in_pieces(tiny, tmp_path, monkeypatch):
    retune(monkeypatch, logits=7 * VOCABULARY)
    settings = FitSettings(steps=20, rate=3e-3, rank=3, alpha=1, batch=3, projections="authors", padding_in_loss=True)
    check_against_peft(*tiny("gpt2"), tmp_path, settings)


@pytest.mark.parametrize(("kind", "device"), [("chronogpt", "cuda"), ("llama", "mps"), ("gpt2-relu", "cuda")])
def test_fitting_matches_in_the_rounded_sizes_of_a_gpu(tiny, tmp_path, monkeypatch, kind, device):
    retune(monkeypatch, device)
    directory, backbone = tiny(kind)
    chain = [write_random_adapter(backbone, tmp_path / "parent", rank=3)]
    check_against_peft(directory, backbone, tmp_path, FitSettings(steps=20, rate=3e-3, batch=3), chain)


def test_fitting_on_top_of_an_adapter_matches_on_every_route(routed_gpt2, tmp_path):
    directory, backbone = routed_gpt2
    chain = [write_random_adapter(backbone, tmp_path / "parent")]
    check_against_peft(directory, backbone, tmp_path, FitSettings(steps=20, rate=3e-3), chain)


def test_held_out_losses_are_the_mean_over_tokens_without_and_with_the_adapter(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "HELD_OUT_TOKENS", 50)
    directory, backbone = tiny("datedgpt")
    result = fit_adapter(backbone, SEEN, UNSEEN, FitSettings(steps=20, rate=1e-2), tmp_path)
    rows = [torch.tensor([backbone.tokenizer(text)["input_ids"]]) for text in UNSEEN]
    assert rows[0][0, 0] == backbone.tokenizer.bos_token_id
    for loss, model in (
        (result.loss_before, plain_model(directory)),
        (result.loss_after, plain_model(directory, [tmp_path])),
    ):
        each = [model(input_ids=row, labels=row).loss.item() for row in rows]
        assert loss == pytest.approx(np.average(each, weights=[row.numel() - 1 for row in rows]), abs=1e-4)
    assert result.loss_after < result.loss_before - 0.1
    assert result.chance_loss == math.log(VOCABULARY)


@pytest.mark.slow
def test_real_weights_learn_from_text_like_the_held_out_text(from_hub, tmp_path):
    backbone = load_backbone(from_hub("distilbert/distilgpt2"), CPU)
    result = fit_adapter(backbone, SEEN, UNSEEN, FitSettings(steps=10, rate=3e-3), tmp_path)
    assert result.loss_after < result.loss_before - 0.1 < result.chance_loss


def test_fitting_in_bfloat16_keeps_the_adapter_in_float32_and_follows_float32(tiny, tmp_path):
    directory, backbone = tiny("pit-4b")
    settings = FitSettings(steps=15, rate=1e-2)
    full = fit_adapter(backbone, SEEN, UNSEEN, settings, tmp_path)
    half = fit_adapter(load_backbone(directory, Placement("cpu", "bfloat16")), SEEN, UNSEEN, settings, tmp_path)
    assert half.loss_after == pytest.approx(full.loss_after, abs=0.03)
    assert half.loss_after < half.loss_before - 0.1
    assert {tensor.dtype for tensor in load_file(tmp_path / "adapter_model.safetensors").values()} == {torch.float32}


def test_fitting_leaves_the_backbone_and_the_global_generator_as_they_were(tiny, tmp_path):
    _, backbone = tiny("gpt2")
    weights = {key: tensor.clone() for key, tensor in backbone.network.state_dict().items()}
    scores, state = scores_of(backbone), torch.get_rng_state()
    fit_adapter(backbone, SEEN, UNSEEN, FitSettings(steps=3, rate=1e-2), tmp_path)

    def interrupt(loss):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_adapter(backbone, SEEN, UNSEEN, FitSettings(rate=1e-2), tmp_path / "stopped", on_step=interrupt)
    assert not (tmp_path / "stopped").exists()
    torch.testing.assert_close(backbone.network.state_dict(), weights, atol=0, rtol=0)
    assert all(parameter.grad is None for parameter in backbone.network.parameters())
    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_array_equal(scores_of(backbone), scores)


@pytest.mark.slow
def test_another_process_writes_the_same_bytes_and_prints_nothing(tiny, tmp_path):
    directory, backbone = tiny("gpt2")
    program = f"""
from pathlib import Path
import torch
from palm.models import fitting, loading, placement, settings
torch.set_num_threads({torch.get_num_threads()})
backbone = loading.load_backbone(Path({str(directory)!r}), placement.Placement("cpu", "float32"))
folder = Path({str(tmp_path / "there")!r})
fitting.fit_adapter(backbone, {SEEN}, {UNSEEN}, settings.FitSettings(steps=4), folder, base_name="tiny")
"""
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    for name, seed in (("here", 0), ("reseeded", 1)):
        fit_adapter(backbone, SEEN, UNSEEN, FitSettings(steps=4, seed=seed), tmp_path / name, base_name="tiny")
    here, there, reseeded = (
        {p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("here", "there", "reseeded")
    )
    assert here == there != reseeded
    assert here.keys() == {"adapter_config.json", "adapter_model.safetensors"}
    assert json.loads(here["adapter_config.json"])["base_model_name_or_path"] == "tiny"


def test_only_the_drawn_texts_are_read(tiny, tmp_path):
    settings = FitSettings(steps=2)
    drawn = {index for batch in draw_batches(500_000, settings) for index in batch}
    pool = [TEXTS[0] if index in drawn else None for index in range(500_000)]
    assert math.isfinite(fit_adapter(tiny("gpt2")[1], pool, UNSEEN, settings, tmp_path).loss_after)


@pytest.mark.parametrize("steps", [1, 2, 10])
def test_very_short_runs_work(tiny, tmp_path, steps):
    losses = []
    result = fit_adapter(
        tiny("gpt2")[1], SEEN, SEEN, FitSettings(steps=steps, rate=1e-2), tmp_path, on_step=losses.append
    )
    assert len(losses) == steps
    assert result.loss_after < result.loss_before


def test_texts_with_nothing_to_predict_teach_nothing(tiny, tmp_path):
    result = fit_adapter(tiny("gpt2")[1], ["", "a"], UNSEEN, FitSettings(steps=3), tmp_path)
    assert result.loss_after == pytest.approx(result.loss_before, abs=1e-5)


@pytest.mark.parametrize(
    ("texts", "held_out", "rate", "message"),
    [
        ([], UNSEEN, 1e-4, "at least one text"),
        (SEEN, [], 1e-4, "one to hold out"),
        (SEEN, ["a"], 1e-4, "too short"),
        (SEEN, UNSEEN, 1e30, "rate is too high"),
    ],
)
def test_refusals_write_nothing(tiny, tmp_path, texts, held_out, rate, message):
    with pytest.raises(ModelError, match=message):
        fit_adapter(tiny("gpt2")[1], texts, held_out, FitSettings(steps=5, rate=rate), tmp_path / "adapter")
    assert not (tmp_path / "adapter").exists()
