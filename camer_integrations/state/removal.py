"""Delete, hide and restore a memory, along with copies of its words in the archive and in other memories' contexts."""

import re
from collections.abc import Set
from datetime import UTC, datetime
from typing import Any

from camer_integrations.language.words import content_stems, words
from camer_integrations.models.keywords import is_common
from camer_integrations.state.columns import index_key
from camer_integrations.state.entries import Entry, partitions_overlap
from camer_integrations.state.pending import PendingChanges, StoredMemory

GAP = "…"  # replaces a forgotten word in a context
_QUOTING_FIELDS = ("context", "needs_context", "rewrite")  # the fields that may hold another memory's words


def forget(pending: PendingChanges, memory_id: str, keep_text: str = "") -> None:
    """Delete a memory for good, and remove its words from other entries.

    `keep_text` is text that is to stay, such as the other half of a partly forgotten memory. Its words are not
    searched for.
    """
    if not (stored := pending.get(memory_id)):
        return
    entry = stored.entry
    pending.delete(memory_id)
    for other in _withheld_because_of(pending, memory_id):
        if other.archived:
            pending.delete(other.id)
        else:
            pending.amend(other.id, withheld=None)
    for remainder in _remainders_of(pending, memory_id):
        pending.amend(remainder.id, rest_of=None)
        keep_text = f"{keep_text} {remainder.text}"
    _relink_outdated(pending, entry)
    for text in wordings(entry):
        forget_words(pending, text, entry.partition, keep_text)


def forget_words(pending: PendingChanges, text: str, partition: dict[str, Any], keep_text: str = "") -> None:
    """Take a text out of the archive and out of every context, for good. `keep_text` is as for `forget`."""
    forgotten = TextTraces(text, keep_text)
    for chunk in forgotten.chunks(pending, partition):
        pending.delete(chunk.id)
    for entry in forgotten.holders(pending):
        remove_words(pending, entry, forgotten)


def remove_words(pending: PendingChanges, entry: Entry, forgotten: "TextTraces") -> None:
    """Remove the words from one memory's context and rewrite, and from those of its earlier versions."""
    history = [forgotten.removed_from(Entry.from_fields(version)).fields() for version in entry.history]
    cleaned = forgotten.removed_from(entry)._replace(history=history)
    # If the values that are saved for `restore` have the words too, drop them, or restoring would bring the words back.
    if entry.withheld and forgotten.removed_from(unhidden := entry._replace(**entry.withheld["fields"])) != unhidden:
        cleaned = cleaned._replace(withheld=None)
    if cleaned.fields() != entry.fields():
        pending.amend(entry.id, **cleaned._asdict())


def hide(pending: PendingChanges, memory_id: str, keep_text: str = "") -> None:
    """Keep a memory and its words out of every prompt, so that `restore` can undo it. See `forget` for `keep_text`."""
    if not (stored := pending.get(memory_id)) or stored.entry.hidden_at:
        return
    if not pending.settings.keep_hidden:
        forget(pending, memory_id, keep_text)
        return
    now = datetime.now(UTC)
    until = now + pending.settings.keep_hidden
    times: dict[str, Any] = {"hidden_at": now.isoformat(), "hidden_until": until.isoformat()}
    pending.amend(memory_id, **times)
    for text in wordings(stored.entry):
        hidden_words = TextTraces(text, keep_text)
        for chunk in hidden_words.chunks(pending, stored.entry.partition):
            _withhold(pending, chunk, memory_id, chunk._replace(**times), tuple(times))
        for entry in hidden_words.holders(pending):
            unhidden = entry._replace(**(entry.withheld or {}).get("fields", {}))
            if entry.id != memory_id and hidden_words.removed_from(unhidden) != unhidden:
                _withhold(pending, entry, memory_id, hidden_words.removed_from(entry), _QUOTING_FIELDS)


def restore(pending: PendingChanges, memory_id: str) -> None:
    """Undo `hide`. An entry that also quotes another hidden memory stays changed until that one is restored too."""
    pending.amend(memory_id, hidden_at=None, hidden_until=None)
    for remainder in _remainders_of(pending, memory_id):
        pending.delete(remainder.id)
    for other in _withheld_because_of(pending, memory_id):
        assert other.withheld
        if other_hiders := [hider for hider in other.withheld["by"] if hider != memory_id]:
            pending.amend(other.id, withheld=other.withheld | {"by": other_hiders})
        else:
            pending.amend(other.id, withheld=None, **other.withheld["fields"])


def predecessors_of(pending: PendingChanges, memory_id: str) -> list[Entry]:
    """The memories that the given memory has outdated."""
    found = pending.with_key(index_key("outdated_by", memory_id), lambda entry: entry.outdated_by == memory_id)
    return [stored.entry for stored in found]


