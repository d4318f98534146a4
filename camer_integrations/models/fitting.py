"""Fit the classifier's arrays for one embedder, from the example sentences."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camer_integrations.models import examples
from camer_integrations.models.embedders import Embedder, Vectors
from camer_integrations.models.features import surface_features

Arrays = dict[str, NDArray[Any]]

VERSION = 1  # raise it when the features or the fitting change, so that caches are refitted
_STEPS = 250
_EMBEDDING_GAIN = 3.0
_PENALTY = 0.5
_NEED_PENALTY = 1.0


def fit(embedder: Embedder) -> Arrays:
    kinds, attributes, needs = examples.kind_examples(), examples.attribute_examples(), examples.need_examples()
    texts = list(dict.fromkeys([text for text, _ in kinds + attributes] + [statement for _, statement in needs]))
    vectors = embedder.embed(texts)
    row_of = {text: row for row, text in enumerate(texts)}

    # Embedders differ in where their vectors lie and how far they spread; the classifier sees them alike.
    centre = vectors.mean(axis=0)
    gain = _EMBEDDING_GAIN / np.linalg.norm(vectors - centre, axis=1).mean()
    features = [surface_features(text) for text in texts]
    vocabulary = sorted(name for name, count in Counter(f for found in features for f in found).items() if count > 2)
    column_of = {name: column for column, name in enumerate(vocabulary)}
    surface = np.zeros((len(texts), len(vocabulary)), np.float32)
    for row, found in enumerate(features):
        surface[row, [column_of[name] for name in found if name in column_of]] = 1
    design = np.hstack([(vectors - centre) * gain, surface, np.ones((len(texts), 1), np.float32)])

    def head(labelled: list[tuple[str, str]], labels: list[str]) -> Vectors:
        rows = design[[row_of[text] for text, _ in labelled]]
        return _logistic_regression(rows, np.array([labels.index(label) for _, label in labelled]))

    attribute_names = sorted({attribute for _, attribute in attributes})
    requests, statements = (vectors[[row_of[pair[side]] for pair in needs]] for side in (0, 1))
    return {
        "probe": embedder.identity.probe,
        "centre": centre,
        "gain": np.array(gain),
        "vocabulary": np.array(vocabulary),
        "attributes": np.array(attribute_names),
        "weights": np.hstack([head(kinds, list(examples.KINDS)), head(attributes, attribute_names)]),
        "anchors": _anchors(requests, statements),
        "requests": requests,
        "needs": statements - statements.mean(axis=0),
    }


def _logistic_regression(rows: Vectors, labels: NDArray[np.intp]) -> Vectors:
    """Multinomial, with an L2 penalty, by gradient descent with Nesterov's momentum."""
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    weights = ahead = np.zeros((rows.shape[1], targets.shape[1]), np.float32)
    for step in range(_STEPS):
        gradient = (rows.T @ (softmax(rows @ ahead) - targets) + _PENALTY * ahead) / len(rows)
        previous, weights = weights, ahead - gradient
        ahead = weights + step / (step + 3) * (weights - previous)
    return weights


def softmax(logits: Vectors) -> Vectors:
    powers: Vectors = np.exp(logits - logits.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def _anchors(requests: Vectors, statements: Vectors) -> NDArray[np.float64]:
    """This embedder's typical cosine for unrelated texts, and for a request and the statement nearest to it."""
    cosines = requests @ statements.T
    return np.array([np.median(cosines), np.median(cosines.max(axis=1))], np.float64)
