"""Fit the reader, and judge it on runs that it has not seen."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from camer_integrations.models import features
from camer_integrations.models.labels import LABELS, QUESTIONS, VERDICTS
from camer_integrations.models.onnx import OnnxEncoder
from camer_integrations.models.reader import scaled_vectors
from training import network, noise
from training.examples import Example

_IN_SENTENCES, _IN_CHATS = 3, 12
_EPOCHS = 12
# For each written example: those mixed once and embedded, and those mixed anew in every epoch.
_JOINED, _TAKEN_BACK, _SPLICED, _REFRAMED = 0.3, 0.02, 0.4, 0.03


class Encodings(dict[str, network.Encoded]):
    def __init__(self) -> None:
        super().__init__()
        self.halves: Mapping[str, tuple[str, str]] = {}

    def __missing__(self, text: str) -> network.Encoded:
        """A run-on from its halves' tokens: nearly what the embedder would give, and quick enough to be always new."""
        first, second = (self[half] for half in self.halves[text])
        vector = first.vector * len(first.tokens) + second.vector * len(second.tokens)
        tokens = torch.cat([first.tokens[:-1], second.tokens[1:]])
        return network.Encoded(
            vector * first.vector.norm() / vector.norm(), tokens, torch.tensor(features.of_sentence(text))
        )

    def cover(self, examples: Iterable[Example]) -> None:
        texts = sorted({sentence.text for example in examples for sentence in example.sentences} - self.keys())
        encoder = OnnxEncoder()
        for start in range(0, len(texts), 2000):
            some = texts[start : start + 2000]
            for text, (vector, tokens) in zip(some, encoder.encode_tokens(some), strict=True):
                self[text] = network.Encoded(
                    torch.from_numpy(scaled_vectors(vector / np.linalg.norm(vector))),
                    torch.from_numpy(tokens).half(),
                    torch.tensor(features.of_sentence(text)),
                )


class Scored(NamedTuple):
    """For one verdict: each sentence's probability, and whether it is true."""

    probabilities: np.ndarray
    truth: np.ndarray


def fit(examples: Sequence[Example], encodings: Encodings) -> network.Network:
    chance = random.Random(0)
    typed = ((example, noise.retyped(example, random.Random(example.text))) for example in examples)
    styles = [(*pair, *map(noise.recontracted, pair)) for pair in typed]
    mixer = noise.Mixer([example for alike in styles for example in alike[:2]], chance)

    def mixed(make: Callable[[], Example], share: float) -> list[Example]:
        return [make() for _ in range(int(share * len(examples)))]

    embedded = mixed(mixer.joined, _JOINED) + mixed(mixer.taken_back, _TAKEN_BACK)
    chance.shuffle(embedded)
    encodings.cover([*embedded, *(example for alike in styles for example in alike)])
    encodings.halves, epochs = mixer.halves, []
    for epoch in range(_EPOCHS):
        anew = mixed(mixer.joined, _SPLICED) + mixed(mixer.reframed, _REFRAMED)
        epochs.append([mixer.placed(e) for e in (*map(chance.choice, styles), *embedded[epoch % 2 :: 2], *anew)])
    return network.train(epochs, encodings, _telling_buckets(examples))


def _telling_buckets(examples: Sequence[Example]) -> torch.Tensor:
    """A feature that few examples have only lets the network learn those by heart."""
    telling = torch.zeros(features.BUCKETS, dtype=torch.bool)
    for bags, least in (
        (
            (features.of_sentence(sentence.text) for example in examples for sentence in example.sentences),
            _IN_SENTENCES,
        ),
        ((features.of_chat(example.chat) for example in examples), _IN_CHATS),
    ):
        counts = Counter(bucket for bag in bags for bucket in set(bag))
        telling[[bucket for bucket, count in counts.items() if count >= least]] = True
    return telling


def scored(
    fitted: network.Network, examples: Sequence[Example], encodings: Encodings, with_tokens: bool = True
) -> dict[str, Scored]:
    encodings.cover(examples)
    table = network.probabilities(fitted, examples, encodings, with_tokens)
    given = [sentence.labels for example in examples for sentence in example.sentences]
    answers = network.targets(examples, {example.run for example in examples if "follows" in example.labels}).numpy()
    found = {}
    for verdict, labels in VERDICTS.items():
        columns = table[:, [LABELS.index(label) for label in labels]]
        truth = np.array([not said.isdisjoint(labels) for said in given])
        known = answers[:, next(i for i, own in enumerate(QUESTIONS.values()) if labels[0] in own)] >= 0
        found[verdict] = Scored(columns.sum(axis=1)[known], truth[known])
    return found
