"""Fit the cross-encoder's adapter. `camer_integrations.models.cross_encoder` does the same computation in NumPy."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from camer_integrations.models.cross_encoder import (
    HEADS,
    LAYERS,
    MAX_TOKENS,
    SCALE,
    WEIGHTS,
    WORDS,
    base_weights,
    tokenizer_in,
)
from training.text_pairs import TextPair

_RANK, _BATCH = 16, 16
_FIRST_ADAPTED = 4  # the layers below this one get no adapter, which saves a sixth of the training time
_ADAPTED = ("attention.self.query_proj", "attention.self.value_proj", "intermediate.dense", "output.dense")
_RELATIONS = ("adds", "repeats", "changes", "corrects")


class AdaptedCrossEncoder:
    """A frozen DeBERTa model for natural language inference, with a trainable adapter (LoRA) and output layer."""

    def __init__(self, folder: Path) -> None:
        torch.manual_seed(0)
        self._tokenizer = tokenizer_in(folder)
        self._base = {name: torch.from_numpy(value) for name, value in base_weights(folder).items()}
        self._words = safe_open(folder / WEIGHTS, "pt").get_tensor(WORDS)
        self.adapter: dict[str, Tensor] = {}
        for name in (f"layer.{layer}.{part}" for layer in range(_FIRST_ADAPTED, LAYERS) for part in _ADAPTED):
            outputs, inputs = self._base[f"{name}.weight"].shape
            self.adapter[f"{name}.down"] = torch.randn(_RANK, inputs) / inputs**0.5
            self.adapter[f"{name}.up"] = torch.zeros(outputs, _RANK)
        # Start the output layer from the base model's classifier: "repeats" from entailment, "changes" and "corrects"
        # from contradiction, and "forgets" from zero.
        for part in ("weight", "bias"):
            contradicts, entails, neither = self._base[f"classifier.{part}"]
            starts = [entails - neither, contradicts - neither, contradicts - neither, 0 * neither]
            self.adapter[f"answers.{part}"] = 0.3 * torch.stack(starts)

    def ids(self, pair: TextPair) -> Tensor:
        return torch.tensor(self._tokenizer.encode(pair.old, pair.new).ids)

    def logits(self, texts: list[Tensor]) -> Tensor:
        """For each pair's token ids, the logits of repeats, changes, corrects and forgets."""
        ids = pad_sequence(texts, batch_first=True)
        tokens = self._layer_norm("embeddings.LayerNorm", self._words[ids])
        for layer in (f"layer.{number}" for number in range(LAYERS)):
            attended = self._linear(f"{layer}.attention.output.dense", self._attention(layer, tokens, ids == 0))
            tokens = self._layer_norm(f"{layer}.attention.output.LayerNorm", tokens + attended)
            expanded = functional.gelu(self._linear(f"{layer}.intermediate.dense", tokens))
            tokens = self._layer_norm(
                f"{layer}.output.LayerNorm", tokens + self._linear(f"{layer}.output.dense", expanded)
            )
        pooled = functional.gelu(self._linear("pooler.dense", tokens[:, 0]))
        return functional.linear(pooled, self.adapter["answers.weight"], self.adapter["answers.bias"])

    def _attention(self, layer: str, tokens: Tensor, is_padding: Tensor) -> Tensor:
        """DeBERTa's attention, whose scores depend on the distance between two tokens as well as on their content."""
        batch_size, length, _ = tokens.shape
        queries, keys, values = (
            self._linear(f"{layer}.attention.self.{role}_proj", tokens)
            .view(batch_size, length, HEADS, -1)
            .transpose(1, 2)
            for role in ("query", "key", "value")
        )
        in_range, positions = slice(MAX_TOKENS - length, MAX_TOKENS + length), torch.arange(length)
        distance = (positions[:, None] - positions + length).expand(batch_size, HEADS, -1, -1)
        to_distance = (queries @ self._base[f"{layer}.distance_key"][:, in_range].mT).gather(3, distance)
        from_distance = (keys @ self._base[f"{layer}.distance_query"][:, in_range].mT).gather(3, distance.mT).mT
        scores = ((queries @ keys.mT + to_distance + from_distance) * SCALE).masked_fill(
            is_padding[:, None, None], -1e4
        )
        return (scores.softmax(3) @ values).transpose(1, 2).reshape(batch_size, length, -1)

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        outputs = functional.linear(inputs, self._base[f"{name}.weight"], self._base[f"{name}.bias"])
        if f"{name}.down" not in self.adapter:
            return outputs
        return outputs + inputs @ self.adapter[f"{name}.down"].T @ self.adapter[f"{name}.up"].T

    def _layer_norm(self, name: str, rows: Tensor) -> Tensor:
        return functional.layer_norm(
            rows, rows.shape[-1:], self._base[f"{name}.weight"], self._base[f"{name}.bias"], 1e-7
        )


def fit(model: AdaptedCrossEncoder, pairs: Sequence[TextPair], rate: float) -> dict[str, Tensor]:
    """Train for one pass over the pairs, and return the adapter's weights.

    Pairs of similar length are batched together, so that little of a batch is padding.
    """
    chance = random.Random(0)
    encoded = sorted(((model.ids(pair), pair) for pair in pairs), key=lambda item: len(item[0]) + 3 * chance.random())
    batches = [encoded[start : start + _BATCH] for start in range(0, len(encoded), _BATCH)]
    chance.shuffle(batches)
    parameters = [value.requires_grad_() for value in model.adapter.values()]
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=0.01, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 40, 1 - step / len(batches)))
    losses = []
    for step, batch in enumerate(batches, 1):
        logits = model.logits([ids for ids, _ in batch])
        loss = torch.stack([_loss(row, pair) for row, (_, pair) in zip(logits, batch, strict=True)]).mean()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        losses.append(loss.item())
        if step % 50 == 0:
            print(f"Cross-encoder: step {step} of {len(batches)}, loss {sum(losses[-50:]) / 50:.3f}", flush=True)
    return {name: value.detach() for name, value in model.adapter.items()}


def _loss(logits: Tensor, pair: TextPair) -> Tensor:
    """A request is judged on the "forgets" logit alone, and a statement on the other three, with "adds" fixed at 0."""
    if pair.is_request:
        return functional.softplus(-logits[3] if pair.link == "forgets" else logits[3])
    return -functional.pad(logits[:3], (1, 0)).log_softmax(0)[_RELATIONS.index(pair.link)]
