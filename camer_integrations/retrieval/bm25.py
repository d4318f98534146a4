"""BM25 over one or more indexes, with the statistics of them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.models.embedders import Vectors
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.postings import Postings
from camer_integrations.state.weights import Floats

_K1, _B = 1.2, 0.75  # the usual constants
_SIBLING_SHARE = 0.5


class _Occurrences(NamedTuple):
    pairs: Slots
    """`term's place * index.size + slot`"""
    counts: Slots


def bm25(indexes: Sequence[Index], terms: list[str]) -> list[Vectors]:
    found = [_Occurrences(*np.unique(_pairs(index, index.text_terms, terms), return_counts=True)) for index in indexes]
    held = sum(
        np.bincount(own.pairs // index.size, minlength=len(terms)) for index, own in zip(indexes, found, strict=True)
    )
    total = sum(map(len, indexes))
    rarity = np.log(1 + (total - held + 0.5) / (held + 0.5))
    mean_length = max(sum(float(index.column("length").sum()) for index in indexes) / total, 1)
    return [_scores(index, terms, own, rarity, mean_length) for index, own in zip(indexes, found, strict=True)]


def _scores(index: Index, terms: list[str], in_text: _Occurrences, rarity: Floats, mean_length: float) -> Vectors:
    """A word of the question that a memory answers counts for it too, and one from the rest of its message in part."""
    lengths, places, size, counts = index.column("length"), index.column("place"), index.size, in_text.counts
    in_context = _pairs(index, index.context_terms, terms)
    if len(in_context):
        in_context = np.setdiff1d(in_context, in_text.pairs)
    term, slot = np.divmod(np.append(in_text.pairs, in_context), size)
    saturation = _K1 * (1 - _B + _B * lengths[slot[: len(counts)]] / mean_length)
    frequency = np.append(counts * (_K1 + 1) / (counts + saturation), np.ones(len(in_context)))
    # Every memory of a matching message gets the siblings' share; those that match themselves get the rest.
    own = np.bincount(slot, rarity[term] * np.maximum(frequency - _SIBLING_SHARE, 0), size)
    messages = int(places[-1]) + 1
    term, place = np.divmod(_distinct(term * messages + places[slot]), messages)
    scores: Vectors = (own + np.bincount(place, rarity[term] * _SIBLING_SHARE, messages)[places]).astype(np.float32)
    return scores


def _pairs(index: Index, postings: Postings, terms: list[str]) -> Slots:
    """Each occurrence of a term in a live memory."""
    pairs = [postings[term] + place * index.size for place, term in enumerate(terms) if term in postings]
    if not pairs:
        return np.zeros(0, np.intp)
    joined = np.concatenate(pairs)
    return joined if len(index) == index.size else joined[index.column("alive")[joined % index.size]]


def _distinct(numbers: Slots) -> Slots:
    """Asked for counts, NumPy sorts, which is far quicker here than its hashing."""
    return np.unique(numbers, return_counts=True)[0]
