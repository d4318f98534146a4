import subprocess
import sys

import pytest
from click.testing import CliRunner

from camer_integrations import Camer, CamerError, ModelError, Settings
from camer_integrations.cli import main
from camer_integrations.models.embedders import load_embedder
from tests.helpers import assistant, codes, stored, user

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
    waiting = camer._runtime.store.inbox("ana")
    assert (len(waiting), "73914" in repr(list(waiting.values()))) == (4, False)
    assert [memory.text for memory in camer.memories(user_id="ana")] == ["I keep bees.", "I play the tuba."]
    assert camer._runtime.store.inbox("ana") == {}


class Embedder:
    """The real one, which can be made to fail."""

    def __init__(self):
        self.is_down, self.refuses, self._real = False, None, load_embedder(None)

    def __call__(self, texts):
        if self.is_down or self.refuses in texts:
            raise OSError
        return self._real.embed(texts)


def leave_waiting(target, *calls, **options):
    """As a worker does whose model fails until it ends."""
    camer = Camer(target, embedder=(embedder := Embedder()), **options)
    embedder.is_down = True
    for call in calls:
        assert isinstance(camer.remember_later(call, user_id="ana").exception(30), ModelError)
    with pytest.raises(CamerError, match="not stored yet"):
        camer.close()


def test_calls_that_failed_wait_and_are_admitted_in_order(target, open_camer):
    camer = open_camer(target, embedder=(embedder := Embedder()))
    camer.add("I play the tuba.", user_id="ana")
    embedder.is_down = True
    for text in ("I keep bees.", "I own a kayak."):
        assert isinstance(camer.remember_later(text, user_id="ana").exception(30), ModelError)
    assert stored(camer) == ["I play the tuba."]
    embedder.is_down = False
    camer.remember_later("I work as a vet.", user_id="ana")
    assert stored(camer) == ["I play the tuba.", "I keep bees.", "I own a kayak.", "I work as a vet."]
    assert "bees" in camer.recall("Do I keep bees?", user_id="ana").text  # nothing is left to report


def test_a_call_that_always_fails_does_not_hold_up_the_others_for_ever(open_camer):
    camer = open_camer(":memory:", embedder=(embedder := Embedder()))
    embedder.refuses = "I keep zorilles."
    for text in (embedder.refuses, "I keep bees."):
        camer.remember_later(text, user_id="ana")
    assert [stored(camer), stored(camer)] == [[], ["I keep bees."]]
    embedder.refuses = None
    assert stored(camer) == ["I keep bees.", "I keep zorilles."]


@pytest.mark.parametrize("command", ["list", "export", "search bees", "sweep", "profile"])
def test_a_command_that_stores_no_message_leaves_the_calls_to_the_application(new_target, open_camer, command):
    leave_waiting(target := new_target("sqlite"), "I keep bees.")
    run = CliRunner().invoke(main, ["--store", target, "--user", "ana", *command.split()])
    assert run.exit_code == 0, run.output
    assert stored(open_camer(target, settings=Settings(resume_queued=False))) == []
    assert stored(open_camer(target)) == ["I keep bees."]


def test_an_export_carries_the_calls_that_wait(target, open_camer, camer):
    leave_waiting(target, "I keep bees.")
    records = open_camer(target, settings=Settings(resume_queued=False)).export(user_id="ana")
    camer.load(records)
    camer.load(records)
    assert stored(camer) == ["I keep bees."]


@pytest.mark.parametrize("damaged", ['{"messages":[{"ro', "[]", "null", '{"messages":[{"role":5}]}', '{"at":"soon"}'])
def test_a_damaged_call_is_set_aside_with_one_error(target, open_camer, damaged):
    leave_waiting(target, "I keep bees.")
    camer = open_camer(target)
    camer._runtime.store.post("ana", "0-first", damaged)
    with pytest.raises(CamerError, match="set aside"):
        camer.recall("Do I keep bees?", user_id="ana")
    for worker in (camer, open_camer(target)):
        assert "bees" in worker.recall("Do I keep bees?", user_id="ana").text
    assert camer.export(user_id="ana")[-1] == {"type": "waiting", "key": "set-aside-0-first", "call": damaged}
    camer.erase(user_id="ana")
    assert camer.users() == []


@pytest.mark.parametrize(
    "messages",
    [
        [user("I keep bees. My PIN is 73914.", id="m1")],
        [user("I keep bees. My PIN is 73914.")],
        [user("I keep bees. <private>I owe Tom money.</private>")],
        [assistant("Your PIN is 73914."), user("I keep bees.")],
    ],
)
def test_a_queued_message_is_known_in_its_original_form(new_target, open_camer, messages):
    leave_waiting(target := new_target("sqlite"), messages)
    camer = open_camer(target)
    [bees] = camer.memories(user_id="ana")
    camer.forget(bees.id, user_id="ana")
    assert "seen" in codes(camer.remember(messages, user_id="ana").decisions)
    assert stored(camer) == []


def test_only_what_admission_needs_reaches_the_disk(tmp_path, open_camer):
    unneeded = [{"role": "system", "content": "quokka rules"}, {"role": "tool", "content": "quokka output " * 100_000}]
    leave_waiting(tmp_path / "m.db", [*unneeded, user("I keep bees. <private>I smuggle quokkas.</private>")])
    assert b"quokka" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert stored(open_camer(tmp_path / "m.db")) == ["I keep bees."]


def test_an_admitted_call_leaves_nothing_in_the_log(tmp_path, open_camer):
    open_camer(tmp_path / "m.db").remember_later("What do quokkas eat?", user_id="ana").result(30)
    assert b"quokka" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())


def test_of_a_long_output_only_what_the_archive_keeps_is_queued(tmp_path, open_camer):
    settings = Settings(archive=True)
    output = [{"role": "tool", "content": "\n".join(f"Test case {n} of the checkout passed." for n in range(5000))}]
    leave_waiting(tmp_path / "m.db", output, settings=settings)
    camer = open_camer(tmp_path / "m.db", settings=settings)
    assert len(*camer._runtime.store.inbox("ana").values()) < 30_000
    assert codes(camer.remember(output, user_id="ana").decisions) == ["seen"]
    chunks = [memory.text for memory in camer.memories(user_id="ana", archived=True)]
    assert (len(chunks), "case 0 " in chunks[0], "case 4999 " in chunks[-1]) == (40, True, True)
