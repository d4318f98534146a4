"""The cross-encoder: a second look at the few pairs of which the comparer is unsure.

It is DeBERTa-v3-xsmall (He et al., 2021), trained for entailment by its publisher, plus Camer's own low-rank adapter.
The hub has no ONNX copy that an adapter could be added to, so the model is implemented here in NumPy.
training/adapting.py fits the adapter, and has the same computation in PyTorch.
"""

import logging
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from threadpoolctl import ThreadpoolController
from tokenizers import Tokenizer

from camer_integrations.common import forks
from camer_integrations.errors import ModelError
from camer_integrations.models import shipped
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.hub import fetch
from camer_integrations.models.shipped import Arrays

_log = logging.getLogger(__name__)
_loading = threading.Lock()

REPOSITORY, REVISION = "cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24"
WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
ANSWERS = ("repeats", "changes", "corrects", "forgets")
LAYERS, HEADS = 12, 6
# DeBERTa groups distances between tokens into buckets only beyond 128, so with this limit no bucketing is needed.
MAX_TOKENS = 96
WORDS = "deberta.embeddings.word_embeddings.weight"
SCALE = (3 * 64) ** -0.5  # three kinds of attention score, each over 64 dimensions
_ZERO_DISTANCE_ROW = 256  # the row of the relative position table for a distance of zero


def download() -> Path:
    """Download the base model unless it is cached, and return its folder."""
    fetch(REPOSITORY, REVISION, TOKENIZER)
    return fetch(REPOSITORY, REVISION, WEIGHTS).parent


def load_cross_encoder() -> "CrossEncoder | None":
    """One copy serves the whole process. None if it cannot be downloaded."""
    with _loading:
        return _load_once()


@cache
def _load_once() -> "CrossEncoder | None":
    try:
        return CrossEncoder(download(), shipped.arrays("adapter"))
    except ModelError as error:
        _log.warning("Going on without the cross-encoder, so fewer changes will be noticed. %s", error)
        return None


def tokenizer_in(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer


def base_weights(folder: Path) -> Arrays:
    """Load every weight except the word embeddings, which are most of the file and are read row by row instead.

    Each layer's queries and keys for the relative distances do not depend on the text, so they are computed here.
    """
    with safe_open(folder / WEIGHTS, "numpy") as file:
        names: list[str] = file.keys()
        weights = {
            name.removeprefix("deberta.").removeprefix("encoder."): file.get_tensor(name)
            for name in names
            if name != WORDS
        }
    near = weights["rel_embeddings.weight"][_ZERO_DISTANCE_ROW - MAX_TOKENS : _ZERO_DISTANCE_ROW + MAX_TOKENS]
    distances = _layer_norm(weights, "LayerNorm", near)
    for layer in range(LAYERS):
        for role in ("query", "key"):
            projected = _linear(weights, f"layer.{layer}.attention.self.{role}_proj", distances)
            weights[f"layer.{layer}.distance_{role}"] = np.ascontiguousarray(_split_heads(projected))
    return weights


class CrossEncoder:
    def __init__(self, folder: Path, adapter: Arrays) -> None:
        self._tokenizer, self._weights = tokenizer_in(folder), base_weights(folder)
        self._words, self._libraries = safe_open(folder / WEIGHTS, "numpy").get_slice(WORDS), ThreadpoolController()
        self.in_child()
        forks.watch(self)
        # Merge the low-rank adapter into the base weights.
        for name in (name.removesuffix(".down") for name in adapter if name.endswith(".down")):
            self._weights[f"{name}.weight"] += adapter[f"{name}.up"] @ adapter[f"{name}.down"]
        self._weights |= {name: adapter[name] for name in ("answers.weight", "answers.bias")}

    def in_child(self) -> None:
        """Make a new lock. This also runs after a fork, since the thread that held the old lock may be gone."""
        self._lock = threading.Lock()

    def logits(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """For each pair of a memory and a later text, a logit for each of `ANSWERS`."""
        # On one thread: where other workers share the cores, BLAS's threads spend their time waiting for each other.
        with self._lock, self._libraries.limit(limits=1, user_api="blas"):
            return np.array([self._run(self._tokenizer.encode(*pair).ids) for pair in pairs], np.float32)

    def _run(self, ids: list[int]) -> Vectors:
        weights = self._weights
        tokens = np.concatenate([self._words[token : token + 1] for token in ids])
        tokens = _layer_norm(weights, "embeddings.LayerNorm", tokens)
        for layer in (f"layer.{number}" for number in range(LAYERS)):
            mixed = _linear(weights, f"{layer}.attention.output.dense", self._attention(layer, tokens))
            tokens = _layer_norm(weights, f"{layer}.attention.output.LayerNorm", tokens + mixed)
            wide = _gelu(_linear(weights, f"{layer}.intermediate.dense", tokens))
            tokens = _layer_norm(
                weights, f"{layer}.output.LayerNorm", tokens + _linear(weights, f"{layer}.output.dense", wide)
            )
        return _linear(weights, "answers", _gelu(_linear(weights, "pooler.dense", tokens[0])))

    def _attention(self, layer: str, tokens: Vectors) -> Vectors:
        """DeBERTa's disentangled attention: it adds content-to-content, content-to-distance and distance-to-content
        scores.
        """
        weights, count = self._weights, len(tokens)
        queries, keys, values = (
            _split_heads(_linear(weights, f"{layer}.attention.self.{role}_proj", tokens))
            for role in ("query", "key", "value")
        )
        reach, (row, column) = slice(MAX_TOKENS - count, MAX_TOKENS + count), np.indices((count, count))
        to_distance = queries @ weights[f"{layer}.distance_key"][:, reach].mT
        from_distance = keys @ weights[f"{layer}.distance_query"][:, reach].mT
        distance = row - column + count
        scores = (queries @ keys.mT + to_distance[:, row, distance] + from_distance[:, column, distance]) * SCALE
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        mixed: Vectors = (shares / shares.sum(axis=2, keepdims=True)) @ values
        return mixed.swapaxes(0, 1).reshape(count, -1)


def _split_heads(rows: Vectors) -> Vectors:
    return rows.reshape(len(rows), HEADS, -1).swapaxes(0, 1)


def _linear(weights: Arrays, name: str, inputs: Vectors) -> Vectors:
    outputs: Vectors = inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
    return outputs


def _layer_norm(weights: Arrays, name: str, rows: Vectors) -> Vectors:
    centred = rows - rows.mean(axis=1, keepdims=True)
    scaled = centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-7)
    outputs: Vectors = scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]
    return outputs


def _gelu(values: Vectors) -> Vectors:
    outputs: Vectors = 0.5 * values * (1 + np.tanh(0.7978846 * values * (1 + 0.044715 * values * values)))
    return outputs
