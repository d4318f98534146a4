"""Changes to one user that are not committed yet, and a view of the user's memories as they would then be."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from camer_integrations.errors import InputError
from camer_integrations.inputs import MAX_MEMORIES
from camer_integrations.language.words import terms, words
from camer_integrations.models.embedders import Vectors
from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.weights import STRENGTH, Floats, Mask, fresh, long_term_after, renewed, weights_at
from camer_integrations.stores.contract import Batch, Strength

_WINDOW = 256  # comparing every new memory with every other would make a long message quadratic


class Stored(NamedTuple):
    entry: Entry
    vector: Vectors
    strength: Strength


class PendingChanges:
    def __init__(self, index: Index, settings: Settings) -> None:
        self.index, self.settings = index, settings
        self.state = index.state.salted()
        self.digests: list[str] = []
        self.written: dict[str, Stored] = {}
        self._recent: deque[str] = deque(maxlen=_WINDOW)
        self._deleted: list[str] = []
        self._untouched = index.column("alive").copy()

    def get(self, memory_id: str) -> Stored | None:
        slot = self.index.slot_of.get(memory_id)
        if slot is None or not self._untouched[slot]:
            return self.written.get(memory_id)
        return self._stored(slot)

    def nearest(self, vector: Vectors, in_index: list[tuple[int, float]], count: int) -> list[tuple[Entry, float]]:
        """The most similar memories with their raw cosines, best first, given those that the index has."""
        found = [(self.index.entry(slot), cosine) for slot, cosine in in_index if self._untouched[slot]]
        recent = [self.written[memory_id] for memory_id in dict.fromkeys(self._recent) if memory_id in self.written]
        found += [(stored.entry, float(stored.vector @ vector)) for stored in recent]
        return sorted(found, key=lambda pair: (-pair[1], -pair[0].turn))[:count]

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
        self._recent.append(entry.id)

    def entries(self) -> list[Entry]:
        untouched = map(self.index.entry, np.flatnonzero(self._untouched).tolist())
        return [*untouched, *(stored.entry for stored in self.written.values())]

    def forget(self, memory_id: str) -> None:
        """Delete a memory, and its words from any other that holds them as the question that it answers."""
        text = stored.entry.text.rstrip(".!?") if (stored := self.get(memory_id)) else ""
        self.delete(memory_id)
        if not (found := terms(text)) or len(words(text)) < 2:
            return
        slots = min((self.index.context_terms[term] for term in set(found)), key=len)
        holders = [self.index.entry(slot).id for slot in slots if self._untouched[slot]]
        for holder in map(self.get, dict.fromkeys([*holders, *self.written])):
            if holder and text in (holder.entry.context or ""):
                self.put(holder.entry._replace(context=None, needs_context=False), holder.vector, holder.strength)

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

    def columns(self) -> tuple[Floats, Floats, Mask]:
        """The admission score, weight and pin of every memory, in the order of `entries`."""
        slots, written = np.flatnonzero(self._untouched), list(self.written.values())
        scores = np.append(self.index.column("score")[slots], [item.entry.worth for item in written])
        strengths = np.append(
            self.index.column("strength")[slots], np.array([item.strength for item in written], STRENGTH)
        )
        pinned = np.append(
            self.index.column("pinned")[slots], np.array([item.entry.pinned for item in written], np.bool_)
        )
        return scores, weights_at(strengths, self.state.round), pinned

    def at(self, places: Iterable[int]) -> list[Stored]:
        """The memories at these places in the order of `entries`."""
        slots, written = np.flatnonzero(self._untouched), list(self.written.values())
        return [self._stored(slots[i]) if i < len(slots) else written[i - len(slots)] for i in places]

    def batch(self) -> Batch:
        if len(self) > MAX_MEMORIES:
            raise InputError(f"A user can have {MAX_MEMORIES:,} memories. Forget some, or set Settings.capacity.")
        rows = [entry.to_row(vector, strength) for entry, vector, strength in self.written.values()]
        return Batch(self.state.to_json(), rows, deleted=self._deleted, digests=self.digests)

    def _stored(self, slot: int) -> Stored:
        return Stored(self.index.entry(slot), self.index.vectors[slot], self.index.strength(slot))

    def __len__(self) -> int:
        return int(np.count_nonzero(self._untouched)) + len(self.written)
