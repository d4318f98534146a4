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

# How many earlier turns are passed as context with each turn.
CONTEXT_TURNS = 5
# The grid to search: every combination of five weights, in steps of 0.1, that adds up to 1.
WEIGHTS = np.array([[*four, 10 - sum(four)] for four in product(range(11), repeat=4) if sum(four) <= 10]) / 10
# 0.005, 0.015 and so on. A score such as 0.55 never equals one of these, so rounding errors cannot decide the outcome.
THRESHOLDS = np.arange(5, 1000, 10) / 1000


class Turns(NamedTuple):
    """Labelled turns, each represented by the factors of the candidate memories found in it."""

    factors: Floats
    """A row for each candidate. A turn without candidates has one row of zeros."""
    first_rows: list[int]
    """For each turn, the index of its first row in `factors`."""
    labels: Mask

    @classmethod
    def of(cls, decisions: Iterable[Sequence[Decision]], labels: Iterable[bool]) -> "Turns":
        rows: list[tuple[float, ...]] = []
        first_rows = []
        for of_turn in decisions:
            first_rows.append(len(rows))
            rows += [astuple(decision.factors) for decision in of_turn] or [(0.0,) * len(FACTOR_NAMES)]
        return cls(np.array(rows), first_rows, np.fromiter(labels, np.bool_))

    def scores(self, weights: Floats) -> Floats:
        """Each turn's score, which is that of its best candidate: a turn is admitted if any of its candidates is."""
        best: Floats = np.maximum.reduceat(np.einsum("ij,j->i", self.factors, weights), self.first_rows)
        return best


def fit_policy(
    turns: Iterable[tuple[str | Mapping[str, Any], bool]],
    *,
    settings: Settings | None = None,
    llm: Any = None,
    embedder: Any = None,
) -> Policy:
    """Fit the policy that best separates the turns worth keeping from the rest.

    `turns` are (message, keep) pairs in chronological order; a message is a string or a dict, as for `remember`. They
    are replayed into a temporary store, so pass the `settings`, `llm` and `embedder` that the policy will be used with.
    """
    messages, labels = _check_turns(turns)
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
    """The policy with the best F1. Ties are common when there are few turns, and go to the one nearest to `start`."""
    f1 = np.array([f1_curve(turns.scores(weights), turns.labels) for weights in grid])
    rows, columns = np.nonzero(f1 == f1.max())
    best = np.column_stack([grid[rows], THRESHOLDS[columns]])
    nearest = best[np.square(best - astuple(start)).sum(axis=1).argmin()]
    return Policy(**dict(zip((*FACTOR_NAMES, "threshold"), nearest.tolist(), strict=True)))


def f1_curve(scores: Floats, labels: Mask) -> Floats:
    """F1 at each of `THRESHOLDS`."""
    admitted, correct = (len(group) - np.searchsorted(np.sort(group), THRESHOLDS) for group in (scores, scores[labels]))
    f1: Floats = 2 * correct / np.maximum(admitted + labels.sum(), 1)
    return f1


def _check_turns(turns: object) -> tuple[list[Mapping[str, Any]], list[bool]]:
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
    # Give each message its own id, so that a text that occurs twice is not skipped as a message that was sent again.
    return [{**message, "id": str(i)} for i, message in enumerate(messages)], labels
