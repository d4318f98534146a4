"""The steps of one `search`, in order. No model is called while the indexes are locked."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from camer_integrations.models.loading import Models
from camer_integrations.records import MissCode, NearMiss, Recalled
from camer_integrations.retrieval import block, changes, passages, ranking
from camer_integrations.retrieval.gate import slots_passing_gate
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.ranking import Ranking
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index

HeldIndexes = Callable[[], AbstractContextManager[Mapping[str, Index]]]
"""Locks the indexes of the user and of the shared scopes for reading, and gives them by owner id."""

_TOKENS_A_HIT = 16  # hardly any hit takes fewer tokens, so this bounds how many hits a budget has room for


class Found(NamedTuple):
    recalled: Recalled
    activated: list[str] | None
    """The ids of the user's own memories that a `recall` reinforces. None if the user has no memories."""


def search(
    request: SearchRequest, lock_indexes: HeldIndexes, preset: Ranking, models: Models, settings: Settings
) -> Found:
    """Find, rank and format the memories for a request. It writes nothing."""
    all_passages = preset.passages(request)
    with lock_indexes() as indexes:
        if not any(map(len, indexes.values())):
            return Found(Recalled(hits=[], standing=[], text="", tokens=0), None)
        speakers = [speaker for index in indexes.values() for speaker in index.speakers]
        passage_texts = passages.likeliest(all_passages, list(indexes.values()))
    # A message may be an image alone, and hosted embedders refuse an empty text.
    queries = (
        preset.queries(request, passage_texts, list(dict.fromkeys(speakers)), models) if request.text.strip() else []
    )

    with lock_indexes() as indexes:
        non_empty = {owner: index for owner, index in indexes.items() if len(index)}
        matches, unrelated, gated = _rank_memories(non_empty, queries, request, preset, models, settings)
        standing = ranking.standing(non_empty, request, settings.standing_limit)

    if models.reranker and len(matches) > 1 and "lookup" not in matches[0].signals:
        depth = settings.rerank_depth
        matches = ranking.rerank(matches[:depth], queries[0], models.reranker) + matches[depth:]
    ordered = preset.ordered(matches, queries[0], request, models) if matches else []
    chosen = changes.top_with_successors(ordered, request.k)
    shown = block.recall_block(
        standing, chosen, request.text, block.Recipient(request.user_id, request.at), request.budget, settings
    )
    hits = [match.to_hit(queries[0].keywords, settings) for match in shown.found]
    instructions = [match.to_memory(settings) for match in shown.standing]
    miss = None
    if request.near_miss and queries:
        miss = _find_near_miss(
            {"no_room": chosen, "outranked": matches, "unrelated": unrelated}, shown, queries[0], settings
        )
    recalled = Recalled(hits=hits, standing=instructions, text=shown.text, tokens=shown.tokens, near_miss=miss)
    activated_ids = [hit.memory.id for hit in hits if hit.activated and hit.user_id == request.user_id]
    to_reinforce = gated if settings.reinforce == "gated" else activated_ids
    return Found(recalled, to_reinforce if request.user_id in non_empty else None)


def _find_near_miss(
    stages: Mapping[MissCode, list[Match]], shown: block.Block, query: Query, settings: Settings
) -> NearMiss | None:
    """The memory that came closest to being shown, and why it was left out.

    `stages` maps each reason to the matches that got as far as that step, with the latest step first.
    """
    shown_keys = {match.key for match in (*shown.standing, *shown.found)}
    for code, matches in stages.items():
        for match in matches:
            # A lookup gives a list and ignores similarity, so a memory outside that list is no near miss.
            if match.key not in shown_keys and not (code == "unrelated" and "lookup" in match.signals):
                return NearMiss(hit=match.to_hit(query.keywords, settings), code=code)
    return None


def _rank_memories(
    indexes: Mapping[str, Index],
    queries: list[Query],
    request: SearchRequest,
    preset: Ranking,
    models: Models,
    settings: Settings,
) -> tuple[list[Match], list[Match], list[str]]:
    """Score every index against every query, and return three lists.

    The first has the related matches, best first, and more of them than will be shown. The second has the best
    unrelated matches, if a near miss was requested. The third has the ids of the user's memories that pass the gate, if
    `settings.reinforce` is "gated".
    """
    wanted = (request.budget or 0) // _TOKENS_A_HIT if request.k is None else request.k
    count = max(wanted, changes.DEPTH, settings.rerank_depth if models.reranker else 0)
    allowed = [request.allowed_mask(index) for index in indexes.values()]
    matches, unrelated, gated = list[Match](), list[Match](), list[str]()
    for query in queries if indexes else ():
        scored_indexes = preset.scored(list(indexes.values()), allowed, query, request, models, settings)
        for (owner, index), mask, scored in zip(indexes.items(), allowed, scored_indexes, strict=True):
            matches += ranking.best_matches(index, owner, scored, mask, count)
            if request.near_miss:
                unrelated += ranking.best_matches(
                    index, owner, scored._replace(related=mask & ~scored.related), mask, count
                )
            if settings.reinforce == "gated" and owner == request.user_id and query is queries[0]:
                slots = slots_passing_gate(
                    index, mask, query.keywords, scored.signals_of(np.arange(index.size))["cosine"], settings
                )
                gated = [index.entry(slot).id for slot in slots]
    return ranking.merge_by_score(matches), ranking.merge_by_score(unrelated), gated
