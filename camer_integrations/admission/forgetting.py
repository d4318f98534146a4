"""Delete the memories that a request to forget clearly means. In doubt, nothing is deleted."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from camer_integrations.admission.ledger import Call, scope_of
from camer_integrations.admission.outcomes import MAX_REQUESTS, forgot, refused
from camer_integrations.admission.statements import ForgetRequest
from camer_integrations.language.claims import about, claim_of
from camer_integrations.language.words import terms, word_set, words
from camer_integrations.models.comparer import Known
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.keywords import is_common
from camer_integrations.models.stack import Models
from camer_integrations.records import Decision
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges, Stored

_CANDIDATES, _MAX_NAMED = 30, 3
_JUST_SAID = 2.5  # log odds: most requests are about the message before
_NEARLY_AS_LIKELY = 1.0
_UNRELATED = 0.25
_OPENING = 7  # letters: a stemmer parts "diagnosis" from "diagnosed"
_EVERYTHING = word_set("everything anything all")
_ANOTHER_CLAUSE = re.compile(r",? (?:and|but) (?=(?:i|im|ive|my|we|our)\b)", re.IGNORECASE)

Described = Mapping[tuple[str, str], tuple[Entry, Vectors]]
"""By a memory's id and a text, the memory with that text in place of its own."""


