"""Adapters: sets of low-rank updates by projection name, and the peft directories that hold them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors.torch import save

from palm.models.files import read_mapping, read_tensors, reading
from palm.models.networks.base import Network
from palm.models.projection import Update
from palm.models.settings import FitSettings, ModelError

Adapter = dict[str, Update]
Chain = dict[str, tuple[Update, ...]]

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
KEY = "base_model.model.{}.lora_{}.weight"
AUTHORS_NAMES = {"c_proj", "c_fc", "q_proj", "v_proj", "up_proj"}  # what the paper's code adapts, in any suite
VARIANTS = ("use_dora", "use_rslora", "rank_pattern", "alpha_pattern", "alora_invocation_tokens", "layer_replication")


def new_adapter(network: Network, settings: FitSettings) -> Adapter:
    """A ~ Normal(0, 0.01²) and B = 0, so that it changes nothing yet. Drawn on the CPU: the same on every device."""
    generator = torch.Generator().manual_seed(settings.seed)
    adapter = {}
    for name, layer in network.projections().items():
        if _is_chosen(name, settings.projections):
            a = 0.01 * torch.randn(settings.rank, layer.in_features, generator=generator, dtype=torch.float32)
            b = a.new_zeros(layer.out_features, settings.rank)
            adapter[name] = Update(a.to(network.device), b.to(network.device), settings.scale)
    if not adapter:
        raise ModelError(f"this model has no projections to adapt under projections={settings.projections!r}")
    return adapter


def _is_chosen(name: str, choice: str) -> bool:
    if choice == "all":
        return True
    if choice == "authors":
        return name.split(".")[-1] in AUTHORS_NAMES
    is_attention = "attn" in name or "attention" in name
    if choice == "attention":
        return is_attention
    return not is_attention  # feed-forward


@contextmanager
def adapted(network: Network, chain: Chain, trained: Adapter | None = None) -> Iterator[None]:
    """Within the block, the network computes with these updates."""
    layers = network.projections()
    try:
        for name, layer in layers.items():
            layer.frozen = chain.get(name, ())
            layer.trained = trained.get(name) if trained else None
        yield
    finally:
        for layer in layers.values():
            layer.frozen, layer.trained = (), None


def read_chain(network: Network, directories: Sequence[Path]) -> Chain:
    """The updates of several adapters, each fitted on top of those before it. They simply add."""
    chain: Chain = {}
    for directory in directories:
        for name, update in read_adapter(network, directory).items():
            chain[name] = (*chain.get(name, ()), update)
    return chain


def read_adapter(network: Network, directory: Path) -> Adapter:
    config = read_mapping(directory / CONFIG)
    tensors = read_tensors(directory / WEIGHTS, network.device, torch.float32)
    adapter = {}
    with reading(directory):
        if config["peft_type"] != "LORA" or any(config.get(variant) for variant in VARIANTS):
            raise ValueError("only plain LoRA adapters are supported")
        for name, layer in network.projections().items():
            if KEY.format(name, "A") not in tensors:
                continue
            a = tensors.pop(KEY.format(name, "A"))
            b = tensors.pop(KEY.format(name, "B"))
            rank = config["r"]
            if a.shape != (rank, layer.in_features) or b.shape != (layer.out_features, rank):
                raise ValueError(f"it was fitted on another model: its update does not have the shape of {name}")
            adapter[name] = Update(a, b, config["lora_alpha"] / rank)
        if tensors:
            raise ValueError(f"it was fitted on another model: this one has no place for {min(tensors)}")
    return adapter


def write_adapter(network: Network, adapter: Adapter, settings: FitSettings, directory: Path, base_name: str) -> None:
    from peft import LoraConfig  # takes seconds to import, and scoring has no need of it

    # Names within a layer, parent included: c_proj alone would name both an attention and a feed-forward projection.
    targets = sorted({re.sub(r"^.*?\.\d+\.", "", name) for name in adapter})
    config = LoraConfig(
        base_model_name_or_path=base_name,
        task_type="CAUSAL_LM" if network.in_transformers else None,
        r=settings.rank,
        lora_alpha=settings.alpha,
        target_modules=targets,
        fan_in_fan_out=network.stored_transposed,
        inference_mode=True,
    ).to_dict()
    tensors = {}
    for name, update in adapter.items():
        tensors[KEY.format(name, "A")] = update.a.detach().cpu().contiguous()
        tensors[KEY.format(name, "B")] = update.b.detach().cpu().contiguous()
    directory.mkdir(parents=True, exist_ok=True)
    (directory / WEIGHTS).write_bytes(save(tensors, metadata={"format": "pt"}))
    # peft keeps the targets in a set, whose order changes from one process to the next.
    (directory / CONFIG).write_text(json.dumps(config | {"target_modules": targets}, indent=2, sort_keys=True) + "\n")
