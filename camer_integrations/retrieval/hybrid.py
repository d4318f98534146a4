"""Camer's ranking: scan the vectors, add the signals, and keep what passes the floor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from camer_integrations.common.ranking_weights import FITTED
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.loading import Models
from camer_integrations.retrieval import changes, floor, lookups, passages, signals
from camer_integrations.retrieval.bm25 import bm25
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.passages import Passage
from camer_integrations.retrieval.query import Query, ends_of, read_query
from camer_integrations.retrieval.ranking import Scored
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.retrieval.scan import Scan
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.vectors import highest
from camer_integrations.state.weights import Mask

RESCORED = 128


class HybridRanking:
    def passages(self, request: SearchRequest) -> list[Passage]:
        return passages.passages_of(request.text)

    def queries(self, request: SearchRequest, middle: list[str], speakers: list[str], models: Models) -> list[Query]:
        today = request.at.date()
        parts = (replace(read_query(text, (), speakers, today, models), is_passage=True) for text in middle)
        return [read_query(ends_of(request.text), request.context, speakers, today, models), *parts]

    def scored(
        self,
        indexes: Sequence[Index],
        allowed: Sequence[Mask],
        query: Query,
        request: SearchRequest,
        models: Models,
        settings: Settings,
    ) -> list[Scored]:
        return [
            _scored(index, mask, query, words, request, models, settings)
            for index, mask, words in zip(indexes, allowed, bm25(indexes, query.terms), strict=True)
        ]

    def ordered(self, matches: list[Match], query: Query, request: SearchRequest, models: Models) -> list[Match]:
        if "lookup" in matches[0].signals:
            return changes.with_successors(matches, None)
        least = min(matches[0].score, FITTED["share_of_best"] * matches[0].score) if request.k is None else -np.inf
        ordered = changes.newest_first(matches, query, request.user_id, models.calibration)
        ordered = ordered[: max((place + 1 for place, match in enumerate(ordered) if match.score >= least), default=0)]
        return changes.with_successors(ordered, query)


def _scored(
    index: Index,
    allowed: Mask,
    query: Query,
    words: Vectors,
    request: SearchRequest,
    models: Models,
    settings: Settings,
) -> Scored:
    scan = Scan(index, query, models.calibration, settings)
    evidence = signals.evidence(index, query, words, settings)
    beside_vectors = signals.total(evidence)
    scan.refine(highest(np.where(allowed, scan.cosines + beside_vectors, np.float32(-9)), RESCORED))
    evidence = {"cosine": scan.cosines, **evidence, "need": scan.need_weight * scan.needs}
    own = (scan.cosines + beside_vectors + evidence["need"]) * index.column("alive")
    priors = signals.priors(index, query, own * ~index.column("hidden"), settings)
    related = allowed & floor.related(index, query, scan, evidence, own, settings)
    scores, weight_share = own + signals.total(priors), settings.weight_share

    def exactly(slots: Slots) -> dict[str, Vectors]:
        scan.refine(slots[~scan.is_exact[slots]])
        parts = {name: values[slots] for name, values in (evidence | priors).items()}
        parts["need"] = scan.need_weight * scan.needs[slots]
        return parts if answer is None else parts | {"lookup": scores[slots] - signals.total(parts)}

    best_match = float(np.max(scan.cosines + evidence["words"], where=related, initial=0))
    answer = lookups.looked_up(index, allowed, query, best_match, request, models.thresholds)
    if answer is not None:  # its own order stands, whatever the similarities and weights
        related, scores, weight_share = np.isin(np.arange(index.size), answer), np.zeros_like(scores), 0.0
        scores[answer] = 1 + 1 / np.arange(1, len(answer) + 1)
    return Scored(related, scores, exactly, index.column("strength"), index.state.round, weight_share)
