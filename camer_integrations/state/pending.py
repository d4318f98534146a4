"""Changes to one user that are not committed yet, and a view of the user's memories as they would then be."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from camer_integrations.common.validation import MAX_MEMORIES
from camer_integrations.errors import InputError
from camer_integrations.models.embedders import Vectors
from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.weights import STRENGTH, fresh, long_term_after, renewed, weights_at
from camer_integrations.stores.contract import Batch, Seen, Strength

_MAX_LAST_DELETED = 32  # the length of `State.last_deleted`
# A statement is compared with at most this many uncommitted memories. With all, a long message would take quadratic
# time.
_MAX_RECENT = 128


class StoredMemory(NamedTuple):
    entry: Entry
    vector: Vectors
    strength: Strength


class PendingChanges:
    """Collects writes and deletions on top of an index, which it never changes. `batch` gives them to the store."""

    def __init__(self, index: Index, settings: Settings, seen: Seen = lambda _: set()) -> None:
        self.index, self.settings, self.seen = index, settings, seen
        self.state = index.state.salted()
        self.digests: list[str] = []
        """Digests to add to the ledger of seen messages."""
        self.handled: list[str] = []
        """The keys of calls to take out of the inbox."""
        self.written: dict[str, StoredMemory] = {}
        self._recent: deque[str] = deque(maxlen=_MAX_RECENT)
        self._deleted: dict[str, None] = {}
        self.untouched = index.column("alive").copy()
        """For each slot of the index, True if its memory is live and has not been replaced or deleted here."""

    def get(self, memory_id: str) -> StoredMemory | None:
        slot = self.index.slot_of.get(memory_id)
        if slot is None or not self.untouched[slot]:
            return self.written.get(memory_id)
        return self.in_slot(slot)

    def with_key(self, name: str, has_key: Callable[[Entry], object]) -> list[StoredMemory]:
        """The memories with an index key. Uncommitted ones are not indexed, so `has_key` must test for the same."""
        return [stored for stored in self.in_slots(self.index.slots_with_key(name).tolist()) if has_key(stored.entry)]

    def in_slots(self, slots: list[int]) -> list[StoredMemory]:
        """The unchanged memories in these slots, followed by every uncommitted memory, for the caller to filter."""
        return [*(self.in_slot(slot) for slot in dict.fromkeys(slots) if self.untouched[slot]), *self.written.values()]

    def recent(self) -> list[StoredMemory]:
        """The last uncommitted memories that were written, leaving out the archive."""
        return [self.written[memory_id] for memory_id in dict.fromkeys(self._recent) if memory_id in self.written]

    def next_turn(self, *, follows: bool) -> int:
        """Give out the next turn number. If the message does not follow the last one, a number is skipped."""
        self.state = self.state._replace(turn=self.state.turn + (1 if follows else 2))
        return self.state.turn

    def put(self, entry: Entry, vector: Vectors, strength: Strength | None = None) -> None:
        """Store a new memory or a new version of one.

        With no `strength`, it counts as just said: it gets full weight and, unless it has an expiry already, expires
        after `Settings.retention`.
        """
        if strength is None:
            entry, strength = entry.expiring_after(self.settings.retention), self.full_strength(entry)
        if entry.id in self.index.slot_of:
            self.untouched[self.index.slot_of[entry.id]] = False
        self.written[entry.id] = StoredMemory(entry, vector, strength)
        if not entry.archived:
            self._recent.append(entry.id)

    def full_strength(self, entry: Entry) -> Strength:
        """A strength at full weight for the entry. If it is stored already, it keeps its count of activations."""
        if old := self.get(entry.id):
            return renewed(old.strength, self.state.round, entry.pinned, self.settings)
        return fresh(self.state.round, entry.pinned, self.settings)

    def amend(self, memory_id: str, **fields: Any) -> None:
        """Change some fields of a memory, and leave its weight as it is."""
        if stored := self.get(memory_id):
            self.put(stored.entry._replace(**fields), stored.vector, stored.strength)

    def delete(self, memory_id: str) -> None:
        self.written.pop(memory_id, None)
        if memory_id in self.index.slot_of:
            self.untouched[self.index.slot_of[memory_id]] = False
            self._deleted[memory_id] = None

    def memories(self, stored: list[StoredMemory]) -> list[Memory]:
        weights = weights_at(np.array([item.strength for item in stored], STRENGTH), self.state.round).tolist()
        return [
            entry.to_memory(weight, strength.activations, strength.activations >= long_term_after(self.settings))
            for (entry, _, strength), weight in zip(stored, weights, strict=True)
        ]

    @property
    def has_changes(self) -> bool:
        return bool(self.written or self._deleted or self.digests or self.handled)

    def batch(self) -> Batch:
        if len(self) > MAX_MEMORIES:
            raise InputError(f"A user can have {MAX_MEMORIES:,} memories. Forget some, or set Settings.capacity.")
        rows = [entry.to_row(vector, strength) for entry, vector, strength in self.written.values()]
        deleted = [memory_id for memory_id in self._deleted if memory_id not in self.written]
        last_entries = (self.index.entry(self.index.slot_of[memory_id]) for memory_id in deleted[-_MAX_LAST_DELETED:])
        positions = [*self.state.last_deleted, *([entry.id, entry.turn, entry.part] for entry in last_entries)]
        state = self.state._replace(last_deleted=positions[-_MAX_LAST_DELETED:])
        return Batch(state.to_json(), rows, deleted=deleted, digests=self.digests, handled=self.handled)

    def in_slot(self, slot: int) -> StoredMemory:
        """The memory in a slot as the index has it, ignoring any pending change to it."""
        return StoredMemory(self.index.entry(slot), self.index.vectors.one(slot), self.index.strength(slot))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.untouched)) + len(self.written)
