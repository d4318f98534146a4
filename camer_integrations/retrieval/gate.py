"""CAMeR's keyword-and-embedding gate (equation 1)."""

from collections.abc import Sequence

from camer_integrations.settings import Settings


def jaccard(asked: frozenset[str], stored: Sequence[str]) -> float:
    shared = len(asked.intersection(stored))
    return shared / (len(asked) + len(stored) - shared) if shared else 0.0


def gate(cosine: float, overlap: float, settings: Settings) -> float:
    """A memory is activated when this is above `settings.gate_threshold`."""
    return settings.gate_cosine_share * cosine + (1 - settings.gate_cosine_share) * overlap
