"""Search with single sentences of a long message, since the main query has only its start and end.

Embedding every sentence would be slow, so only those that share the rarest words with the memories are embedded.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import terms
from camer_integrations.retrieval.query import EDGE
from camer_integrations.state.index import Index

_MAX_PASSAGES = 16  # the most passages that become queries of their own
_RATED_TERMS = 3  # a passage is rated by this many of its best terms


class Passage(NamedTuple):
    text: str
    terms: frozenset[str]


def passages_of(text: str) -> list[Passage]:
    """The distinct sentences of a long text. A text that the main query covers whole has no passages."""
    if len(text) <= 2 * EDGE:
        return []
    distinct = dict.fromkeys(sentence for line in text.splitlines() for sentence in sentences(line))
    return [Passage(sentence, frozenset(terms(sentence))) for sentence in distinct]


def likeliest(passages: Sequence[Passage], indexes: Sequence[Index]) -> list[str]:
    """The passages most likely to match a memory, judged by the rarest words that each shares with the memories.

    A word counts for less the more passages have it.
    """
    if not passages:
        return []
    passage_counts: dict[str, int] = {}
    for passage in passages:
        passage_counts.update((term, passage_counts.get(term, 0) + 1) for term in passage.terms)
    memory_count = sum(map(len, indexes))
    occurrences = {term: sum(index.text_terms.count(term) for index in indexes) for term in passage_counts}
    term_weights = {
        term: math.log(1 + memory_count / count) / passage_counts[term] ** 0.5 if count else 0.0
        for term, count in occurrences.items()
    }

    def rate_passage(passage: Passage) -> float:
        return sum(heapq.nlargest(_RATED_TERMS, map(term_weights.__getitem__, passage.terms)))

    return [passage.text for passage in heapq.nlargest(_MAX_PASSAGES, passages, key=rate_passage)]
