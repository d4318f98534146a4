"""Fit the comparer, and judge it on runs that it has not seen."""

import random
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from camer_integrations.language.claims import claim_of
from camer_integrations.language.words import FUNCTION_WORDS, content_stems
from camer_integrations.models.comparer import PAIR_BUCKETS, RELATIONS, Known, naming_features, pair_features, topic_of
from camer_integrations.models.features import Chat
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.models.reader import Reader, Reading
from training.examples import Example, Row
from training.reading import Scored

_BAG, _HIDDEN = 4, 24
_MEMORIES = 40  # of an imagined user, drawn from the chats
_ABSENT = 0.2  # for each request whose memory is there, those whose memory is not
_MISLED = 0.25
_NEIGHBOURS, _PERHAPS_THE_SAME = 5000, 0.75


class Pair(NamedTuple):
    run: str
    relation: str
    measures: list[float]
    buckets: list[int]
    conflicts: bool


class Naming(NamedTuple):
    run: str
    measures: list[list[float]]
    """Of each memory. The first is the one that the request means."""


class Texts:
    def __init__(self, reader: Reader, texts: Sequence[str]) -> None:
        self._encoded = dict(zip(texts, reader.encode(texts), strict=True))
        self.readings: dict[str, Reading] = {text: reader.read([e], Chat())[0] for text, e in self._encoded.items()}

    def cosine(self, first: str, second: str) -> float:
        return float(self._encoded[first].vector @ self._encoded[second].vector)

    def known(self, old: str, seen_from: str) -> Known:
        return Known(claim_of(old), self.readings[old].attribute, self.cosine(old, seen_from))


def statements(examples: Sequence[Example]) -> list[str]:
    """Those that stand alone, in the order of their runs."""
    leaning = {"corrects", "continues", "changes", "forget-last"}
    found = (s for e in examples for s in e.sentences if s.labels.intersection(KEPT_KINDS) and not s.labels & leaning)
    return list(dict.fromkeys(sentence.text for sentence in found))


def pairs(rows: Sequence[Row], plain: Sequence[str], reader: Reader) -> list[Pair]:
    """The written pairs, and sorts that writers give too few of: one word altered, barely related, and merely near."""
    chance, cases = random.Random(0), [(row.run, *row.fields) for row in rows]
    for row, other in pairwise(chance.sample(list(rows), len(rows))):
        cases.append((row.run, "adds", other.fields[1], row.fields[2]))
        own, theirs = (
            [w for w in r.fields[1].split() if w.isalpha() and w.lower() not in FUNCTION_WORDS] for r in (row, other)
        )
        if own and theirs and row.fields[0] == "repeats":
            altered = row.fields[1].replace(chance.choice(own), chance.choice(theirs), 1)
            cases.append((row.run, "not repeats", row.fields[1], altered))
    texts = Texts(reader, [*plain, *(text for *_, old, new in cases for text in (old, new))])
    for row in chance.choices(rows, k=_NEIGHBOURS):
        start = chance.randrange(len(plain) - 10 * _MEMORIES)
        new, *others = chance.sample(plain[start : start + 10 * _MEMORIES], _MEMORIES)
        old, attribute = max(others, key=partial(texts.cosine, new)), texts.readings[new].attribute
        if texts.cosine(old, new) < _PERHAPS_THE_SAME and not (
            attribute and attribute == texts.readings[old].attribute
        ):
            cases.append((row.run, "adds", old, new))
    return [
        Pair(
            run,
            relation,
            *pair_features(claim_of(new), texts.readings[new], texts.known(old, new)),
            claim_of(new).conflicts_with(claim_of(old)),
        )
        for run, relation, old, new in cases
    ]


class PairNetwork(nn.Module):
    def __init__(self, measures: int) -> None:
        super().__init__()
        self.differences = nn.EmbeddingBag(PAIR_BUCKETS, _BAG, mode="sum")
        nn.init.zeros_(self.differences.weight)
        self.pair = nn.ModuleDict({"hidden": nn.Linear(measures + _BAG, _HIDDEN), "out": nn.Linear(_HIDDEN, 3)})

    def forward(self, measures: Tensor, buckets: Tensor, starts: Tensor) -> Tensor:
        kept = functional.dropout(torch.ones(len(buckets)), 0.3, self.training)
        inputs = torch.cat([measures, self.differences(buckets, starts, per_sample_weights=kept)], 1)
        logits: Tensor = self.pair["out"](self.pair["hidden"](inputs).relu())
        return logits


