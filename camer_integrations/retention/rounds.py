"""The changes of one round. Each `recall` is a round: it reinforces the activated memories, and the rest decay."""

from collections.abc import Iterable

import numpy as np

from camer_integrations.settings import Settings
from camer_integrations.state.index import Index
from camer_integrations.state.weights import after_round
from camer_integrations.stores.contract import Batch, Strength


def round_batch(index: Index, activated_ids: Iterable[str], settings: Settings) -> Batch | None:
    """The batch that commits a round. None if the user has no memories, as after an `erase` during the recall."""
    if not len(index):
        return None
    state = index.state._replace(round=index.state.round + 1).to_json()
    active = {index.slot_of[memory_id] for memory_id in activated_ids if memory_id in index.slot_of}
    # Fixed decay is computed when a weight is read. Learned rates change with each round, so every memory is rewritten.
    slots = sorted(active) if settings.learned_decay is None else index.live_slots().tolist()
    if not slots:
        return Batch(state)
    strengths, pinned = index.column("strength").take(slots), index.column("pinned").take(slots)
    activated = np.array([slot in active for slot in slots])
    after = after_round(strengths, index.state.round, activated, pinned, settings).tolist()
    return Batch(state, strengths={index.entry(s).id: Strength(*row) for s, row in zip(slots, after, strict=True)})
