"""Delete the memories that a request to forget clearly names. In doubt, nothing is named."""

from collections.abc import Callable, Sequence
from functools import cache

from camer_integrations.admission.candidate import Candidate
from camer_integrations.admission.decisions import NO_FACTORS, refusal
from camer_integrations.admission.forgetting import LAST_MESSAGE
from camer_integrations.admission.proposals import Occasion
from camer_integrations.inputs import Message
from camer_integrations.language.claims import about
from camer_integrations.language.words import content_stems, word_set, words
from camer_integrations.records import Decision
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges

_MAX_NAMED = 3
_MAX_REQUESTS = 100  # in one call, since each reads all of the user's memories
_FRAMING = frozenset(
    content_stems(
        """told tell said say mentioned shared gave know remember stored saved memory memories records notes fact
        information info details detail everything anything thing part bit earlier before ever thanks thank pls
        regarding related longer anymore bitte was dir über gesagt erzählt habe dass por favor lo te dije sobre ce
        t'ai dit sur disse что 请 关于"""
    )
)
_EVERYTHING = word_set("everything anything all")
# "My address" names "I live in Ghent", but "my boat" does not name "I drive a Mazda".
_ATTRIBUTE_NAMED = {
    term: attribute
    for attribute, names in {
        "home": "live address home location city town",
        "job": "work job employer occupation profession",
        "age": "age old",
        "name": "name",
        "diet": "diet",
        "study": "studies",
        "vehicle": "car drive",
    }.items()
    for term in content_stems(names)
}


class Forgetter:
    def __init__(self, pending: PendingChanges, occasion: Occasion) -> None:
        self._pending, self._occasion = pending, occasion
        self._scope = pending.settings.forget_requests
        self._stems: Callable[[str], set[str]] = cache(lambda text: set(content_stems(text)))
        self._requests = 0

    def obey(self, request: Candidate) -> list[Decision]:
        self._requests += 1
        if self._scope == "ignore":
            return [refusal(request.text, "it is a request to forget, and the settings ignore those", "forget")]
        if self._requests > _MAX_REQUESTS:
            return [refusal(request.text, f"one call obeys at most {_MAX_REQUESTS} requests to forget", "forget")]
        topic, turn = request.forget_topic or "", request.turn
        entries = [entry for entry in self._pending.entries() if self._reaches(turn.message, entry)] if topic else []
        named = self._named(topic, turn.earlier, entries)
        for entry in named:
            self._pending.forget(entry.id)
        unclear = "it is a request to forget that clearly names no memory, so none was deleted"
        return [
            *(_forgot(entry, "Deleted, with its history") for entry in named),
            *(_forgot(old, "Deleted from a memory's history") for old in self._drop_versions(request, entries)),
        ] or [refusal(request.text, unclear, "forget")]

    def _reaches(self, message: Message, entry: Entry) -> bool:
        if entry.speaker != message.name or entry.said > (message.at or self._occasion.at):
            return False
        sessions = {entry.session_id, *(version.get("session_id") for version in entry.history)}
        return self._scope == "obey" or sessions == {self._occasion.session_id}

    def _drop_versions(self, request: Candidate, entries: list[Entry]) -> list[Entry]:
        versions = [Entry(**version) for entry in entries if self._pending.get(entry.id) for version in entry.history]
        named = self._named(request.forget_topic or "", request.turn.earlier, versions)
        for old in named:
            if stored := self._pending.get(old.id):
                history = [version for version in stored.entry.history if version["text"] != old.text]
                self._pending.put(stored.entry._replace(history=history), stored.vector, stored.strength)
        return named

    def _named(self, topic: str, earlier: Sequence[Message], entries: list[Entry]) -> list[Entry]:
        """Those that have every telling word of the topic, or else its attribute, and are about the same person."""
        if topic == LAST_MESSAGE:
            last = next((message.content for message in reversed(earlier) if message.role == "user"), "")
            return [entry for entry in entries if entry.text in last and len(words(entry.text)) > 1]
        wanted = set(content_stems(topic)) - _FRAMING
        wanted = wanted - {"name", "address", "number"} or wanted  # "my cat's name" is in "My cat is called Misha"
        if not wanted:
            return []
        everything, whose = bool(_EVERYTHING.intersection(words(topic))), about(topic)

        def own(matches: Callable[[Entry], bool]) -> list[Entry]:
            return [entry for entry in entries if matches(entry) and (everything or about(entry.text) <= whose)]

        named = own(lambda entry: _has_all(self._stems(f"{entry.context or ''} {entry.text}"), wanted))
        if not named and not whose and len(wanted) == 1 and (attribute := _ATTRIBUTE_NAMED.get(min(wanted))):
            named = own(lambda entry: entry.attribute == attribute)
        return named if everything or len(named) <= _MAX_NAMED else []


def _has_all(present: set[str], wanted: set[str]) -> bool:
    return all(
        term in present or (len(term) > 5 and (term[:-1] in present or f"{term}i" in present)) for term in wanted
    )


def _forgot(entry: Entry, done: str) -> Decision:
    reason = f"{done}: the speaker asked to have it forgotten."
    return Decision(
        action="forgot",
        text=entry.text,
        score=0.0,
        factors=NO_FACTORS,
        reason=reason,
        kind=entry.kind,
        memory_id=entry.id,
    )
