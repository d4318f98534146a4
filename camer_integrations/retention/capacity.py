"""Which memories go when a user is past capacity."""

import numpy as np
from numpy.typing import NDArray

from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.pending import PendingChanges
from camer_integrations.state.weights import Floats, Mask


def evictions(scores: Floats, weights: Floats, pinned: Mask, settings: Settings) -> NDArray[np.intp]:
    """The places of the least valuable unpinned memories, among memories given oldest first."""
    excess = 0 if settings.capacity is None else max(len(scores) - settings.capacity, 0)
    share = settings.eviction_weight_share
    order = np.argsort(share * weights + (1 - share) * scores, kind="stable")
    return order[~pinned[order]][:excess]


def evict(pending: PendingChanges) -> list[Memory]:
    """Delete what is past capacity, and return it."""
    if pending.settings.capacity is None or len(pending) <= pending.settings.capacity:
        return []
    evicted = pending.memories(pending.at(evictions(*pending.columns(), pending.settings).tolist()))
    for memory in evicted:
        pending.delete(memory.id)
    return evicted
