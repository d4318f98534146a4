import subprocess
import sys

from tests.stores.helpers import commit

KILLED_WITH_WORK_QUEUED = """
import os, signal, sys, time, camer_integrations
camer = camer_integrations.Camer(sys.argv[1], llm=lambda prompt: time.sleep(60))
for text in ("I keep bees. My PIN is 73914.", "I play the tuba.", "My salary is 52000.", "Forget my salary."):
    camer.remember_later(text, user_id="ana")
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_what_remember_later_accepted_survives_a_kill_without_its_secrets(target, open_camer):
    assert subprocess.run([sys.executable, "-c", KILLED_WITH_WORK_QUEUED, target]).returncode == -9
    camer = open_camer(target)
    assert camer.users() == ["ana"]
    waiting = camer._backend.store.inbox("ana")
    assert (len(waiting), "73914" in repr(list(waiting.values()))) == (4, False)
    assert [memory.text for memory in camer.memories(user_id="ana")] == ["I keep bees.", "I play the tuba."]
    assert camer._backend.store.inbox("ana") == {}


def test_a_call_waits_until_a_batch_handles_it_or_the_user_is_erased(store):
    for user_id, key in (("ana", "2"), ("ana", "1"), ("bo", "1")):
        store.post(user_id, key, f'"{user_id} {key}"')
    assert list(store.inbox("ana").items()) == [("1", '"ana 1"'), ("2", '"ana 2"')]
    commit(store, handled=["1", "absent"])
    assert list(store.inbox("ana")) == ["2"]
    store.erase("ana")
    assert (store.inbox("ana"), list(store.inbox("bo")), store.users()) == ({}, ["1"], ["bo"])
