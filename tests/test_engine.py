import asyncio
import dataclasses
import inspect
import json
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from camer_integrations import Camer, InputError, NotFoundError, StoreError
from tests.helpers import A_FACT, START, actions, day, found, stored, tell, user

VERBS = [name for name, member in vars(Camer).items() if inspect.isfunction(member) and not name.startswith("_")]


def test_add_stores_a_key_once_for_each_user_even_after_forget(camer):
    bees, _ = camer.add(["I keep bees.", "I keep hens.", "I keep goats."], user_id="ana", keys=["a", "b", "a"])
    camer.forget(bees.id, user_id="ana")
    assert not camer.add("I keep bees.", user_id="ana", keys="a")
    assert camer.add("I keep bees.", user_id="ben", keys="a")
    assert [memory.text for memory in camer.memories(user_id="ana")] == ["I keep hens."]
    with pytest.raises(InputError, match="one key for each text"):
        camer.add(["One.", "Two."], user_id="ana", keys="c")


def test_a_fact_survives_a_restart(tmp_path):
    with Camer(tmp_path / "memory.db") as camer:
        camer.remember([user("I keep bees.", id="m1", name="Ana")], user_id="ana", at=START, metadata={"app": "x"})
        before = camer.memories(user_id="ana")
    with Camer(tmp_path / "memory.db") as camer:
        [memory] = camer.memories(user_id="ana")
        assert [memory] == before
        assert (memory.text, memory.speaker, memory.source_ids) == ("I keep bees.", "Ana", ("m1",))
        assert (memory.said_at, memory.metadata, memory.weight) == (START, {"app": "x"}, 1.0)
        assert "I keep bees." in camer.recall("What animals do I keep?", user_id="ana").text


def test_a_decision_shows_how_its_score_was_made(camer):
    kept, dropped = tell(camer, "I work as a blacksmith.", "Thanks, that's great!")
    policy = camer.settings.policy
    for decision in (kept, dropped):
        factors = dataclasses.asdict(decision.factors)
        weighted = sum(getattr(policy, name) * value for name, value in factors.items())
        assert decision.score == pytest.approx(weighted, abs=1e-6)
        assert f"{decision.score:.2f}" in decision.reason
    assert dropped.score < policy.threshold <= kept.score
    assert "small talk" in dropped.reason
    assert camer.get([kept.memory_id], user_id="ana")[0].factors == kept.factors


def test_assess_decides_as_remember_would_and_stores_nothing(camer):
    tell(camer, "I keep bees.")
    before = camer.export(user_id="ana")
    messages = [user("I keep bees!"), user("I live in Tromsø."), user("Hello!")]
    trial = camer.assess(messages, user_id="ana", at=day(3)).decisions
    assert camer.export(user_id="ana") == before
    real = camer.remember(messages, user_id="ana", at=day(3)).decisions
    assert actions(trial) == ["merged", "admitted", "rejected"]
    assert [(d.action, d.text, d.score) for d in trial] == [(d.action, d.text, d.score) for d in real]


def test_reading_makes_no_user(camer):
    camer.assess("I keep bees.", user_id="ana")
    assert camer.recall("What do I keep?", user_id="ana").text == ""
    assert (camer.users(), camer.export(user_id="ana")) == ([], [])


def test_search_returns_what_recall_does_and_changes_nothing(camer):
    camer.add(["I keep bees.", "I play the tuba."], user_id="ana")
    before = camer.export(user_id="ana")
    searched = camer.search("Do I keep bees?", user_id="ana")
    assert camer.export(user_id="ana") == before
    assert searched.hits and searched == camer.recall("Do I keep bees?", user_id="ana")
    assert camer.export(user_id="ana") != before


def test_add_stores_texts_as_given(camer):
    texts = ["hello", "hello", "  Two. Sentences.\n", "My password is swordfish99."]
    assert [memory.text for memory in camer.add(texts, user_id="ana")] == texts == stored(camer)
    assert camer.add(texts[-1], user_id="bo", remove_secrets=True)[0].text == "My password is [secret]."


def test_update_keeps_the_old_text_in_history_and_searches_the_new(camer):
    [memory] = camer.add("My bicycle is green.", user_id="ana", at=day(0), metadata={"a": 1}, pinned=True)
    changed = camer.update(memory.id, "My kayak is orange.", user_id="ana", at=day(2))
    assert (changed.id, changed.said_at, changed.metadata, changed.pinned) == (memory.id, day(2), {"a": 1}, True)
    assert [(old.text, old.said_at) for old in camer.history(memory.id, user_id="ana")] == [(memory.text, day(0))]
    assert camer.search("My kayak is orange.", user_id="ana").hits[0].cosine > 0.98
    camer.update(memory.id, user_id="ana", metadata={"a": 2})
    assert found(camer, "my kayak", where={"a": 1}) == []
    assert found(camer, "my kayak", where={"a": 2}) == ["My kayak is orange."]
    assert len(camer.history(memory.id, user_id="ana")) == 1


