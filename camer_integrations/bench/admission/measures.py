"""How well scores and decisions match the labels."""

import numpy as np
from scipy import stats

from camer_integrations.policy_fitting import THRESHOLDS, f1_curve
from camer_integrations.state.weights import Floats, Mask


def measures(admitted: Mask, labels: Mask, scores: Floats | None = None) -> dict[str, float | None]:
    true_positives = int((admitted & labels).sum())
    return {
        "admitted": float(admitted.mean()),
        "precision": true_positives / int(admitted.sum()) if admitted.any() else None,
        "recall": true_positives / int(labels.sum()) if labels.any() else None,
        "F1": f1(admitted, labels),
        "AUC": None if scores is None else auc(scores, labels),
    }


def f1(admitted: Mask, labels: Mask) -> float:
    return float(2 * (admitted & labels).sum() / max(admitted.sum() + labels.sum(), 1))


def auc(scores: Floats, labels: Mask) -> float | None:
    """The chance that an evidence turn outscores another turn; a tie counts half."""
    if labels.all() or not labels.any():
        return None
    wins = stats.mannwhitneyu(scores[labels], scores[~labels], method="asymptotic").statistic
    return float(wins / (labels.sum() * (~labels).sum()))


def at_held_out_thresholds(scores: Floats, labels: Mask, folds: list[Mask]) -> Mask:
    """Admit each fold's turns at the threshold that gives the best F1 on the other folds."""
    admitted = np.zeros_like(labels)
    for held_out in folds:
        admitted[held_out] = scores[held_out] >= THRESHOLDS[f1_curve(scores[~held_out], labels[~held_out]).argmax()]
    return admitted
