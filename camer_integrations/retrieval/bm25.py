"""BM25 keyword scores. Several indexes are treated as one collection, so that their scores can be compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.postings import Postings
from camer_integrations.state.weights import Floats

_K1, _B = 1.2, 0.75  # the usual constants
_SIBLING_SHARE = 0.5  # the share of a term's weight that goes to every memory of the message that has the term


class _Occurrences(NamedTuple):
    pairs: Slots
    """Each (term, memory) pair as one number: `position of the term in the query * index.size + slot`."""
    counts: Slots
    """How often the term occurs in the memory, for each pair."""


def bm25(indexes: Sequence[Index], terms: list[str]) -> list[Vectors]:
    """For each index, the score of every slot."""
    occurrences = [
        _Occurrences(*np.unique(_find_pairs(index, index.text_terms, terms), return_counts=True)) for index in indexes
    ]
    memories_with_term = sum(
        np.bincount(in_text.pairs // index.size, minlength=len(terms))
        for index, in_text in zip(indexes, occurrences, strict=True)
    )
    memory_count = sum(map(len, indexes))
    rarity = np.log(1 + (memory_count - memories_with_term + 0.5) / (memories_with_term + 0.5))
    mean_length = max(sum(float(index.column("length").sum()) for index in indexes) / memory_count, 1)
    return [
        _score_index(index, terms, in_text, rarity, mean_length)
        for index, in_text in zip(indexes, occurrences, strict=True)
    ]


def _score_index(index: Index, terms: list[str], in_text: _Occurrences, rarity: Floats, mean_length: float) -> Vectors:
    """Score one index.

    Unlike in plain BM25, a term also counts if it is in the memory's context (such as the question that it answers) or
    rewrite. It counts in part if it is in another memory from the same message.
    """
    lengths, places, size, counts = index.column("length"), index.column("place"), index.size, in_text.counts
    in_context = _find_pairs(index, index.context_terms, terms)
    if len(in_context):
        in_context = np.setdiff1d(in_context, in_text.pairs)
    term, slot = np.divmod(np.append(in_text.pairs, in_context), size)
    saturation = _K1 * (1 - _B + _B * lengths[slot[: len(counts)]] / mean_length)
    frequency = np.append(counts * (_K1 + 1) / (counts + saturation), np.ones(len(in_context)))
    # Every memory of a matching message gets `_SIBLING_SHARE` below, so a direct match gets only the remainder here.
    direct = np.bincount(slot, rarity[term] * np.maximum(frequency - _SIBLING_SHARE, 0), size)
    message_count = int(places[-1]) + 1
    term, place = np.divmod(_distinct(term * message_count + places[slot]), message_count)
    scores: Vectors = (direct + np.bincount(place, rarity[term] * _SIBLING_SHARE, message_count)[places]).astype(
        np.float32
    )
    return scores


def _find_pairs(index: Index, postings: Postings, terms: list[str]) -> Slots:
    """Each occurrence of a term in a live memory, encoded as in `_Occurrences.pairs`."""
    pairs = [postings[term] + place * index.size for place, term in enumerate(terms) if term in postings]
    if not pairs:
        return np.zeros(0, np.intp)
    joined = np.concatenate(pairs)
    return joined if len(index) == index.size else joined[index.column("alive")[joined % index.size]]


def _distinct(numbers: Slots) -> Slots:
    """The counts are requested only because they make NumPy sort, which is far quicker here than its hashing."""
    return np.unique(numbers, return_counts=True)[0]
