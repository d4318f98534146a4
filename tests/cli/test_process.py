"""What only a real process shows: terminals, pipes and signals."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

CAMER = [sys.executable, "-m", "camer_integrations.cli"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.mark.parametrize(("answer", "erased"), [(b"y\n", True), (b"\n", False), (b"\x04", False)])
def test_erase_asks_in_a_terminal(store, answer, erased):
    store.add("I live in Ghent.", user_id="ana")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    done = subprocess.run([*CAMER, "erase"], stdin=terminal, timeout=60, **PIPES)
    os.close(keyboard)
    os.close(terminal)
    assert "Erase the user 'ana' and their 1 memory?" in done.stderr
    assert (done.returncode == 0, store.users() == []) == (erased, erased)


@pytest.mark.parametrize("command", ["list", "export"])
def test_a_closed_pipe_ends_quietly(store, command):
    store.add("I live in Ghent.", user_id="ana")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*CAMER, command], **PIPES | {"stdout": writer}, timeout=60)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


def test_a_narrow_encoding_shows_escapes_and_no_extra_is_imported(store):
    store.add("I live in 東京.", user_id="ana")
    command = [sys.executable, "-X", "importtime", *CAMER[1:], "list"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, timeout=60, **PIPES)
    assert r"I live in \u6771\u4eac." in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "rich" in imported
    assert not imported & {"torch", "openai", "scipy", "matplotlib", "langchain_core", "chromadb", "psycopg"}


def test_an_interrupted_import_goes_on_where_it_stopped(cli, openai_server):
    facts = ["I live in Ghent.", "I work as a nurse.", "I have a beagle named Luna."]
    Path("log.json").write_text(json.dumps([{"role": "user", "content": fact} for fact in facts]))
    at_second_message, finished = threading.Event(), threading.Event()

    def respond(_):
        if len(openai_server.requests) == 2:
            at_second_message.set()
            finished.wait(60)
        return "OK."

    openai_server.respond = respond
    env = os.environ | {"OPENAI_BASE_URL": openai_server.url, "OPENAI_API_KEY": "test"}
    with subprocess.Popen(
        [*CAMER, "import", "log.json", "--llm", "openai:judge"],
        env=env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
        **PIPES,
    ) as process:
        assert at_second_message.wait(60)
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    finished.set()
    assert process.returncode == 130
    assert stderr.splitlines()[-1].startswith("Error: Interrupted after 1 kept") and "Traceback" not in stderr
    assert "2 kept, 0 merged, 0 rejected, 1 skipped" in cli.ok("import", "log.json")
    assert cli.texts() == facts


def test_import_shows_progress_in_a_terminal(cli, samples):
    screen, terminal = pty.openpty()
    command, shown = [*CAMER, "import", samples / "messages.jsonl", "--json"], b""
    with subprocess.Popen(command, **PIPES | {"stderr": terminal}, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with suppress(OSError):  # how Linux reports that the other end is closed
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert json.load(process.stdout)["messages"] == 4
    os.close(screen)
    assert b"Importing" in shown and b"4/4" in shown
