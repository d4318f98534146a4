"""Digests of the examples and features that the shipped weights were fitted on.

A test compares the stored digests with the current ones, so that stale weights are noticed.
"""

import hashlib
import json

import numpy as np

from camer_integrations.language.claims import claim_of
from camer_integrations.models import features, shipped
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.labels import LABELS, QUESTIONS, TOPICS
from camer_integrations.models.pair_features import NewSentence, StoredFact, inputs_of
from camer_integrations.models.reader import Prediction
from training.examples import FOLDER

PATH = shipped.FOLDER / "stamp.json"


def current() -> dict[str, str]:
    return {"examples": _digest(_examples()), "features": _digest(_features())}


def _examples() -> object:
    paths = sorted(FOLDER.rglob("*.txt"))
    return [(path.relative_to(FOLDER).as_posix(), path.read_text(encoding="utf-8")) for path in paths]


def _features() -> object:
    """The features of some sample sentences. The vectors are made up, since the embedder's vary with the processor."""
    texts, vector = shipped.samples()[::20], np.full(4, 0.5, np.float32)
    chat = features.Chat(texts[:3], texts[3])
    prediction = Prediction({label: place / len(LABELS) for place, label in enumerate(LABELS)})
    known = [
        StoredFact(claim_of(text), vector, "fact", TOPICS[n % 40 :][:2], (), 0.5, n % 4) for n, text in enumerate(texts)
    ]
    pairs = [
        inputs_of(NewSentence(old.claim, vector, prediction, vector, 0.5), known, Calibration({})) for old in known[:9]
    ]
    return [
        QUESTIONS,
        [features.sentence_buckets(text) for text in texts],
        features.chat_buckets(chat),
        features.layout(texts, [False] * len(texts), chat),
        [(inputs.measures.astype(np.float64).sum(axis=0).round(1).tolist(), inputs.buckets) for inputs in pairs],
    ]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
