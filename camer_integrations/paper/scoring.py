"""A-MAC's factors and merge rule, as published."""

import re
from collections.abc import Sequence
from functools import lru_cache

from camer_integrations.admission.decide import Comparison
from camer_integrations.admission.score import MemoryType
from camer_integrations.admission.statements import Statement
from camer_integrations.language.words import words
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.thresholds import Thresholds
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry

_MAX_TURN_WORDS = 500

# Each type of statement, with its prior and pattern. The priors are A-MAC's. The patterns are ours: the paper gives
# none.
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


class PaperScoring:
    can_update_memories = False

    def type_of(self, statement: Statement, thresholds: Thresholds) -> MemoryType:
        plain = statement.text.replace("’", "'")
        kind, prior = next(((kind, prior) for kind, prior, rule in _TYPES if rule.search(plain)), ("unknown", 0.5))
        return MemoryType(kind, kind, prior)

    def confidence(self, statement: Statement) -> float:
        """The highest ROUGE-L F-measure between the text and one of the last turns."""
        tokens, source = words(statement.text), statement.source
        if not tokens:
            return 0.0
        scores = [2 * len(tokens) / (len(tokens) + max(_word_count(source.message.content), len(tokens)))]
        for earlier in source.earlier[-5:]:
            turn = words(earlier.content[: 10 * _MAX_TURN_WORDS])[:_MAX_TURN_WORDS]
            scores.append(2 * _lcs_length(tokens, turn) / (len(tokens) + len(turn)))
        return max(scores)

    def utility(self, local: float, blended: float) -> float:
        return blended

    def similarity(self, cosine: float, calibration: Calibration) -> float:
        return cosine

    def conflict(self, comparisons: Sequence[Comparison], settings: Settings) -> Entry | None:
        nearest = max(comparisons, key=lambda comparison: comparison.cosine, default=None)
        return nearest.old if nearest and nearest.cosine > settings.merge_similarity else None


@lru_cache(maxsize=1)  # a long message is counted once for all of its statements
def _word_count(text: str) -> int:
    return len(words(text))


def _lcs_length(a: list[str], b: list[str]) -> int:
    """The length of the longest common subsequence, by the bit-vector method."""
    masks: dict[str, int] = {}
    for position, word in enumerate(a):
        masks[word] = masks.get(word, 0) | 1 << position
    row = ones = (1 << len(a)) - 1
    for word in b:
        matches = row & masks.get(word, 0)
        row = ((row + matches) | (row - matches)) & ones
    return len(a) - row.bit_count()
