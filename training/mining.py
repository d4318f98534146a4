"""Mine the comparer's examples from lives: each statement is paired with the memories that are nearest to it.

So the comparer meets the unrelated memories that it will meet in use, and as often. While a life is replayed, its
labelled links decide what is merged, outdated or deleted, so that the comparer's mistakes do not pile up.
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
_ROWS_PER_LIFE = 10


class Case(NamedTuple):
    """A statement, or a request to forget, with the memories that it is to be compared with."""

    run: str
    passage: str
    """The new text as the cross-encoder is shown it. Empty if the case is not to go to the cross-encoder."""
    said: NewSentence | None
    """None for a request that points at the last message."""
    known: list[StoredFact]
    wordings: list[str]
    """The full text of each memory in `known`."""
    links: list[str | None]
    """The right answer for each memory: one of `RELATIONS`, or "forgets". None if the labels do not say."""
    missed: list[str]
    """The links to memories that were not among the nearest."""
    request: float | None = None
    """The reader's probability that this asks to forget, or 0 if it fails the threshold. None for a statement."""

    @property
    def network(self) -> str:
        return "relation" if self.request is None else "naming"


def drop_unrelated_memories(case: Case, chance: random.Random) -> Case:
    """The case as it would be for a new user: the linked memories stay, and a random share of the others is dropped."""
    share = chance.random() ** 2
    kept = [
        position for position, link in enumerate(case.links) if link not in ("adds", None) or chance.random() < share
    ]
    return case._replace(
        known=[case.known[position] for position in kept],
        wordings=[case.wordings[position] for position in kept],
        links=[case.links[position] for position in kept],
    )


def lives_of_rows(rows: Sequence[Row]) -> list[Life]:
    """Turn rows of pairs/ or deletions/ into lives, several to a life, so that each has other memories around it."""
    shuffled, lives = random.Random(0).sample(list(rows), len(rows)), []
    for start in range(0, len(rows), _ROWS_PER_LIFE):
        [life] = parse(["U chat | Hello."], shuffled[start].run)
        earlier, later = list[Sentence](), list[Sentence]()
        for number, (_, (first, second, third)) in enumerate(shuffled[start : start + _ROWS_PER_LIFE]):
            meant, near = f"{number}a", f"{number}b"
            earlier.append(Sentence(second, frozenset({"fact"}), number=meant))
            if first in RELATIONS:  # a pair: relation | earlier message | later message
                later.append(Sentence(third, frozenset({"fact"}), links={first: [meant]}))
            else:  # a deletion: request | the message that it means | a similar one that it does not mean
                earlier.append(Sentence(third, frozenset({"fact"}), number=near))
                later.append(Sentence(first, frozenset({"forget"}), links={"forgets": [meant], "adds": [near]}))
        day = life.messages[0].chat
        life.messages = [Message("U", day + timedelta(n), [sentence]) for n, sentence in enumerate([*earlier, *later])]
        lives.append(life)
    return lives


