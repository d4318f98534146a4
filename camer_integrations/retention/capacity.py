"""Which memories go when a user is past capacity."""

import numpy as np
from numpy.typing import NDArray

from camer_integrations.retention.weights import Floats, Mask
from camer_integrations.settings import Settings


def evictions(scores: Floats, weights: Floats, pinned: Mask, settings: Settings) -> NDArray[np.intp]:
    """The places of the least valuable unpinned memories, among memories given oldest first."""
    excess = 0 if settings.capacity is None else max(len(scores) - settings.capacity, 0)
    share = settings.eviction_weight_share
    order = np.argsort(share * weights + (1 - share) * scores, kind="stable")
    return order[~pinned[order]][:excess]
