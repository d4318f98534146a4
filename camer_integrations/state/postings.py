"""An inverted index from terms to slots."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from camer_integrations.language.words import terms

_NONE: NDArray[np.intp] = np.zeros(0, np.intp)
_MAX_WORDS = 20_000


class _Memo(dict[str, "list[array[int]]"]):
    def __init__(self, make: Callable[[str], "list[array[int]]"]) -> None:
        self._make = make

    def __missing__(self, word: str) -> "list[array[int]]":
        if len(self) >= _MAX_WORDS:  # most of so many are numbers and names, which never come again
            self.clear()
        return self.setdefault(word, self._make(word))


class Postings:
    """A slot is listed once under a term for each time that the term occurs in it."""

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
        """Add the terms of texts in consecutive slots, and give their numbers. A word is seldom looked at twice."""
        lists_of = _Memo(lambda word: [self._list_of(term) for term in terms(word)]).__getitem__
        lengths = []
        for slot, text in enumerate(texts, start):
            lists = list(chain.from_iterable(map(lists_of, text.split())))
            for slots in lists:
                slots.append(slot)
            lengths.append(len(lists))
        return lengths

    def _list_of(self, term: str) -> "array[int]":
        return self._slots.get(term) or self._slots.setdefault(term, array("i"))

    def remove(self, slot: int, found: Iterable[str]) -> None:
        for term in set(found):
            slots = self._slots[term]
            for place in np.flatnonzero(np.asarray(slots) == slot)[::-1].tolist():
                del slots[place]
            if not slots:
                del self._slots[term]

    def __getitem__(self, term: str) -> NDArray[np.intp]:
        return np.array(self._slots[term], np.intp) if term in self._slots else _NONE

    def slots_of(self, found: Iterable[str]) -> NDArray[np.intp]:
        """Those of all these terms together."""
        return np.fromiter(chain.from_iterable(self._slots.get(term, ()) for term in found), np.intp)

    def count(self, term: str) -> int:
        return len(self._slots.get(term, ()))

    def __contains__(self, term: str) -> bool:
        return term in self._slots

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)
