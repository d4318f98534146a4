import sys

import numpy as np
import pytest
import yake

from camer_integrations import Camer
from camer_integrations.models import fitted, fitting
from camer_integrations.models.embedders import load_embedder
from camer_integrations.models.keywords import Keywords


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(None)


def test_the_default_model_is_the_scale_that_others_are_put_on(embedder):
    cosines = np.linspace(-0.1, 1, 12, dtype=np.float32)
    assert fitted.load_classifier(embedder).calibrated(cosines).tolist() == cosines.tolist()


def test_the_shipped_classifier_is_what_fitting_gives_today(embedder):
    shipped = fitted.read(fitted.SHIPPED, embedder)
    assert shipped, "run scripts/fit-classifier"
    fresh = fitting.fit(embedder)
    assert shipped["vocabulary"].tolist() == fresh["vocabulary"].tolist(), "run scripts/fit-classifier"
    assert np.corrcoef(shipped["weights"].ravel(), fresh["weights"].ravel())[0, 1] > 0.97  # processors round apart


def test_it_is_fitted_once_and_again_if_its_cache_is_damaged(embedder, tmp_path, monkeypatch, caplog):
    arrays, fits = fitted.load_classifier(embedder)._arrays, []
    monkeypatch.setenv("CAMER_CACHE", str(tmp_path))
    monkeypatch.setattr(fitted, "SHIPPED", tmp_path / "absent.npz")
    monkeypatch.setattr(fitting, "fit", lambda _: fits.append(1) or arrays)
    for _ in range(2):
        fitted.load_classifier(embedder)
    assert len(fits) == 1
    [cache] = tmp_path.iterdir()
    cache.write_bytes(cache.read_bytes()[:1000])
    fitted.load_classifier(embedder)
    assert len(fits) == 2
    monkeypatch.setenv("CAMER_CACHE", str(cache / "not a folder"))
    fitted.load_classifier(embedder)
    assert "Set CAMER_CACHE" in caplog.text


@pytest.mark.parametrize(
    "text", ["What is Ana's favourite tea?", "I keep 40 bees on the roof.", "We sail, ski and hike."]
)
def test_the_shortcut_for_short_texts_gives_yake_s_keywords(embedder, text):
    theirs = {word.lower() for word, _ in yake.KeywordExtractor(n=1, top=5).extract_keywords(text)}
    assert Keywords("yake", embedder)(text) == theirs


@pytest.mark.parametrize("extractor", ["yake", lambda text: []])
def test_an_extractor_that_finds_nothing_falls_to_tf_idf(embedder, extractor):
    assert Keywords(extractor, embedder)("I am 42.") == {"42"}


def test_yake_without_its_extra_warns_and_gives_way_to_the_default(monkeypatch):
    monkeypatch.setitem(sys.modules, "yake", None)
    with pytest.warns(UserWarning, match=r"\[yake\]"), Camer(":memory:", keywords="yake") as camer:
        camer.add("I keep bees.", user_id="ana")
        assert camer.export(user_id="ana")[1]["keywords"] == ["bees", "keep"]


@pytest.mark.parametrize(("keywords", "jaccard"), [("keybert", 0.5), (lambda text: ["same"], 1.0)])
def test_the_gate_uses_the_chosen_extractor(keywords, jaccard):
    with Camer(":memory:", keywords=keywords) as camer:
        camer.add("My bees swarm.", user_id="ana")
        assert camer.search("my bees", user_id="ana").hits[0].jaccard == jaccard
