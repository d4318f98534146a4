"""Changes to one user that are not committed yet, and a view of the user's memories as they would then be."""

import re
from collections.abc import Iterable, Set
from datetime import datetime
from typing import NamedTuple

import numpy as np

from camer_integrations.errors import InputError
from camer_integrations.inputs import MAX_MEMORIES
from camer_integrations.language.words import content_stems, words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.keywords import is_common
from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.vectors import highest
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
        self.handled: list[str] = []
        self.written: dict[str, Stored] = {}
        self._recent: list[str] = []
        self._recent_vectors: Vectors | None = None  # a ring, like the ids beside it
        self._puts = 0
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
        if self._recent_vectors is not None:
            cosines = np.vecdot(self._recent_vectors[: len(self._recent)], vector)
            ids = dict.fromkeys(self._recent[place] for place in np.argsort(-cosines)[:count].tolist())
            found += [(s.entry, float(s.vector @ vector)) for s in map(self.written.get, ids) if s]
        return sorted(found, key=lambda pair: (-pair[1], -pair[0].turn))[:count]

    def like(self, vector: Vectors, wanted: list[str], attribute: str | None, count: int) -> list[str]:
        """The ids of the memories nearest to the vector, counting shared terms and a shared attribute as near."""
        closeness = self.index.vectors.estimates(vector)
        for slots in (*map(self.index.holders, wanted), self.index.labelled(label("attribute", attribute))):
            closeness[slots] += 0.3
        slots = np.flatnonzero(self._untouched & ~self.index.column("archived"))
        slots = slots[highest(closeness[slots], count)]
        best = slots[np.argsort(-closeness[slots], kind="stable")[:count]].tolist()
        written = sorted(self.written.values(), key=lambda stored: -float(stored.vector @ vector))[:count]
        return [*(self.index.entry(slot).id for slot in best), *(stored.entry.id for stored in written)]

    def with_history(self) -> list[str]:
        return [
            stored.entry.id
            for stored in self._holding(self.index.labelled(label("has", "history")).tolist())
            if stored.entry.history
        ]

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
        if entry.archived:
            return
        if self._recent_vectors is None:
            self._recent_vectors = np.empty((_WINDOW, len(vector)), np.float32)
        place, self._puts = self._puts % _WINDOW, self._puts + 1
        self._recent[place : place + 1], self._recent_vectors[place] = [entry.id], vector

    def forget(self, memory_id: str) -> None:
        """Delete a memory, and its words wherever else they stand."""
        if stored := self.get(memory_id):
            self.delete(memory_id)
            for text in _wordings(stored.entry) if not stored.entry.archived else ():
                self.scrub(text)

    def forget_part(self, memory_id: str, rest: Entry, vector: Vectors) -> None:
        """Leave only `rest` of a memory."""
        if stored := self.get(memory_id):
            self.put(rest, vector, stored.strength if rest.pinned == stored.entry.pinned else None)
            for text in _wordings(stored.entry):
                self.scrub(text, but=rest.text)

    def scrub(self, text: str, but: str = "") -> None:
        """Take a forgotten text out of the archive and of every context: whole if quoted, else its rare words."""
        stems = set(content_stems(text))
        telling = {stem for stem in stems.difference(content_stems(but)) if not is_common(stem)}
        quoted = text.rstrip(".!?") if len(words(text)) > 1 else None

        sought = telling or stems.difference(content_stems(but))
        for stored in self.archived_with(sought, -(-len(sought) // 2) if telling else len(sought)):
            self.delete(stored.entry.id)

        def scrubbed(entry: Entry) -> Entry:
            if entry.rewrite and not sought.isdisjoint(
                set(content_stems(entry.rewrite)).difference(content_stems(entry.text))
            ):
                entry = entry._replace(rewrite=None)
            if entry.context and quoted and quoted in entry.context:
                return entry._replace(context=None, needs_context=False)
            if entry.context and not telling.isdisjoint(content_stems(entry.context)):
                masked = re.sub(
                    r"[\w']+", lambda w: w[0] if telling.isdisjoint(content_stems(w[0])) else "…", entry.context
                )
                return entry._replace(context=masked)
            return entry

        slots = [slot for stem in stems for slot in self.index.context_terms[stem].tolist()]
        for entry, vector, strength in self._holding(slots + self.index.labelled(label("has", "history")).tolist()):
            history = [scrubbed(Entry(**version)).fields() for version in entry.history]
            if scrubbed(entry) != entry or history != list(entry.history):
                self.put(scrubbed(entry)._replace(history=history), vector, strength)

    def archived_with(self, stems: Set[str], least: int) -> list[Stored]:
        """The archive's chunks that have at least so many of the stems."""
        slots = [slot for stem in stems for slot in self.index.holders(stem).tolist()]
        chunks = (stored for stored in self._holding(slots) if stored.entry.archived)
        return [stored for stored in chunks if len(stems & set(content_stems(stored.entry.text))) >= max(least, 1)]

    def expire(self, now: datetime) -> None:
        for slot in self.index.expired(now).tolist():
            self.forget(self.index.entry(slot).id)

    def _holding(self, slots: list[int]) -> list[Stored]:
        """The memories in these slots, and all that the index does not know yet."""
        return [*(self._stored(slot) for slot in dict.fromkeys(slots) if self._untouched[slot]), *self.written.values()]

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
        """The admission score, weight, pin and tier of every memory, the untouched ones first."""
        slots, written = np.flatnonzero(self._untouched), list(self.written.values())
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
        slots, written = np.flatnonzero(self._untouched), list(self.written.values())
        return [self._stored(slots[i]) if i < len(slots) else written[i - len(slots)] for i in places]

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


def _wordings(entry: Entry) -> list[str]:
    return [entry.text, *(version["text"] for version in entry.history)]
