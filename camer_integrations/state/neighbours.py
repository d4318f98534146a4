"""The memories that a statement is to be compared with, those not yet committed included."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from camer_integrations.language.words import terms as terms_of
from camer_integrations.models.embedders import Vectors
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges, StoredMemory
from camer_integrations.state.vectors import highest

_SHARED = 0.25  # what a shared topic or term adds to a cosine, in choosing what to compare
_LOOKED_AT = 128


def nearest(
    pending: PendingChanges,
    vector: Vectors,
    topics: Sequence[str],
    terms: Sequence[str],
    count: int,
    accept: Callable[[Entry], bool],
) -> list[StoredMemory]:
    """The admitted memories nearest to the vector, and those nearest when shared topics and terms count too."""
    index = pending.index
    slots = np.flatnonzero(pending.untouched & index.admitted())
    bonuses = np.zeros(index.size, np.float32)
    for topic in topics:
        bonuses[index.slots_with_label(label("topic", topic))] = _SHARED
    for term in terms:
        bonuses[index.slots_with_term(term)] += _SHARED
    recent = [stored for stored in pending.recent() if not stored.entry.hidden_at]
    cosines = np.append(index.vectors.estimates(vector)[slots], [s.vector @ vector for s in recent])
    bonuses = np.append(bonuses[slots], [_bonus(stored.entry, topics, terms) for stored in recent])

    def best(closeness: Vectors, wanted: int) -> Iterator[int]:
        places = highest(closeness, _LOOKED_AT)[::-1]  # of equals, the newer comes first
        ordered = places[np.argsort(-closeness[places], kind="stable")].tolist()
        return islice((place for place in ordered if accept(stored_at(place).entry)), wanted)

    def stored_at(place: int) -> StoredMemory:
        return pending.in_slot(slots[place]) if place < len(slots) else recent[place - len(slots)]

    return list(map(stored_at, dict.fromkeys([*best(cosines, count // 3), *best(cosines + bonuses, count)])))


def _bonus(entry: Entry, topics: Sequence[str], terms: Sequence[str]) -> float:
    shared_terms = len(set(terms).intersection(terms_of(entry.text))) if terms else 0
    return _SHARED * (any(topic in entry.topics for topic in topics) + shared_terms)
