"""The interface of a ranking, and the helpers that copy the best matches out of the indexes and rerank them."""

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
from camer_integrations.state.columns import index_key
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.weights import Floats, Mask, weights_at

_RERANKER_SHARE = 0.5  # the reranker's share of the final score

Columns = tuple[list[Entry], list[str], list[float], list[int], Vectors]
"""The first five fields of `Match`, each with a value for every slot."""


class Scored(NamedTuple):
    """The scores of one index's memories for one query."""

    related: Mask
    """Which slots may be returned."""
    scores: Vectors
    """The scores before each memory's decaying weight is applied. They may be estimates."""
    signals_of: Callable[[Slots], dict[str, Vectors]]
    """Gives the exact signals that add up to the scores of the given slots."""
    strengths: np.ndarray
    round: int
    """The user's count of recalls, by which weights decay."""
    weight_share: float
    """How much of a score depends on the memory's weight, from 0 to 1."""

    def weighted(self, slots: Slots, scores: Vectors) -> tuple[Floats, Floats]:
        """The weights of these slots, and their final scores."""
        weights = weights_at(self.strengths.take(slots), self.round)
        return weights, scores * (1 - self.weight_share + self.weight_share * weights)


class Ranking(Protocol):
    """A way to rank memories. `hybrid.py` has Camer's own, and `paper/ranking.py` the one from the CAMeR paper."""

    def passages(self, request: SearchRequest) -> list[Passage]: ...

    def queries(
        self, request: SearchRequest, passage_texts: list[str], speakers: list[str], models: Models
    ) -> list[Query]:
        """The main query, then one for each passage in `passage_texts`."""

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
        """The matches in their final order. If the request has no `k`, the weak ones at the end may be dropped."""


def best_matches(index: Index, owner: str, scored: Scored, allowed: Mask, count: int) -> list[Match]:
    """The `count` best related memories of one index, each with its exact score and its successor."""
    slots = np.flatnonzero(scored.related)
    # A weight lowers a score by at most `weight_share`, so drop the slots that cannot reach the top before computing
    # any weights.
    if len(slots) > count:
        unweighted = scored.scores[slots]
        if (cut := np.partition(unweighted, -count)[-count]) > 0:
            slots = slots[unweighted >= cut * (1 - scored.weight_share)]
    scores = scored.weighted(slots, scored.scores[slots])[1]
    best = slots[::-1][np.argsort(-scores[::-1], kind="stable")[:count]]  # on a tie, the newer comes first

    def to_matches(slots: Slots) -> list[Match]:
        exact = scored.signals_of(slots)
        unweighted: Vectors = np.sum(list(exact.values()), axis=0)
        weights, scores = scored.weighted(slots, unweighted)
        parts = {name: values.tolist() for name, values in exact.items()} | {"weight": (scores - unweighted).tolist()}
        signals = (dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True))
        return list(
            map(
                Match, *_match_columns(index, owner, slots, weights.tolist()), scores.tolist(), parts["cosine"], signals
            )
        )

    return _with_successors(index, best, allowed, to_matches)


def matches_for_slots(index: Index, owner: str, slots: Slots, allowed: Mask) -> list[Match]:
    """Matches for the given slots, with their successors. There is no query, so the scores are 0."""
    return _with_successors(index, slots, allowed, lambda wanted: unscored(index, owner, wanted))


def _with_successors(
    index: Index, slots: Slots, allowed: Mask, to_matches: Callable[[Slots], list[Match]]
) -> list[Match]:
    successors = {slot: successor_of(index, index.entry(slot), allowed) for slot in slots.tolist()}
    wanted = list(dict.fromkeys([*successors, *(slot for slot in successors.values() if slot is not None)]))
    found = dict(zip(wanted, to_matches(np.array(wanted, np.intp)), strict=True))
    return [
        found[slot] if later is None else found[slot]._replace(successor=found[later])
        for slot, later in successors.items()
    ]


def merge_by_score(matches: Iterable[Match]) -> list[Match]:
    """Sort best first, and keep only the best match for each memory."""
    best: dict[tuple[str, str], Match] = {}
    for match in sorted(matches, key=lambda match: -match.score):
        best.setdefault(match.key, match)
    return list(best.values())


def standing(indexes: Mapping[str, Index], request: SearchRequest, limit: int) -> list[Match]:
    """The standing instructions: up to `limit` from each scope, newest first.

    An instruction whose metadata lacks a key of `where` applies everywhere, so it is included.
    """
    found: list[Match] = []
    for owner, index in indexes.items():
        if len(slots := index.slots_with_key(index_key("kind", "instruction"))):
            slots = slots[request.allowed_mask(index, or_untagged=True)[slots] & ~index.column("outdated")[slots]]
            found += unscored(index, owner, slots[np.lexsort((slots, index.column("said")[slots]))[::-1]][:limit])
    return found


def standing_among(matches: Sequence[Match], limit: int) -> list[Match]:
    """The current instructions among the matches, up to `limit` from each scope."""
    instructions = [match for match in matches if match.entry.kind == "instruction" and not match.entry.outdated_by]
    return [
        match
        for place, match in enumerate(instructions)
        if sum(m.owner == match.owner for m in instructions[:place]) < limit
    ]


def unscored(index: Index, owner: str, slots: Slots) -> list[Match]:
    columns = _match_columns(index, owner, slots, index.weights(slots).tolist())
    return [Match(*row, 0.0, 0.0, {}) for row in zip(*columns, strict=True)]


def _match_columns(index: Index, owner: str, slots: Slots, weights: list[float]) -> Columns:
    activations = index.column("strength")["activations"][slots].tolist()
    return list(map(index.entry, slots.tolist())), [owner] * len(slots), weights, activations, index.vectors.of(slots)


def rerank(matches: list[Match], query: Query, reranker: Reranker) -> list[Match]:
    """Blend the reranker's scores into the matches, as one more signal.

    They are first rescaled to the mean and spread of the existing scores, since each reranker has its own scale.
    """
    entries = (match.entry for match in matches)
    passages = [" ".join(filter(None, (e.context, e.speaker and f"{e.speaker}:", e.text))) for e in entries]
    reranker_scores, scores = reranker(query.original, passages), np.array([match.score for match in matches])
    scaled = scores.mean() + (reranker_scores - reranker_scores.mean()) / (reranker_scores.std() or 1) * (
        scores.std() or 1
    )
    adjustments = (_RERANKER_SHARE * (scaled - scores)).tolist()
    return merge_by_score(
        match._replace(score=match.score + adjustment, signals=match.signals | {"reranker": adjustment})
        for match, adjustment in zip(matches, adjustments, strict=True)
    )
