"""Choose each threshold on the tuning runs, by what its mistakes cost or by the precision that it must reach."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from camer_integrations.admission.decide import SURE_REQUEST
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
from training.report import Row

# For each threshold: the groups of labels whose summed probability is compared with it, and the cost of one false
# positive, where a missed case costs 1.
_READER_THRESHOLDS: dict[str, tuple[list[tuple[str, ...]], float]] = {
    "keep": ([KEPT_KINDS], 0.3),
    "not_own": ([NOT_OWN], 2),
    "secret": ([("secret",)], 1),
    "request": ([REQUESTS_TO_FORGET], 1),
    "private": ([("private",)], 1),
    "health": ([("health",)], 1.5),
    "instruction": ([("instruction",)], 4),
    "continues": ([("continues",)], 0.25),
    "follows": ([("follows",)], 0.7),
    "changes": ([("changes",)], 0.15),
    "core": ([("core",)], 0.12),
    "topic": ([(label,) for label in TOPIC_LABELS], 0.3),
    "trait": ([(label,) for label in TRAITS], 0.7),
    "lookup": ([(label,) for label in LOOKUPS], 0.55),
}
# A threshold that changes or removes a stored memory must reach this precision.
# Each also has a lowest value, or many sure cases would make up for a few that are hardly better than even.
_PRECISION_AND_LOWEST = {
    "merge": (0.98, 0.9),
    "replace": (0.98, 0.9),
    "outdate": (0.9, 0.5),
    "delete": (0.99, 0.9),
    "hide": (0.9, 0.6),
}
_LOWEST = {"core": 0.09}  # the cost hardly changes below this, and each fainter fact lengthens every prompt
_COST_OF_A_FALSE_SUSPICION = 0.25  # low, since wrongly suspecting a change only adds a few tokens to a prompt
_CANDIDATES = np.round([*np.arange(0.002, 0.05, 0.002), *np.arange(0.05, 0.99, 0.01), 0.99, 0.995, 0.999], 3)


class Scored(NamedTuple):
    """A model's probability for each case, and whether the case is really true."""

    probabilities: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(cls, pairs: Iterable[tuple[float, bool]]) -> "Scored":
        return cls(*map(np.array, zip(*pairs, strict=True)))


def choose_for_reader(reader: Reader, examples: Sequence[Example]) -> list[Row]:
    predicted = [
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
    chosen = []
    for name, (groups, cost) in _READER_THRESHOLDS.items():
        scored = Scored.of(
            (prediction.probability(*group), not labels.isdisjoint(group))
            for labels, prediction, unmarked in predicted
            for group in groups
            if unmarked.isdisjoint(group)
            and not (name == "keep" and labels & {*NOT_OWN, *REQUESTS_TO_FORGET, "secret"})
        )
        chosen.append(choose_by_cost(name, scored, cost))
    return chosen


def choose_for_comparer(cases: Sequence[Case], predictions: Sequence[Sequence[Sequence[float]]]) -> list[Row]:
    """Choose the thresholds that act on a memory. `predictions` is as `blending.Predictions` describes."""
    pairs: dict[str, list[tuple[float, bool]]] = {name: [] for name in ("merge", "replace", "outdate", "forget")}
    for case, rows in zip(cases, predictions, strict=True):
        if case.request is not None and case.said:
            rows = [[p] for p in discount_rivals([p for [p] in rows], case.said, case.known)]
        for row, old, link in zip(rows, case.known, case.links, strict=True):
            if case.request is not None:
                pairs["forget"].append((row[0] * (case.request >= SURE_REQUEST), link == "forgets"))
            elif case.said and link:
                repeats, changes, corrects = row
                pairs["merge"].append((repeats * (not case.said.claim.cannot_repeat(old.claim)), link == "repeats"))
                pairs["replace"].append((corrects * bool(old.messages_ago), link == "corrects"))
                pairs["outdate"].append((changes + corrects, link in ("changes", "corrects")))
        # A linked memory that was not among the nearest counts as a miss at every threshold.
        for link in case.missed:
            pairs[{"repeats": "merge", "forgets": "forget"}.get(link, "outdate")].append((0.0, True))
    pairs["delete"] = pairs["hide"] = pairs["forget"]
    chosen = [
        choose_by_precision(name, Scored.of(pairs[name]), *limits) for name, limits in _PRECISION_AND_LOWEST.items()
    ]
    return [*chosen, choose_by_cost("suspect", Scored.of(pairs["outdate"]), _COST_OF_A_FALSE_SUSPICION)]


def choose_by_cost(name: str, scored: Scored, cost_of_a_false_yes: float) -> Row:
    """The threshold at which mistakes cost least, where a missed case costs 1."""
    right, wrong = _count_positives(scored)
    # Smooth over neighbouring thresholds, so that noise does not pick the best one.
    gains = np.convolve(np.pad(right - cost_of_a_false_yes * wrong, 5, "edge"), np.hanning(11), "valid")
    gains[_LOWEST.get(name, 0) > _CANDIDATES] = -np.inf
    return _row_for(name, scored, int(gains.argmax()))


def choose_by_precision(name: str, scored: Scored, precision: float, lowest: float) -> Row:
    """The lowest threshold, from `lowest` up, that reaches the precision.

    For a precision near 1, a single wrong label would move the threshold far. So it is enough that either the counted
    precision or the one expected from the calibrated probabilities reaches it. The table reports the counted one.
    """
    right, wrong = _count_positives(scored)
    expected = ((scored.probabilities >= _CANDIDATES[:, None]) * scored.probabilities).sum(axis=1)
    is_enough = (np.maximum(right, expected) >= precision * (right + wrong)) & (lowest <= _CANDIDATES)
    return _row_for(name, scored, int(is_enough.argmax()))


def _count_positives(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of true and of false positives at each of `_CANDIDATES`."""
    yes = scored.probabilities >= _CANDIDATES[:, None]
    return (yes & scored.truth).sum(axis=1), (yes & ~scored.truth).sum(axis=1)


def _row_for(name: str, scored: Scored, index: int) -> Row:
    """How the threshold does with the candidate at `index` as its value."""
    right, wrong = (counts[index] for counts in _count_positives(scored))
    true_cases = int(scored.truth.sum())
    return Row(name, float(_CANDIDATES[index]), true_cases, right / max(right + wrong, 1), right / true_cases)
