"""BERT, RoBERTa and DistilBERT, as in MiniLM, FinBERT, FinText and TimeLMs: one network under three sets of names."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from palm.models.files import Config, Weights
from palm.models.fusing import fusible
from palm.models.kinds import class_labels
from palm.models.networks.base import embedding
from palm.models.networks.encoder import Encoder
from palm.models.projection import Projection
from palm.models.text_batches import PackedTexts

STANDARD = {
    "hidden_act": "gelu",
    "activation": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "add_cross_attention": False,
}
DISTILBERT_SIZES = {
    "hidden_size": "dim",
    "intermediate_size": "hidden_dim",
    "num_hidden_layers": "n_layers",
    "num_attention_heads": "n_heads",
}

# The checkpoints' names for our modules: outside the layers, and within one (BERT's and RoBERTa's, then DistilBERT's).
EMBEDDING_NAMES = {
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.LayerNorm": "norm",
}
LAYER_NAMES = {
    "attention.self.query": "q",
    "attention.self.key": "k",
    "attention.self.value": "v",
    "attention.output.dense": "attended",
    "attention.output.LayerNorm": "attended_norm",
    "intermediate.dense": "up",
    "output.dense": "down",
    "output.LayerNorm": "down_norm",
    "attention.q_lin": "q",
    "attention.k_lin": "k",
    "attention.v_lin": "v",
    "attention.out_lin": "attended",
    "sa_layer_norm": "attended_norm",
    "ffn.lin1": "up",
    "ffn.lin2": "down",
    "output_layer_norm": "down_norm",
}
OLD_NORM_NAMES = {"gamma": "weight", "beta": "bias"}


class Classifier(NamedTuple):
    """A classifier's two layers on the state of the first token, by the checkpoint's names."""

    hidden: str
    activation: Callable[[Tensor], Tensor]
    output: str


CLASSIFIERS = {
    "bert": Classifier("pooler.dense", torch.tanh, "classifier"),
    "roberta": Classifier("classifier.dense", torch.tanh, "classifier.out_proj"),
    "distilbert": Classifier("pre_classifier", torch.relu, "classifier"),
}


class Block(nn.Module):
    def __init__(self, config: Config, eps: float) -> None:
        super().__init__()
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.heads, self.eps = config["num_attention_heads"], eps
        self.qkv = Projection(width, 3 * width, bias=True)
        self.attended = Projection(width, width, bias=True)
        self.up = Projection(width, inner, bias=True)
        self.down = Projection(inner, width, bias=True)
        self.attended_norm, self.down_norm = nn.LayerNorm(width, eps), nn.LayerNorm(width, eps)

    def forward(self, x: Tensor, batch: PackedTexts, dtype: torch.dtype, only_firsts: bool) -> Tensor:
        attended = batch.attend(self.qkv(x).unflatten(1, (3, self.heads, -1)), only_firsts=only_firsts)
        if only_firsts:
            x = x.index_select(0, batch.firsts)
        x = _add_and_norm(x, self.attended(attended), self.attended_norm.weight, self.attended_norm.bias, self.eps)
        fed = self.down(self.up.then_gelu(x.to(dtype), approximate="none"))
        return _add_and_norm(x, fed, self.down_norm.weight, self.down_norm.bias, self.eps)


@fusible
def _add_and_norm(x: Tensor, y: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    """Overwrites x: an encoder never has a backward pass."""
    return layer_norm(x.add_(y), weight.shape, weight, bias, eps)


class Bert(Encoder):
    def __init__(self, config: Config, *, is_classifier: bool) -> None:
        super().__init__()
        self.family, self.is_classifier = config["model_type"], is_classifier
        if self.family == "distilbert":
            config = config | {ours: config[theirs] for ours, theirs in DISTILBERT_SIZES.items()}
        width, eps = config["hidden_size"], config.get("layer_norm_eps", 1e-12)
        # RoBERTa counts positions from after the id of its padding token.
        self.first_position = config.get("pad_token_id", 1) + 1 if self.family == "roberta" else 0
        self.context = config["max_position_embeddings"] - self.first_position
        self.words = embedding(config["vocab_size"], width)
        self.positions = embedding(config["max_position_embeddings"], width)
        self.segments = None if self.family == "distilbert" else embedding(config.get("type_vocab_size", 2), width)
        self.norm = nn.LayerNorm(width, eps)
        self.layers: Any = nn.ModuleList(Block(config, eps) for _ in range(config["num_hidden_layers"]))
        if is_classifier:
            self.head_hidden = Projection(width, width, bias=True)
            self.head_output = Projection(width, len(class_labels(config)), bias=True)

    @staticmethod
    def recognises(config: Config) -> bool:
        return config.get("model_type") in CLASSIFIERS and all(config.get(k, v) == v for k, v in STANDARD.items())

    def arrange(self, weights: Weights) -> Weights:
        """Each layer's three projections for attention become one. The heads of other tasks are left out."""
        names = EMBEDDING_NAMES
        if self.is_classifier:
            names = names | {
                CLASSIFIERS[self.family].hidden: "head_hidden",
                CLASSIFIERS[self.family].output: "head_output",
            }
        arranged = {}
        for key, tensor in weights.items():
            module, _, part = key.removeprefix(f"{self.family}.").rpartition(".")
            part = OLD_NORM_NAMES.get(part, part)
            if in_layer := re.fullmatch(r"(?:encoder|transformer)\.layer\.(\d+)\.(.+)", module):
                number, name = in_layer.groups()
                arranged[f"layers.{number}.{LAYER_NAMES.get(name, name)}.{part}"] = tensor
            elif module in names:
                arranged[f"{names[module]}.{part}"] = tensor
        for number in range(len(self.layers)):
            for part in ("weight", "bias"):
                three = [arranged.pop(f"layers.{number}.{name}.{part}") for name in "qkv"]
                arranged[f"layers.{number}.qkv.{part}"] = torch.cat(three)
        return arranged

    def token_states(self, batch: PackedTexts) -> Tensor:
        return self._encode(batch, only_firsts=False)

    def forward(self, batch: PackedTexts) -> Tensor:
        hidden = self.head_hidden(self._encode(batch, only_firsts=True))
        return self.head_output(CLASSIFIERS[self.family].activation(hidden))

    def _encode(self, batch: PackedTexts, *, only_firsts: bool) -> Tensor:
        """Past the last attention, a classifier needs only the first token of each text."""
        x = self.words(batch.tokens) + self.positions(batch.positions + self.first_position)
        if self.segments is not None:
            x += self.segments.weight[0]
        x = self.norm(x)
        for block in self.layers:
            x = block(x, batch, self.dtype, only_firsts=only_firsts and block is self.layers[-1])
        return x
