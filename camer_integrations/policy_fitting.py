"""A-MAC's policy learning: the weights and threshold with the best F1 on labelled turns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from camer_integrations.common import validation
from camer_integrations.common.messages import checked_messages
from camer_integrations.engine.camer import Camer
from camer_integrations.errors import InputError, ModelError
from camer_integrations.policy import Policy
from camer_integrations.records import Decision
from camer_integrations.settings import Settings
from camer_integrations.state.entries import FACTOR_NAMES
from camer_integrations.state.weights import Floats, Mask

CONTEXT_TURNS = 5
# Every five weights, in tenths, that add up to 1.
WEIGHTS = np.array([[*four, 10 - sum(four)] for four in product(range(11), repeat=4) if sum(four) <= 10]) / 10
# Between the hundredths, so that no rounding decides a score made of round numbers.
THRESHOLDS = np.arange(5, 1000, 10) / 1000


class Turns(NamedTuple):
    """Labelled turns, by the factors of their candidates."""

    factors: Floats
    """A row for each candidate. A turn without candidates has one of zeros."""
    first_rows: list[int]
    labels: Mask

    @classmethod
    def of(cls, decisions: Iterable[Sequence[Decision]], labels: Iterable[bool]) -> "Turns":
        rows: list[tuple[float, ...]] = []
        first_rows = []
        for made in decisions:
            first_rows.append(len(rows))
            rows += [astuple(decision.factors) for decision in made] or [(0.0,) * len(FACTOR_NAMES)]
        return cls(np.array(rows), first_rows, np.fromiter(labels, np.bool_))

    def scores(self, weights: Floats) -> Floats:
        """A turn is admitted if any of its candidates is, so it has the score of the best."""
        best: Floats = np.maximum.reduceat(np.einsum("ij,j->i", self.factors, weights), self.first_rows)
        return best


def fit_policy(
    turns: Iterable[tuple[str | Mapping[str, Any], bool]],
    *,
    settings: Settings | None = None,
    llm: Any = None,
    embedder: Any = None,
) -> Policy:
    """The policy that best tells the turns to keep from the rest.

    `turns` are (message, keep) pairs in the order of saying; a message is a string or a dict, as for `remember`. They
    are replayed into a temporary store, so pass the `settings`, `llm` and `embedder` that the policy will be used with.
    """
    messages, labels = _checked(turns)
    decisions = []
    with Camer(":memory:", settings=settings, llm=llm, embedder=embedder, keywords="tf-idf") as camer:
        for i, message in enumerate(messages):
            made = camer.remember([message], context=messages[max(i - CONTEXT_TURNS, 0) : i], user_id="fit").decisions
            if failed := next((decision for decision in made if decision.scorer == "fallback"), None):
                raise ModelError(f"The LLM did not rate turns[{i}], so no policy was fitted. {failed.reason}")
            decisions.append(made)
    observed = Turns.of(decisions, labels)
    if not observed.scores(np.ones(len(FACTOR_NAMES)))[observed.labels].any():
        raise InputError(
            "No policy could keep any of the turns labelled True: each is refused before it is scored. "
            "Camer.assess gives the reason for a turn."
        )
    return best_policy(observed, camer.settings.policy)


def best_policy(turns: Turns, start: Policy, grid: Floats = WEIGHTS) -> Policy:
    """Of the policies that share the best F1, as many do on a few turns, the nearest to `start`."""
    f1 = np.array([f1_curve(turns.scores(weights), turns.labels) for weights in grid])
    rows, columns = np.nonzero(f1 == f1.max())
    best = np.column_stack([grid[rows], THRESHOLDS[columns]])
    nearest = best[np.square(best - astuple(start)).sum(axis=1).argmin()]
    return Policy(**dict(zip((*FACTOR_NAMES, "threshold"), nearest.tolist(), strict=True)))


def f1_curve(scores: Floats, labels: Mask) -> Floats:
    """F1 at each of `THRESHOLDS`."""
    admitted, right = (len(some) - np.searchsorted(np.sort(some), THRESHOLDS) for some in (scores, scores[labels]))
    f1: Floats = 2 * right / np.maximum(admitted + labels.sum(), 1)
    return f1


def _checked(turns: object) -> tuple[list[Mapping[str, Any]], list[bool]]:
    messages, labels = [], []
    for i, turn in enumerate(validation.items(turns, "turns", validation.MAX_MESSAGES)):
        if not isinstance(turn, tuple | list) or len(turn) != 2:
            raise InputError(f'turns[{i}] must be a (message, keep) pair, such as ("I live in Lyon.", True).')
        message, label = turn
        messages.append({"role": "user", "content": message} if isinstance(message, str) else message)
        labels.append(
            validation.flag(bool(label) if isinstance(label, np.bool_) else label, f"The label of turns[{i}]")
        )
    checked_messages(messages, "turns")
    if len(set(labels)) < 2:
        raise InputError("turns must hold some labelled True and some labelled False.")
    # With an id each, a text that occurs twice is not taken for a message that was sent again.
    return [{**message, "id": str(i)} for i, message in enumerate(messages)], labels
