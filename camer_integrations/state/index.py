"""One user's memories in this process: an exact copy of the store's rows, arranged for search."""

import json
import re
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camer_integrations.language.words import terms
from camer_integrations.models.embedders import Vectors
from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.columns import COLUMNS, Fields, canonical, columns_of, index_keys_of
from camer_integrations.state.entries import Entry, State
from camer_integrations.state.postings import Postings
from camer_integrations.state.vectors import VectorTable
from camer_integrations.state.weights import Floats, Mask, long_term_after, weights_at
from camer_integrations.stores.contract import Batch, Changes, Revision, Row, Strength, chunks

Slots = NDArray[np.intp]

# In a search, a memory that matches also raises the scores of memories up to this many messages away.
REACH = 4
# Rows are processed this many at a time, so that a load never has the parsed JSON of all of them in memory.
_ROWS_PER_CHUNK = 2000
_TURN_AND_PART = re.compile(r'"turn":(\d+)(?:,"part":(\d+))?')
# Measured costs of the Python objects around the arrays.
_BYTES_PER_USER, _BYTES_PER_MEMORY, _BYTES_PER_PARSED, _BYTES_PER_TERM = 4000, 600, 900, 170
_MAX_PARSED = 20_000


class Index:
    """Each memory has a slot: its position in every column. Slots are ordered by turn, and within a turn by part.

    Deleting a memory leaves a dead slot, which the lists of terms and keys still name. Once over a quarter of the slots
    are dead, the index is compacted. That renumbers the slots, so a slot is valid only while the index stays locked.
    """

    def __init__(self, *, compacts: bool = True) -> None:
        self._compacts = compacts
        self.revision: Revision | None = None
        self.state = State()
        self._clear()

    def _clear(self) -> None:
        self.slot_of: dict[str, int] = {}
        self.speakers: Counter[str] = Counter()
        self.text_terms, self.context_terms, self._index_keys = Postings(), Postings(), Postings()
        self.metadata: dict[str, Postings] = {}
        """For each metadata key, the slots that have each value. Values are in their `canonical` form."""
        self.masks: dict[Hashable, Mask] = {}
        """Cached results of `where` conditions, which make paging cheap. Writing a row clears them."""
        self.rows_version = object()
        """Replaced whenever a memory is written or deleted, but not when only weights change."""
        self.last_profile: tuple[object, Any] | None = None
        """What `retrieval/profile.py` made last for this user, with all that it depended on."""
        self.vectors = VectorTable()
        self._stored: list[tuple[str, str, str] | None] = []
        """Each slot's id, text and details. Most are never shown, so they are parsed on demand."""
        self._parsed: dict[int, Entry] = {}
        self._columns = {name: np.zeros(0, dtype) for name, dtype in COLUMNS.items()}
        self._text_bytes = 0

    def __len__(self) -> int:
        return len(self.slot_of)

    @property
    def size(self) -> int:
        """The number of slots, dead ones included."""
        return len(self._stored)

    @property
    def epoch(self) -> str | None:
        """An id that `erase` changes. None if the store has no such user."""
        return self.revision.epoch if self.revision else None

    @property
    def nbytes(self) -> int:
        term_count = (
            len(self.text_terms)
            + len(self.context_terms)
            + len(self._index_keys)
            + sum(map(len, self.metadata.values()))
        )
        objects = _BYTES_PER_USER + _BYTES_PER_MEMORY * self.size + _BYTES_PER_TERM * term_count
        return objects + _BYTES_PER_PARSED * len(self._parsed) + self._text_bytes + self.vectors.nbytes

    def column(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self.size]

    def live_slots(self) -> Slots:
        return np.flatnonzero(self.column("alive"))

    def admitted_slots(self) -> Slots:
        return np.flatnonzero(self.admitted())

    def admitted(self) -> Mask:
        """Which slots hold a memory that is neither hidden nor in the archive."""
        mask: Mask = self.column("alive") & ~(self.column("archived") | self.column("hidden"))
        return mask

    def expired(self) -> Slots:
        """The live slots that are due for deletion, because they have expired or been hidden for too long."""
        return np.flatnonzero(self.column("alive") & (self.column("expiry") <= time.time()))

    def unexpired(self) -> Mask:
        mask: Mask = self.column("alive") & (self.column("expiry") > time.time())
        return mask

    def visible(self, at: datetime) -> Mask:
        """Which slots are neither hidden nor expired, both now and at `at`. An `at` in the past revives nothing."""
        mask: Mask = self.unexpired() & ~self.column("hidden") & (self.column("expiry") > at.timestamp())
        return mask

    def visible_slots(self, ids: Iterable[str], at: datetime) -> Slots:
        """The slots of these ids, in their order, without those that are gone or hidden."""
        slots = np.array([self.slot_of[memory_id] for memory_id in ids if memory_id in self.slot_of], np.intp)
        return slots[self.visible(at)[slots]]

    def entry(self, slot: int) -> Entry:
        if slot not in self._parsed:
            if len(self._parsed) >= _MAX_PARSED:
                self._parsed.clear()
            memory_id, text, details = self._row(slot)
            self._parsed[slot] = Entry.from_fields({"id": memory_id, "text": text, **json.loads(details)})
        return self._parsed[slot]

    def strength(self, slot: int) -> Strength:
        return Strength(*self._columns["strength"][slot].item())

    def weights(self, slots: Slots) -> Floats:
        return weights_at(self.column("strength").take(slots), self.state.round)  # `take` is far quicker than [] here

    def memories(self, slots: Slots | Sequence[int], settings: Settings) -> list[Memory]:
        strengths = self.column("strength").take(np.asarray(slots, np.intp))
        weights, counts = weights_at(strengths, self.state.round), strengths["activations"].tolist()
        return [
            self.entry(slot).to_memory(weight, count, count >= long_term_after(settings))
            for slot, weight, count in zip(slots, weights.tolist(), counts, strict=True)
        ]

    def slots_with_key(self, name: str) -> Slots:
        """The slots that have the index key, dead ones included."""
        return self._index_keys[name]

    def live_slots_with_key(self, name: str) -> Slots:
        """The live slots that have the index key."""
        slots = self._index_keys[name]
        return slots[self._columns["alive"][slots]]

    def live_slots_with_term(self, term: str) -> Slots:
        """The live slots whose text has the term, once for each occurrence."""
        slots = self.text_terms[term]
        return slots[self._columns["alive"][slots]]

    def cosines(self, vector: Vectors) -> Vectors:
        """The exact cosine with every slot's vector, dead slots included."""
        steps = (np.array(slots) for slots in chunks(range(self.size), _ROWS_PER_CHUNK))
        return np.concatenate([np.zeros(0, np.float32), *(self.vectors.dots(slots, vector) for slots in steps)])

    def catch_up(self, changes: Changes) -> None:
        """Apply the changes that the store reported. If the epoch differs, they replace all that the index has."""
        if changes.revision and changes.revision == self.revision:
            return
        if not (changes.revision and self.revision and changes.revision.epoch == self.revision.epoch):
            self._clear()
        deleted = () if changes.live_ids is None else self.slot_of.keys() - changes.live_ids
        self.advance(changes.revision, Batch(changes.state, changes.rows, deleted=list(deleted)))

    def advance(self, revision: Revision | None, batch: Batch) -> None:
        """Apply a committed batch, which brings the index to `revision`."""
        self.revision = None  # if this is interrupted, the next call reloads everything
        self._delete(batch.deleted)
        self._put_rows(batch.rows)
        for memory_id, strength in batch.strengths.items():
            self._columns["strength"][self.slot_of[memory_id]] = strength
        if self._compacts and len(self) < 0.75 * self.size:
            self._compact()
        if batch.rows or batch.deleted:
            self.rows_version, self.last_profile = object(), None
            self._compute_places()
        self.revision, self.state = revision, State.from_json(batch.state)

    def _row(self, slot: int) -> tuple[str, str, str]:
        row = self._stored[slot]
        assert row is not None
        return row

    def _whole_row(self, slot: int) -> Row:
        return Row(*self._row(slot), self.vectors.packed(slot), self.strength(slot))

    def _delete(self, ids: Iterable[str]) -> None:
        for memory_id in ids:
            slot = self.slot_of.pop(memory_id)
            self._subtract_from_totals(slot)
            self._columns["alive"][slot] = self._columns["length"][slot] = False
            self._stored[slot] = None

    def _subtract_from_totals(self, slot: int) -> None:
        entry = self.entry(slot)
        self._text_bytes -= len(entry.text) + len(self._row(slot)[2])
        if entry.speaker and not entry.archived:
            self.speakers -= Counter([entry.speaker])
        del self._parsed[slot]

    def _put_rows(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        self.masks.clear()
        new: list[Row] = []
        for row in rows:
            if (slot := self.slot_of.get(row.id)) is None:
                new.append(row)
            elif self._columns["turn"][slot] == _sort_key(row)[0]:
                self._replace(slot, row)
            else:  # the same id at another turn: it was deleted, and then `load` brought it back
                self._delete([row.id])
                new.append(row)
        new.sort(key=_sort_key)
        last_slot = self.live_slots()[-1:].tolist()
        is_in_order = not (new and last_slot) or _sort_key(self._whole_row(last_slot[0])) < _sort_key(new[0])
        self._append(new)
        # A new row may belong before the last one, as the remainder of a partly forgotten memory does. Compacting sorts
        # the slots, so that they are in the same order as in a newly loaded index.
        if not is_in_order:
            self._compact()

    def _replace(self, slot: int, row: Row) -> None:
        if row[:3] != self._row(slot):
            old = self.entry(slot)
            self._subtract_from_totals(slot)
            self.text_terms.remove(slot, terms(old.text))
            self.context_terms.remove(slot, terms(old.extra_search_text))
            self._index_keys.remove(slot, index_keys_of(old.fields()))
            for key, value in (old.metadata or {}).items():
                self.metadata[key].remove(slot, [canonical(value)])
            [self._columns["length"][slot]] = self.text_terms.add_texts(slot, [row.text])
            self._index_details(slot, [row])
        self.vectors.put(slot, [row.vector])
        self._columns["strength"][slot] = row.strength

    def _append(self, rows: list[Row]) -> None:
        if (end := self.size + len(rows)) > len(self._columns["alive"]):
            self._grow(end + max(self.size // 4, len(rows) // 16), len(rows[0].vector) // 4)
        self._columns["length"][self.size : end] = self.text_terms.add_texts(self.size, [row.text for row in rows])
        for chunk in chunks(rows, _ROWS_PER_CHUNK):
            start = self.size
            self.slot_of.update((row.id, slot) for slot, row in enumerate(chunk, start))
            self.vectors.put(start, [row.vector for row in chunk])
            self._columns["strength"][start : start + len(chunk)] = [row.strength for row in chunk]
            self._index_details(start, chunk)

    def _compute_places(self) -> None:
        """Fill the "place" column. Dead slots are ignored, so that an updated index agrees with a newly loaded one."""
        turns = np.maximum.accumulate(self.column("turn") * self.column("alive"))
        steps = np.diff(turns, prepend=0)
        self.column("place")[:] = np.where(steps > 1, REACH + 1, steps).cumsum()

    def _index_details(self, start: int, rows: list[Row]) -> None:
        """Parse the rows' JSON, and fill in the columns, keys, context terms and metadata from slot `start` on."""
        end = start + len(rows)
        memories: list[Fields] = json.loads(f"[{','.join(row.details for row in rows)}]")
        self._stored[start:end] = [row[:3] for row in rows]
        self._text_bytes += sum(len(row.text) + len(row.details) for row in rows)
        for name, column in columns_of(memories).items():
            self._columns[name][start:end] = column
        for slot, fields in enumerate(memories, start):
            self._index_keys.add(slot, index_keys_of(fields))
            if "context" in fields or "rewrite" in fields:
                self.context_terms.add(slot, terms(f"{fields.get('context', '')} {fields.get('rewrite', '')}"))
            if "speaker" in fields and "archived" not in fields:
                self.speakers[fields["speaker"]] += 1
            if "metadata" in fields:
                for key, value in fields["metadata"].items():
                    self.metadata.setdefault(key, Postings()).add(slot, [canonical(value)])

    def _grow(self, capacity: int, dimensions: int) -> None:
        self.vectors.reserve(capacity, dimensions)
        for name, old in self._columns.items():
            self._columns[name] = np.zeros(capacity, old.dtype)
            self._columns[name][: self.size] = old[: self.size]

    def _compact(self) -> None:
        """Rebuild the index from its live rows, in sorted order."""
        rows = sorted(map(self._whole_row, self.live_slots().tolist()), key=_sort_key)
        self._clear()
        self._append(rows)


def _sort_key(row: Row) -> tuple[int, int, str]:
    """The row's turn, part and id, found without parsing its JSON.

    The first match is the right one, since `Entry.to_row` writes "turn" and "part" before any metadata or history.
    """
    found = _TURN_AND_PART.search(row.details)
    assert found
    return int(found[1]), int(found[2] or 0), row.id
