"""Mine the comparer's examples from lives: each statement beside its real nearest memories.

That gives the negatives that occur, at the rate at which they occur. The memories follow the labels, not the models.
"""

import random
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from camer_integrations import Settings
from camer_integrations.admission import compare, decide, forget_requests
from camer_integrations.admission.call import Call, IncomingMessage
from camer_integrations.admission.describe import with_labels
from camer_integrations.admission.read import read_messages
from camer_integrations.admission.statements import EmbeddedEntry, RecentFact, Statement
from camer_integrations.bench.lives.files import Life, Message, Sentence, overlaps, parse
from camer_integrations.common.messages import Message as ChatMessage
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.models.loading import Models
from camer_integrations.models.pair_features import NewSentence, StoredFact
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges, StoredMemory
from training.examples import Row

RELATIONS = ("adds", "repeats", "changes", "corrects")
ANSWERS = {"relation": RELATIONS, "naming": ("adds", "forgets")}
_ROWS_A_LIFE = 10


class Case(NamedTuple):
    """A statement, or a request to forget, beside some memories."""

    run: str
    passage: str
    said: NewSentence | None
    """None for a request that points at the last message."""
    known: list[StoredFact]
    wordings: list[str]
    links: list[str | None]
    """To each memory: one of `RELATIONS`, or "forgets". None if the labels do not say."""
    missed: list[str]
    """The links to memories that were not among the nearest."""
    request: float | None = None
    """For a request, the reader's probability that it is one."""

    @property
    def network(self) -> str:
        return "relation" if self.request is None else "naming"


def thinned(case: Case, chance: random.Random) -> Case:
    """As it would be for a new user, who has few other memories."""
    share = chance.random() ** 2
    kept = [place for place, link in enumerate(case.links) if link not in ("adds", None) or chance.random() < share]
    return case._replace(
        known=[case.known[place] for place in kept],
        wordings=[case.wordings[place] for place in kept],
        links=[case.links[place] for place in kept],
    )


def lives_of_rows(rows: Sequence[Row]) -> list[Life]:
    """Written pairs or deletions, a few to a life, so that each has other memories around it."""
    shuffled, lives = random.Random(0).sample(list(rows), len(rows)), []
    for start in range(0, len(rows), _ROWS_A_LIFE):
        [life] = parse(["U chat | Hello."], shuffled[start].run)
        told, later = list[Sentence](), list[Sentence]()
        for number, (_, (first, second, third)) in enumerate(shuffled[start : start + _ROWS_A_LIFE]):
            meant, near = f"{number}a", f"{number}b"
            told.append(Sentence(second, frozenset({"fact"}), number=meant))
            if first in RELATIONS:
                later.append(Sentence(third, frozenset({"fact"}), links={first: [meant]}))
            else:
                told.append(Sentence(third, frozenset({"fact"}), number=near))
                later.append(Sentence(first, frozenset({"forget"}), links={"forgets": [meant], "adds": [near]}))
        day = life.messages[0].chat
        life.messages = [Message("U", day + timedelta(n), [one]) for n, one in enumerate([*told, *later])]
        lives.append(life)
    return lives


