"""Write checkpoints with random weights in the published suites' own file layouts. Their scores mean nothing.

python -m benchmarks.model_checkpoints chronogpt /tmp/chronogpt
"""

import io
import json
import math
import zlib
from collections.abc import Iterable
from pathlib import Path

import click
import sentencepiece
import torch
from transformers import AutoTokenizer

Shapes = dict[str, tuple[int, ...]]

CHRONOGPT = {"vocab_size": 50304, "num_layers": 52, "num_heads": 12, "model_dim": 1536}
PIT = {"model_type": "pit", "vocab_size": 50304, "n_layer": 20, "n_head": 32, "n_embd": 4096}
SUITES: dict[str, dict] = {
    "chronogpt": CHRONOGPT | {"model_type": "ChronoGPT"},
    "chronogpt-instruct": CHRONOGPT,
    "datedgpt": {
        "model_type": "llama",
        "architectures": ["LlamaForCausalLM"],
        "vocab_size": 32000,
        "num_hidden_layers": 24,
        "num_attention_heads": 16,
        "hidden_size": 2048,
        "intermediate_size": 5504,
        "max_position_embeddings": 2048,
        "tie_word_embeddings": False,
    },
    "pit-1b": PIT | {"n_layer": 52, "n_head": 12, "n_embd": 1536},
    "pit-4b": PIT,
}


def write_checkpoint(suite: str, directory: Path, **sizes: int) -> Path:
    """The config and weights of a suite, at full size unless `sizes` replaces entries of its config."""
    config = SUITES[suite] | sizes
    directory.mkdir(parents=True, exist_ok=True)
    if suite != "chronogpt-instruct":  # Instruct is only known to have config.pt
        (directory / "config.json").write_text(json.dumps(config))
    if suite.startswith("chronogpt"):
        torch.save(config, directory / "config.pt")
        weights = {key: _random(key, shape) for key, shape in _chronogpt_shapes(config).items()}
        torch.save(weights, directory / "pytorch_model.bin")
    elif suite == "datedgpt":
        _stream_safetensors(directory / "model.safetensors", _llama_shapes(config), torch.bfloat16)
    else:
        _stream_safetensors(directory / "model.safetensors", _pit_shapes(config), torch.float32)
    return directory


def write_sentencepiece(directory: Path, texts: Iterable[str], size: int) -> None:
    """A Llama-style tokenizer trained on the texts, with no tokenizer.json, as in some DatedGPT repositories."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        byte_fallback=True,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    (directory / "tokenizer.model").write_bytes(model.getvalue())
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, "add_eos_token": False}
    (directory / "tokenizer_config.json").write_text(json.dumps(config))


def _layer_shapes(prefix: str, layers: int, d: int) -> Shapes:
    layer = {f"attn.{name}": (d, d) for name in ("c_q", "c_k", "c_v", "c_proj")}
    layer |= {"mlp.c_fc": (4 * d, d), "mlp.c_proj": (d, 4 * d)}
    return {f"{prefix}.{index}.{name}.weight": shape for index in range(layers) for name, shape in layer.items()}


def _chronogpt_shapes(config: dict) -> Shapes:
    layers, d = config["num_layers"], config["model_dim"]
    tables = ["embed", "lm_head", *(f"value_embeds.embed.{index}" for index in range(3))]
    shapes: Shapes = {f"{name}.weight": (config["vocab_size"], d) for name in tables}
    shapes |= {f"blocks.{index}.{name}": (2,) for index in range(layers) for name in ("lambdas", "attn.lambdas")}
    return shapes | {"skip_weights": (layers // 2,)} | _layer_shapes("blocks", layers, d)


def _pit_shapes(config: dict) -> Shapes:
    tables = dict.fromkeys(("transformer.wte.weight", "lm_head.weight"), (config["vocab_size"], config["n_embd"]))
    return tables | _layer_shapes("transformer.h", config["n_layer"], config["n_embd"])


def _llama_shapes(config: dict) -> Shapes:
    d, inner, table = config["hidden_size"], config["intermediate_size"], (config["vocab_size"], config["hidden_size"])
    layer: Shapes = {f"self_attn.{name}_proj": (d, d) for name in "qkvo"}
    layer |= {"mlp.gate_proj": (inner, d), "mlp.up_proj": (inner, d), "mlp.down_proj": (d, inner)}
    layer |= {"input_layernorm": (d,), "post_attention_layernorm": (d,)}
    layers = range(config["num_hidden_layers"])
    shapes = {f"model.layers.{index}.{name}.weight": shape for index in layers for name, shape in layer.items()}
    return shapes | {"model.embed_tokens.weight": table, "model.norm.weight": (d,), "lm_head.weight": table}


def _random(key: str, shape: tuple[int, ...]) -> torch.Tensor:
    """Seeded by the key, with PIT's tied tables equal, and scaled so that activations stay near 1."""
    generator = torch.Generator().manual_seed(zlib.crc32(key.replace("transformer.wte", "lm_head").encode()))
    tensor = torch.empty(shape)
    bound = math.sqrt(3 / shape[-1])
    return tensor.uniform_(*((-bound, bound) if len(shape) == 2 else (0.5, 1.0)), generator=generator)


def _stream_safetensors(path: Path, shapes: Shapes, dtype: torch.dtype) -> None:
    """One tensor at a time: the library's writer wants all of PIT-4B's 17.75 GB in memory."""
    header, start = {"__metadata__": {"format": "pt"}}, 0
    for key, shape in shapes.items():
        end = start + math.prod(shape) * dtype.itemsize
        header[key] = {"dtype": "F32" if dtype.itemsize == 4 else "BF16", "shape": shape, "data_offsets": [start, end]}
        start = end
    encoded = json.dumps(header).encode()
    encoded += b" " * (-len(encoded) % 8)
    with path.open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        for key, shape in shapes.items():
            file.write(_random(key, shape).to(dtype).view(torch.uint8).numpy())


@click.command(help=__doc__)
@click.argument("suite", type=click.Choice(list(SUITES)))
@click.argument("directory", type=click.Path(path_type=Path))
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="News to train DatedGPT's tokenizer on.")
def main(suite: str, directory: Path, data: Path | None) -> None:
    from benchmarks.model_texts import read_news

    write_checkpoint(suite, directory)
    if suite == "datedgpt":
        texts = [text for kind in ("headlines", "summaries") for _, text in read_news(data, kind).articles]
        write_sentencepiece(directory, texts, SUITES[suite]["vocab_size"])
    elif suite.startswith("pit"):
        AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(directory)


if __name__ == "__main__":
    main()
