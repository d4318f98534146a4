import json
import subprocess
import sys
import zlib

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from camer_integrations import ModelError, Settings
from camer_integrations.bench.lives import files
from camer_integrations.models import calibration, cross_encoder, features, shipped
from camer_integrations.models.comparer import MEMBERS
from camer_integrations.models.embedders import load_embedder
from camer_integrations.models.labels import LABELS
from camer_integrations.models.loading import ModelLoader
from camer_integrations.models.reader import Reader
from training import adapting, comparing, examples, mining, network, reading, stamp
from training.text_pairs import TextPair


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(None)


def test_numpy_reads_as_the_fitted_network_does(embedder):
    weights, some = shipped.arrays("reader-0"), examples.messages("tune")[::70]
    fitted, encodings = network.Network(torch.ones(features.BUCKETS)).eval(), reading.Encodings()
    fitted.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    encodings.cover(some)
    reader = Reader([weights], embedder, calibration.load_calibration(embedder))
    predictions = [
        answer
        for e in some
        for answer in reader.read(
            reader.encode([s.text for s in e.sentences]), e.chat, [s.new_line for s in e.sentences]
        )
    ]
    ours = np.array([[answer.probabilities[label] for label in LABELS] for answer in predictions])
    assert ours == pytest.approx(network.probabilities(fitted, some, encodings), abs=0.01)


def test_numpy_compares_as_the_fitted_networks_do():
    models, weights = ModelLoader(Settings(), None, None, None, None).load(), shipped.arrays("comparer")
    cases = [case for case in mining.Miner(examples.lives("tune")[0], models).cases() if case.said and case.known]
    assert {case.network for case in cases} == set(mining.ANSWERS)
    for case in cases:
        tensors, logits = comparing.tensors_of(case, mining.ANSWERS[case.network], models.calibration), []
        for member in range(MEMBERS):
            fitted = comparing.Network(tensors.measures.shape[1], len(mining.ANSWERS[case.network])).eval()
            fitted.load_state_dict(
                {name: torch.tensor(weights[f"{case.network}.{member}.{name}"]) for name in fitted.state_dict()}
            )
            logits.append(fitted([tensors]).detach().numpy()[:, 1:])
        odds = np.exp(shipped.layer(weights, f"{case.network}.calibration", np.mean(logits, axis=0)))
        run = models.comparer.relations if case.request is None else models.comparer.naming
        assert np.ravel(run(case.said, case.known)) == pytest.approx(
            np.ravel(odds / (1 + odds.sum(1, keepdims=True))), abs=1e-3
        )


def test_the_cross_encoder_is_its_base_model_plus_the_adapter():
    """The base is checked against transformers, and the adapter's NumPy form against the one that was fitted."""
    folder, adapter = cross_encoder.download(), shipped.arrays("adapter")
    pairs = [
        TextPair("I live in Leeds.", "We moved to York last week, at last.", ""),
        TextPair("I have a dog", "tea", ""),
    ]
    fitted = adapting.AdaptedCrossEncoder(folder)
    with torch.no_grad():
        base = AutoModelForSequenceClassification.from_pretrained(
            cross_encoder.REPOSITORY, revision=cross_encoder.REVISION
        )
        _, entails, neither = base(fitted.ids(pairs[0])[None]).logits[0].tolist()
    assert fitted.logits(list(map(fitted.ids, pairs)))[0, 0].item() == pytest.approx(
        0.3 * (entails - neither), abs=1e-3
    )
    fitted.adapter = {name: torch.tensor(value) for name, value in adapter.items()}
    ours = cross_encoder.CrossEncoder(folder, adapter).logits([pair[:2] for pair in pairs])
    assert ours == pytest.approx(fitted.logits(list(map(fitted.ids, pairs))).numpy(), abs=0.05)


def test_without_the_cross_encoder_s_files_admission_goes_on_and_says_so():
    script = """
import logging
from camer_integrations import Camer, ModelError
from camer_integrations.models import cross_encoder

def unreachable(*_):
    raise ModelError("Cannot download it.")

logging.basicConfig()
cross_encoder.fetch = unreachable
with Camer(":memory:") as camer:
    for town in ("Leeds", "York", "Bath"):
        camer.remember(f"I live in {town} now.", user_id="ana")
    print(camer.count(user_id="ana"))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (result.stdout.split(), result.stderr.count("without the cross-encoder")) == (["3"], 1)


def test_the_shipped_weights_are_of_today_s_examples_and_features():
    assert json.loads(stamp.PATH.read_bytes()) == stamp.current(), "run scripts/fit-reader"


def test_a_label_that_the_weights_lack_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("camer_integrations.models.reader.LABELS", [*LABELS, "@garden"])
    with pytest.raises(ModelError, match="fit-reader"):
        ModelLoader(Settings(), None, None, None, None).load()


def test_the_stamp_notices_other_features(monkeypatch):
    before = stamp.current()
    monkeypatch.setattr(features.zlib, "crc32", zlib.adler32)
    assert stamp.current()["features"] != before["features"]
    features._of_word.cache_clear()


def test_no_run_is_in_two_parts():
    parts = [examples.lives("fit"), examples.lives("tune"), files.read_folder(files.REPORT_FOLDER)]
    runs = [run for part in parts for run in {life.run for life in part}]
    assert len(runs) == len(set(runs)) and sum(bool(life.probes) for part in parts for life in part) >= 60


@pytest.mark.parametrize("folder", ["pairs", "deletions", "needs"])
def test_every_example_file_can_be_read(folder):
    assert len({row.run for row in examples.rows(folder)}) >= 3


def test_the_default_model_is_the_scale_that_others_are_put_on(embedder):
    cosines = np.linspace(-0.1, 1, 12, dtype=np.float32)
    assert calibration.load_calibration(embedder).calibrated(cosines).tolist() == cosines.tolist()


def test_another_embedder_is_measured_once_and_again_if_its_cache_is_damaged(embedder, tmp_path, monkeypatch, caplog):
    vectors, calls = {}, []

    def reversed_dimensions(texts):
        calls.append(len(texts))
        new = [text for text in texts if text not in vectors]
        vectors.update(zip(new, embedder.embed(new), strict=True))
        return [vectors[text][::-1] for text in texts]

    def measurements():
        calls.clear()
        loaded = calibration.load_calibration(load_embedder(reversed_dimensions))
        [default] = embedder.embed(["I keep bees."])
        assert loaded.as_default(default[::-1]) @ default > 0.95
        return sum(calls) > 1000

    monkeypatch.setenv("CAMER_CACHE", str(tmp_path))
    assert [measurements(), measurements()] == [True, False]
    [cache] = tmp_path.iterdir()
    cache.write_bytes(cache.read_bytes()[:1000])
    assert measurements()
    monkeypatch.setenv("CAMER_CACHE", str(cache / "not a folder"))
    assert measurements()
    assert "Set CAMER_CACHE" in caplog.text
