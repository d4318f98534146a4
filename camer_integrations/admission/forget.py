"""Step 5 for a request to forget: delete what it surely means, and hide what it probably means."""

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
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges

_MAX_SUGGESTED = 3
_PROBABLY = "the speaker probably asked to have it forgotten"


class Forgetter:
    def __init__(self, pending: PendingChanges, second_look: SecondLook, call: Call, models: Models) -> None:
        self._second_look = second_look
        self._pending, self._call, self._models = pending, call, models
        self._setting = pending.settings.forget_requests
        self._requests = 0

    def handle(self, request: ForgetRequest, memory_ids: MemoryIds) -> list[Decision]:
        self._requests += 1
        text, thresholds = request.statement.text, self._models.thresholds
        if self._setting == "ignore" or self._requests > MAX_REQUESTS:
            return [refused(text, "forget_ignored" if self._setting == "ignore" else "forget_limit")]
        meant = find_targets(request, memory_ids, self._second_look, self._call, self._pending, self._models)
        removals = [(one.stored.entry, decide.removal_for(one.local, one.opinion, thresholds)) for one in meant]
        chosen = {entry.id: (entry, how) for entry, how in removals if how}
        for entry, _ in list(chosen.values()):  # a link may be wrong, so what goes only by a link is hidden
            chosen = {other.id: (other, "hide") for other in self._chain_of(entry, request)} | chosen
        made = [self._remove(request, entry, for_good=how == "delete") for entry, how in chosen.values()]
        if request.subject and request.probability >= thresholds.hide:
            made += self._by_words(request, request.subject.claim.distinct)
        made = [replace(decision, scorer=request.statement.scorer) for decision in made]
        return made or [replace(refused(text, "forget_unclear"), related_ids=_likeliest(meant))]

    def hide_edited(self, incoming: IncomingMessage) -> list[Decision]:
        """A message with the id and session of an earlier one takes its place."""
        message, session_id = incoming.message, self._call.session_id
        if message.id is None or session_id is None:  # with no session, an id such as "1" may be another chat's
            return []

        def was_edited_out(entry: Entry) -> bool:
            origin = (list(entry.source_ids), entry.session_id, entry.speaker, entry.role)
            is_from_it = origin == ([message.id], session_id, incoming.speaker, message.role)
            return is_from_it and not entry.hidden_at and entry.text not in message.content

        made = []
        for entry, *_ in self._pending.with_label(label("source", message.id), was_edited_out):
            for earlier in removal.outdated_by(self._pending, entry.id):  # the change that it made is unsaid too
                self._pending.amend(earlier.id, outdated_by=entry.outdated_by)
            removal.hide(self._pending, entry.id, but=message.content)
            made.append(hidden(entry.text, entry.kind, entry.id, "its message was edited"))
        return made

    def _reaches(self, request: ForgetRequest, entry: Entry) -> bool:
        return reaches(request, entry, self._call, self._setting)

    def _chain_of(self, entry: Entry, request: ForgetRequest) -> list[Entry]:
        """A changed fact's earlier values, and its later ones unless the request names the old value itself."""
        named = request.subject.claim.distinct & claim_of(entry.full_text).distinct if request.subject else ()
        is_singled_out = request.subject is None or any(rarity(word) == 1 for word in named)
        newest = None if is_singled_out else removal.current_successor(self._pending, entry)
        chain = [newest or entry]
        for one in chain:
            chain += [earlier for earlier in removal.outdated_by(self._pending, one.id) if earlier not in chain]
        # Taking back the last message takes back only the change.
        return [one for one in chain if self._reaches(request, one)] if request.subject else []

    def _remove(self, request: ForgetRequest, entry: Entry, *, for_good: bool) -> Decision:
        rest = None if entry.archived else self._second_look.remainder(request, entry)
        for_good = for_good or not self._pending.settings.keep_hidden
        (removal.forget if for_good else removal.hide)(self._pending, entry.id, rest.entry.text if rest else "")
        if rest:
            stays = rest.entry._replace(rest_of=None if for_good else entry.id)
            self._pending.put(stays, rest.vector, self._pending.full_strength(stays))
        if for_good:
            done = "Deleted with its history, but for its other clauses" if rest else "Deleted, with its history"
            return forgot(entry.text, entry.kind, entry.id, done)
        return hidden(entry.text, entry.kind, entry.id, _PROBABLY)

    def _by_words(self, request: ForgetRequest, wanted: frozenset[str]) -> Iterator[Decision]:
        """The archive and earlier versions are not compared, so a request must have their very words."""
        if not wanted:
            return
        is_sure = request.probability >= self._models.thresholds.delete
        for chunk, *_ in removal.archived_with(self._pending, wanted, len(wanted)):
            if self._reaches(request, chunk):
                yield self._remove(request, chunk, for_good=is_sure)
        for entry, *_ in self._pending.with_label(label("has", "history"), lambda one: one.history) if is_sure else ():
            named = [version for version in entry.history if wanted <= claim_of(version["text"]).distinct]
            if named and self._reaches(request, entry):
                self._pending.amend(entry.id, history=[version for version in entry.history if version not in named])
                for version in named:
                    removal.forget_words(self._pending, version["text"], entry.scope, but=entry.text)
                    yield forgot(version["text"], entry.kind, entry.id, "Deleted from a memory's history")


def _likeliest(meant: list[PossibleTarget]) -> tuple[str, ...]:
    possible = sorted((one for one in meant if one.local >= decide.POSSIBLE), key=lambda one: -one.local)
    return tuple(one.stored.entry.id for one in possible[:_MAX_SUGGESTED])
