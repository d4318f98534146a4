import json
import os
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
