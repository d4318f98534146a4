"""Compare each memory's vector with the query's, and with the query's need (see `models/needs.py`)."""

import numpy as np

from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.retrieval.query import Query
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index, Slots

_NEED_SCALE = 2.0
# The share of the need's weight that is left for a question about oneself, which already names what it wants.
_NEED_OF_QUESTIONS = 0.35


class Scan:
    """A quick pass estimates the cosine of every memory. `refine` then computes exact values for the best slots."""

    def __init__(self, index: Index, query: Query, calibration: Calibration, settings: Settings) -> None:
        self._index, self._query, self._calibration = index, query, calibration
        self.need = need = query.need if settings.need_weight and not query.is_passage else None
        recall_probability = query.prediction.probability("recall")
        self.need_weight = _NEED_SCALE * settings.need_weight * (1 - (1 - _NEED_OF_QUESTIONS) * recall_probability)
        if need and calibration.is_default:  # dot products add up, so one pass covers the query and the need
            estimates = index.vectors.estimates(query.vector + self.need_weight * need.direction)
            estimates += self.need_weight * need.offset
        else:
            estimates = index.vectors.estimates(query.vector)
        self.cosines: Vectors = calibration.calibrated(estimates, of_query=True)
        """Until a slot is refined, its estimate may include the weighted need, and its entry in `needs` is 0."""
        self.needs: Vectors = np.zeros(index.size, np.float32)
        self.is_exact = np.zeros(index.size, np.bool_)

    def refine(self, slots: Slots) -> None:
        exact = self._index.vectors.of(slots)
        self.cosines[slots] = self._calibration.calibrated(np.vecdot(exact, self._query.vector), of_query=True)
        if self.need:
            self.needs[slots] = np.vecdot(exact, self.need.direction) + self.need.offset
        self.is_exact[slots] = True
