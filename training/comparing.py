"""Fit the comparer's two networks. `camer_integrations.models.comparer` does the same computation in NumPy."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from camer_integrations.language.words import content_stems
from camer_integrations.models.calibration import Calibration
from camer_integrations.models.pair_features import PAIR_BUCKETS, inputs_of
from camer_integrations.models.shipped import Arrays
from training.examples import Example
from training.mining import Case

_VECTOR, _PROJECTION, _BAG, _HIDDEN = 384, 64, 8, 64
_EPOCHS, _BATCH = 6, 64
_UNKNOWN = -100  # the target that PyTorch's `cross_entropy` ignores


class Tensors(NamedTuple):
    """The inputs and right answers of one case, or of several concatenated.

    Each field has a row for each memory, except `buckets`. That holds the hashed words of all the memories end to end,
    and `bag_sizes` says how many belong to each.
    """

    measures: Tensor
    buckets: Tensor
    bag_sizes: Tensor
    new: Tensor
    old: Tensor
    answers: Tensor


def tensors_of(case: Case, answers: Sequence[str], calibration: Calibration) -> Tensors:
    assert case.said
    inputs = inputs_of(case.said, case.known, calibration)
    return Tensors(
        torch.from_numpy(inputs.measures),
        torch.tensor([bucket for bag in inputs.buckets for bucket in bag], dtype=torch.long),
        torch.tensor(list(map(len, inputs.buckets))),
        torch.from_numpy(inputs.new).expand(len(case.known), -1),
        torch.from_numpy(inputs.old),
        torch.tensor([answers.index(link) if link else _UNKNOWN for link in case.links]),
    )


class Network(nn.Module):
    def __init__(self, measures: int, answers: int) -> None:
        super().__init__()
        self.differences = nn.EmbeddingBag(PAIR_BUCKETS, _BAG, mode="sum", sparse=True)
        nn.init.zeros_(self.differences.weight)
        self.new, self.old = nn.Linear(_VECTOR, _PROJECTION), nn.Linear(_VECTOR, _PROJECTION)
        self.old.load_state_dict(self.new.state_dict())  # so that their product starts as a measure of similarity
        self.pair = nn.Linear(measures + _BAG + _PROJECTION, _HIDDEN)
        self.among = nn.Linear(2 * _HIDDEN, _HIDDEN)
        self.out = nn.Linear(_HIDDEN, answers - 1)
        nn.init.constant_(self.out.bias, -3)

    def forward(self, cases: Sequence[Tensors]) -> Tensor:
        """For each memory of each case, the logits of the answers. That of the first answer, "adds", is always zero."""

        def drop(values: Tensor, share: float) -> Tensor:
            return functional.dropout(values, share, self.training)

        joined = Tensors(*map(torch.cat, zip(*cases, strict=True)))
        bucket_weights = drop(torch.ones(len(joined.buckets)), 0.5)
        bags = self.differences(joined.buckets, joined.bag_sizes.cumsum(0) - joined.bag_sizes, bucket_weights)
        similarity = self.new(drop(joined.new, 0.4)) * self.old(drop(joined.old, 0.4))
        pair_states = drop(self.pair(torch.cat([joined.measures, bags, drop(similarity, 0.3)], 1)).relu(), 0.1)
        sizes = torch.tensor([len(case.answers) for case in cases])
        # Each memory is judged beside the maximum over its case's memories, since a sentence seldom changes several.
        rivals = functional.embedding_bag(
            torch.arange(len(pair_states)), pair_states, sizes.cumsum(0) - sizes, mode="max"
        )
        hidden = self.among(torch.cat([pair_states, rivals.repeat_interleave(sizes, 0)], 1)).relu()
        return functional.pad(self.out(hidden), (1, 0))


def fit(cases: Sequence[Tensors], answers: int, seed: int) -> Arrays:
    torch.manual_seed(seed)
    network, chance = Network(cases[0].measures.shape[1], answers), random.Random(seed)
    projections = [network.new.weight, network.old.weight]
    others = [*network.pair.parameters(), *network.among.parameters(), *network.out.parameters()]
    groups = [{"params": projections, "weight_decay": 1.0}, {"params": others, "weight_decay": 0.03}]
    optimisers = [
        torch.optim.AdamW(groups, 3e-3, fused=True),
        torch.optim.SparseAdam([network.differences.weight], 5e-4),
    ]
    steps = _EPOCHS * -(-len(cases) // _BATCH)
    schedules = [torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps) for optimiser in optimisers]
    for _ in range(_EPOCHS):
        order = chance.sample(list(cases), len(cases))
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            loss = functional.cross_entropy(
                network(batch), torch.cat([case.answers for case in batch]), reduction="sum"
            )
            torch.autograd.backward(loss / len(batch))
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
    return {name: value.numpy() for name, value in network.state_dict().items()}


def fit_linear(inputs: np.ndarray, answers: Sequence[int], start: np.ndarray) -> Arrays:
    """Fit a small linear layer that turns logits into calibrated probabilities. A penalty keeps it near `start`."""
    initial, rows, targets = torch.tensor(start).float(), torch.tensor(inputs).float(), torch.tensor(answers)
    weight, bias = initial.clone().requires_grad_(), torch.zeros(len(start), requires_grad=True)
    optimiser = torch.optim.Adam([weight, bias], 0.02)
    for _ in range(400):
        loss = functional.cross_entropy(functional.pad(rows @ weight.T + bias, (1, 0)), targets, reduction="sum")
        optimiser.zero_grad()
        torch.autograd.backward(loss + 30 * (weight - initial).square().sum() + bias.square().sum())
        optimiser.step()
    return {"weight": weight.detach().numpy(), "bias": bias.detach().numpy()}


def find_framing_words(examples: Sequence[Example]) -> frozenset[str]:
    """The stems that phrase a request to forget, such as "forget" and "delete", and do not say what to forget.

    They are those that are common in requests with no subject ("forget that"), or that occur in over 3% of the requests
    with one.
    """
    sentences = [sentence for example in examples for sentence in example.sentences]
    unnamed = [s.text for s in sentences if s.labels in ({"forget-last"}, {"forget-all"})]
    named = [s.text for s in sentences if "forget" in s.labels]
    in_unnamed, in_named = (
        Counter(w for text in texts for w in set(content_stems(text))) for texts in (unnamed, named)
    )
    return frozenset(
        word
        for word in in_unnamed | in_named
        if in_unnamed[word] > in_named[word] / 4 + 1 or in_named[word] > 0.03 * len(named)
    )
