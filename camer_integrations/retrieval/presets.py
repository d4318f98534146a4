"""What a ranking must do, and Camer's own. `paper/ranking.py` has CAMeR's as published."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.stack import Models
from camer_integrations.retrieval import changes, passages
from camer_integrations.retrieval.bm25 import bm25
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.passages import Passage
from camer_integrations.retrieval.query import Query, ends_of, read_query
from camer_integrations.retrieval.relevance import relevance
from camer_integrations.retrieval.request import Request
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Floats, Mask, weights_at

_STILL_RELEVANT = 0.45  # of the best score


class Scored(NamedTuple):
    """One index's memories, as one query sees them."""

    related: Mask
    scores: Vectors | Floats
    """Before the weights."""
    signals: dict[str, Vectors]
    strengths: np.ndarray
    round: int
    weight_share: float

    def weighted(self, slots: Slots) -> tuple[Floats, Floats]:
        """The weights of these slots, and their final scores."""
        weights = weights_at(self.strengths.take(slots), self.round)
        return weights, self.scores[slots] * (1 - self.weight_share + self.weight_share * weights)


class Ranking(Protocol):
    def passages(self, request: Request) -> list[Passage]: ...

    def queries(self, request: Request, middle: list[str], speakers: list[str], models: Models) -> list[Query]:
        """The query itself, then any passages from its middle."""

    def scored(
        self, indexes: Sequence[Index], allowed: Sequence[Mask], query: Query, models: Models, settings: Settings
    ) -> list[Scored]: ...

    def linked(self, index: Index, slots: Slots) -> list[int]:
        """The slots that must be considered beside these."""

    def ordered(self, matches: list[Match], query: Query, request: Request, models: Models) -> list[Match]:
        """In their final order, and with no `k`, as far as they are relevant."""


class HybridRanking:
    def passages(self, request: Request) -> list[Passage]:
        return passages.passages_of(request.text)

    def queries(self, request: Request, middle: list[str], speakers: list[str], models: Models) -> list[Query]:
        today = request.at.date()
        parts = (replace(read_query(text, (), speakers, today, models), is_passage=True) for text in middle)
        return [read_query(ends_of(request.text), request.context, speakers, today, models), *parts]

    def scored(
        self, indexes: Sequence[Index], allowed: Sequence[Mask], query: Query, models: Models, settings: Settings
    ) -> list[Scored]:
        found = []
        for index, mask, words in zip(indexes, allowed, bm25(indexes, query.terms), strict=True):
            signals, scores, related = relevance(index, mask, query, words, models.calibration, settings)
            strengths = index.column("strength")
            found.append(Scored(related & mask, scores, signals, strengths, index.state.round, settings.weight_share))
        return found

    def linked(self, index: Index, slots: Slots) -> list[int]:
        return changes.updating(index, slots)

    def ordered(self, matches: list[Match], query: Query, request: Request, models: Models) -> list[Match]:
        least = min(matches[0].score, _STILL_RELEVANT * matches[0].score) if request.k is None else -np.inf
        ordered = changes.newest_first(matches, query, request.user_id, models.calibration)
        return ordered[: max((place + 1 for place, match in enumerate(ordered) if match.score >= least), default=0)]
