"""Delete what has expired or been hidden for too long, in one pass however many there are."""

from collections import Counter, defaultdict

from camer_integrations.language.words import content_stems
from camer_integrations.state import removal
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry, scopes_overlap
from camer_integrations.state.pending import PendingChanges


def expire(pending: PendingChanges, limit: int | None = None) -> int:
    """Returns how many were due. It goes by the clock, never by the time that a call is dated."""
    due = list(map(pending.index.entry, pending.index.expired()[:limit].tolist()))
    expired = {entry.id: entry for entry in due if not entry.hidden_at}
    for memory_id in expired:
        pending.delete(memory_id)
    if expired:
        _close_chains(pending, expired)
        _remove_copies(pending, list(expired.values()))
    for entry in due:
        if entry.hidden_at:  # someone probably asked to have it forgotten
            removal.forget(pending, entry.id)
    return len(due)


def _close_chains(pending: PendingChanges, gone: dict[str, Entry]) -> None:
    """What a memory had outdated now points to that one's successor."""
    index = pending.index
    for slot in [
        slot for memory_id in gone for slot in index.live_slots_with_label(label("outdated_by", memory_id)).tolist()
    ]:
        if stored := pending.get(index.entry(slot).id):
            successor, passed = stored.entry.outdated_by or "", set()
            while successor in gone and successor not in passed and (later := gone[successor].outdated_by):
                passed.add(successor)
                successor = later
            pending.amend(stored.entry.id, outdated_by=successor)


def _remove_copies(pending: PendingChanges, gone: list[Entry]) -> None:
    """From the archive and from contexts. No one asked to forget the subject, so a copy must have all the words."""
    index = pending.index
    texts = {(text, str(entry.scope)): entry for entry in gone for text in removal.wordings(entry)}
    stems_of = {text: frozenset(content_stems(text)) for text, _ in texts}
    counts = Counter(stem for stems in stems_of.values() for stem in stems)
    # Each text is filed under its rarest stem, so that a memory is compared with few of them.
    by_stem = defaultdict[str, list[tuple[str, Entry]]](list)
    for (text, _), entry in texts.items():
        if stems_of[text]:
            by_stem[min(sorted(stems_of[text]), key=counts.__getitem__)].append((text, entry))

    def copied_in(words: str) -> list[tuple[str, Entry]]:
        stems = set(content_stems(words))
        return [pair for stem in sorted(stems) for pair in by_stem.get(stem, ()) if stems_of[pair[0]] <= stems]

    in_texts = index.text_terms.slots_of(by_stem)
    slots = [*in_texts[index.column("archived")[in_texts]].tolist(), *index.context_terms.slots_of(by_stem).tolist()]
    slots += [slot for name in ("history", "withheld") for slot in index.slots_with_label(label("has", name)).tolist()]
    for holder in [stored.entry for stored in pending.in_slots(slots)]:
        if not holder.archived:
            for text, _ in copied_in(_borrowed_words(holder)):
                if latest := pending.get(holder.id):
                    removal.remove_words(pending, latest.entry, removal.Words(text, ""))
        elif any(scopes_overlap(holder.scope, entry.scope) for _, entry in copied_in(holder.text)):
            pending.delete(holder.id)


def _borrowed_words(entry: Entry) -> str:
    versions = [entry._asdict(), *entry.history, (entry.withheld or {}).get("fields", {})]
    return " ".join(version.get(name) or "" for version in versions for name in ("context", "rewrite"))
