"""What a request needs to know, though it does not name it: a recipe needs the allergy, and a stylesheet the stack."""

from typing import NamedTuple

import numpy as np

from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.reader import scaled_vectors
from camer_integrations.models.shipped import Arrays, layer

SHARPNESS = 10.0  # log odds for each unit of cosine
# Among many memories, one is near any task by chance. On runs left out, half the cosine tells needs apart best.
COSINE_SHARE = 0.5


class Need(NamedTuple):
    """A memory is probably needed when `COSINE_SHARE * cosine + direction @ vector + offset` is above `floor`."""

    direction: Vectors
    offset: float
    floor: float


class Needs:
    """training/needing.py fits it."""

    def __init__(self, weights: Arrays, calibration: Calibration) -> None:
        self._weights, self._calibration = weights, calibration

    def of(self, request: Vectors) -> Need:
        hidden = layer(self._weights, "hidden", scaled_vectors(self._calibration.as_default(request)))
        output = layer(self._weights, "out", np.maximum(hidden, 0)) / np.float32(SHARPNESS)
        typical = float(output[:-1] @ self._weights["typical"])  # so that an ordinary memory gains nothing
        direction, offset = self._calibration.from_default(output[:-1])
        return Need(direction, offset - typical, float(self._weights["threshold"] / SHARPNESS - output[-1]) - typical)