def current_successor(pending: PendingChanges, entry: Entry) -> Entry | None:
    """Follow `outdated_by` from the entry to the newest memory that is still stored. None if there is none."""
    chain = {entry.id: entry}
    while entry.outdated_by and entry.outdated_by not in chain and (later := pending.get(entry.outdated_by)):
        entry = chain[later.entry.id] = later.entry
    return entry if len(chain) > 1 else None


def archived_with(pending: PendingChanges, stems: Set[str], min_stems: int) -> list[StoredMemory]:
    """The archive's chunks that have at least `min_stems` of the stems, and at least one."""
    slots = [slot for stem in stems for slot in pending.index.live_slots_with_term(stem).tolist()]
    chunks = (stored for stored in pending.in_slots(slots) if stored.entry.archived)
    return [stored for stored in chunks if len(stems & set(content_stems(stored.entry.text))) >= max(min_stems, 1)]


def _relink_outdated(pending: PendingChanges, gone: Entry) -> None:
    """Point the memories that `gone` outdated at its successor, if it has one.

    They stay outdated in either case: forgetting someone's new address does not make the old one true again.
    """
    for earlier in predecessors_of(pending, gone.id) if gone.outdated_by else ():
        pending.amend(earlier.id, outdated_by=gone.outdated_by)


def _withhold(pending: PendingChanges, entry: Entry, hider: str, changed: Entry, names: tuple[str, ...]) -> None:
    """Copy the fields `names` from `changed` to the entry, and save its original values for `restore`.

    `hider` is the id of the hidden memory that causes the change.
    """
    withheld: dict[str, Any] = entry.withheld or {"by": [], "fields": {name: getattr(entry, name) for name in names}}
    hiders = list(dict.fromkeys([*withheld["by"], hider]))
    pending.amend(entry.id, withheld=withheld | {"by": hiders}, **{name: getattr(changed, name) for name in names})


def _withheld_because_of(pending: PendingChanges, hider: str) -> list[Entry]:
    found = pending.with_key(
        index_key("has", "withheld"), lambda entry: entry.withheld and hider in entry.withheld["by"]
    )
    return [stored.entry for stored in found]


def _remainders_of(pending: PendingChanges, memory_id: str) -> list[Entry]:
    return [
        s.entry for s in pending.with_key(index_key("rest_of", memory_id), lambda entry: entry.rest_of == memory_id)
    ]


def wordings(entry: Entry) -> list[str]:
    """A memory's text and those of its earlier versions. An archived chunk has none that need removing elsewhere."""
    return [] if entry.archived else [entry.text, *(version["text"] for version in entry.history)]


class TextTraces:
    """Finds and removes the traces of a text in other entries: a whole quotation of it, or its rare words.

    The words of `keep_text` are not searched for. If no rare word is left, the text's common content words are used to
    find chunks and rewrites.
    """

    def __init__(self, text: str, keep_text: str) -> None:
        self._stems = set(content_stems(text))
        removable = self._stems.difference(content_stems(keep_text))
        self._rare_stems = {stem for stem in removable if not is_common(stem)}
        self._sought_stems = self._rare_stems or removable
        self._quoted = text.rstrip(".!?") if len(words(text)) > 1 else None

    def chunks(self, pending: PendingChanges, partition: dict[str, Any]) -> list[Entry]:
        """The archive's chunks that have at least half of the rare words or, if there are none, all the common ones."""
        min_stems = -(-len(self._sought_stems) // 2) if self._rare_stems else len(self._sought_stems)
        found = (stored.entry for stored in archived_with(pending, self._sought_stems, min_stems))
        return [chunk for chunk in found if partitions_overlap(chunk.partition, partition)]

    def holders(self, pending: PendingChanges) -> list[Entry]:
        """The memories whose contexts, rewrites or earlier versions may contain the text."""
        index = pending.index
        slots = [slot for stem in self._stems for slot in index.context_terms[stem].tolist()]
        slots += [
            slot for name in ("history", "withheld") for slot in index.slots_with_key(index_key("has", name)).tolist()
        ]
        return [stored.entry for stored in pending.in_slots(slots) if not stored.entry.archived]

    def removed_from(self, entry: Entry) -> Entry:
        """The entry without traces of the text. The entry's own `text` is never changed.

        Its rewrite is dropped if that adds any of the words. Its context is dropped if that quotes the whole text, and
        otherwise has the rare words replaced by `GAP`.
        """
        if entry.rewrite and self._sought_stems & (set(content_stems(entry.rewrite)) - set(content_stems(entry.text))):
            entry = entry._replace(rewrite=None)
        if entry.context and self._quoted and self._quoted in entry.context:
            return entry._replace(context=None, needs_context=False)
        if entry.context and not self._rare_stems.isdisjoint(content_stems(entry.context)):
            return entry._replace(context=re.sub(r"[\w']+", self._mask_if_rare, entry.context))
        return entry

    def _mask_if_rare(self, word: re.Match[str]) -> str:
        return word[0] if self._rare_stems.isdisjoint(content_stems(word[0])) else GAP
