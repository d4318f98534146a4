"""A memory that a query found, copied out of the index so that it can be reordered with no lock held."""

from typing import NamedTuple

from camer_integrations.models.embedders import Vectors
from camer_integrations.records import Hit
from camer_integrations.retrieval.gate import gate, jaccard
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.weights import long_term_after


class Match(NamedTuple):
    entry: Entry
    vector: Vectors
    score: float
    cosine: float
    weight: float
    activations: int

    def to_hit(self, keywords: frozenset[str], settings: Settings) -> Hit:
        overlap = jaccard(keywords, self.entry.keywords)
        mix = gate(self.cosine, overlap, settings)
        return Hit(
            memory=self.entry.to_memory(self.weight, self.activations, self.activations >= long_term_after(settings)),
            score=self.score,
            cosine=self.cosine,
            jaccard=overlap,
            gate=mix,
            activated=mix > settings.gate_threshold,
        )


def reordered(matches: list[Match], order: list[int]) -> list[Match]:
    """The scores stay in their places, so that they still fall from first to last."""
    return [
        match if place == taken else matches[taken]._replace(score=match.score)
        for place, (match, taken) in enumerate(zip(matches, order, strict=True))
    ]
