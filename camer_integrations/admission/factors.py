"""Confidence and recency."""

import math
from datetime import datetime

from camer_integrations.admission.candidate import Candidate
from camer_integrations.language.claims import particulars
from camer_integrations.language.words import content_stems, words

_MAX_TURN_WORDS = 500


def recency(said_at: datetime, now: datetime, rate: float) -> float:
    return math.exp(-rate * max((now - said_at).total_seconds(), 0) / 3600)


def support(rewrite: str, candidate: Candidate) -> float:
    """The share of a rewrite's words that people really said; 0 if it adds or drops a name, number or negation."""
    message = candidate.turn.message
    people = [earlier.content[-2000:] for earlier in candidate.turn.earlier if earlier.role == "user"]
    around = message.content[max((at := message.content.find(candidate.text[:40], 0, 20_000)) - 1000, 0) : at + 1000]
    sources = " ".join([candidate.wording, around, message.name or "", "the user", *people])
    said, claimed = set(content_stems(sources)), content_stems(rewrite)
    own, stated = particulars(candidate.text), particulars(rewrite)
    if (
        not claimed
        or ("not" in own) != ("not" in stated)
        or not stated - own <= said
        or not own <= stated | set(claimed)
    ):
        return 0.0
    original = set(content_stems(candidate.text))
    retained = len(original.intersection(claimed)) / len(original) if original else 1.0
    return sum(word in said for word in claimed) / len(claimed) if retained >= 0.5 else 0.0


def rouge_l(text: str, candidate: Candidate, message_words: int) -> float:
    """A-MAC's confidence: the highest ROUGE-L F-measure between the text and one of the last turns."""
    tokens = words(text)
    if not tokens:
        return 0.0
    own = words(candidate.text)
    scores = [2 * _common_length(tokens, own) / (len(tokens) + max(message_words, len(own)))]
    for earlier in candidate.turn.earlier[-5:]:
        turn = words(earlier.content[: 10 * _MAX_TURN_WORDS])[:_MAX_TURN_WORDS]
        scores.append(2 * _common_length(tokens, turn) / (len(tokens) + len(turn)))
    return max(scores)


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
