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
from camer_integrations.retrieval.query import Query, keep_ends, read_query
from camer_integrations.retrieval.ranking import Scored
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.retrieval.scan import Scan
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.vectors import highest
from camer_integrations.state.weights import Mask

RESCORED = 128  # how many of the best estimates are scored again with exact vectors


class HybridRanking:
    """The default `ranking.Ranking`."""

    def passages(self, request: SearchRequest) -> list[Passage]:
        return passages.passages_of(request.text)

    def queries(
        self, request: SearchRequest, passage_texts: list[str], speakers: list[str], models: Models
    ) -> list[Query]:
        today = request.at.date()
        passage_queries = (
            replace(read_query(text, (), speakers, today, models), is_passage=True) for text in passage_texts
        )
        return [read_query(keep_ends(request.text), request.context, speakers, today, models), *passage_queries]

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
            _score_index(index, mask, query, words, request, models, settings)
            for index, mask, words in zip(indexes, allowed, bm25(indexes, query.terms), strict=True)
        ]

    def ordered(self, matches: list[Match], query: Query, request: SearchRequest, models: Models) -> list[Match]:
        if "lookup" in matches[0].signals:
            return changes.with_successors(matches, None)
        min_score = min(matches[0].score, FITTED["share_of_best"] * matches[0].score) if request.k is None else -np.inf
        ordered = changes.newest_first(matches, query, request.user_id, models.calibration)
        # Cut after the last match that scores enough, so that a weaker one that was moved ahead of it stays.
        ordered = ordered[
            : max((place + 1 for place, match in enumerate(ordered) if match.score >= min_score), default=0)
        ]
        return changes.with_successors(ordered, query)


def _score_index(
    index: Index,
    allowed: Mask,
    query: Query,
    words: Vectors,
    request: SearchRequest,
    models: Models,
    settings: Settings,
) -> Scored:
    """Score one index for one query. `words` has the BM25 scores."""
    scan = Scan(index, query, models.calibration, settings)
    evidence = signals.evidence(index, query, words, settings)
    other_evidence = signals.total(evidence)
    scan.refine(highest(np.where(allowed, scan.cosines + other_evidence, np.float32(-9)), RESCORED))
    evidence = {"cosine": scan.cosines, **evidence, "need": scan.need_weight * scan.needs}
    total_evidence = (scan.cosines + other_evidence + evidence["need"]) * index.column("alive")
    priors = signals.priors(index, query, total_evidence * ~index.column("hidden"), settings)
    related = allowed & floor.related(index, query, scan, evidence, total_evidence, settings)
    scores, weight_share = total_evidence + signals.total(priors), settings.weight_share

    def exact_signals(slots: Slots) -> dict[str, Vectors]:
        scan.refine(slots[~scan.is_exact[slots]])
        parts = {name: values[slots] for name, values in (evidence | priors).items()}
        parts["need"] = scan.need_weight * scan.needs[slots]
        return parts if answer is None else parts | {"lookup": scores[slots] - signals.total(parts)}

    best_match = float(np.max(scan.cosines + evidence["words"], where=related, initial=0))
    answer = lookups.answer_lookup(index, allowed, query, best_match, request, models.thresholds)
    if answer is not None:  # a lookup's answer keeps its order, whatever the similarities and weights
        related, scores, weight_share = np.isin(np.arange(index.size), answer), np.zeros_like(scores), 0.0
        scores[answer] = 1 + 1 / np.arange(1, len(answer) + 1)
    return Scored(related, scores, exact_signals, index.column("strength"), index.state.round, weight_share)
