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

_MIN_SENTENCES, _MIN_CHATS = 3, 12  # a hashed feature is learned only if it occurs in this many
_LAST_EPOCHS, _LAST_CHAT_SHARE = 4, 0.4  # for `fine_tune`: its epochs, and the share of chats/ that each uses
# Tasks and pasted or imagined text are drawn this many times in an epoch, since most written sentences state a fact and
# most real ones do not.
_NO_FACT_REPEATS = 2
_CROSSED_PERIOD = 3  # a crossed example is in every third epoch
_JOINED, _REFRAMED = 0.3, 0.03  # how many examples `noise.Mixer` makes in each way, per written example


class Encodings(dict[str, network.Encoded]):
    """A cache of encoded sentences, by their text."""

    def __init__(self) -> None:
        super().__init__()
        self.halves: Mapping[str, tuple[str, str]] = {}

    def __missing__(self, text: str) -> network.Encoded:
        """Approximate the encoding of a run-on sentence from those of its two halves.

        This is close to what the embedder would give, and so much faster that every epoch can have new run-ons.
        """
        first, second = (self[half] for half in self.halves[text])
        vector = first.vector * len(first.tokens) + second.vector * len(second.tokens)
        tokens = torch.cat([first.tokens[:-1], second.tokens[1:]])
        return network.Encoded(
            vector * first.vector.norm() / vector.norm(), tokens, torch.tensor(features.sentence_buckets(text))
        )

    def cover(self, examples: Iterable[Example]) -> None:
        """Encode those of the examples' sentences that are not in the cache yet."""
        texts = sorted({sentence.text for example in examples for sentence in example.sentences} - self.keys())
        encoder = OnnxEncoder()
        for start in range(0, len(texts), 2000):
            batch = texts[start : start + 2000]
            for text, (vector, tokens) in zip(batch, encoder.encode_tokens(batch), strict=True):
                self[text] = network.Encoded(
                    torch.from_numpy(scaled_vectors(vector / np.linalg.norm(vector))),
                    torch.from_numpy(tokens).half(),
                    torch.tensor(features.sentence_buckets(text)),
                )


def fit(
    examples: Sequence[Example], crossed: Sequence[Example], encodings: Encodings, count: int, seed: int = 0
) -> network.Network:
    """Fit a new reader for `count` epochs, and then fine-tune it."""
    torch.manual_seed(seed)
    fitted = network.Network(frequent_buckets([*examples, *crossed]))
    network.train(fitted, _build_epochs(examples, crossed, encodings, count, chat_share=1), encodings, speed=1)
    return fine_tune(fitted, examples, crossed, encodings)


def fine_tune(
    fitted: network.Network, examples: Sequence[Example], crossed: Sequence[Example], encodings: Encodings
) -> network.Network:
    """Train a few more epochs, more slowly and mostly on the lives.

    The chats leave many labels unknown, so while they are trained on, those labels' probabilities drift upwards.
    """
    return network.train(
        fitted, _build_epochs(examples, crossed, encodings, _LAST_EPOCHS, _LAST_CHAT_SHARE), encodings, speed=0.5
    )


def _build_epochs(
    examples: Sequence[Example], crossed: Sequence[Example], encodings: Encodings, count: int, chat_share: float
) -> list[list[Example]]:
    """Build `count` epochs, each of the written examples in a random style, some of `crossed`, and new mixes.

    `chat_share` is the share of the partly labelled examples to use. It also scales the number of mixes.
    """
    chance = random.Random(count)
    styles = [styles_of(example) for example in examples]
    crossed_styles = list(map(_one_style, crossed))
    mixer = noise.Mixer([example for variants in styles for example in variants[:2]], chance)

    def mixed(make: Callable[[], Example], share: float) -> list[Example]:
        return [make() for _ in range(int(share * chat_share * len(examples)))]

    without_facts = [variants for variants in styles if variants[0].labels <= {"task", "pasted", "imagined"}]
    encodings.halves, epochs = mixer.halves, []
    for epoch in range(count):
        written = [
            chance.choice(variants)
            for variants in styles
            if variants[0].is_fully_labelled or chance.random() < chat_share
        ]
        written += [chance.choice(variants) for variants in without_facts for _ in range(_NO_FACT_REPEATS - 1)]
        mixes = mixed(mixer.join_messages, _JOINED) + mixed(mixer.replace_framed_text, _REFRAMED)
        epochs.append(
            list(
                map(mixer.vary_context, [*written, *crossed_styles[epoch % _CROSSED_PERIOD :: _CROSSED_PERIOD], *mixes])
            )
        )
    return epochs


def every_style(examples: Sequence[Example], crossed: Sequence[Example]) -> list[Example]:
    """The examples in every style that `fit` may use, so that they can be encoded beforehand."""
    return [*(styled for example in examples for styled in styles_of(example)), *map(_one_style, crossed)]


def _one_style(example: Example) -> Example:
    return random.Random(example.text).choice(styles_of(example))


def styles_of(example: Example) -> list[Example]:
    """Four versions of the example: as written, retyped, and each of those with its contractions swapped."""
    typed = [example, noise.swap_typing_style(example, random.Random(example.text))]
    return [*typed, *map(noise.swap_contractions, typed)]


def frequent_buckets(examples: Sequence[Example]) -> torch.Tensor:
    """A mask of the hashed features that are frequent enough to learn. A rare one would only memorise its examples."""
    is_frequent = torch.zeros(features.BUCKETS, dtype=torch.bool)
    for bags, minimum in (
        (
            (features.sentence_buckets(sentence.text) for example in examples for sentence in example.sentences),
            _MIN_SENTENCES,
        ),
        ((features.chat_buckets(example.chat) for example in examples), _MIN_CHATS),
    ):
        counts = Counter(bucket for bag in bags for bucket in set(bag))
        is_frequent[[bucket for bucket, count in counts.items() if count >= minimum]] = True
    return is_frequent
