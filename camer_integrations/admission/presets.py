"""Where Camer's admission and A-MAC's as published differ. One of the two is chosen for each `Camer`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

from camer_integrations.admission.score import Typing, kind_when_kept
from camer_integrations.admission.statements import Statement
from camer_integrations.language.words import words
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry

_MAX_TURN_WORDS = 500
_READS_AS = {"task": "task", "advice": "advice", "recall": "question"}

# A-MAC's reference values. The patterns are ours: the paper gives none.
_TYPES = [
    (kind, prior, re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE))
    for kind, prior, pattern in [
        ("preference", 0.9, r"i (?:\w+ )?(?:like|love|enjoy|prefer|hate|dislike)|my favou?rite"),
        ("identity", 0.9, r"my name is|i(?: am|'m) (?:an?|from)|i (?:work|live)"),
        ("passing", 0.2, r"right now|at the moment|currently|today|i(?: am|'m) (?:feeling|tired|hungry|busy)|i feel"),
        ("plan", 0.5, r"i(?: will|'ll)|going to|plan(?:ning)? to|want to|tomorrow|next \w+"),
        ("fact", 0.7, r"is|are|was|were|has|have|had"),
    ]
]


class Preset(Typing, Protocol):
    links: bool
    """Whether a statement may correct or update a memory."""

    def similarities(self, cosines: Vectors, calibration: Calibration) -> Vectors: ...

    def conflict(self, near: Sequence[tuple[Entry, float]], settings: Settings) -> Entry | None:
        """The memory that cannot stay beside a new one with these neighbours."""


class CamerPreset:
    links = True

    def type_of(self, statement: Statement) -> tuple[str, str, float]:
        reading, source = statement.reading, statement.source
        kind = kind_when_kept(reading)
        is_to_the_agent = source.message.role == "user" and not source.among_people and not statement.corrects
        if kind == "instruction" and not is_to_the_agent:
            kind = "fact"
        if statement.corrects or reading.says("tells"):
            return kind, kind, 1.0 if statement.corrects else reading.share(*KEPT_KINDS)
        reads_as = _READS_AS[reading.likeliest(*_READS_AS)] if reading.share(*_READS_AS) > 0.5 else "chatter"
        return reads_as, kind, reading.share(*KEPT_KINDS)

    def confidence(self, statement: Statement) -> float:
        return 1.0  # they are the speaker's own words

    def utility(self, local: float, blended: float) -> float:
        return max(local, blended)  # losing a fact costs more than keeping a dull sentence

    def similarities(self, cosines: Vectors, calibration: Calibration) -> Vectors:
        return calibration.calibrated(cosines)

    def conflict(self, near: Sequence[tuple[Entry, float]], settings: Settings) -> Entry | None:
        return None  # similarity alone retires nothing


class PaperPreset:
    links = False

    def type_of(self, statement: Statement) -> tuple[str, str, float]:
        plain = statement.text.replace("’", "'")
        kind, prior = next(((kind, prior) for kind, prior, rule in _TYPES if rule.search(plain)), ("unknown", 0.5))
        return kind, kind, prior

    def confidence(self, statement: Statement) -> float:
        """The highest ROUGE-L F-measure between the text and one of the last turns."""
        own, source = words(statement.text), statement.source
        if not own:
            return 0.0
        scores = [2 * len(own) / (len(own) + max(_word_count(source.message.content), len(own)))]
        for earlier in source.earlier[-5:]:
            turn = words(earlier.content[: 10 * _MAX_TURN_WORDS])[:_MAX_TURN_WORDS]
            scores.append(2 * _common_length(own, turn) / (len(own) + len(turn)))
        return max(scores)

    def utility(self, local: float, blended: float) -> float:
        return blended

    def similarities(self, cosines: Vectors, calibration: Calibration) -> Vectors:
        return cosines

    def conflict(self, near: Sequence[tuple[Entry, float]], settings: Settings) -> Entry | None:
        return near[0][0] if near and near[0][1] > settings.merge_similarity else None


PRESETS: dict[str, Preset] = {"camer": CamerPreset(), "paper": PaperPreset()}


@lru_cache(maxsize=1)  # a long message is counted once for all of its statements
def _word_count(text: str) -> int:
    return len(words(text))


def _common_length(a: list[str], b: list[str]) -> int:
    """The length of the longest common subsequence, by the bit-vector method."""
    masks: dict[str, int] = {}
    for place, word in enumerate(a):
        masks[word] = masks.get(word, 0) | 1 << place
    row = ones = (1 << len(a)) - 1
    for word in b:
        matches = row & masks.get(word, 0)
        row = ((row + matches) | (row - matches)) & ones
    return len(a) - row.bit_count()
