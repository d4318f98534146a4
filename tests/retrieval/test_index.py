import gc
import random
import sys

import pytest

from camer_integrations import Camer, Settings
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.retrieval import hybrid
from tests.helpers import day, found, user

TOPICS = ["bees", "a tuba", "two kayaks", "a red bicycle", "an orchard", "a telescope", "ticket AB-70412"]


@pytest.mark.parametrize("seed", range(3))
def test_an_index_kept_in_step_answers_as_one_loaded_afresh(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "m.db"
    with Camer(path) as writer, Camer(path) as watcher, Camer(path, settings=Settings(cache_bytes=0)) as afresh:
        for step in range(60):
            text, ids = (
                f"I own {chance.choice(TOPICS)} since {1990 + step}.",
                [m.id for m in writer.memories(user_id="ana")],
            )
            roll = chance.random()
            if roll < 0.5 or not ids:
                message = user(f"{text} I like {chance.choice(TOPICS)}.", name=chance.choice(["Ines", "Omar"]))
                writer.remember([message], user_id="ana", at=day(step // 4))
            elif roll < 0.75:
                writer.forget(chance.choice(ids), user_id="ana")
            elif roll < 0.85:
                writer.update(chance.choice(ids), text, user_id="ana")
            else:
                writer.recall(text, user_id="ana")
            if step % 3 == 0:
                afresh.memories(user_id="someone else")  # which pushes Ana's index out
                query = f"Does Ines own {chance.choice(TOPICS)}?"
                results = [camer.search(query, user_id="ana", k=20).hits for camer in (writer, watcher, afresh)]
                for hits in results[1:]:
                    assert [hit.memory for hit in hits] == [hit.memory for hit in results[0]]
                    assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in results[0]])


def test_the_coarse_scan_gives_the_top_ten_of_an_exact_one(camer, monkeypatch):
    texts = Texts(0)
    camer.add([texts.statement() for _ in range(700)], user_id="ana")
    questions = [texts.question() for _ in range(30)]
    quick = [found(camer, question, k=10) for question in questions]
    monkeypatch.setattr(hybrid, "RESCORED", 700)
    assert all(quick) and quick == [found(camer, question, k=10) for question in questions]


def test_turns_drop_no_reference_to_none(camer):
    """A C extension that does so crashes a long-lived worker once the count runs out."""

    def turns(count):
        for _ in range(count):
            camer.assess("I play the tuba.", user_id="ana")
            camer.recall("Do I keep bees?", user_id="ana")
        gc.collect()
        return sys.getrefcount(None)

    camer.add("I keep bees.", user_id="ana")
    assert turns(20) - turns(100) < 50
