"""What a ranking must do, and how its best matches are taken out of the indexes and reranked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.models.loading import Models
from camer_integrations.models.rerankers import Reranker
from camer_integrations.retrieval.changes import successor_of
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.passages import Passage
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.settings import Settings
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Floats, Mask, weights_at

_RERANKER_SHARE = 0.5

Columns = tuple[list[Entry], list[str], list[float], list[int], Vectors]


class Scored(NamedTuple):
    """One index's memories, as one query sees them."""

    related: Mask
    scores: Vectors
    """Before the weights. They may be estimates."""
    signals_of: Callable[[Slots], dict[str, Vectors]]
    """The exact parts of some slots' scores."""
    strengths: np.ndarray
    round: int
    weight_share: float

    def weighted(self, slots: Slots, scores: Vectors) -> tuple[Floats, Floats]:
        """The weights of these slots, and their final scores."""
        weights = weights_at(self.strengths.take(slots), self.round)
        return weights, scores * (1 - self.weight_share + self.weight_share * weights)


class Ranking(Protocol):
    """`hybrid.py` has Camer's own, and `paper/ranking.py` CAMeR's as published."""

    def passages(self, request: SearchRequest) -> list[Passage]: ...

    def queries(self, request: SearchRequest, middle: list[str], speakers: list[str], models: Models) -> list[Query]:
        """The query itself, then any passages from its middle."""

    def scored(
        self,
        indexes: Sequence[Index],
        allowed: Sequence[Mask],
        query: Query,
        request: SearchRequest,
        models: Models,
        settings: Settings,
    ) -> list[Scored]: ...

    def ordered(self, matches: list[Match], query: Query, request: SearchRequest, models: Models) -> list[Match]:
        """In their final order, and with no `k`, as far as they are relevant."""


def best_of(index: Index, owner: str, scored: Scored, allowed: Mask, count: int) -> list[Match]:
    slots = np.flatnonzero(scored.related)
    if len(slots) > count:  # a weight can lower a score only so far, so most need none
        plain = scored.scores[slots]
        if (cut := np.partition(plain, -count)[-count]) > 0:
            slots = slots[plain >= cut * (1 - scored.weight_share)]
    scores = scored.weighted(slots, scored.scores[slots])[1]
    best = slots[::-1][np.argsort(-scores[::-1], kind="stable")[:count]]  # of equals, the newer comes first

    def matches(slots: Slots) -> list[Match]:
        exact = scored.signals_of(slots)
        plain: Vectors = np.sum(list(exact.values()), axis=0)
        weights, scores = scored.weighted(slots, plain)
        parts = {name: values.tolist() for name, values in exact.items()} | {"weight": (scores - plain).tolist()}
        signals = (dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True))
        return list(
            map(Match, *_stored(index, owner, slots, weights.tolist()), scores.tolist(), parts["cosine"], signals)
        )

    return _with_successors(index, best, allowed, matches)


def by_id(index: Index, owner: str, slots: Slots, allowed: Mask) -> list[Match]:
    """With no query, and so no scores."""
    return _with_successors(index, slots, allowed, lambda some: unscored(index, owner, some))


def _with_successors(index: Index, slots: Slots, allowed: Mask, matches: Callable[[Slots], list[Match]]) -> list[Match]:
    successors = {slot: successor_of(index, index.entry(slot), allowed) for slot in slots.tolist()}
    wanted = list(dict.fromkeys([*successors, *(slot for slot in successors.values() if slot is not None)]))
    found = dict(zip(wanted, matches(np.array(wanted, np.intp)), strict=True))
    return [
        found[slot] if later is None else found[slot]._replace(successor=found[later])
        for slot, later in successors.items()
    ]


def pooled(matches: Iterable[Match]) -> list[Match]:
    """Best first, and each memory once."""
    best: dict[tuple[str, str], Match] = {}
    for match in sorted(matches, key=lambda match: -match.score):
        best.setdefault(match.key, match)
    return list(best.values())


def standing(indexes: Mapping[str, Index], request: SearchRequest, limit: int) -> list[Match]:
    """Up to `limit` of each scope, the newest first. One with no value for a key of `where` applies everywhere."""
    found: list[Match] = []
    for owner, index in indexes.items():
        if len(slots := index.slots_with_label(label("kind", "instruction"))):
            slots = slots[request.allows(index, or_untagged=True)[slots] & ~index.column("outdated")[slots]]
            found += unscored(index, owner, slots[np.lexsort((slots, index.column("said")[slots]))[::-1]][:limit])
    return found


def standing_among(matches: Sequence[Match], limit: int) -> list[Match]:
    rules = [match for match in matches if match.entry.kind == "instruction" and not match.entry.outdated_by]
    return [match for place, match in enumerate(rules) if sum(m.owner == match.owner for m in rules[:place]) < limit]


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
