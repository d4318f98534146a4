"""Delete what has expired or been hidden for too long, in one pass however many there are."""

from collections import Counter, defaultdict

from camer_integrations.language.words import content_stems
from camer_integrations.state import removal
from camer_integrations.state.columns import index_key
from camer_integrations.state.entries import Entry, partitions_overlap
from camer_integrations.state.pending import PendingChanges


def expire(pending: PendingChanges, limit: int | None = None) -> int:
    """Delete up to `limit` memories whose time is up, and return their number.

    It goes by the real clock, never by the `at` of a call.
    """
    due = list(map(pending.index.entry, pending.index.expired()[:limit].tolist()))
    expired = {entry.id: entry for entry in due if not entry.hidden_at}
    for memory_id in expired:
        pending.delete(memory_id)
    if expired:
        _relink_outdated(pending, expired)
        _remove_copies(pending, list(expired.values()))
    for entry in due:
        if entry.hidden_at:  # someone probably asked to have it forgotten, so remove its words thoroughly
            removal.forget(pending, entry.id)
    return len(due)


def _relink_outdated(pending: PendingChanges, gone: dict[str, Entry]) -> None:
    """Keep chains of changes connected: if A is outdated by B, B by C, and B expires, then A is outdated by C."""
    index = pending.index
    for slot in [
        slot for memory_id in gone for slot in index.live_slots_with_key(index_key("outdated_by", memory_id)).tolist()
    ]:
        if stored := pending.get(index.entry(slot).id):
            successor, visited = stored.entry.outdated_by or "", set()
            while successor in gone and successor not in visited and (later := gone[successor].outdated_by):
                visited.add(successor)
                successor = later
            pending.amend(stored.entry.id, outdated_by=successor)


def _remove_copies(pending: PendingChanges, gone: list[Entry]) -> None:
    """Remove the expired memories' texts from the archive and from other memories' contexts and rewrites.

    This removes less than `removal.forget`. Nobody asked to forget the subject, so a text counts as a copy only if it
    has all the content words of the expired one.
    """
    index = pending.index
    texts = {(text, str(entry.partition)): entry for entry in gone for text in removal.wordings(entry)}
    stems_of = {text: frozenset(content_stems(text)) for text, _ in texts}
    counts = Counter(stem for stems in stems_of.values() for stem in stems)
    # Each text is filed under its rarest stem, so that a memory is compared with few of them.
    by_stem = defaultdict[str, list[tuple[str, Entry]]](list)
    for (text, _), entry in texts.items():
        if stems_of[text]:
            by_stem[min(sorted(stems_of[text]), key=counts.__getitem__)].append((text, entry))

    def texts_copied_in(words: str) -> list[tuple[str, Entry]]:
        stems = set(content_stems(words))
        return [pair for stem in sorted(stems) for pair in by_stem.get(stem, ()) if stems_of[pair[0]] <= stems]

    in_texts = index.text_terms.slots_of(by_stem)
    slots = [*in_texts[index.column("archived")[in_texts]].tolist(), *index.context_terms.slots_of(by_stem).tolist()]
    slots += [
        slot for name in ("history", "withheld") for slot in index.slots_with_key(index_key("has", name)).tolist()
    ]
    for holder in [stored.entry for stored in pending.in_slots(slots)]:
        if not holder.archived:
            for text, _ in texts_copied_in(_contexts_and_rewrites(holder)):
                if latest := pending.get(holder.id):
                    removal.remove_words(pending, latest.entry, removal.TextTraces(text, ""))
        elif any(partitions_overlap(holder.partition, entry.partition) for _, entry in texts_copied_in(holder.text)):
            pending.delete(holder.id)


def _contexts_and_rewrites(entry: Entry) -> str:
    """All of an entry's text that may quote other memories, including that of earlier versions and withheld fields."""
    versions = [entry._asdict(), *entry.history, (entry.withheld or {}).get("fields", {})]
    return " ".join(version.get(name) or "" for version in versions for name in ("context", "rewrite"))
