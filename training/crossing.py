"""Cross wordings with facts, so that only the wording can show what a sentence asks (Ribeiro et al., 2020)."""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from camer_integrations.bench.lives.files import Life, parse
from training.examples import FOLDER, Example, messages_of

_NAMES_IT = {"forget", "keep", "recall", "advice"}


class Fact(NamedTuple):
    tags: list[str]
    clause: str
    names: list[str]

    @property
    def subject(self) -> list[str]:
        """The tags that a sentence gets by naming it."""
        return [tag for tag in self.tags if tag[0] == "@" or tag == "others"]


def read_facts(path: Path) -> list[Fact]:
    rows = (line.split(" | ") for line in path.read_text(encoding="utf-8").splitlines() if line.strip())
    return [Fact(tags.split(), clause, names) for tags, clause, *names in rows]


def read_wordings(path: Path) -> list[list[str]]:
    return [block.splitlines() for block in re.split(r"\n\n+", path.read_text(encoding="utf-8").strip())]


def crossed_examples(times: int) -> list[Example]:
    """For the reader: the wordings' own messages, without the facts that were told on earlier days."""
    lives = crossed_lives(FOLDER / "wordings", times, background=0)
    for life in lives:
        life.messages = [message for message in life.messages if message.chat == life.messages[-1].chat]
    return messages_of(lives)


def crossed_lives(folder: Path, times: int, background: int) -> list[Life]:
    """Each wording in the folder, `times` times, after `background` other facts."""
    chance = random.Random(0)
    lives = []
    for path in sorted(folder.glob("wordings-*.txt")):
        facts = read_facts(path.with_name(path.name.replace("wordings", "facts")))  # by the same run
        lives += [crossed(w, facts, background, chance, path.stem) for w in read_wordings(path) for _ in range(times)]
    return lives


def crossed(wording: Sequence[str], facts: Sequence[Fact], background: int, chance: random.Random, run: str) -> Life:
    """A short life: some facts, a day each, and then the wording, which is about one of them."""
    fact, *drawn = chance.sample(list(facts), 1 + background)
    # Two facts on one subject may contradict each other, and a request may then mean either.
    told = list({frozenset(other.subject): other for other in drawn if not _may_be_confused(other, fact)}.values())
    states_it = any("*" in line.partition("|")[0].split() for line in wording)
    is_private = any("private" in line.partition("|")[0].split() for line in wording)
    is_borrowed = any(re.search(r"(pasted|imagined|joke|auto|guest).*\|.*\{fact}", line) for line in wording)
    if not (is_private or is_borrowed) and (not states_it or chance.random() < 0.5):
        told.insert(chance.randint(0, len(told)), fact)
    lines = [
        line
        for number, other in enumerate(told, 1)
        for line in (f"{number} U {' '.join(other.tags)} | {_as_sentence(other.clause)}", "@")
    ]
    known = [str(told.index(fact) + 1)] if fact in told else []
    [life] = parse([*lines, *_filled(wording, fact, len(told) + 1, known, chance)], run)
    return life


def _may_be_confused(first: Fact, second: Fact) -> bool:
    is_one_person = ("others" in first.tags) == ("others" in second.tags)
    return is_one_person and not set(first.subject).isdisjoint(set(second.subject) - {"others"})


def _filled(wording: Sequence[str], fact: Fact, start: int, known: list[str], chance: random.Random) -> Iterator[str]:
    name = chance.choice(fact.names)
    for number, line in enumerate(wording, start):
        head, text = (part.strip() for part in line.split("|", 1))
        mark, *tags = head.split()
        if "*" in tags:
            tags = [*(tag for tag in tags if tag != "*"), *fact.tags, *(f"repeats:{old}" for old in known[:1])]
            known = [*known, str(number)]
        elif _NAMES_IT.intersection(tags) and "{" in text:
            tags += fact.subject
        if {"forget", "forget-last"}.intersection(tags) and known:
            tags.append(f"forgets:{','.join(known)}")
        clause = re.sub(r"\b(?:I|my|me)\b", _to_you, fact.clause) if mark == "A" else fact.clause
        filled = text.replace("{fact}", clause).replace("{thing}", name)
        if text == "{fact}" and chance.random() < 0.6:
            filled = _as_sentence(filled)
        yield f"{number} {mark} {' '.join(tags)} | {filled}"


def _to_you(word: re.Match[str]) -> str:
    return "your" if word[0] == "my" else "you"


def _as_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
