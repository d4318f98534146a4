"""The gate that decides which memories a query reinforces, from keywords and embeddings (CAMeR's equation 1)."""

from collections.abc import Sequence

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index
from camer_integrations.state.weights import Mask


def jaccard(asked: frozenset[str], stored: Sequence[str]) -> float:
    shared = len(asked.intersection(stored))
    return shared / (len(asked) + len(stored) - shared) if shared else 0.0


def gate(cosine: float, overlap: float, settings: Settings) -> float:
    """A memory is activated when this is above `settings.gate_threshold`."""
    return settings.gate_cosine_share * cosine + (1 - settings.gate_cosine_share) * overlap


def slots_passing_gate(
    index: Index, allowed: Mask, keywords: frozenset[str], cosines: Vectors, settings: Settings
) -> list[int]:
    """The allowed slots that pass the gate."""
    slots = np.flatnonzero(allowed)
    return [
        slot
        for slot, cosine in zip(slots.tolist(), cosines[slots].tolist(), strict=True)
        if gate(cosine, jaccard(keywords, index.entry(slot).keywords), settings) > settings.gate_threshold
    ]
