"""The comparer's inputs for a sentence and a memory, made from their vectors, words, topics and labels."""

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
# Texts get "swap" features only if each has at most this many words that the other lacks.
_MAX_SWAPPED = 3
# Words count as shared if this many first letters match, since "allergy" and "allergic" have different stems.
_PREFIX_LETTERS = 5
# The labels that relate a sentence to something said earlier.
_LINKING = ("changes", "ends", "corrects", "afterthought", "continues")
_SENTENCE_LABELS = (*KEPT_KINDS, *REQUESTS, *TRAITS, *_LINKING, "keep", "wide", "core")
_TOPIC_COLUMNS = {topic: place for place, topic in enumerate(TOPICS)}


class NewSentence(NamedTuple):
    """A new sentence, or the subject of a request to forget."""

    claim: Claim
    vector: Vectors
    prediction: Prediction
    passage_vector: Vectors
    """The vector of the sentence together with its neighbours in the message.

    One sentence often holds the new value, while another shows that it is new.
    """
    passage_change_probability: float
    """The highest probability of the label "changes" among those sentences."""


class StoredFact(NamedTuple):
    """A stored memory."""

    claim: Claim
    vector: Vectors
    kind: str
    topics: Sequence[str]
    traits: Sequence[str]
    core: float
    """How likely it is to be a central fact about the user, such as their name or job."""
    messages_ago: int | None = None
    """0 if it is from the sentence's own message, 1 or 2 from the speaker's last two; else None."""


class Inputs(NamedTuple):
    """The comparer's inputs. `new` is the sentence's vector, and every other field has a row for each memory."""

    measures: Vectors
    buckets: list[list[int]]
    new: Vectors
    old: Vectors


def inputs_of(sentence: NewSentence, memories: Sequence[StoredFact], calibration: Calibration) -> Inputs:
    vectors = np.array([old.vector for old in memories])
    cosines, passage_cosines = (
        calibration.calibrated(np.vecdot(vectors, v)) for v in (sentence.vector, sentence.passage_vector)
    )
    probabilities = sentence.prediction.probabilities
    sentence_topics = np.array([probabilities[label] for label in TOPIC_LABELS], np.float32)
    memory_topics = np.zeros((len(memories), len(TOPICS)), np.float32)
    for row, old in zip(memory_topics, memories, strict=True):
        for rank, topic in enumerate(old.topics):
            row[_TOPIC_COLUMNS[topic]] = 0.6 if rank else 1
    shared_topics = np.sqrt(sentence_topics) * memory_topics
    overlap = shared_topics.max(axis=1)
    sentence_features = [
        *(math.sqrt(probabilities[label]) for label in _SENTENCE_LABELS),
        math.sqrt(sentence.passage_change_probability),
        math.log1p(len(sentence.claim.distinct)),
        sentence_topics.max(),
    ]
    measures = np.column_stack(
        [
            *(
                3 * values
                for values in (
                    cosines,
                    passage_cosines,
                    cosines - cosines.max(),
                    passage_cosines - passage_cosines.max(),
                )
            ),
            *(
                overlap,
                overlap - overlap.max(),
                shared_topics.sum(axis=1),
                overlap * math.sqrt(sentence.passage_change_probability),
            ),
            shared_topics,
            [
                [
                    *sentence_features,
                    *_memory_features(old, sentence.prediction),
                    *_word_features(sentence.claim, old.claim),
                ]
                for old in memories
            ],
        ]
    )
    new, old_vectors = (scaled_vectors(calibration.as_default(unscaled)) for unscaled in (sentence.vector, vectors))
    return Inputs(
        measures.astype(np.float32), [_word_buckets(sentence.claim, old.claim) for old in memories], new, old_vectors
    )


def _memory_features(old: StoredFact, prediction: Prediction) -> list[float]:
    """Features of the memory's labels and age, and of how its labels agree with the sentence's."""
    return [
        *(old.kind == kind for kind in KEPT_KINDS),
        *(trait in old.traits for trait in TRAITS),
        *(old.messages_ago == count for count in range(3)),
        prediction.probabilities.get(old.kind, 0),
        abs(("others" in old.traits) - prediction.probability("others")),
        old.core,
        not old.topics,
    ]


def _word_features(new: Claim, old: Claim) -> list[float]:
    """Features of the words, amounts, people and names that the two texts share or differ in."""
    prefixes = {word[:_PREFIX_LETTERS] for word in old.distinct if word.isalpha()}
    shared = {word for word in new.distinct if word in old.distinct or word[:_PREFIX_LETTERS] in prefixes}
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
    """Four flags: the sets overlap, the new has extra items, the old has extra items, and both have extra items."""
    return [bool(new & old), bool(new - old), bool(old - new), bool(new - old and old - new)]


def _word_buckets(new: Claim, old: Claim) -> list[int]:
    """The hashed words in which the two differ, and those that they share."""
    gained, lost = new.distinct - old.distinct, old.distinct - new.distinct
    names = [
        *(f"new {word}" for word in set(new.words).difference(old.words)),
        *(f"old {word}" for word in set(old.words).difference(new.words)),
        *(f"both {word}" for word in set(new.words).intersection(old.words)),
    ]
    if len(gained) <= _MAX_SWAPPED and len(lost) <= _MAX_SWAPPED:  # such as "hate" replaced by "loathe" or "love"
        names += [f"swap {min(a, b)} {max(a, b)}" for a in gained or [""] for b in lost or [""]] * 2
    return sorted(hashed(names, PAIR_BUCKETS))
