"""Read the example files. LABELS.md gives their format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from camer_integrations.models.features import Chat
from camer_integrations.models.labels import LABELS

FOLDER = Path(__file__).parent
_LABEL_OF_TAG = {
    "pref": "preference",
    "rule": "instruction",
    "auto": "automated",
    "fix": "corrects",
    "cont": "continues",
    "follow": "follows",
    "change": "changes",
}


class Sentence(NamedTuple):
    text: str
    labels: frozenset[str]
    new_line: bool = False


@dataclass(frozen=True)
class Example:
    """One message."""

    run: str
    sentences: tuple[Sentence, ...]
    chat: Chat

    @property
    def text(self) -> str:
        return " ".join(sentence.text for sentence in self.sentences)

    @property
    def labels(self) -> frozenset[str]:
        return frozenset().union(*(sentence.labels for sentence in self.sentences))


class Row(NamedTuple):
    """A line of pairs/, deletions/ or needs/."""

    run: str
    fields: list[str]


def messages() -> list[Example]:
    return [
        example
        for path in sorted(FOLDER.glob("chats/*.txt"))
        for chat in path.read_text(encoding="utf-8").strip().split("\n\n")
        for example in _examples(path.stem, chat.strip().splitlines())
    ]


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


def _examples(run: str, lines: list[str]) -> Iterator[Example]:
    said: list[tuple[str, list[Sentence]]] = []
    for line in lines:
        head, _, text = line.partition("|")
        mark, *tags = head.split()
        labels = frozenset(_LABEL_OF_TAG.get(tag, tag.lstrip("@")) for tag in tags if tag != "chat")
        if not text.strip() or not labels.issubset(LABELS) or mark not in ("UVA+/" if said else "UVA"):
            raise ValueError(f"chats/{run}.txt has a line that LABELS.md does not allow: {line}")
        if mark in "UVA":
            said.append((mark, []))
        said[-1][1].append(Sentence(text.strip(), labels, new_line=mark == "/"))
    texts = [(speaker, " ".join(sentence.text for sentence in sentences)) for speaker, sentences in said]
    for place, (speaker, sentences) in enumerate(said):
        if speaker != "A":
            own = [text for who, text in texts[:place] if who == speaker]
            reply = texts[place - 1][1] if place and texts[place - 1][0] != speaker else ""
            yield Example(run, tuple(sentences), Chat(own, reply, any(who == "V" for who, _ in said)))
