"""Load the example files as training examples. LABELS.md gives their format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from camer_integrations.bench.lives.files import Life, Sentence, read_folder
from camer_integrations.language.secrets import redact
from camer_integrations.models.features import Chat
from camer_integrations.models.labels import KEPT_KINDS, LOOKUPS, TOPIC_LABELS, TRAITS

FOLDER = Path(__file__).parent
# Most writers of chats/ were not given these labels, so their absence there means nothing.
_UNLABELLED_IN_CHATS = frozenset({"keep", "afterthought", "ends", "core", "wide", *TRAITS, *TOPIC_LABELS})
_ABOUT_THE_SPEAKER = frozenset({*KEPT_KINDS, "advice", "recall", "forget"})


@dataclass(frozen=True)
class Example:
    """One labelled message, with what was said before it."""

    run: str
    sentences: tuple[Sentence, ...]
    chat: Chat
    is_fully_labelled: bool = True
    """False for chats/, whose writers were given fewer tags."""
    marks_follow_ups: bool = False
    """Whether its run uses the label "follows" at all."""

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    @property
    def labels(self) -> frozenset[str]:
        return frozenset().union(*(sentence.labels for sentence in self.sentences))

    def unmarked(self, sentence: Sentence) -> frozenset[str]:
        """The labels that are unknown for the sentence: its writer would have left them out even where they apply."""
        labels = frozenset() if self.marks_follow_ups else frozenset({"follows"})
        if self.is_fully_labelled:
            return labels
        labels |= _UNLABELLED_IN_CHATS if sentence.labels & _ABOUT_THE_SPEAKER else {"keep", "temporary"}
        if sentence.labels & {"advice", "recall"}:
            labels |= set(LOOKUPS)
        if "forget-last" in self.labels:
            labels |= {"private"}
        return labels | {"secret"} if _holds_a_secret(sentence.text) else labels


class Row(NamedTuple):
    """A line of pairs/, deletions/ or needs/."""

    run: str
    fields: list[str]


def lives(part: str) -> list[Life]:
    """The lives of a part: "fit", "tune" or "changes". Only the comparer and the cross-encoder learn from "changes"."""
    return read_folder(FOLDER / "lives" / part)


def chats(part: str) -> list[Example]:
    written = read_folder(FOLDER / "chats" / part)
    runs_with_follows = {
        life.run for life in written if any("follows" in sentence.labels for sentence in life.sentences)
    }
    return [
        Example(life.run, sentences, chat, is_fully_labelled=False, marks_follow_ups=life.run in runs_with_follows)
        for life in written
        for sentences, chat in _messages_with_context(life)
    ]


def messages(part: str) -> list[Example]:
    return chats(part) + messages_of(lives(part))


def messages_of(written: Iterable[Life]) -> list[Example]:
    return [Example(life.run, sentences, chat) for life in written for sentences, chat in _messages_with_context(life)]


def rows(folder: str) -> list[Row]:
    found = [
        Row(path.stem, [field.strip() for field in f"{line} ".split(" | ")])
        for path in sorted(FOLDER.glob(f"{folder}/*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if line
    ]
    if wrong := [row for row in found if len(row.fields) != 3]:
        raise ValueError(f"These lines of {folder}/ do not have three fields: {wrong}")
    return found


@cache
def _holds_a_secret(text: str) -> bool:
    return redact(text) != text


def _messages_with_context(life: Life) -> Iterator[tuple[tuple[Sentence, ...], Chat]]:
    """Yield the sentences of each message that is not the assistant's, with what preceded it in its chat."""
    among_people = any(message.speaker == "V" for message in life.messages)
    for position, message in enumerate(life.messages):
        if message.speaker != "A":
            earlier = [other for other in life.messages[max(position - 6, 0) : position] if other.chat == message.chat]
            same_speaker = [other.text for other in earlier if other.speaker == message.speaker]
            reply = "".join(last.text for last in earlier[-1:] if last.speaker != message.speaker)
            yield tuple(message.sentences), Chat(same_speaker, reply, among_people)
