"""Fit the classifier's arrays for one embedder, from the example sentences."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from camer_integrations.language.claims import about
from camer_integrations.models import examples
from camer_integrations.models.embedders import Embedder, Vectors
from camer_integrations.models.features import strength, surface_features

Arrays = dict[str, NDArray[Any]]

VERSION = 2  # raise it when the features or the fitting change, so that caches are refitted
_STEPS, _STEP_SIZE = 100, 0.1
_LANGUAGE_AXES = 24


def fit(embedder: Embedder) -> Arrays:
    kinds, attributes, needs = examples.kind_examples(), examples.attribute_examples(), examples.need_examples()
    texts = list(dict.fromkeys(text for text, _ in kinds + attributes))
    attributes = [example for example in attributes if not about(example[0])]  # a rule sets a sister's city aside
    vectors = embedder.embed(texts)
    row_of = {text: row for row, text in enumerate(texts)}

    # Embedders differ in where their vectors lie and how far they spread; the classifier sees them alike.
    centre = vectors.mean(axis=0)
    spread = max(float(np.linalg.norm(vectors - centre, axis=1).mean()), 1e-6)
    vocabulary, surface = _surface(texts)
    design = np.hstack([vectors - centre, surface, np.ones((len(texts), 1), np.float32)])

    def head(
        labelled: list[examples.Labelled], labels: Sequence[str], gain: float, strengths: list[float], penalty: float
    ) -> Vectors:
        """The larger a column's scale, the less the penalty holds its weight back."""
        scales = np.array([*[gain / spread] * len(centre), *strengths, 1], np.float32)
        allowed = np.array([[label in possible for label in labels] for _, possible in labelled])
        rows = design[[row_of[text] for text, _ in labelled]]
        rows *= scales
        return _logistic_regression(rows, allowed, penalty) * scales[:, None]

    attribute_names = sorted({name for _, names in attributes for name in names})
    heads = [  # a kind shows in the grammar as much as in the topic; an attribute is a topic
        head(kinds, examples.KINDS, gain=3, strengths=list(map(strength, vocabulary)), penalty=1.5),
        head(attributes, attribute_names, gain=8, strengths=[1.0] * len(vocabulary), penalty=1.0),
    ]
    requests, statements = (vectors[[row_of[pair[side]] for pair in needs]] for side in (0, 1))
    return {
        "probe": embedder.identity.probe,
        "centre": centre,
        "vocabulary": np.array(vocabulary),
        "attributes": np.array(attribute_names),
        "weights": np.hstack(heads),
        "anchors": _anchors(requests, statements),
        "requests": requests,
        "needs": statements - statements.mean(axis=0),
        "health": vectors[[row_of[text] for text, labels in kinds if labels == ("health",)]].mean(axis=0) - centre,
        "language_axes": _language_axes(vectors[[row_of[text] for text in examples.foreign_examples()]], statements),
    }


def _surface(texts: list[str]) -> tuple[list[str], Vectors]:
    """The features that occur often enough to learn from, and which texts have them."""
    features = [surface_features(text) for text in texts]
    vocabulary = sorted(name for name, count in Counter(f for found in features for f in found).items() if count > 3)
    column_of = {name: column for column, name in enumerate(vocabulary)}
    present = np.zeros((len(texts), len(vocabulary)), np.float32)
    for row, found in enumerate(features):
        present[row, [column_of[name] for name in found if name in column_of]] = 1
    return vocabulary, present


def _logistic_regression(rows: Vectors, allowed: NDArray[np.bool_], penalty: float) -> Vectors:
    """Multinomial, by Adam, which needs no step size for each embedder. An example may allow several labels."""
    weights = mean = square = np.zeros((rows.shape[1], allowed.shape[1]), np.float32)
    for step in range(1, _STEPS + 1):
        logits = rows @ weights
        errors = softmax(logits) - softmax(np.where(allowed, logits, -np.inf))
        gradient = rows.T @ errors + penalty * weights
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        weights = weights - _STEP_SIZE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return weights


def softmax(logits: Vectors) -> Vectors:
    powers: Vectors = np.exp(logits - logits.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def _language_axes(foreign: Vectors, english: Vectors) -> Vectors:
    """The directions that tell only a text's language. An embedder that reads those languages has none."""
    axes: Vectors = np.linalg.svd(foreign, full_matrices=False)[2][:_LANGUAGE_AXES]
    foreign_energy, english_energy = (((rows @ axes.T) ** 2).mean(axis=0) for rows in (foreign, english))
    telling: Vectors = axes[foreign_energy > 4 * english_energy]
    return telling


def _anchors(requests: Vectors, statements: Vectors) -> NDArray[np.float64]:
    """This embedder's typical cosine for unrelated texts, and for a request and the statement nearest to it."""
    cosines = requests @ statements.T
    return np.array([np.median(cosines), np.median(cosines.max(axis=1))], np.float64)
