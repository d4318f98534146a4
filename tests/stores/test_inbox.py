import subprocess
import sys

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
