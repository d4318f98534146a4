import sys

import pytest
import yake

from camer_integrations import Camer, MissingExtraError
from camer_integrations.models.embedders import load_embedder
from camer_integrations.models.keywords import Keywords


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(None)


@pytest.mark.parametrize(
    "text", ["What is Ana's favourite tea?", "I keep 40 bees on the roof.", "We sail, ski and hike."]
)
def test_the_shortcut_for_short_texts_gives_yake_s_keywords(embedder, text):
    theirs = {word.lower() for word, _ in yake.KeywordExtractor(n=1, top=5).extract_keywords(text)}
    assert Keywords("yake", embedder)(text) == theirs


@pytest.mark.parametrize("extractor", ["yake", lambda text: []])
def test_an_extractor_that_finds_nothing_falls_to_tf_idf(embedder, extractor):
    assert Keywords(extractor, embedder)("I am 42.") == {"42"}


def test_yake_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "yake", None)
    with pytest.raises(MissingExtraError, match=r"\[yake\]"):
        Camer(":memory:", keywords="yake")


@pytest.mark.parametrize(("keywords", "jaccard"), [("keybert", 0.5), (lambda text: ["same"], 1.0)])
def test_the_gate_uses_the_chosen_extractor(keywords, jaccard):
    with Camer(":memory:", keywords=keywords) as camer:
        camer.add("My bees swarm.", user_id="ana")
        assert camer.search("my bees", user_id="ana").hits[0].jaccard == jaccard
