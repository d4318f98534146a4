"""A memory that a query found, copied out of the index so that it can be reordered with no lock held."""

from typing import NamedTuple

from camer_integrations.models.embedders import Vectors
from camer_integrations.records import Hit, Memory
from camer_integrations.retrieval.gate import gate, jaccard
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.weights import long_term_after


class Match(NamedTuple):
    entry: Entry
    owner: str
    """The id of the user or shared scope that it belongs to."""
    weight: float
    activations: int
    vector: Vectors
    score: float
    cosine: float
    signals: dict[str, float]
    successor: "Match | None" = None
    """The later memory that replaced this one, or that may have changed it."""

    @property
    def key(self) -> tuple[str, str]:
        """Identifies the memory. The id alone does not: an export loaded into two scopes has the same ids in both."""
        return self.owner, self.entry.id

    def to_memory(self, settings: Settings) -> Memory:
        return self.entry.to_memory(self.weight, self.activations, self.activations >= long_term_after(settings))

    def to_hit(self, keywords: frozenset[str], settings: Settings) -> Hit:
        overlap = jaccard(keywords, self.entry.keywords)
        gate_value = gate(self.cosine, overlap, settings)
        return Hit(
            memory=self.to_memory(settings),
            score=self.score,
            cosine=self.cosine,
            jaccard=overlap,
            gate=gate_value,
            activated=gate_value > settings.gate_threshold,
            signals={name: value for name, value in self.signals.items() if value},
            user_id=self.owner,
        )
