"""Take the best matches out of the indexes, and rerank them."""

from collections.abc import Iterable, Mapping

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.rerankers import Reranker
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.presets import Ranking, Scored
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.request import Request
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Mask

_RERANKER_SHARE = 0.5

Columns = tuple[list[Entry], list[str], list[float], list[int], Vectors]


def best_of(index: Index, owner: str, scored: Scored, allowed: Mask, count: int, ranking: Ranking) -> list[Match]:
    slots = np.flatnonzero(scored.related)
    if len(slots) > count:  # a weight can lower a score only so far, so most need none
        plain = scored.scores[slots]
        if (cut := np.partition(plain, -count)[-count]) > 0:
            slots = slots[plain >= cut * (1 - scored.weight_share)]
    scores = scored.weighted(slots)[1]
    slots = slots[::-1][np.argsort(-scores[::-1], kind="stable")[:count]]  # of equals, the newer comes first
    if linked := [slot for slot in ranking.linked(index, slots) if allowed[slot] and slot not in slots]:
        slots = np.append(slots, linked)
    weights, scores = scored.weighted(slots)
    parts = {name: values[slots].tolist() for name, values in scored.signals.items()}
    parts["weight"] = (scores - scored.scores[slots]).tolist()
    signals = (dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True))
    return list(map(Match, *_stored(index, owner, slots, weights.tolist()), scores.tolist(), parts["cosine"], signals))


def pooled(matches: Iterable[Match]) -> list[Match]:
    """Best first, and each memory once."""
    best: dict[tuple[str, str], Match] = {}
    for match in sorted(matches, key=lambda match: -match.score):
        best.setdefault(match.key, match)
    return list(best.values())


def standing(indexes: Mapping[str, Index], request: Request, limit: int) -> list[Match]:
    """The user's own first, and the newest first. One with no value for a key of `where` applies everywhere."""
    found: list[Match] = []
    for owner, index in indexes.items():
        if len(slots := index.labelled(label("kind", "instruction"))):
            slots = slots[request.allows(index, or_untagged=True)[slots] & ~index.column("outdated")[slots]]
            found += unscored(index, owner, slots[np.lexsort((slots, index.column("said")[slots]))[::-1]][:limit])
    return found[:limit]


def unscored(index: Index, owner: str, slots: Slots) -> list[Match]:
    columns = _stored(index, owner, slots, index.weights(slots).tolist())
    return [Match(*row, 0.0, 0.0, {}) for row in zip(*columns, strict=True)]


def _stored(index: Index, owner: str, slots: Slots, weights: list[float]) -> Columns:
    activations = index.column("strength")["activations"][slots].tolist()
    return list(map(index.entry, slots.tolist())), [owner] * len(slots), weights, activations, index.vectors.of(slots)


def reranked(matches: list[Match], query: Query, reranker: Reranker) -> list[Match]:
    """The reranker's opinion becomes one more signal, with the spread of the scores so far."""
    entries = (match.entry for match in matches)
    passages = [" ".join(filter(None, (e.context, e.speaker and f"{e.speaker}:", e.text))) for e in entries]
    theirs, ours = reranker(query.original, passages), np.array([match.score for match in matches])
    scaled = ours.mean() + (theirs - theirs.mean()) / (theirs.std() or 1) * (ours.std() or 1)
    moves = (_RERANKER_SHARE * (scaled - ours)).tolist()
    return pooled(
        match._replace(score=match.score + move, signals=match.signals | {"reranker": move})
        for match, move in zip(matches, moves, strict=True)
    )