class Forgetter:
    def __init__(self, pending: PendingChanges, call: Call, described: Described, models: Models) -> None:
        self._pending, self._call, self._described, self._models = pending, call, described, models
        self._setting = pending.settings.forget_requests
        self._requests = 0
        self.undescribed: list[Entry] = []
        """What would be left of memories, had `described` held it. No model may be called here."""

    def obey(self, request: ForgetRequest, memory_of: Mapping[str, str]) -> list[Decision]:
        self._requests += 1
        if self._setting == "ignore" or self._requests > MAX_REQUESTS:
            return [refused(request.text, "forget_ignored" if self._setting == "ignore" else "forget_limit")]
        last_said = [memory_of.get(told, told) for told in request.last_said]
        if request.named:
            named = self._in_reach(request, [memory_of.get(told, told) for told in request.named])
            made = [replace(self._delete_named(request, stored.entry), scorer="llm") for stored in named]
        elif request.topic is None:
            made = [self._delete(stored.entry) for stored in self._in_reach(request, last_said)]
        else:
            made = [self._delete_named(request, entry) for entry in self._named(request, last_said)]
        if request.topic:
            made += self._drop_versions(request)
            made += [self._delete(stored.entry) for stored in self._in_archive(request)]
        return made or [refused(request.text, "forget_unclear")]

    def _in_reach(self, request: ForgetRequest, ids: Sequence[str]) -> list[Stored]:
        found = filter(None, map(self._pending.get, dict.fromkeys(ids)))
        return [stored for stored in found if not stored.entry.archived and self._reaches(request, stored.entry)]

    def _in_archive(self, request: ForgetRequest) -> list[Stored]:
        """What was never admitted is known only by its words."""
        wanted = claim_of(request.topic or "").distinct
        found = self._pending.archived_with(wanted, len(wanted)) if wanted else []
        return [stored for stored in found if self._reaches(request, stored.entry)]

    def _reaches(self, request: ForgetRequest, entry: Entry) -> bool:
        message = request.source.message
        if (entry.speaker != message.name and not entry.archived) or entry.said > (message.at or self._call.at):
            return False
        own, theirs = scope_of(self._call.metadata, [message.id]), scope_of(entry.metadata, entry.source_ids)
        if not (own.items() <= theirs.items() or theirs.items() <= own.items()):
            return False
        sessions = {entry.session_id, *(version.get("session_id") for version in entry.history)}
        return self._setting == "obey" or sessions == {self._call.session_id}

    def _named(self, request: ForgetRequest, last_said: list[str]) -> list[Entry]:
        topic = claim_of(request.topic or "")
        if request.vector is None or not (topic.distinct or request.attribute):
            return []
        everything, whose = not _EVERYTHING.isdisjoint(words(request.text)), about(request.text) | topic.people
        nearest = self._pending.like(request.vector, terms(request.topic or ""), request.attribute, _CANDIDATES)
        found = [
            stored
            for stored in self._in_reach(request, [*last_said, *nearest])
            if everything or _is_about(stored.entry, whose, stored.entry.id in last_said)
        ]
        cosines = np.array([stored.vector @ request.vector for stored in found], np.float32)
        known = [
            Known(claim_of(f"{stored.entry.context or ''} {stored.entry.text}"), stored.entry.attribute, cosine)
            for stored, cosine in zip(found, self._models.calibration.calibrated(cosines).tolist(), strict=True)
        ]
        comparer = self._models.comparer
        odds = [
            odds + _JUST_SAID * (stored.entry.id in last_said)
            for stored, odds in zip(found, comparer.naming(topic, request.attribute, known), strict=True)
        ]
        least = max(comparer.naming_threshold, max(odds, default=0) - _NEARLY_AS_LIKELY)
        # Its very words name a memory, though a long one may be mostly about something else.
        held = [_openings(old.claim.distinct) for old in known]
        anywhere = frozenset().union(*held)
        telling = {w for w in topic.distinct if w[:_OPENING] in anywhere or w in topic.people or not is_common(w)}
        has_the_words = [bool(telling) and _openings(telling) <= own for own in held]
        is_specific = not all(map(is_common, telling)) or sum(has_the_words) == 1
        named = [
            stored.entry
            for stored, own, is_worded in zip(found, odds, has_the_words, strict=True)
            if own >= least or (is_worded and (is_specific or own >= comparer.naming_threshold))
        ]
        return named if everything or len(named) <= _MAX_NAMED else []

    def _delete(self, entry: Entry) -> Decision:
        self._pending.forget(entry.id)
        return forgot(entry.text, entry.kind, entry.id, "Deleted, with its history")

    def _delete_named(self, request: ForgetRequest, entry: Entry) -> Decision:
        """Of "I live in Leeds and I take warfarin", the clause that is not named stays."""
        wanted, clauses = claim_of(request.topic or "").distinct, _ANOTHER_CLAUSE.split(entry.text)
        named = [clause for clause in clauses if wanted and wanted <= claim_of(clause).distinct]
        rest = " and ".join(clause for clause in clauses if not wanted & claim_of(clause).distinct)
        if named and rest and request.vector is not None and not entry.context:
            left, vector = self._described.get((entry.id, rest), (None, None))
            if left is None or vector is None:
                self.undescribed.append(entry._replace(text=rest, history=(), updates=()))
            elif self._models.calibration.calibrated(np.vecdot(vector[None], request.vector))[0] < _UNRELATED:
                pinned = entry.pinned and (left.kind == "health" or entry.kind != "health")
                self._pending.forget_part(entry.id, left._replace(pinned=pinned), vector)
                return forgot(" ".join(named), entry.kind, entry.id, "Deleted from a memory, with its history")
        return self._delete(entry)

    def _drop_versions(self, request: ForgetRequest) -> list[Decision]:
        """Earlier versions have no vector, so a request must have their very words."""
        wanted, made = claim_of(request.topic or "").distinct, []
        for entry, vector, strength in self._in_reach(request, self._pending.with_history() if wanted else []):
            named = [version for version in entry.history if wanted <= claim_of(version["text"]).distinct]
            if named:
                history = [version for version in entry.history if version not in named]
                self._pending.put(entry._replace(history=history), vector, strength)
            for version in named:
                self._pending.scrub(version["text"], but=entry.text)
                made.append(forgot(version["text"], entry.kind, entry.id, "Deleted from a memory's history"))
        return made


def _openings(stems: Iterable[str]) -> frozenset[str]:
    return frozenset(stem[:_OPENING] for stem in stems)


def _is_about(entry: Entry, whose: frozenset[str], just_said: bool) -> bool:
    """ "My salary" does not name my sister's, nor "my dog's name" my cat's."""
    people = claim_of(entry.wording).people
    if whose:
        return not whose.isdisjoint(people) or not (people or entry.attribute)
    return just_said or not about(" ".join(entry.wording.split()[:4]))
