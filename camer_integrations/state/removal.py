"""Delete, hide and restore a memory. Its words may also stand in the archive, and in other memories' contexts."""

import re
from collections.abc import Set
from datetime import UTC, datetime
from typing import Any

from camer_integrations.language.words import content_stems, words
from camer_integrations.models.keywords import is_common
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry, scopes_overlap
from camer_integrations.state.pending import PendingChanges, StoredMemory

GAP = "…"
_BORROWED = ("context", "needs_context", "rewrite")  # the fields that may hold another memory's words


def forget(pending: PendingChanges, memory_id: str, but: str = "") -> None:
    """Delete a memory for good. The words of `but`, which is what stays of it, are left alone elsewhere."""
    if not (stored := pending.get(memory_id)):
        return
    entry = stored.entry
    pending.delete(memory_id)
    for other in _withheld_for(pending, memory_id):
        if other.archived:
            pending.delete(other.id)
        else:
            pending.amend(other.id, withheld=None)
    for rest in _rests_of(pending, memory_id):
        pending.amend(rest.id, rest_of=None)
        but = f"{but} {rest.text}"
    _close_chain(pending, entry)
    for text in wordings(entry):
        forget_words(pending, text, entry.scope, but)


def forget_words(pending: PendingChanges, text: str, scope: dict[str, Any], but: str = "") -> None:
    """Take a text out of the archive and out of every context, for good."""
    forgotten = Words(text, but)
    for chunk in forgotten.chunks(pending, scope):
        pending.delete(chunk.id)
    for entry in forgotten.holders(pending):
        remove_words(pending, entry, forgotten)


def remove_words(pending: PendingChanges, entry: Entry, forgotten: "Words") -> None:
    """From one memory's context and rewrite, and those of its earlier versions."""
    history = [forgotten.removed_from(Entry.from_fields(version)).fields() for version in entry.history]
    cleaned = forgotten.removed_from(entry)._replace(history=history)
    if entry.withheld and forgotten.removed_from(whole := entry._replace(**entry.withheld["fields"])) != whole:
        cleaned = cleaned._replace(withheld=None)
    if cleaned.fields() != entry.fields():
        pending.amend(entry.id, **cleaned._asdict())


def hide(pending: PendingChanges, memory_id: str, but: str = "") -> None:
    """Keep a memory and its words out of every prompt, so that `restore` can undo it."""
    if not (stored := pending.get(memory_id)) or stored.entry.hidden_at:
        return
    if not pending.settings.keep_hidden:
        forget(pending, memory_id, but)
        return
    now = datetime.now(UTC)
    until = now + pending.settings.keep_hidden
    times: dict[str, Any] = {"hidden_at": now.isoformat(), "hidden_until": until.isoformat()}
    pending.amend(memory_id, **times)
    for text in wordings(stored.entry):
        hidden = Words(text, but)
        for chunk in hidden.chunks(pending, stored.entry.scope):
            _withhold(pending, chunk, memory_id, chunk._replace(**times), tuple(times))
        for entry in hidden.holders(pending):
            whole = entry._replace(**(entry.withheld or {}).get("fields", {}))
            if entry.id != memory_id and hidden.removed_from(whole) != whole:
                _withhold(pending, entry, memory_id, hidden.removed_from(entry), _BORROWED)


def restore(pending: PendingChanges, memory_id: str) -> None:
    pending.amend(memory_id, hidden_at=None, hidden_until=None)
    for rest in _rests_of(pending, memory_id):
        pending.delete(rest.id)
    for other in _withheld_for(pending, memory_id):
        assert other.withheld
        if still := [hider for hider in other.withheld["by"] if hider != memory_id]:
            pending.amend(other.id, withheld=other.withheld | {"by": still})
        else:
            pending.amend(other.id, withheld=None, **other.withheld["fields"])


def outdated_by(pending: PendingChanges, memory_id: str) -> list[Entry]:
    found = pending.with_label(label("outdated_by", memory_id), lambda entry: entry.outdated_by == memory_id)
    return [stored.entry for stored in found]


