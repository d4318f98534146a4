"""CAMeR's reinforcement and decay (Algorithm 1).

Each recall is one round, in which every weight decays and the activated memories are reinforced. Decay is computed when
a weight is read, so a round has to rewrite only the activated memories (or all, with learned decay).
"""

import numpy as np
from numpy.typing import NDArray

from camer_integrations.errors import ModelError
from camer_integrations.settings import DecayModel, Settings
from camer_integrations.stores.contract import Strength

STRENGTH = np.dtype([("weight", "f8"), ("gamma", "f8"), ("round", "i8"), ("activations", "i8"), ("last_active", "i8")])
Strengths = NDArray[np.void]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def fresh(round_: int, pinned: bool, settings: Settings) -> Strength:
    """The strength of a new memory."""
    return Strength(1.0, 1.0 if pinned else settings.decay, round_, 0, round_)


def renewed(strength: Strength, round_: int, pinned: bool, settings: Settings) -> Strength:
    """The strength at full weight again, as when a memory is restated, pinned or unpinned."""
    rate = settings.long_term_decay if strength.activations >= long_term_after(settings) else settings.decay
    return strength._replace(weight=1.0, gamma=1.0 if pinned else rate, round=round_)


def weights_at(strengths: Strengths, round_: int) -> Floats:
    """The weights in round `round_`, after the decay since each was stored."""
    weights: Floats = strengths["weight"] * strengths["gamma"] ** (round_ - strengths["round"])
    return weights


def long_term_after(settings: Settings) -> float:
    """How many activations make a memory long-term: the number at which the paper's accumulator reaches 1."""
    gain = settings.reinforcement * settings.long_term_rate
    return round(1 / gain, 9) if gain else float("inf")


def after_round(strengths: Strengths, round_: int, activated: Mask, pinned: Mask, settings: Settings) -> Strengths:
    """The strengths once round `round_ + 1` has run."""
    weights, gammas = weights_at(strengths, round_), strengths["gamma"]
    if settings.learned_decay is not None:
        learned = _learned_rates(settings.learned_decay, strengths, weights, round_ + 1)
        gammas = np.where(pinned | (strengths["activations"] >= long_term_after(settings)), gammas, learned)
    after = strengths.copy()
    after["weight"] = np.minimum(weights * gammas + settings.reinforcement * activated, 1.0)
    after["round"] = round_ + 1
    after["activations"] += activated
    after["last_active"][activated] = round_ + 1
    is_long_term = after["activations"] >= long_term_after(settings)
    after["gamma"] = np.where(pinned, 1.0, np.where(is_long_term, settings.long_term_decay, settings.decay))
    return after


def _learned_rates(model: DecayModel, strengths: Strengths, weights: Floats, round_: int) -> Floats:
    gaps = (round_ - strengths["last_active"]).astype(np.float64)
    rates = np.asarray(model.rates(weights, strengths["activations"] / round_, gaps), np.float64)
    if rates.shape != weights.shape or not ((rates > 0) & (rates <= 1)).all():
        raise ModelError("Settings.learned_decay must give each memory a rate above 0 and at most 1.")
    return rates
