"""The comparer: two small networks that compare a new sentence with a few stored memories.

The "relation" network predicts whether the sentence repeats, changes or corrects each memory. The "naming" network
predicts whether a request to forget refers to each memory. training/comparing.py fits them, and has the same
computation in PyTorch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from camer_integrations.language.words import FUNCTION_WORDS, stem, words
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.pair_features import Inputs, NewSentence, StoredFact, inputs_of
from camer_integrations.models.shipped import Arrays, layer

# Each network is an ensemble of this many, fitted separately and averaged. One alone is too often confidently wrong.
MEMBERS = 3


class Relation(NamedTuple):
    """How likely a sentence is to repeat, change or correct a memory.

    The remaining probability is that the sentence only adds something, so that both are true.
    """

    repeats: float = 0.0
    changes: float = 0.0
    corrects: float = 0.0


def subject_of(request: str, framing: frozenset[str]) -> str:
    """What a request asks to forget: its words, without function words or the `framing` stems, such as "forget"."""
    return " ".join(word for word in words(request) if word not in FUNCTION_WORDS and stem(word) not in framing)


def blend_inputs(probabilities: Sequence[float], logits: Vectors) -> Vectors:
    """The blending layer's input: the comparer's log odds, then the cross-encoder's logits for the same answers."""
    odds = (np.array(probabilities) + 1e-6) / (1 - sum(probabilities) + 1e-6)
    return np.append(np.log(odds), logits[:3] if len(probabilities) > 1 else logits[3:]).astype(np.float32)


def _probabilities(logits: Vectors) -> NDArray[np.float64]:
    """Softmax over each row, with an implicit extra answer, "none of these", whose logit is zero."""
    odds = np.exp(logits.astype(np.float64))
    table: NDArray[np.float64] = odds / (1 + odds.sum(axis=1, keepdims=True))
    return table


class Comparer:
    def __init__(self, weights: Arrays, calibration: Calibration) -> None:
        self._weights, self._calibration = weights, calibration
        self._framing = frozenset(weights["framing"].tolist())

    def subject_of(self, request: str) -> str:
        return subject_of(request, self._framing)

    def relations(self, sentence: NewSentence, memories: Sequence[StoredFact]) -> list[Relation]:
        return [Relation(*row) for row in self._run("relation", sentence, memories)]

    def naming(self, request: NewSentence, memories: Sequence[StoredFact]) -> list[float]:
        """For each memory, the probability that the request to forget refers to it."""
        return [named for [named] in self._run("naming", request, memories)]

    def blended(self, initial: Sequence[float], logits: Vectors) -> list[float]:
        """Revise the comparer's probabilities for one pair, from `relations` or `naming`, with the cross-encoder's
        logits.
        """
        name = "relation" if len(initial) == len(Relation._fields) else "naming"
        revised = layer(self._weights, f"{name}.blend", blend_inputs(initial, logits))
        probabilities: list[float] = _probabilities(revised[None])[0].tolist()
        return probabilities

    def _run(self, network: str, sentence: NewSentence, memories: Sequence[StoredFact]) -> list[list[float]]:
        """Average the ensemble's logits, and turn them into a row of calibrated probabilities for each memory."""
        if not memories:
            return []
        inputs = inputs_of(sentence, memories, self._calibration)
        logits = np.mean([self._logits(f"{network}.{member}", inputs) for member in range(MEMBERS)], axis=0)
        table: list[list[float]] = _probabilities(layer(self._weights, f"{network}.calibration", logits)).tolist()
        return table

    def _logits(self, network: str, inputs: Inputs) -> Vectors:
        def run(name: str, values: Vectors) -> Vectors:
            return layer(self._weights, f"{network}.{name}", values)

        table = self._weights[f"{network}.differences.weight"]
        bags = np.array([table.take(buckets, axis=0).astype(np.float32).sum(axis=0) for buckets in inputs.buckets])
        interaction = run("new", inputs.new) * run("old", inputs.old)
        hidden = np.maximum(run("pair", np.concatenate([inputs.measures, bags, interaction], axis=1)), 0)
        # Each memory is also shown the element-wise maximum over all of them, since a sentence seldom changes several.
        pooled = np.broadcast_to(hidden.max(axis=0), hidden.shape)
        return run("out", np.maximum(run("among", np.concatenate([hidden, pooled], axis=1)), 0))
