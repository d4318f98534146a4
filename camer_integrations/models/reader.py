"""The reader: a small network that answers the questions in `labels.py` about each sentence of a message.

training/network.py fits it, and has the same computation in PyTorch.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from camer_integrations.errors import ModelError
from camer_integrations.models import features
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.cores import cores
from camer_integrations.models.embedders import Embedder, Vectors
from camer_integrations.models.features import Chat
from camer_integrations.models.labels import KEPT_KINDS, LABELS, QUESTIONS
from camer_integrations.models.shipped import Arrays, layer

_TEXTS_PER_PASS = 256  # sentences, so that a long message's token vectors are never all held at once
_TEXTS_PER_JOB = 16  # texts that a thread of `read_each` takes at a time
# The output layer has a column for each label. These are each question's number of columns and its first column.
MEMBERS = 2  # one network alone misreads a different few plain sentences after every fit
_QUESTION_SIZES = [len(labels) for labels in QUESTIONS]
_QUESTION_STARTS = np.cumsum([0, *_QUESTION_SIZES[:-1]])


def scaled_vectors(vectors: Vectors) -> Vectors:
    """Scale unit vectors up, so that their components are about as large as the network's other inputs."""
    return vectors * np.float32(10)


@dataclass(frozen=True, slots=True)
class Prediction:
    """How likely each label is for one sentence."""

    probabilities: Mapping[str, float]

    def probability(self, *labels: str) -> float:
        """The probability that any of the labels applies. They must be answers to the same question."""
        return min(sum(self.probabilities[label] for label in labels), 1.0)

    def likeliest(self, *labels: str) -> str:
        return max(labels, key=self.probabilities.__getitem__)

    @property
    def fact_probability(self) -> float:
        """The probability that the sentence states something worth keeping, if the words are the speaker's own."""
        return self.probability(*KEPT_KINDS)


class Encoded(NamedTuple):
    """A text and the embedder's output for it."""

    text: str
    vector: Vectors
    patterns: Vectors | None = None
    """For each member, the strongest match of each learned pattern among its tokens. None without token vectors."""


class Reader:
    """Averages the probabilities of its members: copies of one network that were fitted apart."""

    def __init__(self, members: Sequence[Arrays], embedder: Embedder, calibration: Calibration) -> None:
        if any(len(weights["answers.bias"]) != len(LABELS) for weights in members):
            raise ModelError("The reader was fitted on other labels than those in labels.py. Run scripts/fit-reader.")
        self._members, self._embedder, self._calibration = members, embedder, calibration
        self._no_patterns = np.zeros((len(members), len(members[0]["patterns.bias"])), np.float32)
        self._jobs_ahead: dict[str, Future[list[Encoded]]] = {}

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """Embed the texts, reusing any work that `working_ahead` has already started on them."""
        started = {text: job for text in texts if (job := self._jobs_ahead.get(text)) and not job.cancel()}
        others = iter(self._encode([text for text in texts if text not in started]))
        return [started[text].result()[0] if text in started else next(others) for text in texts]

    @contextmanager
    def working_ahead(self, texts: Iterable[str]) -> Iterator[None]:
        """Encode the texts on the other cores, so that `encode` finds them ready inside the `with` block."""
        threads = ThreadPoolExecutor(max(cores() - 1, 1))
        try:
            if self._embedder.gives_tokens and cores() > 1:  # other embedders may be unsafe in threads, or paid for
                self._jobs_ahead = {text: threads.submit(self._encode, [text]) for text in dict.fromkeys(texts)}
            yield
        finally:
            self._jobs_ahead = {}
            threads.shutdown(cancel_futures=True)

    def read_each(self, texts: Sequence[str]) -> Iterator[tuple[Encoded, Prediction]]:
        """Read each text without context, on every core. The caller may work on one result while the next are read."""

        def read(batch: Sequence[str]) -> list[tuple[Encoded, Prediction]]:
            encoded = (self.encode([text])[0] for text in batch)
            return [(sentence, self.read_alone(sentence)) for sentence in encoded]

        if len(texts) <= _TEXTS_PER_JOB or not self._embedder.gives_tokens:  # other embedders take batches
            yield from ((sentence, self.read_alone(sentence)) for sentence in self.encode(texts))
            return
        with ThreadPoolExecutor(cores()) as threads:
            jobs = (texts[start : start + _TEXTS_PER_JOB] for start in range(0, len(texts), _TEXTS_PER_JOB))
            for results in threads.map(read, jobs):
                yield from results

    def _encode(self, texts: Sequence[str]) -> list[Encoded]:
        distinct, found = list(dict.fromkeys(texts)), {}
        if not (self._embedder.gives_tokens and self._calibration.is_default):
            found = dict(zip(distinct, map(Encoded, distinct, self._embedder.embed(distinct)), strict=True))
            return [found[text] for text in texts]
        for start in range(0, len(distinct), _TEXTS_PER_PASS):
            batch = distinct[start : start + _TEXTS_PER_PASS]
            for text, vector, tokens in zip(batch, *self._embedder.embed_tokens(batch), strict=True):
                patterns = [layer(weights, "patterns", tokens).max(axis=0) for weights in self._members]
                found[text] = Encoded(text, vector, np.maximum(patterns, 0))
        return [found[text] for text in texts]

    def encode_query(self, text: str) -> Encoded:
        if self._embedder.gives_tokens:  # such a model embeds queries as it does texts
            return self.encode([text])[0]
        return Encoded(text, self._embedder.embed_query(text))

    def read_alone(self, sentence: Encoded) -> Prediction:
        return self.read([sentence], Chat())[0]

    def read(self, sentences: Sequence[Encoded], chat: Chat, new_lines: Sequence[bool] = ()) -> list[Prediction]:
        """Predict the labels of each sentence of one message, given the sentences around it and the chat before it."""
        if not sentences:
            return []
        texts = [sentence.text for sentence in sentences]
        patterns = np.array([self._no_patterns if one.patterns is None else one.patterns for one in sentences])
        inputs = _Inputs(
            scaled_vectors(self._calibration.as_default(np.array([sentence.vector for sentence in sentences]))),
            np.array(features.layout(texts, new_lines or [False] * len(texts), chat), np.float32),
            [features.sentence_buckets(text) for text in texts],
            features.chat_buckets(chat),
        )
        tables = [_run(weights, patterns[:, member], inputs) for member, weights in enumerate(self._members)]
        return [Prediction(dict(zip(LABELS, row, strict=True))) for row in np.mean(tables, axis=0).tolist()]


