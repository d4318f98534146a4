"""The reader in PyTorch, for fitting. `camer_integrations.models.reader` does the same computation in NumPy."""

import random
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from camer_integrations.bench.lives.files import Sentence
from camer_integrations.language.words import FIRST_PERSON, words
from camer_integrations.models import features
from camer_integrations.models.labels import KEPT_KINDS, LABELS, NOT_OWN, QUESTIONS, TOPIC_LABELS
from training.examples import Example

_VECTOR, _PATTERNS, _BAG, _HIDDEN, _SUMMARY = 384, 256, 24, 256, 48
_LAYOUT = len(features.layout(["a"], [False], features.Chat())[0])
_BATCH = 128
_TOPIC_WEIGHT = 0.6  # of each topic in the loss: there are many topics, and they must not outweigh the other labels

# A question is a group of labels of which at most one applies. `_ANSWER_COLUMNS` has a row for each question, with the
# columns of its logits: first "none of these", then its labels, and then `_IMPOSSIBLE` as padding. `by_question`
# appends those two extra columns to the logits.
_NONE, _IMPOSSIBLE, _WIDTH = len(LABELS), len(LABELS) + 1, 1 + max(map(len, QUESTIONS))
_ANSWER_COLUMNS = torch.tensor([[_NONE, *map(LABELS.index, q), *[_IMPOSSIBLE] * _WIDTH][:_WIDTH] for q in QUESTIONS])
_QUESTION_WEIGHTS = torch.tensor([_TOPIC_WEIGHT if question[0] in TOPIC_LABELS else 1.0 for question in QUESTIONS])


class Encoded(NamedTuple):
    """A sentence's embedding, its token vectors, and its hashed features."""

    vector: Tensor
    tokens: Tensor
    buckets: Tensor


class Batch(NamedTuple):
    """Several messages. `sentences` and `layout` have an item per sentence, and the others one per message."""

    sentences: list[Encoded]
    layout: Tensor
    chats: list[Tensor]
    lengths: list[int]


def batch_of(examples: Sequence[Example], encoded: Mapping[str, Encoded]) -> Batch:
    layouts = (
        features.layout([s.text for s in e.sentences], [s.new_line for s in e.sentences], e.chat) for e in examples
    )
    return Batch(
        [encoded[sentence.text] for example in examples for sentence in example.sentences],
        torch.tensor([row for rows in layouts for row in rows]),
        [torch.tensor(features.chat_buckets(example.chat), dtype=torch.long) for example in examples],
        [len(example.sentences) for example in examples],
    )


class Network(nn.Module):
    def __init__(self, learned_buckets: Tensor) -> None:
        """`learned_buckets` is a mask over the hashed features. Those that it leaves out are ignored."""
        super().__init__()
        self._learned_buckets = learned_buckets
        self.buckets = nn.EmbeddingBag(features.BUCKETS, _BAG, mode="sum", sparse=True)
        nn.init.zeros_(self.buckets.weight)  # a feature that no example has then counts for nothing
        self.patterns = nn.Linear(_VECTOR, _PATTERNS)
        self.sentence = nn.Linear(_PATTERNS + _VECTOR + _BAG + _LAYOUT, _HIDDEN)
        self.summary = nn.Linear(_HIDDEN, _SUMMARY)
        self.message = nn.Linear(_HIDDEN + 4 * _SUMMARY + _BAG + _LAYOUT, _HIDDEN)
        self.answers = nn.Linear(2 * _HIDDEN + _VECTOR, len(LABELS))
        nn.init.constant_(self.answers.bias, -3)  # most labels are rare

    def forward(self, batch: Batch) -> Tensor:
        def drop(values: Tensor, share: float) -> Tensor:
            return functional.dropout(values, share, self.training)

        def drop_rows(values: Tensor, share: float) -> Tensor:
            return values * (torch.rand(len(values), 1) >= share) if self.training else values

        vectors = torch.stack([sentence.vector for sentence in batch.sentences])
        parts = [
            drop_rows(drop(self._patterns(batch.sentences), 0.3), 0.15),  # other embedders give no token vectors
            drop_rows(drop(vectors, 0.3), 0.1),
            drop_rows(self._bags([sentence.buckets for sentence in batch.sentences]), 0.3),
            batch.layout,
        ]
        alone = drop(self.sentence(torch.cat(parts, 1)).relu(), 0.2)
        summaries = pad_sequence(
            list(torch.split_with_sizes(self.summary(alone).relu(), batch.lengths)), batch_first=True
        )
        padded = functional.pad(summaries, (0, 0, 1, 1))
        before, after = padded[:, :-2], padded[:, 2:]
        # A sentence's context: the previous sentence, the next, and the maxima over all earlier and all later ones.
        around = torch.cat([before, after, before.cummax(1).values, after.flip(1).cummax(1).values.flip(1)], 2)
        lengths = torch.tensor(batch.lengths)
        around = around[torch.arange(summaries.shape[1]) < lengths[:, None]]
        chats = drop_rows(self._bags(batch.chats), 0.1).repeat_interleave(lengths, 0)
        in_context = drop(self.message(torch.cat([alone, around, chats, batch.layout], 1)).relu(), 0.2)
        logits: Tensor = self.answers(torch.cat([alone, in_context, drop(vectors, 0.3)], 1))
        return logits

    def _patterns(self, sentences: list[Encoded]) -> Tensor:
        """The strongest match of each pattern among a sentence's tokens."""
        sizes = torch.tensor([len(sentence.tokens) for sentence in sentences])
        found = self.patterns(torch.cat([sentence.tokens for sentence in sentences]).float())
        if self.training:
            found = found * (torch.rand(len(found), 1) >= 0.07)
        return functional.embedding_bag(torch.arange(len(found)), found, sizes.cumsum(0) - sizes, mode="max").relu()

    def _bags(self, bags: list[Tensor]) -> Tensor:
        """For each bag of hashed features, the sum of their embeddings, divided by the square root of its size."""
        sizes = torch.tensor([len(bag) for bag in bags])
        scales = functional.dropout(sizes.float().rsqrt().repeat_interleave(sizes), 0.35, self.training)
        flat = torch.cat(bags)
        summed: Tensor = self.buckets(flat, sizes.cumsum(0) - sizes, scales * self._learned_buckets[flat])
        return summed


