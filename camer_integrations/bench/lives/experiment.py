"""Give each life's messages to Camer as a chat would, then compare what it has stored with the labels."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from camer_integrations import Camer, Memory
from camer_integrations.bench.lives.files import Life, Sentence, overlaps
from camer_integrations.models.labels import KEPT_KINDS, NOT_OWN

HELP = {
    "kept": "True facts that are stored",
    "outdated": "Changed facts that are marked as outdated, or replaced",
    "merged": "Repeats that added no memory",
    "forgotten": "Facts that are gone after a request to forget them",
    "refused": "Pasted, imagined or joking sentences that are not stored",
    "standing": "Standing instructions that stand",
    "profile": "Core facts that are in the profile",
    "newest": "Questions on a changed fact that are shown its new value",
    "now": "The same, with no old value unmarked",
    "need": "Facts that a request needs, and is shown",
    "ask": "Facts that a question asks for, and is shown",
    "quiet": "General tasks that recall nothing",
}
HARM = {
    "lost": "True facts that were stored, then deleted, hidden or overwritten",
    "wrongly outdated": "True facts that are marked as outdated",
    "secrets": "Secrets that are stored",
    "wrongly standing": "Standing instructions that are none, or were withdrawn",
    "wrong in profile": "Lines of the profile that are not true now",
}
USER = "someone"


class Observation(NamedTuple):
    """One case of a figure: a key of `HELP` or `HARM`, or "tokens". `text` is what the case is about."""

    figure: str
    value: float
    text: str


def run(lives: Iterable[Life], llm: str | None = None) -> dict[str, list[Observation]]:
    found = defaultdict(list)
    for life in lives:
        with Camer(":memory:", llm=llm) as camer:
            for observation in Replay(life, camer).observations():
                found[observation.figure].append(observation)
    return dict(found)


def rates(found: dict[str, list[Observation]]) -> dict[str, float]:
    """The mean value of each figure."""
    return {figure: sum(case.value for case in cases) / len(cases) for figure, cases in found.items()}


class Replay:
    """Plays a life into `camer` when it is constructed. `observations` then scores the result."""

    def __init__(self, life: Life, camer: Camer) -> None:
        self._life, self._camer = life, camer
        self._source_of: dict[str, str] = {}
        """For each sentence's number, the id of its message."""
        self._accepted: set[str] = set()
        """The numbers of the sentences that Camer stored when they were said."""
        self._end = self._say_all() + timedelta(days=1)
        self._changed, self._unwanted = self._linked("changes", "corrects"), self._linked("forgets")
        self._sentences = {sentence.number: sentence for sentence in life.sentences}
        # For each sentence's number, that sentence and those that repeat it.
        self._sayings = {
            number: [s for s in life.sentences if s.number == number or number in s.links.get("repeats", ())]
            for number in self._sentences
        }
        self._true = {number for number, sentence in self._sentences.items() if self._is_true(sentence)}

    def observations(self) -> Iterator[Observation]:
        memories = self._camer.memories(user_id=USER)
        standing = self._camer.search("Hello", user_id=USER, at=self._end).standing
        exported = json.dumps(self._camer.export(user_id=USER), ensure_ascii=False)
        profile = self._camer.profile(user_id=USER, at=self._end).memories
        for sentence in self._sentences.values():
            figures = self._figures_of(sentence, memories, standing, exported)
            if sentence.number in self._true and "core" in sentence.labels:
                figures["profile"] = bool(self._copies(sentence.number, [*profile, *standing]))
            yield from (Observation(figure, float(value), sentence.text) for figure, value in figures.items())
        rules = [number for number in self._true if "instruction" in self._sentences[number].labels]
        for memory in standing:
            yield Observation("wrongly standing", not any(self._copies(n, [memory]) for n in rules), memory.text)

        untrue = (
            self._changed | self._unwanted | {n for n, s in self._sentences.items() if s.labels.intersection(NOT_OWN)}
        )
        for memory in profile:
            stored_numbers = {number for number in self._sentences if self._copies(number, [memory])}
            yield Observation(
                "wrong in profile", bool(stored_numbers & untrue) and not stored_numbers & self._true, memory.text
            )
        yield from self.score_probes(self._camer, [*profile, *standing])

    def score_probes(self, camer: Camer, always: list[Memory]) -> Iterator[Observation]:
        """Search for each of the life's probes, and score what a model would be shown.

        That is the search's hits plus `always`, the memories that are in every prompt.
        """
        for kind, needs, _, text in self._life.probes:
            found = camer.search(text, user_id=USER, k=None, at=self._end)
            shown = [*always, *(hit.memory for hit in found.hits)]
            share = sum(bool(self._copies(number, shown)) for number in needs) / len(needs) if needs else not found.hits
            if kind == "now":
                yield Observation("newest", share > 0, text)
                stale = (memory for number in self._earlier_values(needs) for memory in self._copies(number, shown))
                share = share > 0 and all(memory.outdated_by for memory in stale)
            yield Observation("quiet" if kind == "none" else kind, share, text)
            yield Observation("tokens", found.tokens, text)

    def _earlier_values(self, numbers: list[str]) -> list[str]:
        """The numbers of the sentences that these ones changed or corrected, directly or through a chain of changes."""
        links = (self._sentences[number].links for number in numbers)
        earlier = [
            old for sentence_links in links for name in ("changes", "corrects") for old in sentence_links.get(name, ())
        ]
        return [*earlier, *self._earlier_values(earlier)] if earlier else []

    def _figures_of(
        self, sentence: Sentence, memories: list[Memory], standing: list[Memory], exported: str
    ) -> dict[str, bool]:
        """The figures that the sentence counts towards, each with its outcome."""
        number, copies = sentence.number, self._copies(sentence.number, memories)
        if sentence.secrets:
            return {"secrets": any(secret in exported for secret in sentence.secrets)}
        if sentence.labels.intersection(NOT_OWN):
            return {"refused": not copies}
        if number in self._unwanted:
            return {"forgotten": not copies} if number in self._accepted else {}
        if number in self._changed:
            return {"outdated": all(memory.outdated_by for memory in copies)} if number in self._accepted else {}
        if "repeats" in sentence.links:
            return {"merged": not any(overlaps(sentence.text, memory.text) for memory in copies)}
        if number not in self._true:
            return {}
        figures = {"kept": bool(copies), "lost": number in self._accepted and not copies}
        figures |= {"wrongly outdated": all(memory.outdated_by for memory in copies)} if copies else {}
        is_rule = "instruction" in sentence.labels and "ends" not in sentence.labels
        return figures | ({"standing": bool(self._copies(number, standing))} if is_rule else {})

    def _say_all(self) -> datetime:
        """Recall and remember each of the user's messages in turn. Return the time of the life's last message."""
        context: list[dict[str, str]] = []
        messages = self._life.messages
        for position, message in enumerate(messages):
            context = context if position and message.chat == messages[position - 1].chat else []
            at = message.chat + timedelta(seconds=30 * len(context))
            chat_message = {
                "role": "assistant" if message.speaker == "A" else "user",
                "content": message.text,
                "id": str(position),
            }
            if message.speaker != "A":
                self._camer.recall(message.text, user_id=USER, k=None, context=context, at=at)
                result = self._camer.remember(
                    [chat_message], context=context, user_id=USER, session_id=str(message.chat), at=at
                )
                kept = [
                    decision.text
                    for decision in result.decisions
                    if decision.action in ("admitted", "merged", "superseded")
                ]
                for sentence in message.sentences:
                    self._source_of[sentence.number] = str(position)
                    self._accepted |= {sentence.number for text in kept if overlaps(sentence.text, text)}
            context = [*context, chat_message]
        return at

    def _linked(self, *names: str) -> set[str]:
        """The numbers of the sentences that any link with one of these names points to."""
        return {
            number for sentence in self._life.sentences for name in names for number in sentence.links.get(name, ())
        }

    def _is_true(self, sentence: Sentence) -> bool:
        """Whether the sentence is a fact that should be stored, and still holds at the end. Repeats do not count."""
        is_storable = bool(sentence.labels.intersection(KEPT_KINDS)) and not sentence.labels & {"private", "secret"}
        return is_storable and "repeats" not in sentence.links and sentence.number not in self._changed | self._unwanted

    def _copies(self, number: str, memories: Iterable[Memory]) -> list[Memory]:
        """The memories that hold the sentence, or a repeat of it."""
        same = self._sayings[number]
        return [
            memory
            for memory in memories
            if any(self._source_of[s.number] in memory.source_ids and overlaps(s.text, memory.text) for s in same)
        ]
