"""`update`: change one memory."""

from dataclasses import dataclass
from typing import Any

from camer_integrations.admission.describe import with_dates
from camer_integrations.admission.statements import EmbeddedEntry
from camer_integrations.common import validation
from camer_integrations.errors import InputError, NotFoundError
from camer_integrations.records import Memory
from camer_integrations.state import removal
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges, StoredMemory

_FROM_THE_WORDS = ("text", "keywords", "topics", "traits", "core")
_OF_THE_OLD_SAYING: dict[str, Any] = {
    name: Entry._field_defaults[name] for name in ("source_ids", "score", "factors", "context", "needs_context")
}


@dataclass(frozen=True, slots=True)
class Edit:
    """The checked arguments."""

    fields: dict[str, Any]
    merge_metadata: dict[str, Any]
    hidden: bool | None
    said_at: str | None
    """When a new text was said. None if it only rewords the old one."""

    def to_read(self, entry: Entry, text: str) -> Entry:
        """The memory with its new text, for the models."""
        return entry._replace(text=text, rewrite=None, needs_context=entry.needs_context and not self.said_at)

    def apply(self, memory_id: str, read: EmbeddedEntry | None, pending: PendingChanges) -> Memory:
        """`read` is what the models made of a new text."""
        old, vector, strength = existing(pending, memory_id)
        entry = self._with_text(old, read.entry, pending) if read else old
        is_new_health = (read and read.entry.kind == "health" and (self.said_at or old.kind != "health")) or (
            self.fields.get("kind") == "health" != old.kind
        )
        if is_new_health and pending.settings.pin_health and not old.archived:
            entry = entry._replace(pinned=True)
        entry = entry._replace(**self.fields)
        entry = entry._replace(metadata=_merged(entry.metadata, self.merge_metadata))
        if (read and self.said_at) or entry.pinned != old.pinned:
            strength = pending.full_strength(entry)
        pending.put(with_dates(entry) if read else entry, read.vector if read else vector, strength)
        if self.fields.get("outdated_by"):
            _check_successor(pending, entry)
        before = pending.written[memory_id]
        if self.hidden is not None:
            (removal.hide if self.hidden else removal.restore)(pending, memory_id)
        return pending.memories([pending.get(memory_id) or before])[0]  # with keep_hidden at zero, hiding deletes

    def _with_text(self, old: Entry, read: Entry, pending: PendingChanges) -> Entry:
        words = {name: getattr(read, name) for name in _FROM_THE_WORDS}
        entry = old._replace(rewrite=None, rest_of=None, updates=(), **words).replacing(old)
        if old.withheld and not old.archived:  # restoring another memory must not bring back what is dropped here
            withheld = old.withheld | {"fields": old.withheld["fields"] | {"rewrite": None}}
            entry = entry._replace(withheld=None if self.said_at else withheld)
        if not self.said_at:
            return entry
        entry, retention = entry._replace(said_at=self.said_at, **_OF_THE_OLD_SAYING), pending.settings.retention
        had_the_default = old.expiry == old._replace(expires_at=None).expiring_after(retention).expiry
        return entry._replace(expires_at=None).expiring_after(retention) if had_the_default else entry


def existing(pending: PendingChanges, memory_id: str) -> StoredMemory:
    if stored := pending.get(memory_id):
        return stored
    raise not_found(memory_id)


def not_found(memory_id: str) -> NotFoundError:
    return NotFoundError(f"This user has no memory with the id {memory_id!r}.")


def _merged(metadata: dict[str, Any] | None, keys: dict[str, Any]) -> dict[str, Any] | None:
    joined = (metadata or {}) | keys
    kept = {key: value for key, value in joined.items() if value is not None or key not in keys}
    return validation.metadata(kept) or None


def _check_successor(pending: PendingChanges, entry: Entry) -> None:
    chain = [entry.id, existing(pending, entry.outdated_by or "").entry.id]
    while chain[-1] not in chain[:-1] and (later := pending.get(chain[-1])) and later.entry.outdated_by:
        chain.append(later.entry.outdated_by)
    if entry.id in chain[1:]:
        raise InputError("outdated_by would make the memory outdate itself. Unmark the other one first.")
