import numpy as np
import pytest
import torch

from camer_integrations.models import calibration, features, shipped
from camer_integrations.models.embedders import load_embedder
from camer_integrations.models.labels import LABELS
from camer_integrations.models.reader import Reader
from training import examples, network, reading


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(None)


def test_numpy_reads_as_the_fitted_network_does(embedder):
    weights, some = shipped.arrays("reader"), examples.messages()[::400]
    fitted, encodings = network.Network(torch.ones(features.BUCKETS)).eval(), reading.Encodings()
    fitted.load_state_dict({name: torch.tensor(value) for name, value in weights.items() if name != "thresholds"})
    encodings.cover(some)
    reader = Reader(weights, embedder, calibration.load_calibration(embedder))
    readings = [
        answer
        for e in some
        for answer in reader.read(
            reader.encode([s.text for s in e.sentences]), e.chat, [s.new_line for s in e.sentences]
        )
    ]
    ours = np.array([[answer.probabilities[label] for label in LABELS] for answer in readings])
    assert ours == pytest.approx(network.probabilities(fitted, some, encodings), abs=0.01)


def test_the_shipped_reader_fits_today_s_features(embedder):
    reader = Reader(shipped.arrays("reader"), embedder, calibration.load_calibration(embedder))
    statements = reader.encode(shipped.samples("statement")[:100])
    assert sum(reader.read([one], features.Chat())[0].says("tells") for one in statements) > 90, (
        "run scripts/fit-reader"
    )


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
