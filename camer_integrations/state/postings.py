"""An inverted index from terms to slots."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from camer_integrations.language.words import terms

_NO_SLOTS: NDArray[np.intp] = np.zeros(0, np.intp)
_MAX_CACHED_WORDS = 20_000


class _WordCache(dict[str, "list[array[int]]"]):
    """Maps a word to the slot lists of its terms, which are computed at the word's first lookup."""

    def __init__(self, make: Callable[[str], "list[array[int]]"]) -> None:
        self._make = make

    def __missing__(self, word: str) -> "list[array[int]]":
        if len(self) >= _MAX_CACHED_WORDS:  # by then most are numbers and names that will not recur
            self.clear()
        return self.setdefault(word, self._make(word))


class Postings:
    """For each term, the slots that contain it. A slot is listed once for each time that the term occurs in it."""

    def __init__(self) -> None:
        self._slots: dict[str, array[int]] = {}

    def add(self, slot: int, found: Iterable[str]) -> None:
        slots = self._slots
        for term in found:
            if term in slots:
                slots[term].append(slot)
            else:
                slots[term] = array("i", (slot,))

    def add_texts(self, start: int, texts: Sequence[str]) -> list[int]:
        """Index texts in consecutive slots from `start`, and return how many terms each has.

        Words are cached for the call, so that a repeated word is seldom split into terms again.
        """
        slot_lists_of = _WordCache(lambda word: [self._slot_list(term) for term in terms(word)]).__getitem__
        lengths = []
        for slot, text in enumerate(texts, start):
            lists = list(chain.from_iterable(map(slot_lists_of, text.split())))
            for slots in lists:
                slots.append(slot)
            lengths.append(len(lists))
        return lengths

    def _slot_list(self, term: str) -> "array[int]":
        return self._slots.get(term) or self._slots.setdefault(term, array("i"))

    def remove(self, slot: int, found: Iterable[str]) -> None:
        for term in set(found):
            slots = self._slots[term]
            for place in np.flatnonzero(np.asarray(slots) == slot)[::-1].tolist():
                del slots[place]
            if not slots:
                del self._slots[term]

    def __getitem__(self, term: str) -> NDArray[np.intp]:
        return np.array(self._slots[term], np.intp) if term in self._slots else _NO_SLOTS

    def slots_of(self, found: Iterable[str]) -> NDArray[np.intp]:
        """The slot lists of all these terms, joined. A slot may occur more than once."""
        return np.fromiter(chain.from_iterable(self._slots.get(term, ()) for term in found), np.intp)

    def count(self, term: str) -> int:
        return len(self._slots.get(term, ()))

    def __contains__(self, term: str) -> bool:
        return term in self._slots

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)
