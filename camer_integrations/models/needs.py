"""Predict which memories a request needs but does not mention: asking for a recipe needs the user's allergy."""

from typing import NamedTuple

import numpy as np

from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.reader import scaled_vectors
from camer_integrations.models.shipped import Arrays, layer

SHARPNESS = 10.0  # log odds for each unit of cosine
# Among many memories, one is close to any task by chance, so the cosine is discounted. On held-out data, counting half
# of it best separated the needed memories from the rest.
COSINE_SHARE = 0.5


class Need(NamedTuple):
    """A memory is probably needed when `COSINE_SHARE * cosine + direction @ vector + offset` is above `floor`."""

    direction: Vectors
    offset: float
    floor: float


class Needs:
    """A small network that turns a request's vector into a `Need`. training/needing.py fits it."""

    def __init__(self, weights: Arrays, calibration: Calibration) -> None:
        self._weights, self._calibration = weights, calibration

    def of(self, request: Vectors) -> Need:
        hidden = layer(self._weights, "hidden", scaled_vectors(self._calibration.as_default(request)))
        output = layer(self._weights, "out", np.maximum(hidden, 0)) / np.float32(SHARPNESS)
        # The score of the average statement. It is subtracted, so that an ordinary memory gains nothing.
        typical = float(output[:-1] @ self._weights["typical"])
        direction, offset = self._calibration.from_default(output[:-1])
        return Need(direction, offset - typical, float(self._weights["threshold"] / SHARPNESS - output[-1]) - typical)
