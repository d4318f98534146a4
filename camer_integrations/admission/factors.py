"""Confidence, recency and the local estimate of utility."""

import math
from datetime import datetime

from camer_integrations.admission.candidates import Candidate
from camer_integrations.language.claims import particulars
from camer_integrations.language.words import FIRST_PERSON, SECOND_PERSON, content_stems, words
from camer_integrations.retrieval.index import Index

_MAX_TURN_WORDS = 500
_RARE_SHARE = 0.005
_UTILITY_WEIGHTS = {
    "bias": -1.0,
    "rare words": 0.6,
    "particulars": 0.4,
    "time": 0.8,
    "answers": 0.6,
    "own": 0.5,
    "addressed": -0.8,
}


def recency(said_at: datetime, now: datetime, rate: float) -> float:
    return math.exp(-rate * max((now - said_at).total_seconds(), 0) / 3600)


def utility_signals(candidate: Candidate, index: Index, has_period: bool) -> dict[str, float]:
    said = words(candidate.text)
    rare = sum(len(index.holders(term)) <= 1 + _RARE_SHARE * len(index) for term in set(content_stems(candidate.text)))
    return {
        "bias": 1,
        "rare words": math.log1p(rare),
        "particulars": min(len(particulars(candidate.text) - {"not"}), 2),
        "time": has_period,
        "answers": candidate.question is not None,
        "own": bool(FIRST_PERSON.intersection(said)),
        "addressed": bool(SECOND_PERSON.intersection(said)),
    }


def local_utility(signals: dict[str, float]) -> float:
    return 1 / (1 + math.exp(-sum(_UTILITY_WEIGHTS[name] * value for name, value in signals.items())))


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
    for earlier in candidate.turn.earlier:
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
