"""Choose each threshold on the runs that are set aside for it, by what its mistakes cost."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.admission.forget_requests import discount_rivals
from camer_integrations.models.labels import (
    KEPT_KINDS,
    LOOKUPS,
    NOT_OWN,
    REQUESTS_TO_FORGET,
    TOPIC_LABELS,
    TRAITS,
)
from camer_integrations.models.reader import Reader
from training.examples import Example
from training.mining import Case

# The labels that each threshold is held against, and how many missed cases one false yes is worth.
_OF_THE_READER: dict[str, tuple[list[tuple[str, ...]], float]] = {
    "keep": ([KEPT_KINDS], 0.3),
    "not_own": ([NOT_OWN], 2),
    "secret": ([("secret",)], 2),
    "request": ([REQUESTS_TO_FORGET], 1),
    "private": ([("private",)], 1),
    "health": ([("health",)], 1.5),
    "instruction": ([("instruction",)], 6),
    "continues": ([("continues",)], 0.25),
    "follows": ([("follows",)], 0.7),
    "changes": ([("changes",)], 0.15),
    "core": ([("core",)], 0.12),
    "topic": ([(label,) for label in TOPIC_LABELS], 0.3),
    "trait": ([(label,) for label in TRAITS], 0.7),
    "lookup": ([(label,) for label in LOOKUPS], 1),
}
# What acts on a stored memory needs a precision.
_PRECISION = {"merge": 0.98, "replace": 0.98, "outdate": 0.9, "delete": 0.99, "hide": 0.9}
_COST_OF_A_FALSE_SUSPICION = 0.25  # a few tokens
_TRIED = np.round([*np.arange(0.002, 0.05, 0.002), *np.arange(0.05, 0.99, 0.01), 0.99, 0.995, 0.999], 3)

HEADING = "| Threshold | Value | True cases | Precision | Recall |\n|---|---|---|---|---|"


class Scored(NamedTuple):
    probabilities: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(cls, pairs: Iterable[tuple[float, bool]]) -> "Scored":
        return cls(*map(np.array, zip(*pairs, strict=True)))


def of_reader(reader: Reader, examples: Sequence[Example]) -> dict[str, float]:
    read = [
        (sentence.labels, prediction, example.unmarked(sentence))
        for example in examples
        for sentence, prediction in zip(
            example.sentences,
            reader.read(
                reader.encode([s.text for s in example.sentences]),
                example.chat,
                [s.new_line for s in example.sentences],
            ),
            strict=True,
        )
    ]
    chosen = {}
    for name, (groups, cost) in _OF_THE_READER.items():
        scored = Scored.of(
            (prediction.probability(*group), not labels.isdisjoint(group))
            for labels, prediction, unmarked in read
            for group in groups
            if unmarked.isdisjoint(group)
            and not (name == "keep" and labels & {*NOT_OWN, *REQUESTS_TO_FORGET, "secret"})
        )
        chosen[name] = cheapest(name, scored, cost)
    return chosen


def of_comparer(cases: Sequence[Case], predictions: Sequence[Sequence[Sequence[float]]]) -> dict[str, float]:
    """`predictions` has, for each case and memory, the probabilities of a relation or of a naming."""
    pairs: dict[str, list[tuple[float, bool]]] = {name: [] for name in ("merge", "replace", "outdate", "forget")}
    for case, rows in zip(cases, predictions, strict=True):
        if case.request is not None and case.said:
            rows = [[p] for p in discount_rivals([p for [p] in rows], case.said, case.known)]
        for row, old, link in zip(rows, case.known, case.links, strict=True):
            if case.request is not None:
                pairs["forget"].append((row[0], link == "forgets"))
            elif case.said and link:
                repeats, changes, corrects = row
                pairs["merge"].append((repeats * (not case.said.claim.cannot_repeat(old.claim)), link == "repeats"))
                pairs["replace"].append((corrects * bool(old.messages_ago), link == "corrects"))
                pairs["outdate"].append((changes + corrects, link in ("changes", "corrects")))
        for link in case.missed:
            pairs[{"repeats": "merge", "forgets": "forget"}.get(link, "outdate")].append((0.0, True))
    pairs["delete"] = pairs["hide"] = pairs["forget"]
    chosen = {name: precise(name, Scored.of(pairs[name]), precision) for name, precision in _PRECISION.items()}
    return chosen | {"suspect": cheapest("suspect", Scored.of(pairs["outdate"]), _COST_OF_A_FALSE_SUSPICION)}


def cheapest(name: str, scored: Scored, cost_of_a_false_yes: float) -> float:
    right, wrong = _counts(scored)
    gains = np.convolve(np.pad(right - cost_of_a_false_yes * wrong, 5, "edge"), np.hanning(11), "valid")  # less noisy
    return _reported(name, scored, int(gains.argmax()))


def precise(name: str, scored: Scored, precision: float) -> float:
    """The lowest threshold that reaches the precision, and at which a yes is more likely right than wrong.

    Near 1, a single wrong label would move it far. So the precision that the calibrated probabilities lead one to
    expect counts too. The table reports the one that was counted.
    """
    right, wrong = _counts(scored)
    expected = ((scored.probabilities >= _TRIED[:, None]) * scored.probabilities).sum(axis=1)
    is_enough = (np.maximum(right, expected) >= precision * (right + wrong)) & (_TRIED >= 0.5)
    return _reported(name, scored, int(is_enough.argmax()))


def _counts(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    yes = scored.probabilities >= _TRIED[:, None]
    return (yes & scored.truth).sum(axis=1), (yes & ~scored.truth).sum(axis=1)


def _reported(name: str, scored: Scored, place: int) -> float:
    right, wrong = (counts[place] for counts in _counts(scored))
    true = scored.truth.sum()
    print(
        f"| {name} | {_TRIED[place]:.3g} | {true:,} | {right / max(right + wrong, 1):.2f} | {right / true:.2f} |",
        flush=True,
    )
    return float(_TRIED[place])
