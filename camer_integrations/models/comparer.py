"""Two small networks that compare texts: how a statement relates to a memory, and whether a request names one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.language.claims import Claim
from camer_integrations.language.words import FUNCTION_WORDS, stem, words
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.features import hashed
from camer_integrations.models.keywords import rarity
from camer_integrations.models.reader import Reading
from camer_integrations.models.shipped import Arrays, layer

RELATIONS = ("adds", "repeats", "changes")
PAIR_BUCKETS = 2**15
_FEW = 3


class Known(NamedTuple):
    """A stored memory, as seen from a new text."""

    claim: Claim
    attribute: str | None
    cosine: float


class Relation(NamedTuple):
    name: str
    """One of `RELATIONS`. In doubt it is "adds", which changes nothing."""
    repeats: float
    changes: float


def pair_features(new: Claim, reading: Reading, old: Known) -> tuple[list[float], list[int]]:
    """Measures of what the two share, and the hashed words in which they differ."""
    before = old.claim
    shared, gained, lost = (
        new.distinct & before.distinct,
        new.distinct - before.distinct,
        before.distinct - new.distinct,
    )
    measures = [
        3 * old.cosine,
        *(math.log1p(len(part)) for part in (shared, gained, lost)),
        *(max(map(rarity, part), default=0) for part in (shared, gained, lost)),
        len(shared) / max(len(new.distinct), 1),
        len(shared) / max(len(before.distinct), 1),
        not gained,
        not lost,
        new.stems[:1] == before.stems[:1],
        bool(new.amounts and before.amounts) and new.amounts != before.amounts,
        bool(new.amounts) != bool(before.amounts),
        new.people != before.people,
        bool(new.people and before.people) and new.people.isdisjoint(before.people),
        new.negated != before.negated,
        new.conflicts_with(before),
        math.sqrt(reading.share("changes")),
        reading.share("task", "advice", "recall"),
        reading.probabilities.get(old.attribute or "", 0),
        bool(old.attribute) != bool(reading.attribute),
        # To an English embedder, any two texts in another language look alike.
        min(sum(not word.isascii() for word in claim.words) / len(claim.words or [""]) for claim in (new, before)),
        max(map(rarity, shared), default=0) - max(map(rarity, gained), default=0),
    ]
    names = [
        *(f"new {word}" for word in set(new.words).difference(before.words)),
        *(f"old {word}" for word in set(before.words).difference(new.words)),
        *(f"both {word}" for word in shared),
    ]
    if len(gained) <= _FEW and len(lost) <= _FEW:  # one word in the place of another: "hate" and "loathe", or "love"
        names += [f"swap {min(a, b)} {max(a, b)}" for a in gained or [""] for b in lost or [""]] * 2
    return list(map(float, measures)), sorted(hashed(names, PAIR_BUCKETS))


def naming_features(topic: Claim, attribute: str | None, old: Known) -> list[float]:
    """Measures of how well the topic of a request to forget fits a memory."""
    held = old.claim.distinct
    # By their openings too, since a stemmer parts "allergy" from "allergic".
    openings = {word[:5] for word in held}
    found = {word for word in topic.distinct if word in held or (len(word) > 5 and word[:5] in openings)}
    missing = topic.distinct - found
    measures = [
        3 * old.cosine,
        sum(map(rarity, found)) / max(sum(map(rarity, topic.distinct)), 1e-6),
        max(map(rarity, found), default=0),
        max(map(rarity, missing), default=0) if found else 0,
        not missing,
        attribute is not None and attribute == old.attribute,
        attribute is not None and attribute != old.attribute,
        bool(old.claim.people - topic.people),
        bool(topic.people - old.claim.people),
        bool(topic.people & old.claim.people),
        bool(found),
        math.log1p(len(held)),
        math.log1p(len(topic.distinct)),
    ]
    return list(map(float, measures))


def topic_of(request: str, framing: frozenset[str]) -> str:
    """A request to forget, without the words that any such request has."""
    return " ".join(word for word in words(request) if word not in FUNCTION_WORDS and stem(word) not in framing)


class Comparer:
    def __init__(self, weights: Arrays) -> None:
        self._weights = weights
        self._framing = frozenset(weights["framing"].tolist())
        self._repeats, self._changes, self.naming_threshold = weights["thresholds"].tolist()

    def topic_of(self, request: str) -> str:
        return topic_of(request, self._framing)

    def relations(self, new: Claim, reading: Reading, known: Sequence[Known]) -> list[Relation]:
        if not known:
            return []
        measures, buckets = zip(*(pair_features(new, reading, old) for old in known), strict=True)
        bags = [self._weights["differences.weight"].take(some, axis=0).sum(axis=0) for some in buckets]
        odds = np.exp(self._run("pair", np.concatenate([np.array(measures, np.float32), bags], axis=1)))
        return [
            Relation(
                "repeats" if repeats >= self._repeats else "changes" if changes >= self._changes else "adds",
                repeats,
                changes,
            )
            for _, repeats, changes in (odds / odds.sum(axis=1, keepdims=True)).tolist()
        ]

    def naming(self, topic: Claim, attribute: str | None, known: Sequence[Known]) -> list[float]:
        """For each memory, the log odds that the topic names it."""
        if not known:
            return []
        measures = np.array([naming_features(topic, attribute, old) for old in known], np.float32)
        logits: list[float] = layer(self._weights, "naming", measures)[:, 0].tolist()
        return logits

    def _run(self, name: str, inputs: Vectors) -> Vectors:
        return layer(self._weights, f"{name}.out", np.maximum(layer(self._weights, f"{name}.hidden", inputs), 0))