def test_forget_deletes_the_history_too(camer):
    first, second = camer.add(["My bicycle is green.", "I keep bees."], user_id="ana")
    camer.update(first.id, "My bicycle is red.", user_id="ana")
    camer.forget(first.id, user_id="ana")
    assert camer.get([first.id, second.id], user_id="ana") == [second]
    assert "bicycle" not in json.dumps(camer.export(user_id="ana"))
    assert camer.render([first.id], user_id="ana") == ""


def test_one_user_cannot_reach_another(camer):
    [memory] = camer.add("I keep bees.", user_id="ana")
    camer.add("I play the tuba.", user_id="bo")
    assert "I keep bees." not in found(camer, "Do I keep bees?", user_id="bo")
    assert camer.get([memory.id], user_id="bo") == []
    for verb in (camer.forget, camer.history, camer.update):
        with pytest.raises(NotFoundError, match=memory.id):
            verb(memory.id, user_id="bo")
    camer.erase(user_id="bo")
    assert (camer.users(), stored(camer)) == (["ana"], ["I keep bees."])


def test_changing_a_result_changes_nothing_stored(camer):
    metadata = {"tags": ["a"]}
    [memory] = camer.add("I keep bees.", user_id="ana", metadata=metadata)
    for tags in (metadata["tags"], memory.metadata["tags"], camer.export(user_id="ana")[1]["metadata"]["tags"]):
        tags.append("b")
    assert camer.memories(user_id="ana")[0].metadata == {"tags": ["a"]}


def test_threads_share_one_camer(camer):
    def converse(number):
        user_id = f"user-{number % 3}"
        camer.remember(f"My locker number is {1000 + number}.", user_id=user_id)
        return found(camer, "What is my locker number?", user_id=user_id, k=50)

    with ThreadPoolExecutor(8) as threads:
        for number, texts in enumerate(threads.map(converse, range(30))):
            assert f"My locker number is {1000 + number}." in texts
            assert {(int(text[-5:-1]) - 1000) % 3 for text in texts} == {number % 3}
    assert [len(stored(camer, name)) for name in camer.users()] == [10, 10, 10]


def test_every_verb_has_an_async_twin_with_its_signature():
    plain = [name for name in VERBS if not inspect.iscoroutinefunction(getattr(Camer, name))]
    assert sorted(VERBS) == sorted(plain + [f"a{name}" for name in plain])
    for name in plain:
        assert inspect.signature(getattr(Camer, f"a{name}")) == inspect.signature(getattr(Camer, name))


async def test_the_event_loop_runs_during_a_slow_admission():
    asked, release = threading.Event(), threading.Event()

    def llm(prompt):
        asked.set()
        release.wait(30)
        return A_FACT

    async with Camer(":memory:", llm=llm) as camer:
        pending = asyncio.create_task(camer.aremember("I keep bees.", user_id="ana"))
        await asyncio.to_thread(asked.wait, 30)
        assert await camer.amemories(user_id="ana") == []  # so no lock is held during the call either
        release.set()
        assert (await pending).decisions[0].scorer == "llm"
        assert "bees" in (await camer.arecall("Do I keep bees?", user_id="ana")).text


def test_a_closed_camer_says_so():
    camer = Camer(":memory:")
    camer.close()
    camer.close()
    with pytest.raises(StoreError, match="closed"):
        camer.memories(user_id="ana")


@pytest.mark.parametrize("store", [None, "", 3, "mysql://host/db"])
def test_an_unknown_store_is_refused(store):
    with pytest.raises(InputError, match="store"):
        Camer(store)


def test_no_memory_text_is_logged(caplog):
    def llm(prompt):
        raise RuntimeError(prompt)

    with caplog.at_level(logging.DEBUG), Camer(":memory:", llm=llm) as camer:
        tell(camer, "I keep bees in Tromsø.")
        camer.recall("Where are my bees?", user_id="ana")
    assert "RuntimeError" in caplog.text
    assert "bees" not in caplog.text


def test_importing_loads_no_model_and_no_framework(tmp_path):
    heavy = {"onnxruntime", "torch", "langchain_core", "llama_index", "openai", "chromadb", "psycopg", "yake"}
    code = "import sys, camer_integrations; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "camer_integrations.engine" in loaded
    assert heavy.isdisjoint(loaded)
