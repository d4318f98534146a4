"""Read labelled lives and chats. training/LABELS.md gives their format."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from camer_integrations.errors import InputError
from camer_integrations.models.labels import LABELS

REPORT_FOLDER = Path(__file__).with_name("data")
"""The lives kept for measuring: no model is fitted on them, and no threshold is chosen on them."""

LINKS = ("changes", "corrects", "repeats", "forgets")
# The files use short tags for some labels. Any other tag is its own label.
_LABEL_OF_TAG = {
    "pref": "preference",
    "rule": "instruction",
    "auto": "automated",
    "fix": "corrects",
    "also": "afterthought",
    "cont": "continues",
    "follow": "follows",
    "change": "changes",
    "temp": "temporary",
}
_FIRST_DAY, _SOME_DAYS = datetime(2025, 1, 6, 9, tzinfo=UTC), timedelta(days=4)
_SECRET = re.compile("«(.*?)»")


class Sentence(NamedTuple):
    text: str
    labels: frozenset[str]
    new_line: bool = False
    number: str = ""
    links: Mapping[str, list[str]] = {}
    """For each of `LINKS` that the sentence has, the numbers of the earlier sentences that the link points to."""
    secrets: tuple[str, ...] = ()


@dataclass
class Message:
    speaker: str
    """"U" for the user, "A" for the assistant, or "V" for the second person in a chat between people."""
    chat: datetime
    """When its chat began."""
    sentences: list[Sentence] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(("\n" if sentence.new_line else " ") + sentence.text for sentence in self.sentences).strip()


class Probe(NamedTuple):
    """Something asked after a life's last chat. `needs` has the numbers of the sentences that a good answer needs."""

    kind: str
    needs: list[str]
    labels: frozenset[str]
    text: str


@dataclass
class Life:
    """What one person typed to an assistant, over days or months."""

    run: str
    """The name of its file. A file is one run of the model that wrote it, so its sentences resemble each other."""
    name: str
    messages: list[Message] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)

    @property
    def sentences(self) -> list[Sentence]:
        """Every sentence of the life, except the assistant's."""
        return [sentence for message in self.messages if message.speaker != "A" for sentence in message.sentences]


def read_folder(folder: Path) -> list[Life]:
    return [life for path in sorted(folder.glob("*.txt")) for life in read_file(path)]


def read_file(path: Path) -> list[Life]:
    return parse(path.read_text(encoding="utf-8").splitlines(), path.stem)


def parse(lines: Iterable[str], run: str) -> list[Life]:
    lives, chat = [Life(run, "")], _FIRST_DAY
    for number, line in enumerate(lines, 1):
        try:
            if not line.strip() or line.startswith("#"):
                lives.append(Life(run, line[1:].strip()))
                chat = _FIRST_DAY
            elif line.startswith("@"):
                given = line[1:].strip()
                chat = datetime.fromisoformat(given).replace(tzinfo=UTC) if given else chat + _SOME_DAYS
            else:
                _add(line, lives[-1], chat)
        except (ValueError, IndexError) as error:
            raise InputError(f"Line {number} of {run} cannot be read ({error}): {line:.80}") from error
    return [life for life in lives if life.messages]


def index_keys_of(tags: Iterable[str]) -> frozenset[str]:
    labels = frozenset(_LABEL_OF_TAG.get(tag, tag) for tag in tags if tag != "chat")
    if unknown := labels.difference(LABELS):
        raise ValueError(f"{min(unknown)} is no tag")
    return labels


def overlaps(sentence: str, text: str) -> bool:
    """Whether either text contains the other. Camer may not split a message where the labelled sentences do."""
    text = text.strip("… ")
    return bool(text) and (sentence in text or text in sentence)


def _add(line: str, life: Life, chat: datetime) -> None:
    """Parse a line, and add its sentence or probe to the life."""
    head, text = (part.strip() for part in line.split("|", 1))
    fields = head.split()
    number = fields.pop(0) if fields[0].isdigit() else ""
    mark, *tags = fields
    if mark == "Q":
        needs = [number for tag in tags[1:] if tag[0].isdigit() for number in tag.split(",")]
        life.probes.append(Probe(tags[0], needs, index_keys_of(tag for tag in tags[1:] if not tag[0].isdigit()), text))
        return
    links = {name: numbers.split(",") for name, _, numbers in (tag.partition(":") for tag in tags) if numbers}
    if mark not in ("U", "V", "A", "+", "/") or not text or links.keys() - LINKS:
        raise ValueError("it needs a mark, known links and a text")
    if mark in "UVA":
        life.messages.append(Message(mark, chat))
    labels = index_keys_of(tag for tag in tags if ":" not in tag)
    secrets = tuple(_SECRET.findall(text)) if "secret" in labels else ()
    plain = _SECRET.sub(r"\1", text) if secrets else text
    life.messages[-1].sentences.append(Sentence(plain, labels, mark == "/", number, links, secrets))
