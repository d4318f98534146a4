"""Rank a user's memories for a query."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.rerankers import Reranker
from camer_integrations.models.stack import Models
from camer_integrations.records import Hit, Memory
from camer_integrations.retention.weights import Floats, Mask, after_round
from camer_integrations.retrieval.gate import gate
from camer_integrations.retrieval.index import Index, Slots, label, metadata_labels
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.relevance import relevance
from camer_integrations.retrieval.rivals import DEPTH, newest_first, updated_ids
from camer_integrations.settings import Settings

_RERANKER_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class Filter:
    where: dict[str, Any]
    exclude_sources: list[str]

    def allows(self, index: Index) -> Mask:
        mask: Mask = index.column("alive") & ~index.labelled(*(label("source", s) for s in self.exclude_sources))
        for wanted in metadata_labels(self.where) if self.where else ():
            mask &= index.labelled(wanted)
        return mask


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: list[Hit]
    standing: list[Memory]
    gated: list[str]
    """The ids of all that passed the gate, when the settings reinforce them all."""
    outdates: dict[str, set[str]]
    """For a hit's id, the ids of the hits that it updates."""


def rank(index: Index, query: Query, k: int, only: Filter, models: Models, settings: Settings) -> Ranking:
    """At least the best `k`. `finish` makes the final order, once the index is free again."""
    if not len(index):
        return Ranking([], [], [], {})
    allowed, cosines = only.allows(index), index.cosines(query.vector)
    if settings.ranking == "hybrid":
        cosines = models.classifier.calibrated(cosines)
    gated = np.zeros(index.size, np.bool_)
    if settings.reinforce == "gated" or settings.ranking == "paper":
        slots = np.flatnonzero(allowed)
        gated[slots] = gate(index, slots, query.keywords, cosines, settings)[1] > settings.gate_threshold

    if settings.ranking == "paper":  # which ranks by the weights as this round leaves them
        slots = np.flatnonzero(allowed)
        after = after_round(index.column("strength"), index.state.round, gated, index.column("pinned"), settings)
        weights = after["weight"][slots]
        scores = weights * cosines[slots]
    else:
        relevant = relevance(index, query, cosines, models.classifier, settings)
        slots = np.flatnonzero(allowed & relevant.related)
        weights = index.weights(slots)
        scores = relevant.scores[slots] * (1 - settings.weight_share + settings.weight_share * weights)

    best = _best(scores, max(k, DEPTH, settings.rerank_depth if models.reranker else 0))
    reorders = settings.ranking == "hybrid"
    return Ranking(
        hits=_hits(index, slots[best], scores[best], weights[best], cosines, query, settings),
        standing=_standing(index, allowed, settings),
        gated=[index.entry(slot).id for slot in np.flatnonzero(gated).tolist()]
        if settings.reinforce == "gated"
        else [],
        outdates=updated_ids(index, slots[best[:DEPTH]], query, models.classifier) if reorders else {},
    )


def finish(ranking: Ranking, query: Query, k: int, reranker: Reranker | None, settings: Settings) -> list[Hit]:
    hits = ranking.hits
    if reranker and len(hits) > 1:
        depth = settings.rerank_depth
        hits = _reranked(hits[:depth], query, reranker) + hits[depth:]
    return newest_first(hits, ranking.outdates)[:k]


def _best(scores: Floats, count: int) -> Slots:
    """The places of the highest scores. Of equals, the newer memory comes first."""
    cut = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    places = np.flatnonzero(scores >= cut)[::-1]
    return places[np.argsort(-scores[places], kind="stable")][:count]


def _hits(
    index: Index, slots: Slots, scores: Floats, weights: Floats, cosines: Vectors, query: Query, settings: Settings
) -> list[Hit]:
    overlaps, gates = gate(index, slots, query.keywords, cosines, settings)
    columns = np.stack([scores, cosines[slots], overlaps, gates], axis=1).tolist()
    return [
        Hit(
            memory=memory,
            score=score,
            cosine=cosine,
            jaccard=jaccard,
            gate=mix,
            activated=mix > settings.gate_threshold,
        )
        for memory, (score, cosine, jaccard, mix) in zip(index.memories(slots, settings, weights), columns, strict=True)
    ]


def _standing(index: Index, allowed: Mask, settings: Settings) -> list[Memory]:
    slots = np.flatnonzero(allowed & index.labelled(label("kind", "instruction"))).tolist()
    slots.sort(key=lambda slot: (index.entry(slot).said, slot), reverse=True)
    return index.memories(slots[: settings.standing_limit], settings) if slots else []


def _reranked(hits: list[Hit], query: Query, reranker: Reranker) -> list[Hit]:
    """Order by both opinions, each scaled to the same spread. The scores stay in their places."""
    passages = [
        " ".join(filter(None, (hit.memory.context, hit.memory.speaker and f"{hit.memory.speaker}:", hit.memory.text)))
        for hit in hits
    ]
    theirs, ours = reranker(query.original, passages), np.array([hit.score for hit in hits])
    fused = _RERANKER_SHARE * theirs / (theirs.std() or 1) + (1 - _RERANKER_SHARE) * ours / (ours.std() or 1)
    order = np.argsort(-fused, kind="stable")
    return [replace(hits[place], score=hit.score) for place, hit in zip(order, hits, strict=True)]