def _batch(cases: Sequence[Pair]) -> tuple[Tensor, Tensor, Tensor]:
    sizes = torch.tensor([len(pair.buckets) for pair in cases])
    buckets = torch.tensor([bucket for pair in cases for bucket in pair.buckets], dtype=torch.long)
    return torch.tensor([pair.measures for pair in cases]), buckets, sizes.cumsum(0) - sizes


def fit_pairs(cases: Sequence[Pair]) -> PairNetwork:
    torch.manual_seed(0)
    network, batch = PairNetwork(len(cases[0].measures)), _batch(cases)
    allowed = torch.tensor(
        [
            [(name == c.relation or (c.relation == "not repeats" and name != "repeats")) for name in RELATIONS]
            for c in cases
        ]
    )
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(250):
        logits = network(*batch)
        loss = (logits.logsumexp(1) - logits.masked_fill(~allowed, -torch.inf).logsumexp(1)).sum()
        penalty = 6 * network.differences.weight.square().sum() + 0.5 * sum(
            p.square().sum() for p in network.pair.parameters()
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss + penalty)
        optimiser.step()
    return network.eval()


def scored_pairs(network: PairNetwork, cases: Sequence[Pair]) -> dict[str, Scored]:
    with torch.no_grad():
        table = network(*_batch(cases)).softmax(1).numpy()
    relations, conflicts = np.array([case.relation for case in cases]), np.array([case.conflicts for case in cases])
    sure = relations != "not repeats"
    return {
        "repeats": Scored(table[:, 1] * ~conflicts, relations == "repeats"),
        "updates": Scored(table[sure, 2], relations[sure] == "changes"),
    }


def framing(examples: Sequence[Example]) -> frozenset[str]:
    """The words of requests to forget that name nothing."""
    unnamed = [
        s.text for e in examples for s in e.sentences if s.labels & {"forget-last", "forget-all"} and len(s.labels) == 1
    ]
    named = [s.text for e in examples for s in e.sentences if "forget" in s.labels]
    in_unnamed, in_named = (
        Counter(w for text in texts for w in set(content_stems(text))) for texts in (unnamed, named)
    )
    return frozenset(
        word
        for word in in_unnamed | in_named
        if in_unnamed[word] > in_named[word] / 4 + 1 or in_named[word] > 0.03 * len(named)
    )


def namings(rows: Sequence[Row], plain: Sequence[str], words: frozenset[str], reader: Reader) -> list[Naming]:
    chance, topics = random.Random(0), {row.fields[0]: topic_of(row.fields[0], words) for row in rows}
    strangers = chance.sample(list(plain), 50 * _MEMORIES)
    texts = Texts(reader, [*strangers, *(text for row in rows for text in row.fields), *filter(None, topics.values())])
    found = []
    for run, (request, meant, near) in rows:
        if topic := topics[request]:
            attribute = texts.readings[request].attribute
            # Written to mislead, so with one in every list a shared word would count against a memory.
            own = [meant, near] if chance.random() < _MISLED else [meant]
            known = (texts.known(old, topic) for old in (*own, *chance.sample(strangers, _MEMORIES - len(own))))
            found.append(Naming(run, [naming_features(claim_of(topic), attribute, old) for old in known]))
    return found


def fit_naming(cases: Sequence[Naming]) -> nn.Linear:
    """To choose among the memories, or to choose none when the one that is meant is not there."""
    torch.manual_seed(0)
    inputs = torch.tensor([case.measures for case in cases])
    linear = nn.Linear(inputs.shape[2], 1)
    optimiser = torch.optim.Adam(linear.parameters(), 0.1)
    for _ in range(600):
        optimiser.zero_grad()
        logits = functional.pad(linear(inputs)[..., 0], (0, 1))
        loss = (logits.logsumexp(1) - logits[:, 0]).sum() + _ABSENT * logits[:, 1:].logsumexp(1).sum()
        torch.autograd.backward(loss + 0.5 * linear.weight.square().sum())
        optimiser.step()
    return linear


def scored_naming(linear: nn.Linear, cases: Sequence[Naming]) -> dict[str, Scored]:
    """For each request, the memory that it would delete. Some are asked again without the one that they mean."""
    with torch.no_grad():
        table = linear(torch.tensor([case.measures for case in cases]))[..., 0].sigmoid().numpy()
    others = table[:, 1:].max(axis=1)
    wrong = np.append(np.where(others > table[:, 0], others, 0), others[:: round(1 / _ABSENT)])
    probabilities = np.append(np.where(others > table[:, 0], 0, table[:, 0]), wrong)
    return {"names": Scored(probabilities, np.arange(len(probabilities)) < len(cases))}
