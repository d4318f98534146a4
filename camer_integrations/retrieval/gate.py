"""CAMeR's keyword-and-embedding gate (equation 1)."""

from collections.abc import Sequence

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.retention.weights import Floats
from camer_integrations.retrieval.index import Index, Slots
from camer_integrations.settings import Settings


def jaccard(asked: frozenset[str], stored: Sequence[str]) -> float:
    shared = len(asked.intersection(stored))
    return shared / (len(asked) + len(stored) - shared) if shared else 0.0


def gate(
    index: Index, slots: Slots, keywords: frozenset[str], cosines: Vectors, settings: Settings
) -> tuple[Floats, Floats]:
    """The keyword overlap and the gate's score, for each of the slots."""
    overlaps = np.array([jaccard(keywords, index.entry(slot).keywords) for slot in slots], np.float64)
    share = settings.gate_cosine_share
    return overlaps, share * cosines[slots].astype(np.float64) + (1 - share) * overlaps
