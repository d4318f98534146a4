"""What the comparer sees of a sentence and a memory: their vectors, words, topics and labels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.language.claims import Claim
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.embedders import Vectors
from camer_integrations.models.features import hashed
from camer_integrations.models.keywords import rarity
from camer_integrations.models.labels import KEPT_KINDS, REQUESTS, TOPIC_LABELS, TOPICS, TRAITS
from camer_integrations.models.reader import Prediction, scaled_vectors

PAIR_BUCKETS = 2**15
_FEW = 3
_OPENING = 5  # letters, since a stemmer parts "allergy" from "allergic"
_LINKING = ("changes", "ends", "corrects", "afterthought", "continues")
_OF_THE_SENTENCE = (*KEPT_KINDS, *REQUESTS, *TRAITS, *_LINKING, "keep", "wide", "core")
_PLACE_OF_TOPIC = {topic: place for place, topic in enumerate(TOPICS)}


class NewSentence(NamedTuple):
    """A new sentence, or the subject of a request to forget."""

    claim: Claim
    vector: Vectors
    prediction: Prediction
    message_vector: Vectors
    """Of its whole message. One sentence often holds the new value, and another shows that it is new."""
    message_changes: float


class StoredFact(NamedTuple):
    """A stored memory."""

    claim: Claim
    vector: Vectors
    kind: str
    topics: Sequence[str]
    traits: Sequence[str]
    core: float
    messages_ago: int | None = None
    """0 if it is from the sentence's own message, 1 or 2 from the speaker's last two; else None."""


class Inputs(NamedTuple):
    """All but `new` have a row for each memory."""

    measures: Vectors
    buckets: list[list[int]]
    new: Vectors
    old: Vectors


def inputs_of(said: NewSentence, known: Sequence[StoredFact], calibration: Calibration) -> Inputs:
    vectors = np.array([old.vector for old in known])
    cosines, of_message = (calibration.calibrated(np.vecdot(vectors, v)) for v in (said.vector, said.message_vector))
    probabilities = said.prediction.probabilities
    own_topics = np.array([probabilities[label] for label in TOPIC_LABELS], np.float32)
    their_topics = np.zeros((len(known), len(TOPICS)), np.float32)
    for row, old in zip(their_topics, known, strict=True):
        for place, topic in enumerate(old.topics):
            row[_PLACE_OF_TOPIC[topic]] = 0.6 if place else 1
    shared_topics = np.sqrt(own_topics) * their_topics
    overlap = shared_topics.max(axis=1)
    of_sentence = [
        *(math.sqrt(probabilities[label]) for label in _OF_THE_SENTENCE),
        math.sqrt(said.message_changes),
        math.log1p(len(said.claim.distinct)),
        own_topics.max(),
    ]
    measures = np.column_stack(
        [
            *(3 * values for values in (cosines, of_message, cosines - cosines.max(), of_message - of_message.max())),
            *(overlap, overlap - overlap.max(), shared_topics.sum(axis=1), overlap * math.sqrt(said.message_changes)),
            shared_topics,
            [[*of_sentence, *_of_memory(old, said.prediction), *_of_words(said.claim, old.claim)] for old in known],
        ]
    )
    new, old_vectors = (scaled_vectors(calibration.as_default(some)) for some in (said.vector, vectors))
    return Inputs(measures.astype(np.float32), [_differences(said.claim, old.claim) for old in known], new, old_vectors)


def _of_memory(old: StoredFact, prediction: Prediction) -> list[float]:
    return [
        *(old.kind == kind for kind in KEPT_KINDS),
        *(trait in old.traits for trait in TRAITS),
        *(old.messages_ago == count for count in range(3)),
        prediction.probabilities.get(old.kind, 0),
        abs(("others" in old.traits) - prediction.probability("others")),
        old.core,
        not old.topics,
    ]


def _of_words(new: Claim, old: Claim) -> list[float]:
    openings = {word[:_OPENING] for word in old.distinct if word.isalpha()}
    shared = {word for word in new.distinct if word in old.distinct or word[:_OPENING] in openings}
    gained, lost = new.distinct - shared, old.distinct - new.distinct
    rarities = [list(map(rarity, part)) for part in (shared, gained, lost)]
    return [
        *(math.log1p(len(part)) for part in rarities),
        *(max(part, default=0) for part in rarities),
        sum(rarities[0]) / max(sum(rarities[0]) + sum(rarities[1]), 1e-6),
        sum(rarities[0]) / max(sum(rarities[0]) + sum(rarities[2]), 1e-6),
        not gained,
        not lost,
        new.stems[:1] == old.stems[:1],
        *_contrast(new.amounts, old.amounts),
        *_contrast(new.units, old.units),
        *_contrast(new.people, old.people),
        *_contrast(new.names, old.names),
        new.negated,
        new.negated != old.negated,
        new.cannot_repeat(old),
        # To an English embedder, any two texts in another language look alike.
        min(sum(not word.isascii() for word in claim.words) / len(claim.words or [""]) for claim in (new, old)),
    ]


def _contrast(new: frozenset[str], old: frozenset[str]) -> list[float]:
    return [bool(new & old), bool(new - old), bool(old - new), bool(new - old and old - new)]


def _differences(new: Claim, old: Claim) -> list[int]:
    """The hashed words in which the two differ, and those that they share."""
    gained, lost = new.distinct - old.distinct, old.distinct - new.distinct
    names = [
        *(f"new {word}" for word in set(new.words).difference(old.words)),
        *(f"old {word}" for word in set(old.words).difference(new.words)),
        *(f"both {word}" for word in set(new.words).intersection(old.words)),
    ]
    if len(gained) <= _FEW and len(lost) <= _FEW:  # one word in the place of another: "hate" and "loathe", or "love"
        names += [f"swap {min(a, b)} {max(a, b)}" for a in gained or [""] for b in lost or [""]] * 2
    return sorted(hashed(names, PAIR_BUCKETS))
