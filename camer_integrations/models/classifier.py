"""Tell what kind of sentence a text is, and put any embedder's cosines on one scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from camer_integrations.language.claims import about
from camer_integrations.models import examples, fitting
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.features import OWN_HABIT, surface_features

_REFERENCE_ANCHORS = np.array([0.06, 0.374])  # of the default model, on which every threshold was chosen
_ATTRIBUTE_CERTAINTY = 0.4
_NEED_TEMPERATURE = 0.07
_FOREIGN = 0.25
_OPEN_KINDS = np.isin(examples.KINDS, ["task", "document", "passing", "advice"])


@dataclass(frozen=True, slots=True)
class Reading:
    kinds: dict[str, float]
    """The probability of each kind."""
    attribute: str | None
    """What the text gives or asks for, of the things of which a person has one at a time."""

    def share(self, *kinds: str) -> float:
        return sum(self.kinds[kind] for kind in kinds)

    def given(self, *kinds: str) -> "Reading":
        """The reading once the text is known to be of one of these kinds."""
        total = self.share(*kinds)
        return Reading({kind: p / total if kind in kinds else 0.0 for kind, p in self.kinds.items()}, self.attribute)


def _probabilities(labels: Sequence[str], logits: list[float]) -> dict[str, float]:
    highest = max(logits)
    powers = [math.exp(logit - highest) for logit in logits]
    total = sum(powers)
    return {label: power / total for label, power in zip(labels, powers, strict=True)}


class Classifier:
    def __init__(self, arrays: fitting.Arrays) -> None:
        self._arrays = arrays
        self._dimensions = len(arrays["centre"])
        self._row_of = {str(name): row for row, name in enumerate(arrays["vocabulary"], self._dimensions)}
        self._attributes: list[str] = arrays["attributes"].tolist()
        self._anchors = arrays["anchors"]
        self._is_reference = np.allclose(self._anchors, _REFERENCE_ANCHORS, atol=0.015)

    def read(self, text: str, vector: Vectors) -> Reading:
        weights, features = self._arrays["weights"], surface_features(text)
        rows = sorted(self._row_of[name] for name in features if name in self._row_of)
        logits = (vector - self._arrays["centre"]) @ weights[: self._dimensions]
        logits += weights[[*rows, -1]].sum(axis=0)
        if not text.endswith(("?", "？", "؟")):
            # An embedder that cannot read the language can still tell a greeting, but hardly a task from a fact.
            # Then it is better to keep the one than to lose the other.
            logits[: len(examples.KINDS)] -= 1.5 * self.without_language(vector)[1] * _OPEN_KINDS
        if OWN_HABIT in features:  # "I code in Rust" is no task, though nearly all else on its topic is
            logits[examples.KINDS.index("task")] -= 2.5
        values = logits.tolist()  # for so few numbers, plain Python is quicker
        kinds = _probabilities(examples.KINDS, values[: len(examples.KINDS)])
        attributes = _probabilities(self._attributes, values[len(examples.KINDS) :]) | {"none": 0.0}
        attribute = max(attributes, key=attributes.__getitem__)
        is_certain = attributes[attribute] >= _ATTRIBUTE_CERTAINTY and not about(text[:1000])
        return Reading(kinds, attribute if is_certain else None)

    def calibrated(self, cosines: Vectors) -> Vectors:
        """The cosines as the default model would give them."""
        if self._is_reference:
            return cosines
        low, high = self._anchors
        ours, reference = [2 * low - high, low, high, 1], [-0.3, *_REFERENCE_ANCHORS, 1]
        return np.asarray(np.interp(cosines, ours, reference), np.float32)

    def without_language(self, vector: Vectors) -> tuple[Vectors, float]:
        """To an English embedder, any two Russian texts look alike. Takes that part out, and gives its share."""
        axes = self._arrays["language_axes"]
        parts = np.vecdot(axes, vector)
        share = float(parts @ parts)
        return (vector - np.einsum("i,ij->j", parts, axes), share) if share > _FOREIGN else (vector, 0.0)

    def about_health(self, vector: Vectors) -> float:
        """From 0 to 1: how far the text lies towards the health facts among the examples."""
        axis = self._arrays["health"]
        return min(max(float((vector - self._arrays["centre"]) @ axis / (axis @ axis)), 0.0), 1.0)

    def need(self, request: Vectors) -> Vectors:
        """The direction of what the nearest example requests had to respect: from a recipe, towards allergies."""
        closeness = self.calibrated(np.vecdot(self._arrays["requests"], request))
        direction: Vectors = np.einsum("i,ij->j", fitting.softmax(closeness / _NEED_TEMPERATURE), self._arrays["needs"])
        return direction
