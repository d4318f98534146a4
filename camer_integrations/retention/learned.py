"""CAMeR's learned decay (equation 3): a 3-16-1 network gives a memory's rate from its weight and its use."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from camer_integrations.common import validation
from camer_integrations.errors import InputError, needs_extra
from camer_integrations.state.weights import Floats

if TYPE_CHECKING:
    from torch import Tensor, nn

_MIN_RATE, _RATE_SPAN = 0.80, 0.19  # rates lie between 0.80 and 0.99
_REGRESSION_EPOCHS, _RANKING_EPOCHS = 200, 100
# The paper does not give the values below, so they are our choice.
_REGRESSION_STEP, _RANKING_STEP = 0.01, 0.001
_RANKING_MARGIN = 0.005
_IDLE_ROUNDS = 10


class LearnedDecay:
    """A value for `Settings.learned_decay`, trained when it is made. Needs the `paper` extra.

    Each row of `states` is a memory in one round: its weight, activations per round, and rounds since it was last
    active. `targets` has the wanted rate for each, from 0.80 to 0.99; by default, a heuristic's. With
    `per_memory=False`, all of a user's memories get the rate of their mean state.
    """

    def __init__(
        self, states: ArrayLike, targets: ArrayLike | None = None, *, per_memory: bool = True, seed: int = 0
    ) -> None:
        rows = _checked_states(states)
        wanted = pseudo_labels(rows) if targets is None else _checked_targets(targets, len(rows))
        self._per_memory = validation.flag(per_memory, "per_memory")
        with needs_extra("paper"):
            import torch
        from torch import nn

        # The application's own random numbers and gradient mode are left as they were.
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(validation.count(seed, "seed", 2**63 - 1))
            self._network = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 1)).double()
            _train_regression(self._network, torch.tensor(rows), torch.tensor(wanted))
            _train_ranking(self._network, torch.tensor(rows), torch.tensor(wanted))
        self._network.eval().requires_grad_(False)

    def rates(self, weights: Floats, frequencies: Floats, gaps: Floats) -> Floats:
        """Each memory's decay rate for this round."""
        import torch

        states = torch.tensor(np.column_stack([weights, frequencies, gaps]), dtype=torch.float64)
        if not self._per_memory:
            states = states.mean(dim=0).expand_as(states)
        return _predict_rates(self._network, states).numpy()


def pseudo_labels(states: Floats) -> Floats:
    """The default target rates: the higher a memory's weight and the more it was used of late, the slower it decays.

    This heuristic is ours, since the paper's is not published.
    """
    weights, frequencies, gaps = states.T
    labels: Floats = _MIN_RATE + _RATE_SPAN * (weights + frequencies + np.exp(-gaps / _IDLE_ROUNDS)) / 3
    return labels


def _predict_rates(network: "nn.Module", states: "Tensor") -> "Tensor":
    rates: Tensor = _MIN_RATE + _RATE_SPAN * network(states).squeeze(1).sigmoid()
    return rates


def _train_regression(network: "nn.Module", states: "Tensor", targets: "Tensor") -> None:
    import torch

    optimiser = torch.optim.Adam(network.parameters(), lr=_REGRESSION_STEP)
    for _ in range(_REGRESSION_EPOCHS):
        optimiser.zero_grad()
        torch.autograd.backward(torch.nn.functional.mse_loss(_predict_rates(network, states), targets))
        optimiser.step()


def _train_ranking(network: "nn.Module", states: "Tensor", targets: "Tensor") -> None:
    """Pair each state with a random other in each epoch, and train their rates to be ordered as their targets are."""
    import torch

    optimiser = torch.optim.Adam(network.parameters(), lr=_RANKING_STEP)
    for _ in range(_RANKING_EPOCHS):
        optimiser.zero_grad()
        rates, others = _predict_rates(network, states), torch.randperm(len(states))
        order = (targets - targets[others]).sign()
        loss = torch.nn.functional.margin_ranking_loss(rates, rates[others], order, margin=_RANKING_MARGIN)
        torch.autograd.backward(loss)
        optimiser.step()


def _to_floats(values: ArrayLike, what: str) -> Floats:
    try:
        return np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of numbers: {error}.") from error


def _checked_states(states: ArrayLike) -> Floats:
    rows = _to_floats(states, "states")
    if rows.ndim != 2 or rows.shape[1] != 3 or len(rows) < 2:
        raise InputError(f"states must be two or more rows of (weight, frequency, gap), not of the shape {rows.shape}.")
    if not (np.isfinite(rows).all() and (rows >= 0).all() and (rows[:, :2] <= 1).all()):
        raise InputError("In states, each weight and frequency must be from 0 to 1, and each gap 0 or more.")
    return rows


def _checked_targets(targets: ArrayLike, count: int) -> Floats:
    rates = _to_floats(targets, "targets")
    if rates.shape != (count,) or not ((rates >= _MIN_RATE) & (rates <= _MIN_RATE + _RATE_SPAN)).all():
        raise InputError(f"targets must be one rate from 0.80 to 0.99 for each of the {count} states.")
    return rates