class Miner:
    """Replays one life into an index in memory, and yields a `Case` for each statement or request to forget."""

    def __init__(self, life: Life, models: Models, *, is_fully_linked: bool = True) -> None:
        """`is_fully_linked` is false for `lives_of_rows`, where a missing link means "unknown" rather than "adds"."""
        self._life, self._models, self._is_fully_linked = life, models, is_fully_linked
        self._pending = PendingChanges(Index(), Settings())
        self._sentence_numbers: dict[str, set[str]] = {}
        """For each memory's id, the numbers of the labelled sentences that it holds."""
        self._memory_ids: dict[str, str] = {}
        """For each statement's id, the id of the memory that it became or was merged into."""

    def cases(self) -> Iterator[Case]:
        recent_facts: dict[ChatMessage, list[RecentFact]] = {}
        earlier: list[ChatMessage] = []
        for position, message in enumerate(self._life.messages):
            if position and message.chat != self._life.messages[position - 1].chat:
                earlier = []
            chat_message = ChatMessage("assistant" if message.speaker == "A" else "user", message.text)
            if message.speaker != "A":
                incoming = IncomingMessage(chat_message, earlier[-6:])
                statements = [
                    p
                    for p in read_messages([incoming], recent_facts, self._models)[incoming]
                    if isinstance(p, Statement)
                ]
                earlier_ids = set(self._sentence_numbers)
                for statement in statements:
                    yield from self._cases_of(statement, statements, message, earlier_ids)
                ids = (self._memory_ids[new.id] for new in statements if new.id in self._memory_ids)
                recent_facts[chat_message] = [
                    RecentFact(s.entry.id, s.entry.full_text, False) for s in map(self._pending.get, ids) if s
                ]
            earlier.append(chat_message)

    def _cases_of(
        self, statement: Statement, statements: list[Statement], message: Message, earlier_ids: set[str]
    ) -> Iterator[Case]:
        """Yield the statement's case, if it has one, and update the memories as the labels say.

        `statements` are all those of the message, and `earlier_ids` are the ids of the memories stored before it.
        """
        thresholds, call = self._models.thresholds, Call([], [], message.chat, None, {})
        sentences = [sentence for sentence in message.sentences if overlaps(sentence.text, statement.text)]
        labels = frozenset[str]().union(*(sentence.labels for sentence in sentences))
        messages_ago = compare.messages_ago(statement, {})
        if labels & {"forget", "forget-last"} or decide.is_forget_request(statement, thresholds):
            request = forget_requests.to_forget_request(statement, statements, self._models)
            candidates = forget_requests.memories_in_reach(
                request, list(messages_ago), call, self._pending, self._models
            )
            candidates = [stored for stored in candidates if request.subject or messages_ago.get(stored.entry.id) == 1]
            passage = statement.passage if forget_requests.suits_cross_encoder(request) else ""
            is_private = any("private" in sentence.labels for sentence in message.sentences)
            case = self._build_case(
                passage, request.subject, candidates, messages_ago, message.sentences, message, ("forgets",)
            )
            yield from (
                []
                if is_private
                else [case._replace(request=request.probability * decide.is_forget_request(statement, thresholds))]
            )
        elif labels.intersection(KEPT_KINDS) or decide.is_plain_fact(statement.local, thresholds):
            entry = with_labels(call.entry_for(statement.source), statement.local, thresholds)._replace(
                id=statement.id,
                text=statement.text,
                kind=decide.kind_of(statement.local, thresholds),
                context=statement.context,
                needs_context=statement.needs_context,
            )
            neighbours = compare.neighbours_of(
                EmbeddedEntry(entry, statement.vector), list(messages_ago), self._pending
            )
            messages_ago |= dict.fromkeys(self._sentence_numbers.keys() - earlier_ids, 0)
            current = [stored for stored in neighbours if not stored.entry.outdated_by]
            yield self._build_case(
                statement.passage, statement.comparer_input, current, messages_ago, sentences, message, RELATIONS[1:]
            )
            self._store(EmbeddedEntry(entry, statement.vector), sentences)
        # Delete what the message asks to forget only after its last statement, so that all of them see the memory.
        if self._is_fully_linked and statement.text.endswith(message.sentences[-1].text[-10:]):
            for old in self._linked_entries(message.sentences, "forgets"):
                self._pending.delete(old.id)

    def _build_case(
        self,
        passage: str,
        said: NewSentence | None,
        neighbours: list[StoredMemory],
        messages_ago: dict[str, int],
        sentences: list[Sentence],
        message: Message,
        link_names: tuple[str, ...],
    ) -> Case:
        # A memory that only another sentence of the message links to gets no answer, rather than "adds".
        links: dict[str, str | None] = {
            old.id: None for name in link_names for old in self._linked_entries(message.sentences, name)
        }
        links |= {old.id: name for name in ("adds", *link_names) for old in self._linked_entries(sentences, name)}
        default_link = "adds" if self._is_fully_linked else None
        neighbour_ids = {stored.entry.id for stored in neighbours}
        return Case(
            self._life.run,
            passage,
            said,
            [compare.to_stored_fact(entry, vector, messages_ago.get(entry.id)) for entry, vector, _ in neighbours],
            [stored.entry.full_text for stored in neighbours],
            [links.get(stored.entry.id, default_link) for stored in neighbours],
            [name for memory_id, name in links.items() if name and memory_id not in neighbour_ids],
        )

    def _store(self, new: EmbeddedEntry, sentences: list[Sentence]) -> None:
        """Store the entry as the labels say: merge a repeat, and mark what it changes or corrects as outdated."""
        numbers = {sentence.number for sentence in sentences}
        if not self._is_fully_linked and any(sentence.links for sentence in sentences):
            return
        for repeated in self._linked_entries(sentences, "repeats")[:1]:
            self._sentence_numbers[repeated.id] |= numbers
            self._memory_ids[new.entry.id] = repeated.id
            return
        for old in (*self._linked_entries(sentences, "changes"), *self._linked_entries(sentences, "corrects")):
            self._pending.amend(old.id, outdated_by=new.entry.id)
        self._pending.put(*new)
        self._sentence_numbers[new.entry.id], self._memory_ids[new.entry.id] = numbers, new.entry.id

    def _linked_entries(self, sentences: Sequence[Sentence], link_name: str) -> list[Entry]:
        """The stored entries that the sentences have this link to. Outdated ones count only for "forgets"."""
        wanted = {number for sentence in sentences for number in sentence.links.get(link_name, ())}
        found = (
            self._pending.get(memory_id) for memory_id, numbers in self._sentence_numbers.items() if numbers & wanted
        )
        return [stored.entry for stored in found if stored and (link_name == "forgets" or not stored.entry.outdated_by)]
