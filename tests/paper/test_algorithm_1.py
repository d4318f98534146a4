"""The engine against CAMeR's Algorithm 1, transcribed line by line with no code of Camer's."""

import random
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from camer_integrations import Camer, Settings
from camer_integrations.state.weights import STRENGTH, after_round, fresh, weights_at

MEMORIES = [
    "User writes web scrapers in Python with Scrapy.",
    "User has a pet python named Monty.",
    "User bakes sourdough bread on Sundays.",
    "User prefers night trains to flights.",
    "User files a tax return in April.",
    "User attended a Python conference about machine learning.",
    "User grows tomatoes on the balcony.",
]
QUERIES = {
    "Which Python libraries are good for web scraping?": 12,
    "How do I bake better bread?": 2,
    "Should I take the train or fly?": 1,
    "Why do volcanoes erupt?": 1,
}


@dataclass
class PaperMemory:
    text: str = ""
    w: float = 1.0
    a: int = 0
    accumulator: float = 0.0
    gamma: float = 0.99
    long_term: bool = False

    def update(self, activated):
        """Lines 9 to 18."""
        if activated:
            self.w = min(max(self.w * self.gamma + 0.2, 0), 1)
            self.a += 1
            self.accumulator += 0.2 * 0.1
            if self.accumulator >= 1.0 and not self.long_term:
                self.long_term, self.gamma = True, 0.995
        else:
            self.w *= self.gamma


@pytest.fixture(scope="module")
def algorithm_1():
    from keybert import KeyBERT
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    embed = cache(lambda text: model.encode(text, normalize_embeddings=True))
    keywords = cache(lambda text: {word for word, _ in KeyBERT(model).extract_keywords(text, top_n=5)})

    def one_round(query, memories, k=5):
        cosine = {m.text: float(embed(m.text) @ embed(query)) for m in memories}
        for m in memories:
            jaccard = len(keywords(m.text) & keywords(query)) / len(keywords(m.text) | keywords(query))
            m.update(0.6 * cosine[m.text] + 0.4 * jaccard > 0.25)
        return sorted(((m.w * cosine[m.text], m.text) for m in memories), reverse=True)[:k]

    return one_round


@pytest.mark.parametrize("store", ["{}/memory.db", "chroma://{}/chroma"], ids=["sqlite", "chroma"])
def test_the_engine_follows_it_past_long_term_migration(store, tmp_path, algorithm_1):
    queries = random.Random(0).choices(list(QUERIES), list(QUERIES.values()), k=80) + ["Why do volcanoes erupt?"] * 5
    arrivals, theirs = {0: MEMORIES[:5], 9: MEMORIES[5:6], 30: MEMORIES[6:]}, []
    for rounds in (range(60), range(60, len(queries))):  # reopened on the way
        with Camer(store.format(tmp_path), settings=Settings.paper()) as camer:
            for number in rounds:
                new = arrivals.get(number, [])
                camer.add(new, user_id="ana")
                theirs += map(PaperMemory, new)
                scores, texts = zip(*algorithm_1(queries[number], theirs), strict=True)
                hits, ours = camer.recall(queries[number], user_id="ana").hits, camer.memories(user_id="ana")
                assert tuple(hit.memory.text for hit in hits) == texts
                assert [hit.score for hit in hits] == pytest.approx(scores, abs=1e-5)
                assert [m.weight for m in ours] == pytest.approx([m.w for m in theirs], abs=1e-12)
                assert [(m.activations, m.long_term) for m in ours] == [(m.a, m.long_term) for m in theirs]
    assert {(m.long_term, m.a > 0) for m in theirs} == {(True, True), (False, True), (False, False)}


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 60)), max_size=8), st.integers(0, 1000))
def test_lazy_decay_equals_the_loop(spells, start):
    """As in the engine, only a round that activates the memory rewrites it."""
    settings, theirs = Settings.paper(), PaperMemory()
    ours = np.array([fresh(start, False, settings)], STRENGTH)
    for round_, activated in enumerate((active for active, length in spells for _ in range(length)), start):
        theirs.update(activated)
        if activated:
            ours = after_round(ours, round_, np.array([True]), np.array([False]), settings)
        assert weights_at(ours, round_ + 1)[0] == pytest.approx(theirs.w, abs=1e-12)
        assert (ours["activations"][0], ours["gamma"][0]) == (theirs.a, theirs.gamma)
