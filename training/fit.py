"""Fit the small models and their thresholds, write them into the package, and report on them in the docs."""

import json
import multiprocessing
import os
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch

from camer_integrations import Settings
from camer_integrations.bench.lives.files import Life
from camer_integrations.models import calibration, cross_encoder, reader, shipped
from camer_integrations.models.comparer import MEMBERS, Comparer
from camer_integrations.models.embedders import Embedder, load_embedder
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.models.loading import ModelLoader, Models
from camer_integrations.models.reader import Reader
from camer_integrations.models.thresholds import Thresholds
from training import adapting, blending, comparing, crossing, examples, mining, needing, reading, stamp, thresholds
from training.examples import Example
from training.report import Report
from training.text_pairs import contrast_pass, second_pass, text_pairs

# How many sentences of each group `write_samples` ships.
_SAMPLES = {"statement": 700, "health": 100, "request": 100, "foreign": 400, "other": 600}
_EPOCHS = 10
_CROSSINGS = 9  # how many times each wording is filled with a fact
_COST_OF_A_FALSE_NEED = 4  # recalling a memory that is not needed costs as much as missing this many that are

Result = TypeVar("Result")
_jobs: list[Callable[[], Any]] = []


def main() -> None:
    torch.set_num_threads(1)  # so that the result does not depend on the number of cores
    torch.set_flush_denormal(True)
    chats, embedder = examples.chats("fit"), load_embedder(None)
    write_samples(chats)
    write("calibration", calibration.measure(embedder))
    report = Report()
    fit_needs(chats, embedder, report)
    fit_adapter(embedder)
    models, cases, tuning = mine_cases(fit_readers(reading.Encodings()), report)
    tune(fit_comparer(models, cases), models, tuning, report)
    report.write()
    stamp.PATH.write_text(json.dumps(stamp.current(), indent=2) + "\n", encoding="utf-8")


def halves() -> list[set[str]]:
    """Split the names of the fitting runs that have links into two groups."""
    runs = sorted({life.run for life in _linked_lives(background=0)})
    return [set(runs[start::2]) for start in range(2)]


def _linked_lives(background: int) -> list[Life]:
    crossed = crossing.crossed_lives(examples.FOLDER / "wordings", 1, background)
    return [*examples.lives("fit"), *examples.lives("changes"), *crossed]


