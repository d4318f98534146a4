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

_FIELDS_FROM_TEXT = ("text", "keywords", "topics", "traits", "core")
# These fields describe the message that the old text came from. A new text resets them, unless it is only a rewording.
_RESET_WHEN_SAID_ANEW: dict[str, Any] = {
    name: Entry._field_defaults[name] for name in ("source_ids", "score", "factors", "context", "needs_context")
}


@dataclass(frozen=True, slots=True)
class Edit:
    """The checked arguments of `Camer.update`."""

    fields: dict[str, Any]
    merge_metadata: dict[str, Any]
    hidden: bool | None
    said_at: str | None
    """When a new text was said. None if it only rewords the old one."""

    def to_read(self, entry: Entry, text: str) -> Entry:
        """The entry with its new text, in the form in which the models should embed and label it."""
        return entry._replace(text=text, rewrite=None, needs_context=entry.needs_context and not self.said_at)

    def apply(self, memory_id: str, embedded: EmbeddedEntry | None, pending: PendingChanges) -> Memory:
        """Change the memory, and return it. `embedded` is the new text with its labels and vector, if there is one."""
        old, vector, strength = existing(pending, memory_id)
        entry = self._with_text(old, embedded.entry, pending) if embedded else old
        is_new_health = (embedded and embedded.entry.kind == "health" and (self.said_at or old.kind != "health")) or (
            self.fields.get("kind") == "health" != old.kind
        )
        if is_new_health and pending.settings.pin_health and not old.archived:
            entry = entry._replace(pinned=True)
        entry = entry._replace(**self.fields)
        entry = entry._replace(metadata=_merge_metadata(entry.metadata, self.merge_metadata))
        if (embedded and self.said_at) or entry.pinned != old.pinned:
            strength = pending.full_strength(entry)
        pending.put(with_dates(entry) if embedded else entry, embedded.vector if embedded else vector, strength)
        if self.fields.get("outdated_by"):
            _check_no_cycle(pending, entry)
        before_hiding = pending.written[memory_id]
        if self.hidden is not None:
            (removal.hide if self.hidden else removal.restore)(pending, memory_id)
        # If `Settings.keep_hidden` is zero, hiding has deleted the memory.
        return pending.memories([pending.get(memory_id) or before_hiding])[0]

    def _with_text(self, old: Entry, described: Entry, pending: PendingChanges) -> Entry:
        """The next version of `old`, with the text and labels of `described`."""
        text_fields = {name: getattr(described, name) for name in _FIELDS_FROM_TEXT}
        entry = old._replace(rewrite=None, rest_of=None, updates=(), **text_fields).replacing(old)
        # The old rewrite and context may also be saved in `withheld`. Drop there what is dropped here, or restoring a
        # hidden memory would bring it back.
        if old.withheld and not old.archived:
            withheld = old.withheld | {"fields": old.withheld["fields"] | {"rewrite": None}}
            entry = entry._replace(withheld=None if self.said_at else withheld)
        if not self.said_at:
            return entry
        entry, retention = entry._replace(said_at=self.said_at, **_RESET_WHEN_SAID_ANEW), pending.settings.retention
        # An expiry that came from `Settings.retention` restarts from the new date. One that the caller chose stays.
        had_default_expiry = old.expiry == old._replace(expires_at=None).expiring_after(retention).expiry
        return entry._replace(expires_at=None).expiring_after(retention) if had_default_expiry else entry


def existing(pending: PendingChanges, memory_id: str) -> StoredMemory:
    if stored := pending.get(memory_id):
        return stored
    raise not_found(memory_id)


def not_found(memory_id: str) -> NotFoundError:
    return NotFoundError(f"This user has no memory with the id {memory_id!r}.")


def _merge_metadata(metadata: dict[str, Any] | None, changes: dict[str, Any]) -> dict[str, Any] | None:
    """The metadata with `changes` applied. A value of None in `changes` removes its key."""
    joined = (metadata or {}) | changes
    kept = {key: value for key, value in joined.items() if value is not None or key not in changes}
    return validation.metadata(kept) or None


def _check_no_cycle(pending: PendingChanges, entry: Entry) -> None:
    """Raise if the entry's `outdated_by` names no memory, or leads back to the entry itself."""
    chain = [entry.id, existing(pending, entry.outdated_by or "").entry.id]
    while chain[-1] not in chain[:-1] and (later := pending.get(chain[-1])) and later.entry.outdated_by:
        chain.append(later.entry.outdated_by)
    if entry.id in chain[1:]:
        raise InputError("outdated_by would make the memory outdate itself. Unmark the other one first.")
