import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from camer_integrations import Camer
from camer_integrations.cli import main


class Shell:
    """Runs `camer` in this process, with CAMER_STORE and CAMER_USER set."""

    def __call__(self, *args, input=None, **env):
        return CliRunner().invoke(main, [str(arg) for arg in args], input=input, env=env, catch_exceptions=False)

    def ok(self, *args, **options):
        result = self(*args, **options)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, *args, **options):
        return json.loads(self.ok(*args, "--json", **options))

    def error(self, *args, **options):
        result = self(*args, **options)
        assert result.exit_code != 0
        assert result.stdout == ""
        [line] = result.stderr.splitlines()
        assert line.startswith("Error: ")
        return line

    def texts(self, *args):
        return [memory["text"] for memory in self.json("list", *args)]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("CAMER_EMBEDDER", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CAMER_STORE", "memory.db")
    monkeypatch.setenv("CAMER_USER", "ana")
    return Shell()


@pytest.fixture
def store(cli):
    """The store that `cli` works on."""
    with Camer(os.environ["CAMER_STORE"]) as camer:
        yield camer


@pytest.fixture
def samples():
    """Model-written logs in the structure of the real exports."""
    return Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.fail("These tests need Chromium on PATH. On Debian: apt-get install chromium")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def serve(cli):
    """Runs `camer ui` as a process, and gives its address."""

    @contextmanager
    def serve_(*args):
        command = [sys.executable, "-m", "camer_integrations.cli", "ui", *map(str, args)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                yield server.stdout.readline().decode().split()[1]
            finally:
                server.kill()

    return serve_


@pytest.fixture
def address(store, serve):
    store.add(["I keep bees.", "I live in Ghent."], user_id="ana", at=datetime(2024, 3, 1, tzinfo=UTC))
    store.add("I live in Oslo.", user_id="ben")
    with serve() as address:
        yield address
