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
from camer_integrations.state.columns import COLUMNS, Fields, canonical, columns_of, labels_of
from camer_integrations.state.entries import Entry, State
from camer_integrations.state.postings import Postings
from camer_integrations.state.vectors import VectorTable
from camer_integrations.state.weights import Floats, Mask, long_term_after, weights_at
from camer_integrations.stores.contract import Batch, Changes, Revision, Row, Strength, chunks

Slots = NDArray[np.intp]

REACH = 4  # the most messages apart that two memories can be and still support each other
_PER_STEP = 2000  # rows, so that loading never holds all of them parsed
_TURN = re.compile(r'"turn":(\d+)(?:,"part":(\d+))?')
# Measured costs of the Python objects around the arrays.
_BYTES_PER_USER, _BYTES_PER_MEMORY, _BYTES_PER_PARSED, _BYTES_PER_TERM = 4000, 600, 900, 170
_MAX_PARSED = 20_000


class Index:
    """Slots are in the order of saying. A deleted memory leaves a dead slot until there are enough to compact."""

    def __init__(self, *, compacts: bool = True) -> None:
        self._compacts = compacts
        self.revision: Revision | None = None
        self.state = State()
        self._clear()

    def _clear(self) -> None:
        self.slot_of: dict[str, int] = {}
        self.speakers: Counter[str] = Counter()
        self.text_terms, self.context_terms, self._labels = Postings(), Postings(), Postings()
        self.metadata: dict[str, Postings] = {}
        """For each key, the slots by their `canonical` value."""
        self.masks: dict[Hashable, Mask] = {}
        """What `where` has worked out since a row was last written, so that each page need not do it again."""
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
            len(self.text_terms) + len(self.context_terms) + len(self._labels) + sum(map(len, self.metadata.values()))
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
        """The live slots whose time has come: to expire, or to be deleted after being hidden."""
        return np.flatnonzero(self.column("alive") & (self.column("expiry") <= time.time()))

    def unexpired(self) -> Mask:
        mask: Mask = self.column("alive") & (self.column("expiry") > time.time())
        return mask

    def visible(self, at: datetime) -> Mask:
        """A later time leaves out what expires by then. An earlier one brings nothing back."""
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
        return weights_at(self.column("strength").take(slots), self.state.round)  # far quicker than [] on records

    def memories(self, slots: Slots | Sequence[int], settings: Settings) -> list[Memory]:
        strengths = self.column("strength").take(np.asarray(slots, np.intp))
        weights, counts = weights_at(strengths, self.state.round), strengths["activations"].tolist()
        return [
            self.entry(slot).to_memory(weight, count, count >= long_term_after(settings))
            for slot, weight, count in zip(slots, weights.tolist(), counts, strict=True)
        ]

    def slots_with_label(self, name: str) -> Slots:
        """The slots that have the label, dead ones included."""
        return self._labels[name]

    def live_slots_with_label(self, name: str) -> Slots:
        """The live slots that have the label."""
        slots = self._labels[name]
        return slots[self._columns["alive"][slots]]

    def slots_with_term(self, term: str) -> Slots:
        """The live slots whose text has the term, once for each occurrence."""
        slots = self.text_terms[term]
        return slots[self._columns["alive"][slots]]

    def cosines(self, vector: Vectors) -> Vectors:
        """Exact, for every slot."""
        steps = (np.array(slots) for slots in chunks(range(self.size), _PER_STEP))
        return np.concatenate([np.zeros(0, np.float32), *(self.vectors.dots(slots, vector) for slots in steps)])

    def catch_up(self, changes: Changes) -> None:
        if changes.revision and changes.revision == self.revision:
            return
        if not (changes.revision and self.revision and changes.revision.epoch == self.revision.epoch):
            self._clear()
        deleted = () if changes.live_ids is None else self.slot_of.keys() - changes.live_ids
        self.advance(changes.revision, Batch(changes.state, changes.rows, deleted=list(deleted)))

    def advance(self, revision: Revision | None, batch: Batch) -> None:
        self.revision = None  # if this is interrupted, the next call reloads everything
        self._delete(batch.deleted)
        self._put_rows(batch.rows)
        for memory_id, strength in batch.strengths.items():
            self._columns["strength"][self.slot_of[memory_id]] = strength
        if self._compacts and len(self) < 0.75 * self.size:
            self._compact()
        if batch.rows or batch.deleted:
            self._number_places()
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
            self._uncount(slot)
            self._columns["alive"][slot] = self._columns["length"][slot] = False
            self._stored[slot] = None

    def _uncount(self, slot: int) -> None:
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
            elif self._columns["turn"][slot] == _order(row)[0]:
                self._replace(slot, row)
            else:  # forgotten, then loaded again
                self._delete([row.id])
                new.append(row)
        new.sort(key=_order)
        last = self.live_slots()[-1:].tolist()
        is_in_order = not (new and last) or _order(self._whole_row(last[0])) < _order(new[0])
        self._append(new)
        if not is_in_order:  # what stays of a partly forgotten memory takes its place, as in an index loaded afresh
            self._compact()

    def _replace(self, slot: int, row: Row) -> None:
        if row[:3] != self._row(slot):
            old = self.entry(slot)
            self._uncount(slot)
            self.text_terms.remove(slot, terms(old.text))
            self.context_terms.remove(slot, terms(old.extra_search_text))
            self._labels.remove(slot, labels_of(old.fields()))
            for key, value in (old.metadata or {}).items():
                self.metadata[key].remove(slot, [canonical(value)])
            [self._columns["length"][slot]] = self.text_terms.add_texts(slot, [row.text])
            self._describe(slot, [row])
        self.vectors.put(slot, [row.vector])
        self._columns["strength"][slot] = row.strength

    def _append(self, rows: list[Row]) -> None:
        if (end := self.size + len(rows)) > len(self._columns["alive"]):
            self._grow(end + max(self.size // 4, len(rows) // 16), len(rows[0].vector) // 4)
        self._columns["length"][self.size : end] = self.text_terms.add_texts(self.size, [row.text for row in rows])
        for some in chunks(rows, _PER_STEP):
            start = self.size
            self.slot_of.update((row.id, slot) for slot, row in enumerate(some, start))
            self.vectors.put(start, [row.vector for row in some])
            self._columns["strength"][start : start + len(some)] = [row.strength for row in some]
            self._describe(start, some)

    def _number_places(self) -> None:
        """From the live memories alone, so that an index kept in step agrees with one loaded afresh."""
        turns = np.maximum.accumulate(self.column("turn") * self.column("alive"))
        steps = np.diff(turns, prepend=0)
        self.column("place")[:] = np.where(steps > 1, REACH + 1, steps).cumsum()

    def _describe(self, start: int, rows: list[Row]) -> None:
        end = start + len(rows)
        memories: list[Fields] = json.loads(f"[{','.join(row.details for row in rows)}]")
        self._stored[start:end] = [row[:3] for row in rows]
        self._text_bytes += sum(len(row.text) + len(row.details) for row in rows)
        for name, column in columns_of(memories).items():
            self._columns[name][start:end] = column
        for slot, fields in enumerate(memories, start):
            self._labels.add(slot, labels_of(fields))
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
        rows = sorted(map(self._whole_row, self.live_slots().tolist()), key=_order)
        self._clear()
        self._append(rows)


def _order(row: Row) -> tuple[int, int, str]:
    """Its turn, part and id. The first two are what `Entry.to_row` writes ahead of any text like them."""
    found = _TURN.search(row.details)
    assert found
    return int(found[1]), int(found[2] or 0), row.id
