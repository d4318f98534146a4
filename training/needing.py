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
_MEMORIES = 50  # how many memories a simulated user has, among which a request must find what it needs
_UNRELATED, _TASKS = 200, 128  # random statements, and general tasks that need no memory, in each batch
_HELD_OUT_TASKS = 1000  # kept out of training, to count false needs on
# A sentence with one of these labels depends on what was said before, so it is no stand-in for a memory.
_CONTEXT_LABELS = {"corrects", "continues", "changes", "forget-last"}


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
        facts = (s for example in examples for s in example.sentences if s.labels.intersection(KEPT_KINDS))
        self_contained = dict.fromkeys(s.text for s in facts if s.labels.isdisjoint(_CONTEXT_LABELS))
        tasks = sorted({s.text for example in examples for s in example.sentences if s.labels <= {"task"}})
        self._tasks, self.statements = (
            torch.tensor(embedder.embed(random.Random(0).sample(list(texts), 4000)))
            for texts in (tasks, self_contained)
        )
        texts = sorted({text for row in rows for text in row.fields})
        self._vector_of = dict(zip(texts, torch.tensor(embedder.embed(texts)), strict=True))

    def fit(self, rows: Sequence[Row]) -> NeedNetwork:
        torch.manual_seed(0)
        network, steps = NeedNetwork(), _EPOCHS * len(rows) // _BATCH
        requests, needed, near_misses = self._columns(rows)
        weights = [value for name, value in network.named_parameters() if name != "out.bias"]
        groups = [{"params": weights, "weight_decay": 0.5}, {"params": [network.out.bias], "weight_decay": 0}]
        optimiser = torch.optim.AdamW(groups, 3e-3)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps)
        # The weight of each pair in the loss. The rows are the requests, then the tasks. The columns are the needed
        # memories, the near misses, then the unrelated statements. Another request's need weighs 0.1, a request's own
        # near miss 0.2, and its own need 1 (by `maximum(truth)` below).
        pair_weights = torch.full((_BATCH + _TASKS, 2 * _BATCH + _UNRELATED), _MEMORIES / _UNRELATED)
        pair_weights[:, :_BATCH], pair_weights[:, _BATCH : 2 * _BATCH] = 0.1, 0.2 * torch.eye(_BATCH + _TASKS, _BATCH)
        truth = functional.pad(torch.eye(_BATCH), (0, _BATCH + _UNRELATED, 0, _TASKS))
        for _ in range(steps):
            batch = torch.randint(len(rows), (_BATCH,))
            memories = torch.cat([needed[batch], near_misses[batch], _sample_rows(self.statements, _UNRELATED)])
            logits = network(
                torch.cat([requests[batch], _sample_rows(self._tasks[_HELD_OUT_TASKS:], _TASKS)]),
                functional.dropout(memories, 0.1),
            )
            optimiser.zero_grad()
            loss = functional.binary_cross_entropy_with_logits(
                logits, truth, pair_weights.maximum(truth), reduction="sum"
            )
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
        return network.eval()

    def score(self, network: NeedNetwork, rows: Sequence[Row]) -> Scored:
        """Score the true cases and the false ones, for choosing a threshold.

        A true case is a request with the memory that it needs. A false case is a general task with the highest-scoring
        of `_MEMORIES` random statements.
        """
        requests, needed, _ = self._columns(rows)

        def ranking_logits(queries: Tensor, memories: Tensor) -> Tensor:
            # Recall counts only `COSINE_SHARE` of the cosine, so take the rest out here too.
            logits: Tensor = network(queries, memories) - (1 - COSINE_SHARE) * SHARPNESS * queries @ memories.T
            return logits

        with torch.no_grad():
            tasks = self._tasks[:_HELD_OUT_TASKS]
            false_needs = [ranking_logits(task[None], _sample_rows(self.statements, _MEMORIES)).max() for task in tasks]
            logits = torch.cat([ranking_logits(requests, needed).diag(), torch.stack(false_needs)])
        return Scored(logits.sigmoid().numpy(), np.arange(len(logits)) < len(rows))

    def _columns(self, rows: Sequence[Row]) -> list[Tensor]:
        """The vectors of the rows' requests, of the memories that they need, and of their near misses."""
        return [torch.stack([self._vector_of[row.fields[place]] for row in rows]) for place in range(3)]


def _sample_rows(vectors: Tensor, count: int) -> Tensor:
    return vectors[torch.randint(len(vectors), (count,))]
