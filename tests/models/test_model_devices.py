"""CUDA and MPS, as far as a CPU can stand in for them. The last test needs a real one."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
from models.model_kit import (
    CPU,
    PROMPTS,
    TEXTS,
    TRANSFORMERS,
    retune,
    scores_of,
    write_byte_tokenizer,
    write_transformers,
)

from benchmarks import gpu_checks
from benchmarks.model_texts import synthetic
from palm.models import devices, memory, placement
from palm.models.fitting import fit_adapter
from palm.models.loading import load_backbone
from palm.models.placement import choose_placement
from palm.models.prompts import Template, make_prompt
from palm.models.settings import FitSettings, ModelError
from palm.models.surprise import surprises

CUDA_13_KERNELS = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
OUT_OF_MEMORY = [
    torch.OutOfMemoryError("CUDA out of memory."),
    RuntimeError("MPS backend out of memory (MPS allocated: 17.9 GiB)"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


def plug_in(monkeypatch, cards, *, driver_works=True, mps=False):
    placement._advise.cache_clear()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_works)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: CUDA_13_KERNELS)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda index: cards[index])
    properties = [SimpleNamespace(major=major, total_memory=2**34) for major, _ in cards]
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda name: properties[torch.device(name).index or 0])
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)


@pytest.mark.parametrize(
    ("cards", "options", "expected", "advice"),
    [
        ([(9, 0)], {"mps": True}, ("cuda", "bfloat16"), None),
        ([(8, 9)], {}, ("cuda", "bfloat16"), None),  # an L40S runs the kernels of 8.6
        ([(13, 0)], {}, ("cuda", "bfloat16"), None),  # a later card compiles the portable code
        ([(7, 5), (7, 5)], {}, ("cuda", "float32"), None),
        ([], {"mps": True}, ("mps", "float32"), None),
        ([], {}, CPU, None),
        ([(9, 0)], {"driver_works": False}, CPU, "its driver cannot start CUDA"),
        ([(7, 0)], {}, CPU, "no kernels for its compute capability, 7.0"),
        ([(6, 1), (8, 0)], {}, ("cuda:1", "bfloat16"), "no kernels for its compute capability, 6.1"),
    ],
)
def test_the_best_device_that_works_is_chosen(tiny, monkeypatch, caplog, cards, options, expected, advice):
    directory, _ = tiny("gpt2")
    plug_in(monkeypatch, cards, **options)
    assert choose_placement(directory) == choose_placement(directory) == expected
    assert len(caplog.messages) == (1 if advice else 0)
    assert all(advice in message and "whl/cu126" in message for message in caplog.messages)


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/\n", {"memory.max": "2000"}, 2000),
        ("0::/slurm/job_7/step_0\n", {"slurm/job_7/memory.max": "3000", "slurm/job_7/step_0/memory.max": "max"}, 3000),
        ("5:cpu:/a\n4:memory:/docker/b\n", {"memory/memory.limit_in_bytes": "4000"}, 4000),
        ("4:memory:/\n", {"memory/memory.limit_in_bytes": "9223372036854771712"}, 9000),
        ("0::/user\n", {}, 9000),
    ],
)
def test_the_memory_is_that_of_the_container_or_job(tmp_path, monkeypatch, groups, files, expected):
    for name, content in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=9000))
    assert memory.total_memory() == expected


def watch(monkeypatch, backbone, observe):
    forward = backbone.network.forward

    def watched(batch):
        observe(batch)
        return forward(batch)

    monkeypatch.setattr(backbone.network, "forward", watched)


def probe(backbone):
    return np.concatenate(list(surprises(backbone, TEXTS[:9], ["unheard"] * 9)))


@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=["cuda", "mps", "cublas"])
def test_a_lack_of_memory_shrinks_a_batch_or_is_explained(tiny, tmp_path, monkeypatch, error):
    _, backbone = tiny("gpt2")
    scores, nats, sizes, room = scores_of(backbone), probe(backbone), [], 170

    def cramp(batch):
        sizes.append(len(batch.tokens))
        if len(batch.tokens) > room:
            raise error

    watch(monkeypatch, backbone, cramp)
    np.testing.assert_allclose(scores_of(backbone), scores, atol=1e-4)
    assert sizes[0] > room
    sizes, room = [], 40
    np.testing.assert_allclose(probe(backbone), nats, atol=1e-4)
    assert sizes[0] > room
    room = 1
    with pytest.raises(ModelError, match="too little memory"):
        scores_of(backbone)
    with pytest.raises(ModelError, match="too little memory for the prompt"):
        scores_of(backbone, [make_prompt("A", "News", Template(" ".join(TEXTS[:6]) + " {text}"))])
    with pytest.raises(ModelError, match="lower batch or tokens"):
        fit_adapter(backbone, TEXTS, TEXTS, FitSettings(steps=1), tmp_path)


def test_cudnn_attention_is_off_only_while_we_compute(tiny, tmp_path, monkeypatch):
    _, backbone = tiny("gpt2")
    seen = set()
    watch(monkeypatch, backbone, lambda batch: seen.add(torch.backends.cuda.cudnn_sdp_enabled()))
    scores_of(backbone, PROMPTS)
    probe(backbone)
    fit_adapter(backbone, TEXTS, TEXTS, FitSettings(steps=1), tmp_path)
    assert seen == {False}
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_a_mac_meets_few_shapes_however_long_the_job(tiny, tmp_path, monkeypatch):
    _, backbone = tiny("gpt2")
    articles, shapes = synthetic(600, 5, 90), []
    retune(monkeypatch, "mps")
    watch(monkeypatch, backbone, lambda batch: shapes.append((len(batch.tokens), len(batch.reads), batch.shapes)))
    fit_adapter(backbone, [text for _, text in articles], TEXTS[:2], FitSettings(steps=100), tmp_path)
    assert len(set(shapes)) <= 20
    shapes.clear()
    scores_of(backbone, [make_prompt(*article) for article in articles], readout="first-token")
    nodes, reads, rectangles = map(set, zip(*shapes, strict=True))
    assert len(shapes) > 50
    assert max(len(nodes), len(reads), len(rectangles)) <= 8


def test_a_rounded_row_stays_within_the_positions_that_a_model_has(tmp_path, monkeypatch):
    model_type, sizes = TRANSFORMERS["gpt2-relu"]  # runs through transformers, on the rows themselves
    write_transformers(tmp_path, model_type, sizes | {"n_positions": 100})
    write_byte_tokenizer(tmp_path)
    backbone, long = load_backbone(tmp_path, CPU), " ".join(TEXTS)

    def score_and_loss():
        fitted = fit_adapter(backbone, [long], [long], FitSettings(steps=1), tmp_path / "adapter")
        return scores_of(backbone, [make_prompt("A", long)]).item(), fitted.loss_after

    unrounded = score_and_loss()
    retune(monkeypatch, "mps")
    assert score_and_loss() == pytest.approx(unrounded, abs=1e-4)


def test_a_mac_hands_its_buffers_back_now_and_then(monkeypatch):
    calls = []
    monkeypatch.setattr(torch.mps, "empty_cache", lambda: calls.append(n_passes))
    for n_passes in range(1, 150):
        devices.tidy(torch.device("mps"), n_passes)
        devices.tidy(torch.device("cpu"), n_passes)
    assert calls == [64, 128]


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("kind", gpu_checks.SIZES)
def test_a_real_gpu_computes_what_the_cpu_does(tmp_path, kind):
    device = choose_placement(tmp_path, precision="float32").device
    assert [check for check in gpu_checks.check(kind, device, tmp_path) if not check.holds] == []