class _Inputs(NamedTuple):
    """What every member is given of one message. All but `chat_buckets` have a row for each sentence."""

    vectors: Vectors
    layout: Vectors
    buckets: list[list[int]]
    chat_buckets: list[int]


def _run(weights: Arrays, patterns: Vectors, inputs: _Inputs) -> NDArray[np.float64]:
    """One member's probabilities, with a row for each sentence and a column for each label."""
    vectors, layout, count = inputs.vectors, inputs.layout, len(inputs.vectors)
    parts: list[ArrayLike] = [patterns, vectors, [_embed_buckets(weights, some) for some in inputs.buckets], layout]
    alone = np.maximum(layer(weights, "sentence", np.concatenate(parts, axis=1)), 0)
    # A summary of each sentence, with a row of zeros at each end. Each sentence then sees the summaries of its two
    # neighbours, and the maximum over all the sentences before it and over all those after it.
    padded = np.zeros((count + 2, len(weights["summary.bias"])), np.float32)
    padded[1:-1] = np.maximum(layer(weights, "summary", alone), 0)
    all_before, all_after = np.maximum.accumulate(padded[:-2]), np.maximum.accumulate(padded[:1:-1])[::-1]
    context = padded[:-2], padded[2:], all_before, all_after, [_embed_buckets(weights, inputs.chat_buckets)] * count
    in_context = np.maximum(layer(weights, "message", np.concatenate([alone, *context, layout], axis=1)), 0)
    odds = np.exp(layer(weights, "answers", np.concatenate([alone, in_context, vectors], axis=1)).astype(np.float64))
    totals = 1 + np.add.reduceat(odds, _QUESTION_STARTS, axis=1)  # "none of these" has odds of 1
    table: NDArray[np.float64] = odds / totals.repeat(_QUESTION_SIZES, axis=1)
    return table


def _embed_buckets(weights: Arrays, buckets: list[int]) -> Vectors:
    """Sum the learned vectors of hashed features, and divide by the square root of their number."""
    summed: Vectors = weights["buckets.weight"].take(buckets, axis=0).astype(np.float32).sum(axis=0)
    return summed / np.float32(math.sqrt(len(buckets) or 1))
