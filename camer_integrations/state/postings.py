"""An inverted index from terms to slots."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray


class Postings:
    """A slot is listed once under a term for each time that the term occurs in it."""

    def __init__(self) -> None:
        self._slots: dict[str, array[int]] = {}

    def add(self, slot: int, terms: Iterable[str]) -> None:
        slots = self._slots
        for term in terms:
            if term in slots:
                slots[term].append(slot)
            else:
                slots[term] = array("i", (slot,))

    def remove(self, slot: int, terms: Iterable[str]) -> None:
        for term in set(terms):
            slots = np.asarray(self._slots.pop(term))
            if others := slots[slots != slot].tolist():
                self._slots[term] = array("i", others)

    def __getitem__(self, term: str) -> NDArray[np.intp]:
        return np.array(self._slots.get(term, ()), np.intp)

    def count(self, term: str) -> int:
        return len(self._slots.get(term, ()))

    def __contains__(self, term: str) -> bool:
        return term in self._slots

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)