def by_question(logits: Tensor) -> Tensor:
    """Group each sentence's logits by question, as in `_ANSWER_COLUMNS`. "None of these" has a logit of zero."""
    return functional.pad(functional.pad(logits, (0, 1)), (0, 1), value=-1e4)[:, _ANSWER_COLUMNS]


def right_answers(example: Example, sentence: Sentence) -> Tensor:
    """A mask of the answers that agree with the sentence's labels. Where a label is unknown, several answers do."""
    unmarked = example.unmarked(sentence)
    # A pasted or role-played "I have bred alpacas" is labelled with no kind or topic, though it reads like a fact.
    # Treat those labels as unknown: training them as absent would teach the reader to doubt every plain statement.
    if not (sentence.labels.isdisjoint(NOT_OWN) or FIRST_PERSON.isdisjoint(words(sentence.text)[:3])):
        unmarked |= {*KEPT_KINDS, *TOPIC_LABELS, "core"}
    if sentence.labels & {"private", "secret"}:  # it is never stored, so writers seldom label its kind or topic
        unmarked |= {*KEPT_KINDS, *TOPIC_LABELS, "core"}
    return _allowed_answers(sentence.labels, unmarked)


@cache
def _allowed_answers(labels: frozenset[str], unmarked: frozenset[str]) -> Tensor:
    given, possible = (
        torch.tensor([*(label in group for label in LABELS), False, False]) for group in (labels, unmarked)
    )
    possible[_NONE] = True
    is_answered = given[_ANSWER_COLUMNS].any(1, keepdim=True)
    if "forget-last" in labels and "private" in unmarked:  # the writers of chats/ used "forget-last" for both
        given[LABELS.index("private")] = True
    return torch.where(is_answered, given[_ANSWER_COLUMNS], possible[_ANSWER_COLUMNS])


def _loss(logits: Tensor, right: Tensor) -> Tensor:
    def cost(answers: Tensor, allowed: Tensor) -> Tensor:
        return answers.logsumexp(-1) - answers.masked_fill(~allowed, -1e4).logsumexp(-1)

    answers = by_question(logits)
    # Whether a sentence is worth keeping matters more than its kind. So the first question, on `KEPT_KINDS`, is
    # scored a second time, with any kind accepted in place of the right one.
    right_if_any_kind = right[:, 0].clone()
    right_if_any_kind[:, 1:] = right[:, 0, 1:].any(1, keepdim=True)
    return (cost(answers, right) @ _QUESTION_WEIGHTS + cost(answers[:, 0], right_if_any_kind)).mean()


def train(
    network: Network, epochs: Sequence[Sequence[Example]], encoded: Mapping[str, Encoded], speed: float
) -> Network:
    """Train the network. `epochs` has the examples for each epoch, and `speed` scales the learning rates."""
    chance = random.Random(0)
    network.train()
    dense = [value for name, value in network.named_parameters() if not name.startswith("buckets")]
    optimisers = [
        torch.optim.AdamW(dense, 2.5e-3 * speed, weight_decay=0.1, fused=True),
        torch.optim.SparseAdam([network.buckets.weight], 8e-3 * speed),
    ]
    steps = sum(-(-len(epoch) // _BATCH) for epoch in epochs)
    schedules = [torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps) for optimiser in optimisers]
    for epoch in epochs:
        order = chance.sample(list(epoch), len(epoch))
        for start in range(0, len(order), _BATCH):
            examples = order[start : start + _BATCH]
            right = torch.stack([right_answers(e, sentence) for e in examples for sentence in e.sentences])
            torch.autograd.backward(_loss(network(batch_of(examples, encoded)), right))
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
    return network.eval()


def probabilities(network: Network, examples: Sequence[Example], encoded: Mapping[str, Encoded]) -> np.ndarray:
    """A row for each sentence, and a column for each of `LABELS`."""
    with torch.no_grad():
        batches = (batch_of(examples[start : start + 256], encoded) for start in range(0, len(examples), 256))
        logits = torch.cat([network(batch) for batch in batches])
    return by_question(logits).softmax(-1)[:, _ANSWER_COLUMNS < _NONE].numpy()
