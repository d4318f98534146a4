"""One call of `search`, from top to bottom. No model is called while the indexes are held."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from camer_integrations.models.loading import Models
from camer_integrations.records import MissCode, NearMiss, Recalled
from camer_integrations.retrieval import block, changes, passages, ranking
from camer_integrations.retrieval.gate import past_gate
from camer_integrations.retrieval.match import Match
from camer_integrations.retrieval.query import Query
from camer_integrations.retrieval.ranking import Ranking
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.settings import Settings
from camer_integrations.state.index import Index

HeldIndexes = Callable[[], AbstractContextManager[Mapping[str, Index]]]
"""Holds the indexes of the user and of the shared scopes, by id."""

_TOKENS_A_HIT = 16  # few take fewer, so a budget has room for at most so many hits


class Found(NamedTuple):
    recalled: Recalled
    activated: list[str] | None
    """The user's own memories that a round would reinforce. None if they have nothing to decay."""


def search(request: SearchRequest, reading: HeldIndexes, preset: Ranking, models: Models, settings: Settings) -> Found:
    parts = preset.passages(request)
    with reading() as indexes:
        if not any(map(len, indexes.values())):
            return Found(Recalled(hits=[], standing=[], text="", tokens=0), None)
        speakers = [speaker for index in indexes.values() for speaker in index.speakers]
        middle = passages.likeliest(parts, list(indexes.values()))
    # A message may be an image alone, and hosted embedders refuse an empty text.
    queries = preset.queries(request, middle, list(dict.fromkeys(speakers)), models) if request.text.strip() else []

    with reading() as indexes:
        filled = {owner: index for owner, index in indexes.items() if len(index)}
        matches, unrelated, gated = _ranked(filled, queries, request, preset, models, settings)
        standing = ranking.standing(filled, request, settings.standing_limit)

    if models.reranker and len(matches) > 1 and "lookup" not in matches[0].signals:
        depth = settings.rerank_depth
        matches = ranking.reranked(matches[:depth], queries[0], models.reranker) + matches[depth:]
    chosen = changes.first_whole(preset.ordered(matches, queries[0], request, models), request.k) if matches else []
    shown = block.recall_block(
        standing, chosen, request.text, block.Recipient(request.user_id, request.at), request.budget, settings
    )
    hits = [match.to_hit(queries[0].keywords, settings) for match in shown.found]
    instructions = [match.to_memory(settings) for match in shown.standing]
    miss = None
    if request.near_miss and queries:
        miss = _near_miss(
            {"no_room": chosen, "outranked": matches, "unrelated": unrelated}, shown, queries[0], settings
        )
    recalled = Recalled(hits=hits, standing=instructions, text=shown.text, tokens=shown.tokens, near_miss=miss)
    own = [hit.memory.id for hit in hits if hit.activated and hit.user_id == request.user_id]
    return Found(recalled, (gated if settings.reinforce == "gated" else own) if request.user_id in filled else None)


def _near_miss(
    stages: Mapping[MissCode, list[Match]], shown: block.Block, query: Query, settings: Settings
) -> NearMiss | None:
    """`stages` has the matches by what would have stopped them, with those that got furthest first."""
    keys = {match.key for match in (*shown.standing, *shown.found)}
    for code, matches in stages.items():
        for match in matches:
            # A lookup's answer is a list, which the other memories are neither near to nor far from.
            if match.key not in keys and not (code == "unrelated" and "lookup" in match.signals):
                return NearMiss(hit=match.to_hit(query.keywords, settings), code=code)
    return None


def _ranked(
    indexes: Mapping[str, Index],
    queries: list[Query],
    request: SearchRequest,
    preset: Ranking,
    models: Models,
    settings: Settings,
) -> tuple[list[Match], list[Match], list[str]]:
    """More than enough matches, best first. Where needed, also the best unrelated ones and the ids past the gate."""
    wanted = (request.budget or 0) // _TOKENS_A_HIT if request.k is None else request.k
    count = max(wanted, changes.DEPTH, settings.rerank_depth if models.reranker else 0)
    allowed = [request.allows(index) for index in indexes.values()]
    matches, unrelated, gated = list[Match](), list[Match](), list[str]()
    for query in queries if indexes else ():
        tables = preset.scored(list(indexes.values()), allowed, query, request, models, settings)
        for (owner, index), mask, scored in zip(indexes.items(), allowed, tables, strict=True):
            matches += ranking.best_of(index, owner, scored, mask, count)
            if request.near_miss:
                unrelated += ranking.best_of(index, owner, scored._replace(related=mask & ~scored.related), mask, count)
            if settings.reinforce == "gated" and owner == request.user_id and query is queries[0]:
                slots = past_gate(
                    index, mask, query.keywords, scored.signals_of(np.arange(index.size))["cosine"], settings
                )
                gated = [index.entry(slot).id for slot in slots]
    return ranking.pooled(matches), ranking.pooled(unrelated), gated
