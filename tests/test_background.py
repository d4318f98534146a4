import threading

import pytest

from camer_integrations import Camer, CamerError, InputError, ModelError, Settings
from camer_integrations.models.embedders import load_embedder
from camer_integrations.stores.sqlite import SQLiteStore
from tests.helpers import A_FACT, stored


class SlowLLM:
    def __init__(self):
        self.release = threading.Event()

    def __call__(self, prompt):
        self.release.wait(30)
        return A_FACT


def test_it_returns_first_keeps_order_and_the_next_call_sees_it():
    llm, texts = SlowLLM(), [f"My locker number is {1000 + i}." for i in range(5)]
    with Camer(":memory:", llm=llm) as camer:
        futures = [camer.remember_later(text, user_id="ana") for text in texts]
        assert camer.memories(user_id="bo") == []  # other users do not wait
        assert not any(future.done() for future in futures)
        threading.Timer(0.05, llm.release.set).start()
        assert stored(camer) == texts


def test_closing_waits(tmp_path):
    llm = SlowLLM()
    with Camer(tmp_path / "m.db", llm=llm) as camer:
        camer.remember_later("I keep bees.", user_id="ana")
        threading.Timer(0.05, llm.release.set).start()
    with Camer(tmp_path / "m.db") as camer:
        assert stored(camer) == ["I keep bees."]


def test_a_full_queue_makes_the_caller_wait():
    llm = SlowLLM()
    with Camer(":memory:", llm=llm, settings=Settings(queue_size=1)) as camer:
        first = camer.remember_later("I keep bees.", user_id="ana")
        threading.Timer(0.05, llm.release.set).start()
        camer.remember_later("I play the tuba.", user_id="bo")
        assert first.done()


def test_what_was_queued_before_an_erase_does_not_land_after_it():
    llm = SlowLLM()
    with Camer(":memory:", llm=llm) as camer:
        camer.remember_later("I keep bees.", user_id="ana")
        threading.Timer(0.05, llm.release.set).start()
        camer.erase(user_id="ana")
        assert camer.users() == []


def test_bad_input_is_refused_at_once(camer):
    with pytest.raises(InputError):
        camer.remember_later([{"role": "robot"}], user_id="ana")


def test_a_failure_is_reported_once_by_recall_or_else_by_close(caplog):
    real = load_embedder(None)

    def flaky(texts):
        if "I keep zorilles." in texts:
            raise OSError
        return real.embed(texts)

    camer = Camer(":memory:", embedder=flaky)
    futures = [camer.remember_later("I keep zorilles.", user_id=name) for name in ("ana", "bo")]
    with pytest.raises(CamerError, match="not stored"):
        camer.recall("What do I keep?", user_id="ana")
    assert camer.recall("What do I keep?", user_id="ana").hits == []
    with pytest.raises(CamerError, match="not stored"):
        camer.close()
    assert all(isinstance(future.exception(), ModelError) for future in futures)
    assert "ModelError" in caplog.text


def test_what_was_queued_does_not_land_after_another_worker_s_erase(tmp_path):
    llm = SlowLLM()
    with Camer(tmp_path / "m.db", llm=llm) as camer, Camer(tmp_path / "m.db") as other:
        for text in ("I keep bees.", "I play the tuba."):
            camer.remember_later(text, user_id="ana")
        other.erase(user_id="ana")
        llm.release.set()
        assert camer.users() == []


def test_a_callback_may_use_the_memory():
    llm, counts = SlowLLM(), []
    with Camer(":memory:", llm=llm) as camer:
        first, second = (camer.remember_later(text, user_id="ana") for text in ("I keep bees.", "I play the tuba."))
        first.add_done_callback(lambda _: counts.append(len(stored(camer))))
        llm.release.set()
        second.result(30)
    assert counts == [1]


def test_the_caller_s_thread_loads_no_index(tmp_path, monkeypatch):
    readers, read = set(), SQLiteStore.read
    monkeypatch.setattr(SQLiteStore, "read", lambda *given: readers.add(threading.current_thread()) or read(*given))
    with Camer(tmp_path / "m.db") as camer:
        camer.remember_later("I keep bees.", user_id="ana").result(30)
    assert readers
    assert threading.current_thread() not in readers
