"""Step 1: how near each memory's vector is to the query, and to what the query needs."""

import numpy as np

from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.retrieval.query import Query
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index, Slots

_NEED_SCALE = 2.0
_NEED_OF_QUESTIONS = 0.35  # a question about oneself names what it wants


class Scan:
    """One coarse pass gives an estimate for every memory. `refine` makes those that may come out on top exact."""

    def __init__(self, index: Index, query: Query, calibration: Calibration, settings: Settings) -> None:
        self._index, self._query, self._calibration = index, query, calibration
        self.need = need = query.need if settings.need_weight and not query.is_passage else None
        asks = query.prediction.probability("recall")
        self.need_weight = _NEED_SCALE * settings.need_weight * (1 - (1 - _NEED_OF_QUESTIONS) * asks)
        if need and calibration.is_default:  # both in one pass
            rough = index.vectors.estimates(query.vector + self.need_weight * need.direction)
            rough += self.need_weight * need.offset
        else:
            rough = index.vectors.estimates(query.vector)
        self.cosines: Vectors = calibration.calibrated(rough, of_query=True)
        """Where it is not exact, it has the weighted need in it."""
        self.needs: Vectors = np.zeros(index.size, np.float32)
        self.is_exact = np.zeros(index.size, np.bool_)

    def refine(self, slots: Slots) -> None:
        exact = self._index.vectors.of(slots)
        self.cosines[slots] = self._calibration.calibrated(np.vecdot(exact, self._query.vector), of_query=True)
        if self.need:
            self.needs[slots] = np.vecdot(exact, self.need.direction) + self.need.offset
        self.is_exact[slots] = True