class Miner:
    def __init__(self, life: Life, models: Models, *, is_fully_linked: bool = True) -> None:
        """`is_fully_linked` is false for `lives_of_rows`, in which only the written pairs are known."""
        self._life, self._models, self._is_fully_linked = life, models, is_fully_linked
        self._pending = PendingChanges(Index(), Settings())
        self._numbers: dict[str, set[str]] = {}
        """By a memory's id, the numbers of its sentences."""
        self._memory_ids: dict[str, str] = {}

    def cases(self) -> Iterator[Case]:
        told: dict[ChatMessage, list[RecentFact]] = {}
        earlier: list[ChatMessage] = []
        for place, message in enumerate(self._life.messages):
            if place and message.chat != self._life.messages[place - 1].chat:
                earlier = []
            said = ChatMessage("assistant" if message.speaker == "A" else "user", message.text)
            if message.speaker != "A":
                incoming = IncomingMessage(said, earlier[-6:])
                statements = [
                    p for p in read_messages([incoming], told, self._models)[incoming] if isinstance(p, Statement)
                ]
                before = set(self._numbers)
                for statement in statements:
                    yield from self._cases_of(statement, statements, message, before)
                ids = (self._memory_ids[one.id] for one in statements if one.id in self._memory_ids)
                told[said] = [
                    RecentFact(s.entry.id, s.entry.full_text, False) for s in map(self._pending.get, ids) if s
                ]
            earlier.append(said)

    def _cases_of(
        self, statement: Statement, read: list[Statement], message: Message, before: set[str]
    ) -> Iterator[Case]:
        thresholds, call = self._models.thresholds, Call([], [], message.chat, None, {})
        own = [sentence for sentence in message.sentences if overlaps(sentence.text, statement.text)]
        labels = frozenset[str]().union(*(sentence.labels for sentence in own))
        ago = compare.messages_ago(statement, {})
        if labels & {"forget", "forget-last"} or decide.is_request(statement, thresholds):
            request = forget_requests.to_forget_request(statement, read, self._models)
            found = forget_requests.candidates_for(request, list(ago), call, self._pending, self._models)
            found = [stored for stored in found if request.subject or ago.get(stored.entry.id) == 1]
            passage = statement.passage if forget_requests.is_self_contained(request) else ""
            is_private = any("private" in sentence.labels for sentence in message.sentences)
            case = self._case(passage, request.subject, found, ago, message.sentences, message, ("forgets",))
            yield from (
                []
                if is_private
                else [case._replace(request=request.probability * decide.is_request(statement, thresholds))]
            )
        elif labels.intersection(KEPT_KINDS) or decide.is_plain_fact(statement.local, thresholds):
            entry = with_labels(call.entry_for(statement.source), statement.local, thresholds)._replace(
                id=statement.id,
                text=statement.text,
                kind=decide.kind_of(statement.local, thresholds),
                context=statement.context,
                needs_context=statement.needs_context,
            )
            near = compare.neighbours_of(EmbeddedEntry(entry, statement.vector), list(ago), self._pending)
            ago |= dict.fromkeys(self._numbers.keys() - before, 0)
            current = [stored for stored in near if not stored.entry.outdated_by]
            yield self._case(statement.passage, statement.said, current, ago, own, message, RELATIONS[1:])
            self._store(EmbeddedEntry(entry, statement.vector), own)
        if self._is_fully_linked and statement.text.endswith(message.sentences[-1].text[-10:]):
            for old in self._linked(message.sentences, "forgets"):
                self._pending.delete(old.id)

    def _case(
        self,
        passage: str,
        said: NewSentence | None,
        near: list[StoredMemory],
        ago: dict[str, int],
        own: list[Sentence],
        message: Message,
        names: tuple[str, ...],
    ) -> Case:
        links: dict[str, str | None] = {old.id: None for name in names for old in self._linked(message.sentences, name)}
        links |= {old.id: name for name in ("adds", *names) for old in self._linked(own, name)}
        otherwise = "adds" if self._is_fully_linked else None
        shown = {stored.entry.id for stored in near}
        return Case(
            self._life.run,
            passage,
            said,
            [compare.to_stored_fact(entry, vector, ago.get(entry.id)) for entry, vector, _ in near],
            [stored.entry.full_text for stored in near],
            [links.get(stored.entry.id, otherwise) for stored in near],
            [name for memory_id, name in links.items() if name and memory_id not in shown],
        )

    def _store(self, new: EmbeddedEntry, own: list[Sentence]) -> None:
        numbers = {sentence.number for sentence in own}
        if not self._is_fully_linked and any(sentence.links for sentence in own):
            return
        for repeated in self._linked(own, "repeats")[:1]:
            self._numbers[repeated.id] |= numbers
            self._memory_ids[new.entry.id] = repeated.id
            return
        for old in (*self._linked(own, "changes"), *self._linked(own, "corrects")):
            self._pending.amend(old.id, outdated_by=new.entry.id)
        self._pending.put(*new)
        self._numbers[new.entry.id], self._memory_ids[new.entry.id] = numbers, new.entry.id

    def _linked(self, sentences: Sequence[Sentence], name: str) -> list[Entry]:
        wanted = {number for sentence in sentences for number in sentence.links.get(name, ())}
        found = (self._pending.get(memory_id) for memory_id, numbers in self._numbers.items() if numbers & wanted)
        return [stored.entry for stored in found if stored and (name == "forgets" or not stored.entry.outdated_by)]
