"""CAMeR's ranking, as published."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.loading import Models
from camer_integrations.retrieval.gate import slots_passing_gate
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.passages import Passage
from camer_integrations.retrieval.query import Query, keep_ends, read_plainly
from camer_integrations.retrieval.ranking import Scored
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Mask, after_round


class PaperRanking:
    """Ranks by weight times cosine, using the weights as they will be after this recall's decay and reinforcement."""

    def passages(self, request: SearchRequest) -> list[Passage]:
        return []

    def queries(
        self, request: SearchRequest, passage_texts: list[str], speakers: list[str], models: Models
    ) -> list[Query]:
        return [read_plainly(keep_ends(request.text), request.at.date(), models)]

    def scored(
        self,
        indexes: Sequence[Index],
        allowed: Sequence[Mask],
        query: Query,
        request: SearchRequest,
        models: Models,
        settings: Settings,
    ) -> list[Scored]:
        found = []
        for index, mask in zip(indexes, allowed, strict=True):
            cosines, round_ = index.cosines(query.vector), index.state.round
            activated = np.isin(
                np.arange(index.size), slots_passing_gate(index, mask, query.keywords, cosines, settings)
            )
            after = after_round(index.column("strength"), round_, activated, index.column("pinned"), settings)
            found.append(Scored(mask, cosines, partial(_cosines_of, cosines), after, round_ + 1, 1.0))
        return found

    def ordered(self, matches: list[Match], query: Query, request: SearchRequest, models: Models) -> list[Match]:
        return matches


def _cosines_of(cosines: Vectors, slots: Slots) -> dict[str, Vectors]:
    return {"cosine": cosines[slots]}
