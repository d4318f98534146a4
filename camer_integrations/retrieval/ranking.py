"""Rank a user's memories for a query."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.rerankers import Reranker
from camer_integrations.models.stack import Models
from camer_integrations.records import Hit, Memory
from camer_integrations.retrieval.changes import DEPTH, newest_first
from camer_integrations.retrieval.gate import gate, jaccard
from camer_integrations.retrieval.match import Match, reordered
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.relevance import relevance
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index, Slots, label, metadata_labels
from camer_integrations.state.weights import Floats, Mask, after_round

_RERANKER_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class Filter:
    where: dict[str, Any]
    exclude_sources: list[str]

    def allows(self, index: Index) -> Mask:
        mask: Mask = index.column("alive").copy()
        for source in self.exclude_sources:
            mask[index.labelled(label("source", source))] = False
        for wanted in metadata_labels(self.where) if self.where else ():
            mask &= np.bincount(index.labelled(wanted), minlength=index.size) > 0
        return mask


@dataclass(frozen=True, slots=True)
class Ranking:
    matches: list[Match]
    standing: list[Memory]
    gated: list[str]
    """The ids of all that passed the gate, when the settings need them."""


def rank(index: Index, query: Query, k: int, only: Filter, models: Models, settings: Settings) -> Ranking:
    """At least the best `k`. `finish` makes the final order, once the index is free again."""
    if not len(index):
        return Ranking([], [], [])
    allowed, cosines = only.allows(index), index.cosines(query.vector)
    if settings.ranking == "hybrid":
        cosines = models.calibration.calibrated(cosines)
    gates_all = settings.reinforce == "gated" or settings.ranking == "paper"
    gated = _past_gate(index, np.flatnonzero(allowed), query, cosines, settings) if gates_all else []

    if settings.ranking == "paper":  # which ranks by the weights as this round leaves them
        slots, activated = np.flatnonzero(allowed), np.isin(np.arange(index.size), gated)
        after = after_round(index.column("strength"), index.state.round, activated, index.column("pinned"), settings)
        weights = after["weight"][slots]
        scores = weights * cosines[slots]
    else:
        relevant = relevance(index, query, cosines, models.calibration, settings)
        slots = np.flatnonzero(allowed & relevant.related)
        weights = index.weights(slots)
        scores = relevant.scores[slots] * (1 - settings.weight_share + settings.weight_share * weights)

    best = _best(scores, max(k, DEPTH, settings.rerank_depth if models.reranker else 0))
    slots = slots[best]
    numbers = scores[best], cosines[slots], weights[best], index.column("strength")["activations"][slots]
    columns = map(index.entry, slots.tolist()), index.vectors[slots], *(column.tolist() for column in numbers)
    return Ranking(
        matches=list(map(Match, *columns)),
        standing=_standing(index, allowed, settings),
        gated=[index.entry(slot).id for slot in gated],
    )


def finish(ranking: Ranking, query: Query, k: int, models: Models, settings: Settings) -> list[Hit]:
    matches, depth = ranking.matches, settings.rerank_depth
    if models.reranker and len(matches) > 1:
        matches = _reranked(matches[:depth], query, models.reranker) + matches[depth:]
    if settings.ranking == "hybrid":
        matches = newest_first(matches[:DEPTH], query, models.calibration) + matches[DEPTH:]
    return [match.to_hit(query.keywords, settings) for match in matches[:k]]


def _past_gate(index: Index, slots: Slots, query: Query, cosines: Vectors, settings: Settings) -> list[int]:
    return [
        slot
        for slot, cosine in zip(slots.tolist(), cosines[slots].tolist(), strict=True)
        if gate(cosine, jaccard(query.keywords, index.entry(slot).keywords), settings) > settings.gate_threshold
    ]


def _best(scores: Floats, count: int) -> Slots:
    """The places of the highest scores. Of equals, the newer memory comes first."""
    cut = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    places = np.flatnonzero(scores >= cut)[::-1]
    return places[np.argsort(-scores[places], kind="stable")][:count]


def _standing(index: Index, allowed: Mask, settings: Settings) -> list[Memory]:
    slots = index.labelled(label("kind", "instruction"))
    if not len(slots := slots[allowed[slots]]):
        return []
    newest = slots[np.lexsort((slots, index.column("said")[slots]))[::-1]]
    return index.memories(newest[: settings.standing_limit], settings)


def _reranked(matches: list[Match], query: Query, reranker: Reranker) -> list[Match]:
    """Order by both opinions, each scaled to the same spread."""
    entries = (match.entry for match in matches)
    passages = [" ".join(filter(None, (e.context, e.speaker and f"{e.speaker}:", e.text))) for e in entries]
    theirs, ours = reranker(query.original, passages), np.array([match.score for match in matches])
    fused = _RERANKER_SHARE * theirs / (theirs.std() or 1) + (1 - _RERANKER_SHARE) * ours / (ours.std() or 1)
    return reordered(matches, np.argsort(-fused, kind="stable").tolist())
