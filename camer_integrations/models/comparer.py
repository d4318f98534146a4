"""The comparer: two small networks that set a sentence beside a few memories.

One says whether the sentence repeats, changes or corrects each memory, and the other whether a request names it.
training/comparing.py fits them, and runs the same sums in PyTorch.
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

MEMBERS = 3  # copies of each network, fitted apart and averaged: one alone is too often sure and wrong


class Relation(NamedTuple):
    """Probabilities. The rest of 1 is that the sentence only adds something, and both hold."""

    repeats: float = 0.0
    changes: float = 0.0
    corrects: float = 0.0


def subject_of(request: str, framing: frozenset[str]) -> str:
    """A request to forget, without the words that any such request has."""
    return " ".join(word for word in words(request) if word not in FUNCTION_WORDS and stem(word) not in framing)


def blend_inputs(own: Sequence[float], logits: Vectors) -> Vectors:
    odds = (np.array(own) + 1e-6) / (1 - sum(own) + 1e-6)
    return np.append(np.log(odds), logits[:3] if len(own) > 1 else logits[3:]).astype(np.float32)


def _probabilities(logits: Vectors) -> NDArray[np.float64]:
    """In each row, "none of these" has a logit of zero."""
    odds = np.exp(logits.astype(np.float64))
    table: NDArray[np.float64] = odds / (1 + odds.sum(axis=1, keepdims=True))
    return table


class Comparer:
    def __init__(self, weights: Arrays, calibration: Calibration) -> None:
        self._weights, self._calibration = weights, calibration
        self._framing = frozenset(weights["framing"].tolist())

    def subject_of(self, request: str) -> str:
        return subject_of(request, self._framing)

    def relations(self, said: NewSentence, known: Sequence[StoredFact]) -> list[Relation]:
        return [Relation(*row) for row in self._run("relation", said, known)]

    def naming(self, request: NewSentence, known: Sequence[StoredFact]) -> list[float]:
        return [named for [named] in self._run("naming", request, known)]

    def blended(self, own: Sequence[float], logits: Vectors) -> list[float]:
        """Its own probabilities for a pair, a relation's or a naming's, revised by the cross-encoder's logits."""
        name = "relation" if len(own) == len(Relation._fields) else "naming"
        revised = layer(self._weights, f"{name}.blend", blend_inputs(own, logits))
        probabilities: list[float] = _probabilities(revised[None])[0].tolist()
        return probabilities

    def _run(self, network: str, said: NewSentence, known: Sequence[StoredFact]) -> list[list[float]]:
        if not known:
            return []
        inputs = inputs_of(said, known, self._calibration)
        logits = np.mean([self._logits(f"{network}.{member}", inputs) for member in range(MEMBERS)], axis=0)
        table: list[list[float]] = _probabilities(layer(self._weights, f"{network}.calibration", logits)).tolist()
        return table

    def _logits(self, network: str, inputs: Inputs) -> Vectors:
        def run(name: str, values: Vectors) -> Vectors:
            return layer(self._weights, f"{network}.{name}", values)

        table = self._weights[f"{network}.differences.weight"]
        bags = np.array([table.take(some, axis=0).sum(axis=0) for some in inputs.buckets])
        meeting = run("new", inputs.new) * run("old", inputs.old)
        own = np.maximum(run("pair", np.concatenate([inputs.measures, bags, meeting], axis=1)), 0)
        # Each memory is judged beside the strongest of the others, since a sentence seldom changes several.
        rivals = np.broadcast_to(own.max(axis=0), own.shape)
        return run("out", np.maximum(run("among", np.concatenate([own, rivals], axis=1)), 0))