def current_successor(pending: PendingChanges, entry: Entry) -> Entry | None:
    """The last link of its chain that is still stored."""
    chain = {entry.id: entry}
    while entry.outdated_by and entry.outdated_by not in chain and (later := pending.get(entry.outdated_by)):
        entry = chain[later.entry.id] = later.entry
    return entry if len(chain) > 1 else None


def archived_with(pending: PendingChanges, stems: Set[str], least: int) -> list[StoredMemory]:
    """The archive's chunks that have at least so many of the stems."""
    slots = [slot for stem in stems for slot in pending.index.slots_with_term(stem).tolist()]
    chunks = (stored for stored in pending.in_slots(slots) if stored.entry.archived)
    return [stored for stored in chunks if len(stems & set(content_stems(stored.entry.text))) >= max(least, 1)]


def _close_chain(pending: PendingChanges, gone: Entry) -> None:
    """What the memory had outdated stays outdated: forgetting a new address does not move anyone back."""
    for earlier in outdated_by(pending, gone.id) if gone.outdated_by else ():
        pending.amend(earlier.id, outdated_by=gone.outdated_by)


def _withhold(pending: PendingChanges, entry: Entry, hider: str, changed: Entry, names: tuple[str, ...]) -> None:
    withheld: dict[str, Any] = entry.withheld or {"by": [], "fields": {name: getattr(entry, name) for name in names}}
    hiders = list(dict.fromkeys([*withheld["by"], hider]))
    pending.amend(entry.id, withheld=withheld | {"by": hiders}, **{name: getattr(changed, name) for name in names})


def _withheld_for(pending: PendingChanges, hider: str) -> list[Entry]:
    found = pending.with_label(label("has", "withheld"), lambda entry: entry.withheld and hider in entry.withheld["by"])
    return [stored.entry for stored in found]


def _rests_of(pending: PendingChanges, memory_id: str) -> list[Entry]:
    return [s.entry for s in pending.with_label(label("rest_of", memory_id), lambda entry: entry.rest_of == memory_id)]


def wordings(entry: Entry) -> list[str]:
    return [] if entry.archived else [entry.text, *(version["text"] for version in entry.history)]


class Words:
    """A text as it may stand elsewhere: quoted whole, or by its rare words."""

    def __init__(self, text: str, but: str) -> None:
        self._stems = set(content_stems(text))
        own = self._stems.difference(content_stems(but))
        self._rare = {stem for stem in own if not is_common(stem)}
        self._sought = self._rare or own
        self._quoted = text.rstrip(".!?") if len(words(text)) > 1 else None

    def chunks(self, pending: PendingChanges, scope: dict[str, Any]) -> list[Entry]:
        least = -(-len(self._sought) // 2) if self._rare else len(self._sought)
        found = (stored.entry for stored in archived_with(pending, self._sought, least))
        return [chunk for chunk in found if scopes_overlap(chunk.scope, scope)]

    def holders(self, pending: PendingChanges) -> list[Entry]:
        """The memories whose contexts, rewrites or earlier versions may hold it."""
        index = pending.index
        slots = [slot for stem in self._stems for slot in index.context_terms[stem].tolist()]
        slots += [
            slot for name in ("history", "withheld") for slot in index.slots_with_label(label("has", name)).tolist()
        ]
        return [stored.entry for stored in pending.in_slots(slots) if not stored.entry.archived]

    def removed_from(self, entry: Entry) -> Entry:
        if entry.rewrite and self._sought & (set(content_stems(entry.rewrite)) - set(content_stems(entry.text))):
            entry = entry._replace(rewrite=None)
        if entry.context and self._quoted and self._quoted in entry.context:
            return entry._replace(context=None, needs_context=False)
        if entry.context and not self._rare.isdisjoint(content_stems(entry.context)):
            return entry._replace(context=re.sub(r"[\w']+", self._masked, entry.context))
        return entry

    def _masked(self, word: re.Match[str]) -> str:
        return word[0] if self._rare.isdisjoint(content_stems(word[0])) else GAP
