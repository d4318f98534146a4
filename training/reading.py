"""Fit the reader."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import torch

from camer_integrations.models import features
from camer_integrations.models.onnx import OnnxEncoder
from camer_integrations.models.reader import scaled_vectors
from training import network, noise
from training.examples import Example

_IN_SENTENCES, _IN_CHATS = 3, 12
_LAST_EPOCHS, _OF_CHATS_AT_LAST = 4, 0.4
_NOTHING_TOLD = 2  # times an epoch: most written sentences tell something, and most real ones do not
_TURNS = 3  # a crossed example is in every third epoch
_JOINED, _REFRAMED = 0.3, 0.03  # for each written example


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


def fit(examples: Sequence[Example], crossed: Sequence[Example], encodings: Encodings, count: int) -> network.Network:
    torch.manual_seed(0)
    fitted = network.Network(telling_buckets([*examples, *crossed]))
    network.train(fitted, _epochs(examples, crossed, encodings, count, of_chats=1), encodings, speed=1)
    return finish(fitted, examples, crossed, encodings)


def finish(
    fitted: network.Network, examples: Sequence[Example], crossed: Sequence[Example], encodings: Encodings
) -> network.Network:
    """The last epochs are mostly of the lives. The chats leave many labels open, and those drift upwards."""
    return network.train(
        fitted, _epochs(examples, crossed, encodings, _LAST_EPOCHS, _OF_CHATS_AT_LAST), encodings, speed=0.5
    )


def _epochs(
    examples: Sequence[Example], crossed: Sequence[Example], encodings: Encodings, count: int, of_chats: float
) -> list[list[Example]]:
    """Each has the written examples in one of their styles, some of those `crossed`, and new mixes."""
    chance = random.Random(count)
    styles = [styles_of(example) for example in examples]
    crossed_styles = list(map(_one_style, crossed))
    mixer = noise.Mixer([example for alike in styles for example in alike[:2]], chance)

    def mixed(make: Callable[[], Example], share: float) -> list[Example]:
        return [make() for _ in range(int(share * of_chats * len(examples)))]

    idle = [alike for alike in styles if alike[0].labels <= {"task", "pasted", "imagined"}]
    encodings.halves, epochs = mixer.halves, []
    for epoch in range(count):
        written = [chance.choice(alike) for alike in styles if alike[0].is_fully_labelled or chance.random() < of_chats]
        written += [chance.choice(alike) for alike in idle for _ in range(_NOTHING_TOLD - 1)]
        anew = mixed(mixer.joined, _JOINED) + mixed(mixer.reframed, _REFRAMED)
        epochs.append(list(map(mixer.placed, [*written, *crossed_styles[epoch % _TURNS :: _TURNS], *anew])))
    return epochs


def every_style(examples: Sequence[Example], crossed: Sequence[Example]) -> list[Example]:
    """All that `fit` needs embedded."""
    return [*(styled for example in examples for styled in styles_of(example)), *map(_one_style, crossed)]


def _one_style(example: Example) -> Example:
    return random.Random(example.text).choice(styles_of(example))


def styles_of(example: Example) -> list[Example]:
    typed = [example, noise.retyped(example, random.Random(example.text))]
    return [*typed, *map(noise.recontracted, typed)]


def telling_buckets(examples: Sequence[Example]) -> torch.Tensor:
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
