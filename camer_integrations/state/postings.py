"""An inverted index from terms to slots."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from camer_integrations.language.words import terms

_NONE: NDArray[np.intp] = np.zeros(0, np.intp)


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

    def add_texts(self, start: int, texts: Iterable[str]) -> list[int]:
        """Add the terms of texts in consecutive slots, and give their numbers. Each word is looked at only once."""
        lists_of: dict[str, list[array[int]]] = {}
        lengths = []
        for slot, text in enumerate(texts, start):
            length = 0
            for word in text.split():
                if (lists := lists_of.get(word)) is None:
                    lists = lists_of[word] = [self._list_of(term) for term in terms(word)]
                for slots in lists:
                    slots.append(slot)
                    length += 1
            lengths.append(length)
        return lengths

    def _list_of(self, term: str) -> "array[int]":
        return self._slots.get(term) or self._slots.setdefault(term, array("i"))

    def remove(self, slot: int, found: Iterable[str]) -> None:
        for term in set(found):
            slots = np.asarray(self._slots.pop(term))
            if others := slots[slots != slot].tolist():
                self._slots[term] = array("i", others)

    def __getitem__(self, term: str) -> NDArray[np.intp]:
        return np.array(self._slots[term], np.intp) if term in self._slots else _NONE

    def count(self, term: str) -> int:
        return len(self._slots.get(term, ()))

    def __contains__(self, term: str) -> bool:
        return term in self._slots

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)
