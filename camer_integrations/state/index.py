"""One user's memories in this process: an exact copy of the store's rows, arranged for search."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camer_integrations.language.words import terms
from camer_integrations.models.embedders import Vectors
from camer_integrations.records import Memory
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry, State, entries_of
from camer_integrations.state.postings import Postings
from camer_integrations.state.weights import STRENGTH, Floats, Mask, long_term_after, weights_at
from camer_integrations.stores.contract import Batch, Changes, Revision, Row, Strength

Slots = NDArray[np.intp]

REACH = 4  # the most messages apart that two memories can be and still support each other
_PER_SCAN = 16
_COLUMNS: dict[str, Any] = {
    "alive": np.bool_,
    "pinned": np.bool_,
    "archived": np.bool_,
    "expiry": np.float64,
    "turn": np.int64,
    "place": np.intp,  # `turn` with every gap made just wider than REACH, so that it can index an array
    "length": np.float32,
    "score": np.float64,
    "said": np.float64,
    "dated": np.bool_,
    "said_day": np.int32,
    "first_day": np.int32,
    "last_day": np.int32,
    "strength": STRENGTH,
}
# Measured costs of the Python objects around the arrays.
_BYTES_PER_USER, _BYTES_PER_MEMORY, _BYTES_PER_TERM = 4000, 1300, 170


def label(field: str, value: object) -> str:
    return f"{field}={value}"


def canonical(value: object) -> str:
    """As JSON in which 1.0 equals 1, as it does in Python."""
    plain = json.loads(json.dumps(value), parse_float=lambda s: int(f) if (f := float(s)).is_integer() else f)
    return json.dumps(plain, sort_keys=True)


def _labels(entry: Entry) -> list[str]:
    labels = [label("speaker", entry.speaker or ""), *(label("source", source) for source in entry.source_ids)]
    labels.append(label("kind", entry.kind))
    if entry.expires_at:
        labels.append(label("has", "expiry"))
    if entry.archived:
        labels.append(label("archived", entry.role))
    if entry.attribute:
        labels.append(label("attribute", entry.attribute))
    if entry.history:
        labels.append(label("has", "history"))
    labels += [label("updates", memory_id) for memory_id in entry.updates]
    return labels


class Index:
    """Slots are in the order of saying. A deleted memory leaves a dead slot until there are enough to compact."""

    def __init__(self) -> None:
        self.revision: Revision | None = None
        self.state = State()
        self._clear()

    def _clear(self) -> None:
        self.slot_of: dict[str, int] = {}
        self.speakers: Counter[str] = Counter()
        self.text_terms, self.context_terms, self._labels = Postings(), Postings(), Postings()
        self.metadata: dict[str, Postings] = {}
        """For each key, the slots by their `canonical` value."""
        self._entries: list[Entry | None] = []
        self._columns = {name: np.zeros(0, dtype) for name, dtype in _COLUMNS.items()}
        self._vectors: Vectors = np.zeros((0, 0), np.float32)
        self._text_bytes = 0

    def __len__(self) -> int:
        return len(self.slot_of)

    @property
    def size(self) -> int:
        """The number of slots, dead ones included."""
        return len(self._entries)

    @property
    def nbytes(self) -> int:
        term_count = (
            len(self.text_terms) + len(self.context_terms) + len(self._labels) + sum(map(len, self.metadata.values()))
        )
        objects = _BYTES_PER_USER + _BYTES_PER_MEMORY * self.size + _BYTES_PER_TERM * term_count
        return objects + self._text_bytes + self._vectors.nbytes

    @property
    def vectors(self) -> Vectors:
        return self._vectors[: self.size]

    def column(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self.size]

    def live_slots(self) -> Slots:
        return np.flatnonzero(self.column("alive"))

    def admitted_slots(self) -> Slots:
        return np.flatnonzero(self.column("alive") & ~self.column("archived"))

    def expired(self, now: datetime) -> Slots:
        slots = self.labelled(label("has", "expiry"))
        return slots[self._columns["alive"][slots] & (self._columns["expiry"][slots] <= now.timestamp())]

    def current(self, now: datetime) -> Mask:
        """Which slots hold a memory that has not expired."""
        mask: Mask = self.column("alive").copy()
        mask[self.expired(now)] = False
        return mask

    def entry(self, slot: int) -> Entry:
        entry = self._entries[slot]
        assert entry is not None
        return entry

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

    def labelled(self, name: str) -> Slots:
        """The slots that have the label, dead ones included."""
        return self._labels[name]

    def holders(self, term: str) -> Slots:
        """The live slots whose text has the term, once for each occurrence."""
        slots = self.text_terms[term]
        return slots[self._columns["alive"][slots]]

    def cosines(self, vector: Vectors) -> Vectors:
        # Not a matrix product: BLAS would start threads that then compete with the embedder's.
        cosines: Vectors = np.vecdot(self.vectors, vector) if self.size else np.zeros(0, np.float32)
        return cosines

    def nearest(self, vectors: Vectors, count: int) -> Iterator[list[tuple[int, float]]]:
        """For each vector, the most similar admitted memories with their cosines. One pass serves several."""
        for start in range(0, len(vectors), _PER_SCAN):
            some = vectors[start : start + _PER_SCAN]
            table = np.vecdot(self.vectors[:, None], some) if self.size else np.zeros((0, len(some)))
            for cosines in np.where(self.column("alive") & ~self.column("archived"), table.T, -np.inf):
                slots = np.argpartition(cosines, -min(count, self.size))[-count:] if self.size else np.zeros(0, np.intp)
                slots = slots[cosines[slots] > -np.inf]
                yield list(zip(slots.tolist(), cosines[slots].tolist(), strict=True))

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
        if len(self) < 0.75 * self.size:
            self._compact()
        if batch.rows or batch.deleted:
            self._number_places()
        self.revision, self.state = revision, State.from_json(batch.state)

    def _delete(self, ids: Iterable[str]) -> None:
        for memory_id in ids:
            slot = self.slot_of.pop(memory_id)
            self._uncount(self.entry(slot))
            self._columns["alive"][slot] = self._columns["length"][slot] = False
            self._entries[slot] = None

    def _uncount(self, entry: Entry) -> None:
        self._text_bytes -= len(entry.text)
        if entry.speaker and not entry.archived:
            self.speakers -= Counter([entry.speaker])

    def _put_rows(self, rows: Sequence[Row]) -> None:
        new: list[tuple[Entry, Row]] = []
        for entry, row in zip(entries_of(rows), rows, strict=True):
            slot = self.slot_of.get(entry.id)
            if slot is not None and self.entry(slot).turn == entry.turn:
                self._replace(slot, entry, row)
            else:
                self._delete([] if slot is None else [entry.id])  # forgotten, then loaded again
                new.append((entry, row))
        if new:
            new.sort(key=lambda pair: (pair[0].turn, pair[0].part))
            vectors = np.frombuffer(b"".join(row.vector for _, row in new), "<f4").reshape(len(new), -1)
            self._append([entry for entry, _ in new], vectors, [row.strength for _, row in new])

    def _replace(self, slot: int, entry: Entry, row: Row) -> None:
        old = self.entry(slot)
        if entry != old:
            self._uncount(old)
            self.text_terms.remove(slot, terms(old.text))
            self.context_terms.remove(slot, terms(old.beside))
            self._labels.remove(slot, _labels(old))
            for key, value in (old.metadata or {}).items():
                self.metadata[key].remove(slot, [canonical(value)])
            self._entries[slot] = entry
            self._describe(slot, [entry])
        self._vectors[slot] = np.frombuffer(row.vector, "<f4")
        self._columns["strength"][slot] = row.strength

    def _append(self, entries: list[Entry], vectors: Vectors, strengths: Any) -> None:
        start, end = self.size, self.size + len(entries)
        if end > len(self._vectors):
            self._grow(end + start // 4, vectors.shape[1])
        self._entries += entries
        self.slot_of.update((entry.id, slot) for slot, entry in enumerate(entries, start))
        self._vectors[start:end] = vectors
        self._columns["strength"][start:end] = strengths
        self._describe(start, entries)

    def _number_places(self) -> None:
        """From the live memories alone, so that an index kept in step agrees with one loaded afresh."""
        turns = np.maximum.accumulate(self.column("turn") * self.column("alive"))
        steps = np.diff(turns, prepend=0)
        self.column("place")[:] = np.where(steps > 1, REACH + 1, steps).cumsum()

    def _describe(self, start: int, entries: list[Entry]) -> None:
        lengths = []
        for slot, entry in enumerate(entries, start):
            found = terms(entry.text)
            lengths.append(len(found))
            self.text_terms.add(slot, found)
            self._labels.add(slot, _labels(entry))
            for key, value in (entry.metadata or {}).items():
                self.metadata.setdefault(key, Postings()).add(slot, [canonical(value)])
            if entry.context or entry.rewrite:
                self.context_terms.add(slot, terms(entry.beside))
        self.speakers.update(entry.speaker for entry in entries if entry.speaker and not entry.archived)
        self._text_bytes += sum(len(entry.text) for entry in entries)
        said = [entry.said_at[:10] for entry in entries]
        periods = [entry.period or (day, day) for entry, day in zip(entries, said, strict=True)]
        days = np.array(periods, "datetime64[D]").astype(np.int32)
        values = {
            "alive": True,
            "pinned": [entry.pinned for entry in entries],
            "archived": [entry.archived for entry in entries],
            "expiry": [entry.expiry for entry in entries],
            "turn": [entry.turn for entry in entries],
            "length": lengths,
            "score": [entry.worth for entry in entries],
            "said": [entry.said.timestamp() for entry in entries],
            "dated": [entry.period is not None for entry in entries],
            "said_day": np.array(said, "datetime64[D]").astype(np.int32),
            "first_day": days[:, 0],
            "last_day": days[:, 1],
        }
        for name, column in values.items():
            self._columns[name][start : start + len(entries)] = column

    def _grow(self, capacity: int, dimensions: int) -> None:
        def grown(old: NDArray[Any], *shape: int) -> NDArray[Any]:
            new = np.zeros((capacity, *shape), old.dtype)
            if self.size:
                new[: self.size] = old[: self.size]
            return new

        self._vectors = grown(self._vectors, dimensions)
        self._columns = {name: grown(column) for name, column in self._columns.items()}

    def _compact(self) -> None:
        slots = self.live_slots()
        entries, vectors, strengths = (
            [self.entry(s) for s in slots],
            self.vectors[slots],
            self.column("strength")[slots],
        )
        self._clear()
        if entries:
            self._append(entries, vectors, strengths)
