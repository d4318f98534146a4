"""The middle of a long query. All of it is read for its words, and the likeliest passages are embedded too."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

from camer_integrations.language.sentences import sentences
from camer_integrations.language.words import terms
from camer_integrations.retrieval.query import EDGE
from camer_integrations.state.index import Index

_EMBEDDED, _TELLING = 16, 3


class Passage(NamedTuple):
    text: str
    terms: frozenset[str]


def passages_of(text: str) -> list[Passage]:
    if len(text) <= 2 * EDGE:
        return []
    found = dict.fromkeys(sentence for line in text.splitlines() for sentence in sentences(line))
    return [Passage(sentence, frozenset(terms(sentence))) for sentence in found]


def likeliest(passages: Sequence[Passage], indexes: Sequence[Index]) -> list[str]:
    """By the rarest words that each shares with the memories. A word that fills the query itself counts for less."""
    if not passages:
        return []
    uses: dict[str, int] = {}
    for passage in passages:
        uses.update((term, uses.get(term, 0) + 1) for term in passage.terms)
    total = sum(map(len, indexes))
    held = {term: sum(index.text_terms.count(term) for index in indexes) for term in uses}
    worth = {term: math.log(1 + total / count) / uses[term] ** 0.5 if count else 0.0 for term, count in held.items()}

    def promise(passage: Passage) -> float:
        return sum(heapq.nlargest(_TELLING, map(worth.__getitem__, passage.terms)))

    return [passage.text for passage in heapq.nlargest(_EMBEDDED, passages, key=promise)]
