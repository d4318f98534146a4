"""Fit the three small models, write them into the package, and print how they do on runs left out."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

from camer_integrations.models import calibration, shipped
from camer_integrations.models.embedders import Embedder, load_embedder
from camer_integrations.models.labels import KEPT_KINDS, VERDICTS
from camer_integrations.models.reader import Reader
from training import comparing, examples, needing, reading
from training.reading import Scored

_FOLDS = 3
_SAMPLES = {"statement": 700, "health": 100, "request": 100, "foreign": 400, "other": 600}
# How many missed cases one false yes is worth. Deleting, pinning and instructing need precision; keeping needs recall.
_COST_OF_A_FALSE_YES = {
    "tells": 0.5,
    "not own": 2.5,
    "health": 1.5,
    "instruction": 4,
    "forget": 4,
    "corrects": 1.5,
    "continues": 0.7,
    "follows": 0.7,
    "changes": 1,
    "attribute": 1,
    "repeats": 5,
    "updates": 0.8,
    "names": 1,  # a stranger's memory that a request does fit counts as false too
    "needs": 4,
}


class OfARun(Protocol):
    @property
    def run(self) -> str: ...


Case = TypeVar("Case", bound=OfARun)
Model = TypeVar("Model")


def main() -> None:
    torch.set_num_threads(1)  # so that the result does not depend on the number of cores
    messages, encodings, embedder = examples.messages(), reading.Encodings(), load_embedder(None)
    write_samples(messages)
    write("calibration", calibration.measure(embedder))
    print("| Verdict | True cases | Threshold | Precision | Recall |\n|---|---|---|---|---|")
    scores = left_out(messages, lambda some: reading.fit(some, encodings), lambda n, s: reading.scored(n, s, encodings))
    thresholds = [threshold(verdict, scores[verdict]) for verdict in VERDICTS]
    write("reader", {**reading.fit(messages, encodings).state_dict(), "thresholds": np.array(thresholds)})
    fit_comparer(messages, Reader(shipped.arrays("reader"), embedder, calibration.load_calibration(embedder)))
    fit_needs(messages, embedder)


def fit_comparer(messages: Sequence[examples.Example], reader: Reader) -> None:
    plain, framing = comparing.statements(messages), comparing.framing(messages)
    pairs = comparing.pairs(examples.rows("pairs"), plain, reader)
    namings = comparing.namings(examples.rows("deletions"), plain, framing, reader)
    scores = left_out(pairs, comparing.fit_pairs, comparing.scored_pairs)
    scores |= left_out(namings, comparing.fit_naming, comparing.scored_naming)
    repeats, updates, names = (threshold(verdict, scored) for verdict, scored in scores.items())
    arrays = {
        "framing": np.array(sorted(framing)),
        "thresholds": np.array([repeats, updates, np.log(names / (1 - names))]),
    }
    naming = comparing.fit_naming(namings).state_dict(prefix="naming.")
    write("comparer", {**comparing.fit_pairs(pairs).state_dict(), **naming, **arrays})


def fit_needs(messages: Sequence[examples.Example], embedder: Embedder) -> None:
    rows = examples.rows("needs")
    fitter = needing.NeedFitter(rows, comparing.statements(messages), messages, embedder)
    least = threshold("needs", left_out(rows, fitter.fit, fitter.scored)["needs"])
    constants = {"threshold": np.log(least / (1 - least)), "typical": fitter.statements.mean(0)}
    write("needs", {**fitter.fit(rows).state_dict(), **constants})


def left_out(
    cases: Sequence[Case], fit: Callable[[list[Case]], Model], score: Callable[[Model, list[Case]], dict[str, Scored]]
) -> dict[str, Scored]:
    """Split by run, never by sentence: one run's sentences resemble each other."""
    runs = sorted({case.run for case in cases})
    folds = [set(runs[start::_FOLDS]) for start in range(min(_FOLDS, len(runs)))]
    scores = [
        score(fit([case for case in cases if case.run not in fold]), [case for case in cases if case.run in fold])
        for fold in folds
    ]
    return {
        verdict: Scored(*map(np.concatenate, zip(*(s[verdict] for s in scores), strict=True))) for verdict in scores[0]
    }


def threshold(verdict: str, scored: Scored) -> float:
    """The one at which the errors cost least."""
    tried = np.array([*np.arange(0.002, 0.1, 0.002), *np.arange(0.1, 0.96, 0.05)])
    yes = scored.probabilities >= tried[:, None]
    right, wrong = (yes & scored.truth).sum(axis=1), (yes & ~scored.truth).sum(axis=1)
    best, true = int(np.argmax(right - _COST_OF_A_FALSE_YES[verdict] * wrong)), scored.truth.sum()
    precision, recall = right[best] / max(right[best] + wrong[best], 1), right[best] / true
    print(f"| {verdict} | {true:,} | {tried[best]:.3g} | {precision:.2f} | {recall:.2f} |", flush=True)
    return float(tried[best])


def write_samples(messages: Iterable[examples.Example]) -> None:
    groups: dict[str, set[str]] = {group: set() for group in _SAMPLES}
    for message in messages:
        for text, labels, _ in message.sentences:
            group = "statement" if labels and labels <= set(KEPT_KINDS[:4]) else "other"
            group = "request" if labels == {"advice"} else group
            group = "foreign" if message.run.startswith("languages") else "health" if "health" in labels else group
            if len(text) < 120 and "\t" not in text:
                groups[group].add(text)
    chance = random.Random(0)
    lines = [
        f"{group}\t{text}\n"
        for group, count in _SAMPLES.items()
        for text in chance.sample(sorted(groups[group]), count)
    ]
    (shipped.FOLDER / "samples.tsv").write_text("".join(lines), encoding="utf-8")


def write(name: str, values: Mapping[str, Any]) -> None:
    arrays = {key: np.asarray(value) for key, value in values.items()}
    halved: dict[str, Any] = {key: a.astype(np.float16) if a.dtype == np.float32 else a for key, a in arrays.items()}
    np.savez_compressed(shipped.FOLDER / f"{name}.npz", **halved)
