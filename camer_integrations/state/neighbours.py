"""Find the memories that a new statement should be compared with, including those not yet committed."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from camer_integrations.language.words import terms as terms_of
from camer_integrations.models.embedders import Vectors
from camer_integrations.state.columns import index_key
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges, StoredMemory
from camer_integrations.state.vectors import highest

# Added to a memory's cosine once if it shares any topic with the statement, and again for each shared term.
_OVERLAP_BONUS = 0.25
_MAX_CANDIDATES = 128  # only this many of the closest memories are offered to `accept`


def nearest(
    pending: PendingChanges,
    vector: Vectors,
    topics: Sequence[str],
    terms: Sequence[str],
    count: int,
    accept: Callable[[Entry], bool],
) -> list[StoredMemory]:
    """The closest memories that pass `accept`, leaving out hidden ones and the archive.

    It returns the best `count // 3` by cosine alone, and then those of the best `count` by cosine plus bonuses that are
    not among them. So there may be more than `count`.
    """
    index = pending.index
    slots = np.flatnonzero(pending.untouched & index.admitted())
    bonuses = np.zeros(index.size, np.float32)
    for topic in topics:
        bonuses[index.slots_with_key(index_key("topic", topic))] = _OVERLAP_BONUS
    for term in terms:
        bonuses[index.live_slots_with_term(term)] += _OVERLAP_BONUS
    recent = [stored for stored in pending.recent() if not stored.entry.hidden_at]
    cosines = np.append(index.vectors.estimates(vector)[slots], [s.vector @ vector for s in recent])
    bonuses = np.append(bonuses[slots], [_bonus(stored.entry, topics, terms) for stored in recent])

    def best_positions(closeness: Vectors, wanted: int) -> Iterator[int]:
        positions = highest(closeness, _MAX_CANDIDATES)[::-1]  # reversed, so that the newer memory wins a tie
        ordered = positions[np.argsort(-closeness[positions], kind="stable")].tolist()
        return islice((position for position in ordered if accept(stored_at(position).entry)), wanted)

    def stored_at(position: int) -> StoredMemory:
        return pending.in_slot(slots[position]) if position < len(slots) else recent[position - len(slots)]

    chosen = dict.fromkeys([*best_positions(cosines, count // 3), *best_positions(cosines + bonuses, count)])
    return list(map(stored_at, chosen))


def _bonus(entry: Entry, topics: Sequence[str], terms: Sequence[str]) -> float:
    shared_terms = len(set(terms).intersection(terms_of(entry.text))) if terms else 0
    return _OVERLAP_BONUS * (any(topic in entry.topics for topic in topics) + shared_terms)