def fit_readers(encodings: reading.Encodings) -> list[shipped.Arrays]:
    """Fit and write the reader's members. Return two more networks, each fitted without one of the `halves`.

    The comparer is trained on those two networks' predictions for the runs that they have not seen. A reader is almost
    always right on its own training examples, so from those the comparer would learn to trust it too much.
    """
    written = examples.messages("fit")
    crossed = crossing.crossed_examples(_CROSSINGS)
    encodings.cover(reading.every_style(written, crossed))

    def fit_without(left_out: set[str], seed: int = 0) -> shipped.Arrays:
        kept_written, kept_crossed = (
            [example for example in group if example.run not in left_out] for group in (written, crossed)
        )
        network = reading.fit(kept_written, kept_crossed, encodings, _EPOCHS // 2 if left_out else _EPOCHS, seed)
        return {name: value.numpy() for name, value in network.state_dict().items()}

    jobs = [partial(fit_without, set(), seed) for seed in range(reader.MEMBERS)]
    fitted = in_parallel([*jobs, *(partial(fit_without, half) for half in halves())])
    for member in range(reader.MEMBERS):
        write(f"reader-{member}", fitted[member])
    return fitted[reader.MEMBERS :]


def fit_adapter(embedder: Embedder) -> None:
    """Fit and write the cross-encoder's adapter, in three stages.

    The first teaches how a text relates to a memory, the second which wordings really ask to forget, and the third
    which of several similar memories a change applies to.
    """
    model, first = adapting.AdaptedCrossEncoder(cross_encoder.download()), text_pairs(embedder)
    second = second_pass(first)
    adapting.fit(model, first, rate=1.2e-3)
    adapting.fit(model, second, rate=8e-4)
    for seed, part in enumerate(("fit", "changes", "changes")):  # each seed draws other negatives
        pairs = contrast_pass(examples.lives(part), [*first, *second], embedder, seed)
        adapter = adapting.fit(model, pairs, rate=8e-4)
    write("adapter", adapter)


def fit_comparer(models: Models, cases: Sequence[mining.Case]) -> shipped.Arrays:
    """Fit `MEMBERS` copies of each of the comparer's networks, on the cases and on versions with fewer memories."""
    chance = random.Random(0)
    thinned = [
        mining.drop_unrelated_memories(case, chance)
        for case in cases
        if case.request is not None or chance.random() < 0.25
    ]
    tensors: dict[str, list[comparing.Tensors]] = {name: [] for name in mining.ANSWERS}
    for case in (*cases, *(case for case in thinned if any(case.links))):
        tensors[case.network].append(comparing.tensors_of(case, mining.ANSWERS[case.network], models.calibration))
    members = [(name, seed) for name in tensors for seed in range(MEMBERS)]
    fitted = in_parallel(
        [partial(comparing.fit, tensors[name], len(mining.ANSWERS[name]), seed) for name, seed in members]
    )
    return {
        f"{name}.{seed}.{key}": value
        for (name, seed), weights in zip(members, fitted, strict=True)
        for key, value in weights.items()
    }


def tune(networks: shipped.Arrays, models: Models, cases: Sequence[mining.Case], report: Report) -> None:
    """Calibrate the comparer, blend it with the cross-encoder, and choose the thresholds that act on the result."""
    weights, predictions = blending.calibrate_and_blend({"framing": _framing_words(), **networks}, models, cases)
    write("comparer", weights)
    chosen = report.add("Comparer and cross-encoder", thresholds.choose_for_comparer(cases, predictions))
    table = models.thresholds._replace(**chosen)._asdict()
    (shipped.FOLDER / "thresholds.json").write_text(json.dumps(table, indent=2) + "\n", encoding="utf-8")


def mine_cases(
    partial_readers: Sequence[shipped.Arrays], report: Report
) -> tuple[Models, list[mining.Case], list[mining.Case]]:
    """Mine the comparer's cases. Return the models fitted so far, the cases to fit on, and the cases to tune on.

    This also chooses the reader's thresholds, which mining needs. The other thresholds are placeholders until `tune`.
    """
    models, tuning = ModelLoader(Settings(), None, None, None, None).load(), examples.lives("tune")
    chosen = report.add("Reader", thresholds.choose_for_reader(models.reader, examples.messages("tune")))
    models = replace(
        models,
        thresholds=Thresholds(**dict.fromkeys(Thresholds._fields, 1.0) | chosen),
        comparer=Comparer({"framing": _framing_words()}, models.calibration),
    )
    lives = _linked_lives(background=8)
    pairs = mining.lives_of_rows(examples.rows("pairs")) + mining.lives_of_rows(examples.rows("deletions"))

    def cases_in(group: Iterable[Life], read_by: Reader, is_fully_linked: bool = True) -> list[mining.Case]:
        miners = (
            mining.Miner(life, replace(models, reader=read_by), is_fully_linked=is_fully_linked) for life in group
        )
        return [case for miner in miners for case in miner.cases()]

    jobs = [
        partial(
            cases_in,
            [life for life in lives if life.run in half],
            Reader([weights], models.embedder, models.calibration),
        )
        for half, weights in zip(halves(), partial_readers, strict=True)
    ]
    *found, for_thresholds = in_parallel(
        [*jobs, partial(cases_in, pairs, models.reader, False), partial(cases_in, tuning, models.reader)]
    )
    return models, [case for group in found for case in group if case.said and any(case.links)], for_thresholds


def fit_needs(chats: Sequence[Example], embedder: Embedder, report: Report) -> None:
    """Fit and write the model of needs. It has no tuning runs, so three-fold cross-validation chooses its threshold."""
    rows = examples.rows("needs")
    fitter, runs = needing.NeedFitter(rows, chats, embedder), sorted({row.run for row in rows})
    scores = [
        fitter.score(fitter.fit([r for r in rows if r.run not in third]), [r for r in rows if r.run in third])
        for third in (runs[start::3] for start in range(3))
    ]
    scored = thresholds.Scored(*map(np.concatenate, zip(*scores, strict=True)))
    threshold = report.add("Needs", [thresholds.choose_by_cost("need", scored, _COST_OF_A_FALSE_NEED)])["need"]
    constants = {"threshold": np.log(threshold / (1 - threshold)), "typical": fitter.statements.mean(0)}
    write("needs", {**fitter.fit(rows).state_dict(), **constants})


def in_parallel(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run the jobs in forked processes.

    The workers inherit the jobs through `_jobs`. Passing them as arguments would pickle gigabytes of token vectors.
    """
    _jobs[:] = jobs
    with ProcessPoolExecutor(min(len(jobs), os.cpu_count() or 1), multiprocessing.get_context("fork")) as pool:
        return list(pool.map(_run_job, range(len(jobs))))


def _run_job(number: int) -> Any:
    return _jobs[number]()


def _framing_words() -> np.ndarray:
    return np.array(sorted(comparing.find_framing_words(examples.messages("fit"))))


def write_samples(messages: Iterable[Example]) -> None:
    """Write samples.tsv, the example sentences that ship with the package, as for calibrating another embedder."""
    groups: dict[str, set[str]] = {group: set() for group in _SAMPLES}
    for message in messages:
        for text, labels, *_ in message.sentences:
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
    """Save a model's arrays into the package, with 32-bit floats stored in 16 bits."""
    arrays = {key: np.asarray(value) for key, value in values.items()}
    compact: dict[str, Any] = {key: a.astype(np.float16) if a.dtype == np.float32 else a for key, a in arrays.items()}
    np.savez_compressed(shipped.FOLDER / f"{name}.npz", **compact)
    shipped.arrays.cache_clear()
