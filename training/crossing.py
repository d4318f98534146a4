"""Make examples by crossing wordings with facts: templates such as "could you wipe {thing}" are filled with facts.

Any fact can appear in any wording, so a model can learn what a sentence asks only from its wording (Ribeiro et al.,
2020). LABELS.md gives the format of both kinds of file.
"""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from camer_integrations.bench.lives.files import Life, parse
from training.examples import FOLDER, Example, messages_of

# A sentence with one of these tags takes the topics of the fact that it mentions.
_TAGS_WITH_A_TOPIC = {"forget", "keep", "recall", "advice"}


class Fact(NamedTuple):
    """A fact as a clause ("I live in Dunedin"), with some names for it ("where I live", "my town")."""

    tags: list[str]
    clause: str
    names: list[str]

    @property
    def subject(self) -> list[str]:
        """The fact's topics and its "others" tag, which a sentence that mentions the fact gets too."""
        return [tag for tag in self.tags if tag[0] == "@" or tag == "others"]


def read_facts(path: Path) -> list[Fact]:
    rows = (line.split(" | ") for line in path.read_text(encoding="utf-8").splitlines() if line.strip())
    return [Fact(tags.split(), clause, names) for tags, clause, *names in rows]


def read_wordings(path: Path) -> list[list[str]]:
    return [block.splitlines() for block in re.split(r"\n\n+", path.read_text(encoding="utf-8").strip())]


def crossed_examples(times: int) -> list[Example]:
    """The reader's examples: only the messages made from wordings, without the facts stated on earlier days."""
    lives = crossed_lives(FOLDER / "wordings", times, background=0)
    for life in lives:
        life.messages = [message for message in life.messages if message.chat == life.messages[-1].chat]
    return messages_of(lives)


def crossed_lives(folder: Path, times: int, background: int) -> list[Life]:
    """Make `times` lives from each wording in the folder. Each starts with up to `background` unrelated facts."""
    chance = random.Random(0)
    lives = []
    for path in sorted(folder.glob("wordings-*.txt")):
        facts = read_facts(path.with_name(path.name.replace("wordings", "facts")))  # written by the same run
        lives += [crossed(w, facts, background, chance, path.stem) for w in read_wordings(path) for _ in range(times)]
    return lives


def crossed(wording: Sequence[str], facts: Sequence[Fact], background: int, chance: random.Random, run: str) -> Life:
    """Make a short life: some facts, each in a chat of its own, and then the wording, filled in with one fact."""
    fact, *drawn = chance.sample(list(facts), 1 + background)
    # Two facts on one subject may contradict each other, and a request may then mean either.
    earlier_facts = list(
        {frozenset(other.subject): other for other in drawn if not _may_be_confused(other, fact)}.values()
    )
    states_fact = any("*" in line.partition("|")[0].split() for line in wording)
    is_private = any("private" in line.partition("|")[0].split() for line in wording)
    is_not_own = any(re.search(r"(pasted|imagined|joke|auto|guest).*\|.*\{fact}", line) for line in wording)
    # State the fact beforehand if the wording only refers to it. If the wording states it too, do so half of the time,
    # which makes a repeat. A fact that is private, pasted or otherwise not to be stored is never stated.
    if not (is_private or is_not_own) and (not states_fact or chance.random() < 0.5):
        earlier_facts.insert(chance.randint(0, len(earlier_facts)), fact)
    lines = [
        line
        for number, other in enumerate(earlier_facts, 1)
        for line in (f"{number} U {' '.join(other.tags)} | {_as_sentence(other.clause)}", "@")
    ]
    fact_numbers = [str(earlier_facts.index(fact) + 1)] if fact in earlier_facts else []
    [life] = parse([*lines, *_fill_wording(wording, fact, len(earlier_facts) + 1, fact_numbers, chance)], run)
    return life


def _may_be_confused(first: Fact, second: Fact) -> bool:
    """Whether two facts share a topic, and are both about the speaker or both about other people."""
    is_one_person = ("others" in first.tags) == ("others" in second.tags)
    return is_one_person and not set(first.subject).isdisjoint(set(second.subject) - {"others"})


def _fill_wording(
    wording: Sequence[str], fact: Fact, start: int, fact_numbers: list[str], chance: random.Random
) -> Iterator[str]:
    """Yield the wording's lines in the format of a life, numbered from `start`, with the fact and its tags filled in.

    `fact_numbers` has the numbers of the earlier sentences that state the fact. Links point to those.
    """
    name = chance.choice(fact.names)
    for number, line in enumerate(wording, start):
        head, text = (part.strip() for part in line.split("|", 1))
        mark, *tags = head.split()
        if "*" in tags:
            tags = [*(tag for tag in tags if tag != "*"), *fact.tags, *(f"repeats:{old}" for old in fact_numbers[:1])]
            fact_numbers = [*fact_numbers, str(number)]
        elif _TAGS_WITH_A_TOPIC.intersection(tags) and "{" in text:
            tags += fact.subject
        if {"forget", "forget-last"}.intersection(tags) and fact_numbers:
            tags.append(f"forgets:{','.join(fact_numbers)}")
        clause = re.sub(r"\b(?:I|my|me)\b", _to_second_person, fact.clause) if mark == "A" else fact.clause
        filled = text.replace("{fact}", clause).replace("{thing}", name)
        if text == "{fact}" and chance.random() < 0.6:
            filled = _as_sentence(filled)
        yield f"{number} {mark} {' '.join(tags)} | {filled}"


def _to_second_person(word: re.Match[str]) -> str:
    return "your" if word[0] == "my" else "you"


def _as_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
