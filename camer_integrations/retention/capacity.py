"""Which memories go when a user is past capacity."""

import math

import numpy as np
from numpy.typing import NDArray

from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.pending import PendingChanges
from camer_integrations.state.weights import Floats, Mask


def evictions(scores: Floats, weights: Floats, pinned: Mask, archived: Mask, settings: Settings) -> NDArray[np.intp]:
    """The places of the least valuable unpinned memories, among memories given oldest first. The archive goes first."""
    excess = 0 if settings.capacity is None else len(scores) - settings.capacity
    share = settings.eviction_weight_share
    order = np.lexsort((share * weights + (1 - share) * scores, ~archived))
    past_its_own = min(np.count_nonzero(archived) - settings.archive_capacity, np.count_nonzero(archived & ~pinned))
    return order[~pinned[order]][: max(excess, int(past_its_own), 0)]


def evict(pending: PendingChanges) -> list[Memory]:
    """Delete what is past capacity, and return it."""
    settings = pending.settings
    if len(pending) <= min(settings.capacity or math.inf, settings.archive_capacity if settings.archive else math.inf):
        return []
    evicted = pending.memories(pending.at(evictions(*pending.columns(), settings).tolist()))
    for memory in evicted:
        pending.delete(memory.id)
    return evicted
