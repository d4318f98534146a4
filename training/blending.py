"""Calibrate the comparer on the tuning runs, and fit how far the cross-encoder revises it."""

from collections.abc import Sequence

import numpy as np

from camer_integrations.admission.forget_requests import target_probabilities
from camer_integrations.admission.second_look import pick_uncertain_pairs
from camer_integrations.models import cross_encoder, shipped
from camer_integrations.models.comparer import Comparer, blend_inputs
from camer_integrations.models.loading import Models
from training.comparing import fit_linear
from training.mining import ANSWERS, Case

Predictions = list[list[Sequence[float]]]
"""For each case and memory: the probabilities of repeats, changes and corrects, or the one probability of forgets."""


def calibrate_and_blend(
    weights: shipped.Arrays, models: Models, cases: Sequence[Case]
) -> tuple[shipped.Arrays, Predictions]:
    """Fit the calibration and blend layers. Return `weights` with both added, and the blended predictions.

    A pair `(c, p)` is the index of a case, and the position of a memory within that case.
    """
    # Calibrate: predict with layers that change nothing, and fit the real layers to those raw predictions.
    identities = {name: np.eye(len(answers) - 1, dtype=np.float32) for name, answers in ANSWERS.items()}
    for name, identity in identities.items():
        weights = weights | {f"{name}.calibration.weight": identity, f"{name}.calibration.bias": 0 * identity[0]}
    raw = _predict(Comparer(weights, models.calibration), cases)
    for name, identity in identities.items():
        pairs = [
            (c, p)
            for c, case in enumerate(cases)
            if _is_calibration_case(case, name)
            for p, link in enumerate(case.links)
            if link
        ]
        inputs = np.array([blend_inputs(raw[c][p], np.zeros(4, np.float32))[: len(identity)] for c, p in pairs])
        fitted = fit_linear(inputs, [ANSWERS[name].index(cases[c].links[p]) for c, p in pairs], identity)
        weights |= {f"{name}.calibration.{part}": value for part, value in fitted.items()}

    # Blend: as in `remember`, only the pairs of which the comparer is unsure go to the cross-encoder.
    predictions: Predictions = [
        rows if case.request is None else [[case.request * named] for [named] in rows]
        for case, rows in zip(cases, _predict(Comparer(weights, models.calibration), cases), strict=True)
    ]
    encoder = cross_encoder.CrossEncoder(cross_encoder.download(), shipped.arrays("adapter"))
    uncertain = [(c, p) for c, case in enumerate(cases) if case.passage for p in pick_uncertain_pairs(predictions[c])]
    logits = dict(
        zip(uncertain, encoder.logits([(cases[c].wordings[p], cases[c].passage) for c, p in uncertain]), strict=True)
    )
    for name, identity in identities.items():
        pairs = [(c, p) for c, p in uncertain if cases[c].network == name and cases[c].links[p]]
        inputs = np.array([blend_inputs(predictions[c][p], logits[c, p]) for c, p in pairs])
        fitted = fit_linear(
            inputs, [ANSWERS[name].index(cases[c].links[p]) for c, p in pairs], np.tile(0.6 * identity, 2)
        )
        weights |= {f"{name}.blend.{part}": value for part, value in fitted.items()}

    comparer = Comparer(weights, models.calibration)
    for c, p in uncertain:
        predictions[c][p] = comparer.blended(predictions[c][p], logits[c, p])
    return weights, predictions


def _is_calibration_case(case: Case, network: str) -> bool:
    """Whether to calibrate `network` on the case.

    The naming network only says which memory a request means. Whether a sentence is a request at all is for the reader
    to say, so the sentences that the reader doubts are left out.
    """
    is_real = case.request is None or case.request > 0.5
    return case.network == network and case.said is not None and is_real


def _predict(comparer: Comparer, cases: Sequence[Case]) -> Predictions:
    def predict_case(case: Case) -> list[Sequence[float]]:
        if case.said is None:
            return [[1.0] for _ in case.known]
        if case.request is None:
            return list(comparer.relations(case.said, case.known))
        return [[named] for named in target_probabilities(case.said, case.known, comparer)]

    return list(map(predict_case, cases))
