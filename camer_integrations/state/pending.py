"""Changes to one user that are not committed yet, and a view of the user's memories as they would then be."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from camer_integrations.errors import InputError
from camer_integrations.inputs import MAX_MEMORIES
from camer_integrations.language.words import terms as terms_of
from camer_integrations.models.embedders import Vectors
from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.vectors import highest
from camer_integrations.state.weights import STRENGTH, Floats, Mask, fresh, long_term_after, renewed, weights_at
from camer_integrations.stores.contract import Batch, Seen, Strength

_SHARED = 0.25  # what a shared topic or term adds to a cosine, in choosing what to compare
_LOOKED_AT = 128
_WINDOW = 128  # comparing every new memory with every other would make a long message quadratic


class Stored(NamedTuple):
    entry: Entry
    vector: Vectors
    strength: Strength


class PendingChanges:
    def __init__(self, index: Index, settings: Settings, seen: Seen = lambda _: set()) -> None:
        self.index, self.settings, self.seen = index, settings, seen
        self.state = index.state.salted()
        self.digests: list[str] = []
        self.handled: list[str] = []
        self.written: dict[str, Stored] = {}
        self._recent: deque[str] = deque(maxlen=_WINDOW)
        self._deleted: list[str] = []
        self._untouched = index.column("alive").copy()

    def get(self, memory_id: str) -> Stored | None:
        slot = self.index.slot_of.get(memory_id)
        if slot is None or not self._untouched[slot]:
            return self.written.get(memory_id)
        return self._stored(slot)

    def with_label(self, name: str, has_it: Callable[[Entry], object]) -> list[Stored]:
        """The memories with a label of the index. `has_it` tests those that the index does not know yet."""
        return [stored for stored in self.in_slots(self.index.labelled(name).tolist()) if has_it(stored.entry)]

    def in_slots(self, slots: list[int]) -> list[Stored]:
        """The memories in these slots, and all that the index does not know yet."""
        return [*(self._stored(slot) for slot in dict.fromkeys(slots) if self._untouched[slot]), *self.written.values()]

    def nearest(
        self, vector: Vectors, topics: Sequence[str], terms: Sequence[str], count: int, accept: Callable[[Entry], bool]
    ) -> list[Stored]:
        """The admitted memories nearest to the vector, and those nearest when shared topics and terms count too."""
        index = self.index
        slots = np.flatnonzero(self._untouched & index.admitted())
        bonuses = np.zeros(index.size, np.float32)
        for topic in topics:
            bonuses[index.labelled(label("topic", topic))] = _SHARED
        for term in terms:
            bonuses[index.holders(term)] += _SHARED
        recent = [s for s in map(self.written.get, dict.fromkeys(self._recent)) if s and not s.entry.hidden_at]
        cosines = np.append(index.vectors.estimates(vector)[slots], [s.vector @ vector for s in recent])
        bonuses = np.append(bonuses[slots], [_bonus(stored.entry, topics, terms) for stored in recent])

        def best(closeness: Vectors, wanted: int) -> Iterator[int]:
            places = highest(closeness, _LOOKED_AT)[::-1]  # of equals, the newer comes first
            ordered = places[np.argsort(-closeness[places], kind="stable")].tolist()
            return islice((place for place in ordered if accept(stored_at(place).entry)), wanted)

        def stored_at(place: int) -> Stored:
            return self._stored(slots[place]) if place < len(slots) else recent[place - len(slots)]

        return list(map(stored_at, dict.fromkeys([*best(cosines, count // 3), *best(cosines + bonuses, count)])))

    def next_turn(self, *, follows: bool) -> int:
        self.state = self.state._replace(turn=self.state.turn + (1 if follows else 2))
        return self.state.turn

    def put(self, entry: Entry, vector: Vectors, strength: Strength | None = None) -> None:
        """Store a new memory or a new version of one. With no `strength` given, it is at full weight."""
        if strength is None:
            old, now = self.get(entry.id), self.state.round
            strength = (
                renewed(old.strength, now, entry.pinned, self.settings)
                if old
                else fresh(now, entry.pinned, self.settings)
            )
        if entry.id in self.index.slot_of:
            self._untouched[self.index.slot_of[entry.id]] = False
        self.written[entry.id] = Stored(entry, vector, strength)
        if not entry.archived:
            self._recent.append(entry.id)

    def amend(self, memory_id: str, **fields: Any) -> None:
        """Change some fields of a memory, and leave its weight as it is."""
        if stored := self.get(memory_id):
            self.put(stored.entry._replace(**fields), stored.vector, stored.strength)

    def delete(self, memory_id: str) -> None:
        self.written.pop(memory_id, None)
        if memory_id in self.index.slot_of:
            self._untouched[self.index.slot_of[memory_id]] = False
            self._deleted.append(memory_id)

    def memories(self, stored: list[Stored]) -> list[Memory]:
        weights = weights_at(np.array([item.strength for item in stored], STRENGTH), self.state.round).tolist()
        return [
            entry.to_memory(weight, strength.activations, strength.activations >= long_term_after(self.settings))
            for (entry, _, strength), weight in zip(stored, weights, strict=True)
        ]

    def columns(self) -> tuple[Floats, Floats, Mask, Mask]:
        """The admission score, weight, pin and tier of every memory that is not hidden, the untouched ones first."""
        slots, written = self._shown()
        scores = np.append(self.index.column("score")[slots], [item.entry.worth for item in written])
        strengths = np.append(
            self.index.column("strength")[slots], np.array([item.strength for item in written], STRENGTH)
        )
        pinned, archived = (
            np.append(
                self.index.column(name)[slots], np.array([getattr(item.entry, name) for item in written], np.bool_)
            )
            for name in ("pinned", "archived")
        )
        return scores, weights_at(strengths, self.state.round), pinned, archived

    def at(self, places: Iterable[int]) -> list[Stored]:
        """The memories at these places of `columns`."""
        slots, written = self._shown()
        return [self._stored(slots[i]) if i < len(slots) else written[i - len(slots)] for i in places]

    def _shown(self) -> tuple[Slots, list[Stored]]:
        slots = np.flatnonzero(self._untouched & ~self.index.column("hidden"))
        return slots, [stored for stored in self.written.values() if not stored.entry.hidden_at]

    @property
    def has_changes(self) -> bool:
        return bool(self.written or self._deleted or self.digests or self.handled)

    def batch(self) -> Batch:
        if len(self) > MAX_MEMORIES:
            raise InputError(f"A user can have {MAX_MEMORIES:,} memories. Forget some, or set Settings.capacity.")
        rows = [entry.to_row(vector, strength) for entry, vector, strength in self.written.values()]
        return Batch(self.state.to_json(), rows, deleted=self._deleted, digests=self.digests, handled=self.handled)

    def _stored(self, slot: int) -> Stored:
        return Stored(self.index.entry(slot), self.index.vectors.one(slot), self.index.strength(slot))

    def __len__(self) -> int:
        return int(np.count_nonzero(self._untouched)) + len(self.written)


def _bonus(entry: Entry, topics: Sequence[str], terms: Sequence[str]) -> float:
    shared_terms = len(set(terms).intersection(terms_of(entry.text))) if terms else 0
    return _SHARED * (any(topic in entry.topics for topic in topics) + shared_terms)
