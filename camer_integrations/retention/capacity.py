"""Which memories go when a user is past capacity."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.pending import PendingChanges
from camer_integrations.state.weights import Floats, Mask, weights_at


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
    index = pending.index
    slots = np.flatnonzero(pending.untouched & ~index.column("hidden"))
    written = [stored for stored in pending.written.values() if not stored.entry.hidden_at]

    def column(name: str, of_written: list[Any]) -> NDArray[Any]:
        return np.append(index.column(name)[slots], np.array(of_written, index.column(name).dtype))

    places = evictions(
        column("score", [stored.entry.worth for stored in written]),
        weights_at(column("strength", [stored.strength for stored in written]), pending.state.round),
        column("pinned", [stored.entry.pinned for stored in written]),
        column("archived", [stored.entry.archived for stored in written]),
        settings,
    )
    evicted = pending.memories(
        [pending.in_slot(slots[i]) if i < len(slots) else written[i - len(slots)] for i in places.tolist()]
    )
    for memory in evicted:
        pending.delete(memory.id)
    return evicted
