"""Act on a request to forget: delete the memories that it surely means, and hide those that it probably means."""

from collections.abc import Iterator
from dataclasses import replace

from camer_integrations.admission import decide
from camer_integrations.admission.call import Call, IncomingMessage
from camer_integrations.admission.compare import MemoryIds
from camer_integrations.admission.forget_requests import PossibleTarget, find_targets, reaches
from camer_integrations.admission.reasons import MAX_REQUESTS, forgot, hidden, refused
from camer_integrations.admission.second_look import SecondLook
from camer_integrations.admission.statements import ForgetRequest
from camer_integrations.language.claims import claim_of
from camer_integrations.models.keywords import rarity
from camer_integrations.models.loading import Models
from camer_integrations.records import Decision
from camer_integrations.state import removal
from camer_integrations.state.columns import index_key
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges

# How many likely memories the decision lists when a request is too unclear to act on.
_MAX_SUGGESTED = 3
_WHY_HIDDEN = "the speaker probably asked to have it forgotten"


class Forgetter:
    """Handles one call's requests to forget, and its edited messages, by adding to the pending changes."""

    def __init__(self, pending: PendingChanges, second_look: SecondLook, call: Call, models: Models) -> None:
        self._second_look = second_look
        self._pending, self._call, self._models = pending, call, models
        self._setting = pending.settings.forget_requests
        self._request_count = 0

    def handle(self, request: ForgetRequest, memory_ids: MemoryIds) -> list[Decision]:
        """One decision for each memory that is deleted or hidden, or a single refusal if there is none."""
        self._request_count += 1
        text, thresholds = request.statement.text, self._models.thresholds
        if self._setting == "ignore" or self._request_count > MAX_REQUESTS:
            return [refused(text, "forget_ignored" if self._setting == "ignore" else "forget_limit")]
        targets = find_targets(request, memory_ids, self._second_look, self._call, self._pending, self._models)
        is_sure = request.probability >= decide.SURE_REQUEST
        removals = [
            (target.stored.entry, decide.removal_for(target.local if is_sure else 0.0, target.opinion, thresholds))
            for target in targets
        ]
        chosen = {entry.id: (entry, how) for entry, how in removals if how}
        # A fact's earlier and later values go too. The links to them may be wrong, so they are hidden, not deleted.
        for entry, _ in list(chosen.values()):
            chosen = {other.id: (other, "hide") for other in self._linked_values(entry, request)} | chosen
        decisions = [self._remove(request, entry, for_good=how == "delete") for entry, how in chosen.values()]
        if request.subject and is_sure:
            decisions += self._remove_by_words(request, request.subject.claim.distinct)
        decisions = [replace(decision, scorer=request.statement.scorer) for decision in decisions]
        return decisions or [replace(refused(text, "forget_unclear"), related_ids=_likeliest_ids(targets))]

    def hide_edited(self, incoming: IncomingMessage) -> list[Decision]:
        """Hide the memories whose words were edited out of a message. An edit has the original's id and session."""
        message, session_id = incoming.message, self._call.session_id
        if message.id is None or session_id is None:  # with no session, an id such as "1" may be another chat's
            return []

        def was_edited_out(entry: Entry) -> bool:
            origin = (list(entry.source_ids), entry.session_id, entry.speaker, entry.role)
            is_from_it = origin == ([message.id], session_id, incoming.speaker, message.role)
            return is_from_it and not entry.hidden_at and entry.text not in message.content

        decisions = []
        for entry, *_ in self._pending.with_key(index_key("source", message.id), was_edited_out):
            for earlier in removal.predecessors_of(self._pending, entry.id):  # undo its outdating of older memories
                self._pending.amend(earlier.id, outdated_by=entry.outdated_by)
            removal.hide(self._pending, entry.id, keep_text=message.content)
            decisions.append(hidden(entry.text, entry.kind, entry.id, "its message was edited"))
        return decisions

    def _reaches(self, request: ForgetRequest, entry: Entry) -> bool:
        return reaches(request, entry, self._call, self._setting)

    def _linked_values(self, entry: Entry, request: ForgetRequest) -> list[Entry]:
        """A memory with its earlier values, and its later ones unless the request names this value by a rare word.

        "Forget where I live" covers every address. "Forget that I lived in Ghent" leaves the newer ones.
        """
        named = request.subject.claim.distinct & claim_of(entry.full_text).distinct if request.subject else ()
        is_singled_out = request.subject is None or any(rarity(word) == 1 for word in named)
        newest = None if is_singled_out else removal.current_successor(self._pending, entry)
        chain = [newest or entry]
        for link in chain:
            chain += [earlier for earlier in removal.predecessors_of(self._pending, link.id) if earlier not in chain]
        # A bare "forget that" retracts only the last message, so the fact's other values stay.
        return [link for link in chain if self._reaches(request, link)] if request.subject else []

    def _remove(self, request: ForgetRequest, entry: Entry, *, for_good: bool) -> Decision:
        """Delete or hide a memory. Any clauses of it that the request does not mean are stored as a new memory."""
        rest = None if entry.archived else self._second_look.remainder(request, entry)
        for_good = for_good or not self._pending.settings.keep_hidden
        (removal.forget if for_good else removal.hide)(self._pending, entry.id, rest.entry.text if rest else "")
        if rest:
            rest_entry = rest.entry._replace(rest_of=None if for_good else entry.id)
            self._pending.put(rest_entry, rest.vector, self._pending.full_strength(rest_entry))
        if for_good:
            done = "Deleted with its history, but for its other clauses" if rest else "Deleted, with its history"
            return forgot(entry.text, entry.kind, entry.id, done)
        return hidden(entry.text, entry.kind, entry.id, _WHY_HIDDEN)

    def _remove_by_words(self, request: ForgetRequest, wanted: frozenset[str]) -> Iterator[Decision]:
        """Remove the archived chunks and earlier versions that have all the stems in `wanted`.

        The comparer never sees those, so only their words can match. An earlier version cannot be hidden, so it is
        removed only if the request is sure enough to delete.
        """
        if not wanted:
            return
        is_sure = request.probability >= self._models.thresholds.delete
        for chunk, *_ in removal.archived_with(self._pending, wanted, len(wanted)):
            if self._reaches(request, chunk):
                yield self._remove(request, chunk, for_good=is_sure)
        for entry, *_ in (
            self._pending.with_key(index_key("has", "history"), lambda memory: memory.history) if is_sure else ()
        ):
            named = [version for version in entry.history if wanted <= claim_of(version["text"]).distinct]
            if named and self._reaches(request, entry):
                self._pending.amend(entry.id, history=[version for version in entry.history if version not in named])
                for version in named:
                    removal.forget_words(self._pending, version["text"], entry.partition, keep_text=entry.text)
                    yield forgot(version["text"], entry.kind, entry.id, "Deleted from a memory's history")


def _likeliest_ids(targets: list[PossibleTarget]) -> tuple[str, ...]:
    """The ids of the memories that an unclear request most likely means."""
    possible = sorted(
        (target for target in targets if target.local >= decide.POSSIBLE), key=lambda target: -target.local
    )
    return tuple(target.stored.entry.id for target in possible[:_MAX_SUGGESTED])
