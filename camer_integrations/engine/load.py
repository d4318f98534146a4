"""`load`: check an export's records, and add them to a user."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import msgspec

from camer_integrations.common import validation
from camer_integrations.engine.export_records import EntryRecord, MemoryRecord, SeenRecord, UserRecord, WaitingRecord
from camer_integrations.engine.runtime import Runtime
from camer_integrations.errors import InputError
from camer_integrations.models.embedders import Embedder, Identity, unpack
from camer_integrations.retention.capacity import evict
from camer_integrations.state.entries import Entry, State
from camer_integrations.state.pending import PendingChanges, StoredMemory
from camer_integrations.stores.contract import FORMAT_VERSION, Strength


@dataclass(slots=True)
class Export:
    """One user's records, checked."""

    user_id: str
    state: State
    embedder: Identity | None
    expected: int
    """The number of memories that the header announces."""
    memories: list[StoredMemory] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    calls: dict[str, str] = field(default_factory=dict)

    def embed_with(self, embedder: Embedder) -> None:
        """Embed the texts again, unless the export's vectors came from this same embedder."""
        if not (self.embedder and self.embedder.matches(embedder.identity)):
            vectors = embedder.embed([stored.entry.text_to_embed for stored in self.memories])
            self.memories = [stored._replace(vector=v) for stored, v in zip(self.memories, vectors, strict=True)]

    def write_to(self, pending: PendingChanges) -> set[str]:
        """Add the memories that the user does not have, at the weights that they had. Returns their ids."""
        user_state = pending.index.state
        round_ = user_state.round if len(pending.index) else self.state.round
        # A weight decays by the rounds since it was stored. Shift those rounds to this user's count, so that no weight
        # changes.
        shift = round_ - self.state.round
        new = [stored for stored in self.memories if pending.get(stored.entry.id) is None]
        for entry, vector, strength in new:
            rebased = strength._replace(round=strength.round + shift, last_active=strength.last_active + shift)
            pending.put(entry._replace(turn=user_state.turn + entry.turn), vector, rebased)
        turn = user_state.turn + max((stored.entry.turn for stored in new), default=0)
        pending.state = user_state._replace(round=round_, turn=turn, last_said=()).salted(self.state.salts)
        pending.digests += self.digests
        return {stored.entry.id for stored in new}


def load(runtime: Runtime, export: Export, user_id: str) -> int:
    """Add the export to the user. Returns how many memories were new and were not evicted at once."""
    embedder, epoch = runtime.models(for_writing=True).embedder, runtime.ensure_user(user_id)
    export.embed_with(embedder)

    def put(pending: PendingChanges) -> int:
        new = export.write_to(pending)
        return len(new.difference(memory.id for memory in evict(pending)))

    count = runtime.change(user_id, put, epoch)
    for key in export.calls.keys() - runtime.store.inbox(user_id):
        runtime.store.post(user_id, key, export.calls[key])
    return count


def read_records(records: object) -> Export | None:
    """Check the records of an export, and gather them. None if there are no records."""
    if not isinstance(records, Iterable) or isinstance(records, str | bytes | Mapping):
        raise InputError(f"records must be the list that export() returned, not {type(records).__name__}.")
    export: Export | None = None
    for number, record in enumerate(records, 1):
        try:
            export = _add_record(export, record) if export else _from_header(record)
        except (ValueError, msgspec.ValidationError) as error:
            raise InputError(f"Record {number} cannot be loaded: {error}") from error
    if export and len({stored.entry.id for stored in export.memories}) != export.expected:
        raise InputError(
            f"The export should hold {export.expected} different memories, but does not: it may be cut short. "
            "If you removed some on purpose, correct 'memories' in its first record."
        )
    return export


def _from_header(record: object) -> Export:
    if not isinstance(record, Mapping) or record.get("type") != "user":
        raise InputError("an export starts with a record of the type 'user'.")
    if isinstance(version := record.get("format"), int) and version > FORMAT_VERSION:  # its other fields may differ
        raise InputError(f"it has format {version}, and this Camer reads up to {FORMAT_VERSION}. Upgrade Camer.")
    user = msgspec.convert(record, UserRecord)
    embedder = Identity(user.embedder.name, unpack(user.embedder.probe)) if user.embedder else None
    return Export(
        validation.name(user.user_id, "user_id"), State(user.round, salts=user.salts), embedder, user.memories
    )


def _add_record(export: Export, record: object) -> Export:
    if isinstance(record, Mapping) and record.get("type") == "user":
        raise InputError("it starts a second user. Load one user at a time.")
    match msgspec.convert(record, MemoryRecord | SeenRecord | WaitingRecord):
        case MemoryRecord() as memory:
            export.memories.append(_to_memory(memory, export))
        case SeenRecord(digests):
            export.digests += digests
        case WaitingRecord(key, call):
            export.calls[key] = call
    return export


def _to_memory(record: MemoryRecord, export: Export) -> StoredMemory:
    strength, vector = Strength(**msgspec.structs.asdict(record.strength)), unpack(record.vector)
    if bool(record.hidden_at) != bool(record.hidden_until):
        raise InputError("a hidden memory needs both hidden_at and hidden_until.")
    if max(strength.round, strength.last_active) > export.state.round:
        raise InputError("its strength must be from a round no later than the user's.")
    if export.embedder and (len(vector) != len(export.embedder.probe) or not math.isfinite(vector.sum())):
        raise InputError("its vector does not fit the export's embedder.")
    return StoredMemory(_to_entry(record), vector, strength)


def _to_entry(record: EntryRecord) -> Entry:
    values = {name: getattr(record, name) for name in EntryRecord.__struct_fields__}
    values["metadata"] = validation.metadata(record.metadata) or None
    values["history"] = [_to_entry(version).fields() for version in record.history or ()] or None
    return Entry.from_fields({name: _as_stored(value, name) for name, value in values.items() if value is not None})


def _as_stored(value: Any, name: str) -> Any:
    """Convert times, tuples and msgspec records to the plain JSON values that an `Entry` holds."""
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value)
        return {key: _as_stored(field, key) for key, field in fields.items() if field is not msgspec.UNSET}
    if isinstance(value, tuple):
        return [_as_stored(item, name) for item in value]
    if isinstance(value, datetime):
        return validation.moment(value, name).isoformat()
    return value.isoformat() if isinstance(value, date) else value
