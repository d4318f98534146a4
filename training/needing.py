"""Fit the model of what a request needs, and judge it on runs that it has not seen."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from camer_integrations.models.embedders import Embedder
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.models.needs import COSINE_SHARE, SHARPNESS
from camer_integrations.models.reader import scaled_vectors
from training.examples import Example, Row
from training.thresholds import Scored

_VECTOR, _HIDDEN, _EPOCHS, _BATCH = 384, 256, 8, 64
_MEMORIES = 50  # of an imagined user, among which a request must find what it needs
_STRANGERS, _TASKS = 200, 128  # in each batch
_TASKS_LEFT_OUT = 1000
_LEANING = {"corrects", "continues", "changes", "forget-last"}


class NeedNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.out = nn.Linear(_VECTOR, _HIDDEN), nn.Linear(_HIDDEN, _VECTOR + 1)
        nn.init.zeros_(self.out.weight)
        self.out.bias.data = functional.pad(torch.zeros(_VECTOR), (0, 1), value=-7)

    def forward(self, requests: Tensor, memories: Tensor) -> Tensor:
        """The log odds that each request needs each memory."""
        inputs = functional.dropout(torch.from_numpy(scaled_vectors(requests.numpy())), 0.3, self.training)
        output = self.out(functional.dropout(self.hidden(inputs).relu(), 0.3, self.training))
        logits: Tensor = (SHARPNESS * requests + output[:, :-1]) @ memories.T + output[:, -1:]
        return logits


class NeedFitter:
    def __init__(self, rows: Sequence[Row], examples: Sequence[Example], embedder: Embedder) -> None:
        telling = (s for example in examples for s in example.sentences if s.labels.intersection(KEPT_KINDS))
        plain = dict.fromkeys(s.text for s in telling if s.labels.isdisjoint(_LEANING))
        tasks = sorted({s.text for example in examples for s in example.sentences if s.labels <= {"task"}})
        self._tasks, self.statements = (
            torch.tensor(embedder.embed(random.Random(0).sample(list(texts), 4000))) for texts in (tasks, plain)
        )
        texts = sorted({text for row in rows for text in row.fields})
        self._vector_of = dict(zip(texts, torch.tensor(embedder.embed(texts)), strict=True))

    def fit(self, rows: Sequence[Row]) -> NeedNetwork:
        torch.manual_seed(0)
        network, steps = NeedNetwork(), _EPOCHS * len(rows) // _BATCH
        requests, needed, near = self._columns(rows)
        weights = [value for name, value in network.named_parameters() if name != "out.bias"]
        groups = [{"params": weights, "weight_decay": 0.5}, {"params": [network.out.bias], "weight_decay": 0}]
        optimiser = torch.optim.AdamW(groups, 3e-3)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps)
        # How much each pair counts: a request and what it needs; other requests' needs; its near miss; strangers.
        shares = torch.full((_BATCH + _TASKS, 2 * _BATCH + _STRANGERS), _MEMORIES / _STRANGERS)
        shares[:, :_BATCH], shares[:, _BATCH : 2 * _BATCH] = 0.1, 0.2 * torch.eye(_BATCH + _TASKS, _BATCH)
        truth = functional.pad(torch.eye(_BATCH), (0, _BATCH + _STRANGERS, 0, _TASKS))
        for _ in range(steps):
            some = torch.randint(len(rows), (_BATCH,))
            memories = torch.cat([needed[some], near[some], _drawn(self.statements, _STRANGERS)])
            logits = network(
                torch.cat([requests[some], _drawn(self._tasks[_TASKS_LEFT_OUT:], _TASKS)]),
                functional.dropout(memories, 0.1),
            )
            optimiser.zero_grad()
            loss = functional.binary_cross_entropy_with_logits(logits, truth, shares.maximum(truth), reduction="sum")
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
        return network.eval()

    def scored(self, network: NeedNetwork, rows: Sequence[Row]) -> Scored:
        """Each request's need, against the likeliest of a user's memories for general tasks."""
        requests, needed, _ = self._columns(rows)

        def judged(asked: Tensor, memories: Tensor) -> Tensor:
            logits: Tensor = network(asked, memories) - (1 - COSINE_SHARE) * SHARPNESS * asked @ memories.T
            return logits

        with torch.no_grad():
            tasks = self._tasks[:_TASKS_LEFT_OUT]
            wrong = [judged(task[None], _drawn(self.statements, _MEMORIES)).max() for task in tasks]
            logits = torch.cat([judged(requests, needed).diag(), torch.stack(wrong)])
        return Scored(logits.sigmoid().numpy(), np.arange(len(logits)) < len(rows))

    def _columns(self, rows: Sequence[Row]) -> list[Tensor]:
        return [torch.stack([self._vector_of[row.fields[place]] for row in rows]) for place in range(3)]


def _drawn(vectors: Tensor, count: int) -> Tensor:
    return vectors[torch.randint(len(vectors), (count,))]
