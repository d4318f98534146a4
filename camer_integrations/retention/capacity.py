"""Choose and delete the memories to evict when a user has more than the settings allow."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.pending import PendingChanges
from camer_integrations.state.weights import Floats, Mask, weights_at


def evictions(scores: Floats, weights: Floats, pinned: Mask, archived: Mask, settings: Settings) -> NDArray[np.intp]:
    """The positions of the memories to evict, in arrays that list the memories oldest first.

    Archived chunks go first, and then the memories with the lowest mix of weight and score. Pinned ones never go.
    """
    excess = 0 if settings.capacity is None else len(scores) - settings.capacity
    share = settings.eviction_weight_share
    order = np.lexsort((share * weights + (1 - share) * scores, ~archived))
    archive_excess = min(np.count_nonzero(archived) - settings.archive_capacity, np.count_nonzero(archived & ~pinned))
    return order[~pinned[order]][: max(excess, int(archive_excess), 0)]


def evict(pending: PendingChanges) -> list[Memory]:
    """Delete what is past capacity, and return it."""
    settings = pending.settings
    if len(pending) <= min(settings.capacity or math.inf, settings.archive_capacity if settings.archive else math.inf):
        return []
    index = pending.index
    slots = np.flatnonzero(pending.untouched & ~index.column("hidden"))
    written = [stored for stored in pending.written.values() if not stored.entry.hidden_at]

    def column(name: str, written_values: list[Any]) -> NDArray[Any]:
        return np.append(index.column(name)[slots], np.array(written_values, index.column(name).dtype))

    positions = evictions(
        column("score", [stored.entry.worth for stored in written]),
        weights_at(column("strength", [stored.strength for stored in written]), pending.state.round),
        column("pinned", [stored.entry.pinned for stored in written]),
        column("archived", [stored.entry.archived for stored in written]),
        settings,
    )
    evicted = pending.memories(
        [pending.in_slot(slots[i]) if i < len(slots) else written[i - len(slots)] for i in positions.tolist()]
    )
    for memory in evicted:
        pending.delete(memory.id)
    return evicted
