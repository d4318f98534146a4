"""The reader in PyTorch, for fitting. `camer_integrations.models.reader` runs the same sums in NumPy."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from camer_integrations.language.words import FIRST_PERSON, words
from camer_integrations.models import features
from camer_integrations.models.labels import LABELS, NOT_OWN, QUESTIONS
from training.examples import Example, Sentence

_VECTOR, _PATTERNS, _BAG, _HIDDEN, _SUMMARY = 384, 192, 24, 192, 32
_LAYOUT = len(features.layout(["a"], [False], features.Chat())[0])
_BATCH, _SKIPPED = 64, -100


class Encoded(NamedTuple):
    """A sentence as the embedder and the hashing give it."""

    vector: Tensor
    tokens: Tensor
    buckets: Tensor


class Batch(NamedTuple):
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
        [torch.tensor(features.of_chat(example.chat), dtype=torch.long) for example in examples],
        [len(example.sentences) for example in examples],
    )


class Network(nn.Module):
    def __init__(self, learned_buckets: Tensor) -> None:
        super().__init__()
        self._learned_buckets = learned_buckets
        self.buckets = nn.EmbeddingBag(features.BUCKETS, _BAG, mode="sum", sparse=True)
        nn.init.zeros_(self.buckets.weight)  # a feature that no example has then counts for nothing
        self.patterns = nn.Linear(_VECTOR, _PATTERNS)
        self.sentence = nn.Linear(_PATTERNS + _VECTOR + _BAG + _LAYOUT, _HIDDEN)
        self.summary = nn.Linear(_HIDDEN, _SUMMARY)
        self.message = nn.Linear(_HIDDEN + 3 * _SUMMARY + _BAG + _LAYOUT, _HIDDEN)
        self.answers = nn.Linear(2 * _HIDDEN, len(LABELS))

    def forward(self, batch: Batch, with_tokens: bool = True) -> Tensor:
        def drop(values: Tensor, share: float) -> Tensor:
            return functional.dropout(values, share, self.training)

        def drop_rows(values: Tensor, share: float) -> Tensor:
            return values * (torch.rand(len(values), 1) >= share) if self.training else values

        owners = torch.repeat_interleave(torch.tensor([len(s.tokens) for s in batch.sentences]))
        found = drop_rows(self.patterns(torch.cat([s.tokens for s in batch.sentences]).float()), 0.1)
        patterns = torch.zeros(len(batch.sentences), _PATTERNS).scatter_reduce(
            0, owners[:, None].expand_as(found), found, "amax"
        )
        parts = [
            drop_rows(drop(patterns, 0.3), 0.2) * with_tokens,  # other embedders give no token vectors
            drop_rows(drop(torch.stack([s.vector for s in batch.sentences]), 0.3), 0.1),
            drop_rows(self._bags([s.buckets for s in batch.sentences]), 0.3),
            batch.layout,
        ]
        own = drop(self.sentence(torch.cat(parts, 1)).relu(), 0.2)
        summaries = pad_sequence(
            list(torch.split_with_sizes(self.summary(own).relu(), batch.lengths)), batch_first=True
        )
        padded = functional.pad(summaries, (0, 0, 1, 1))
        around = torch.cat([padded[:, :-2], padded[:, 2:], padded[:, :-2].cummax(1).values], 2)
        lengths = torch.tensor(batch.lengths)
        around = around[torch.arange(summaries.shape[1]) < lengths[:, None]]
        chats = drop_rows(self._bags(batch.chats), 0.1).repeat_interleave(lengths, 0)
        placed = drop(self.message(torch.cat([own, around, chats, batch.layout], 1)).relu(), 0.2)
        logits: Tensor = self.answers(torch.cat([own, placed], 1))
        return logits

    def _bags(self, bags: list[Tensor]) -> Tensor:
        sizes = torch.tensor([len(bag) for bag in bags])
        scales = functional.dropout(sizes.float().rsqrt().repeat_interleave(sizes), 0.35, self.training)
        flat = torch.cat(bags)
        summed: Tensor = self.buckets(flat, sizes.cumsum(0) - sizes, scales * self._learned_buckets[flat])
        return summed


def by_question(logits: Tensor) -> list[Tensor]:
    """Each question's logits, after a zero for the answer "none of these"."""
    return [functional.pad(part, (1, 0)) for part in logits.split_with_sizes(list(map(len, QUESTIONS.values())), 1)]


def targets(examples: Sequence[Example], marks_follow_ups: set[str]) -> Tensor:
    """For each sentence and question, the place of the right answer, or `_SKIPPED` if the labels do not give it."""

    def answer(question: str, sentence: Sentence, run: str) -> int:
        # What a pasted or acted "I" would tell, were it the speaker's, is not labelled. Counting it as nothing would
        # teach the reader to doubt every plain statement.
        is_borrowed = not (sentence.labels.isdisjoint(NOT_OWN) or FIRST_PERSON.isdisjoint(words(sentence.text)[:3]))
        if (question in ("kind", "attribute") and is_borrowed) or (
            question == "follow-up" and run not in marks_follow_ups
        ):
            return _SKIPPED
        return max((place for place, label in enumerate(QUESTIONS[question], 1) if label in sentence.labels), default=0)

    return torch.tensor([[answer(q, s, e.run) for q in QUESTIONS] for e in examples for s in e.sentences])


def train(epochs: Sequence[Sequence[Example]], encoded: Mapping[str, Encoded], buckets: Tensor) -> Network:
    torch.manual_seed(0)
    network, chance = Network(buckets), random.Random(0)
    marks_follow_ups = {example.run for example in epochs[0] if "follows" in example.labels}
    dense = [value for name, value in network.named_parameters() if not name.startswith("buckets")]
    optimisers = [
        torch.optim.AdamW(dense, 2e-3, weight_decay=0.1),
        torch.optim.SparseAdam([network.buckets.weight], 8e-3),
    ]
    steps = sum(-(-len(epoch) // _BATCH) for epoch in epochs)
    schedules = [torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps) for optimiser in optimisers]
    for epoch in epochs:
        order = chance.sample(list(epoch), len(epoch))
        for start in range(0, len(order), _BATCH):
            examples = order[start : start + _BATCH]
            logits, right = by_question(network(batch_of(examples, encoded))), targets(examples, marks_follow_ups)
            losses = [functional.cross_entropy(part, right[:, i], reduction="sum") for i, part in enumerate(logits)]
            # Whether it tells anything matters more than which kind it tells.
            tells = functional.binary_cross_entropy_with_logits(
                logits[0][:, 1:].logsumexp(1), (right[:, 0] > 0).float(), (right[:, 0] >= 0).float(), reduction="sum"
            )
            torch.autograd.backward((sum(losses) + tells) / len(right))
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
    return network.eval()


def probabilities(
    network: Network, examples: Sequence[Example], encoded: Mapping[str, Encoded], with_tokens: bool = True
) -> np.ndarray:
    """A row for each sentence, and a column for each of `LABELS`."""
    with torch.no_grad():
        batches = (batch_of(examples[start : start + 256], encoded) for start in range(0, len(examples), 256))
        logits = torch.cat([network(batch, with_tokens) for batch in batches])
    return torch.cat([part.softmax(1)[:, 1:] for part in by_question(logits)], 1).numpy()
