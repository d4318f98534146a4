import json
import os
import stat
from pathlib import Path

import pytest

from camer_integrations import InputError
from camer_integrations.cli.files import write_private


@pytest.fixture
def exported(cli, store):
    store.remember("I'm allergic to shellfish.", user_id="ana")
    [memory] = store.add("I live in Ghent.", user_id="ana", metadata={"town": "Gent"})
    store.update(memory.id, "I live in 東京\u2028now.", user_id="ana")
    assert cli.json("export", "-o", "ana.jsonl") == {"user_id": "ana", "memories": 2, "path": "ana.jsonl"}
    return Path("ana.jsonl")


def test_an_export_loads_as_it_was(cli, exported):
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600
    assert cli.ok("export") == exported.read_text()
    assert cli.json("load", exported, "--store", "new.db", CAMER_USER=None) == {"user_id": "ana", "loaded": 2}
    assert cli.json("load", "-", "--store", "new.db", input=exported.read_text())["loaded"] == 0
    assert cli.json("list", "--store", "new.db") == cli.json("list")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: json.dumps([json.loads(line) for line in text.splitlines()], indent=2, ensure_ascii=False),
    ],
)
def test_a_resaved_export_loads_the_same(cli, exported, resave):
    exported.write_bytes(resave(exported.read_text()).encode())
    cli.ok("load", exported, "--user", "ben")
    assert cli.json("list", "--user", "ben") == cli.json("list")


def test_the_environment_alone_cannot_load_into_another_user(cli, store, exported):
    assert "--user" in cli.error("load", exported, CAMER_USER="ben")
    assert store.users() == ["ana"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: [*lines[:2], lines[2][:50]], "ana.jsonl, line 3"),
        (lambda lines: lines[:2], "cut short"),
        (lambda lines: [], "is empty"),
        (lambda lines: ['{"role": "user", "content": "Hi"}'], "camer import"),
    ],
)
def test_a_damaged_export_loads_nothing(cli, store, exported, damage, cause):
    exported.write_text("\n".join(damage(exported.read_text().splitlines())))
    assert cause in cli.error("load", exported, "--user", "ben")
    assert store.users() == ["ana"]


def test_a_mistake_overwrites_neither_a_backup_nor_the_store(cli, exported):
    backup = exported.read_text()
    assert "nothing of the user 'anna'" in cli.error("export", "-o", exported, "--user", "anna")
    Path("link").symlink_to("memory.db")
    for command in ("export", "report"):
        for path in ("./memory.db", "memory.db-wal", "link"):
            assert "the store itself" in cli.error(command, "-o", path)
        assert "Cannot write absent/file" in cli.error(command, "-o", "absent/file")
    assert cli.ok("export") == backup == exported.read_text()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def parts():
        yield "new"
        raise OSError(28, "No space left on device")

    path = tmp_path / "backup"
    path.write_text("old")
    with pytest.raises(InputError, match="No space left"):
        write_private(path, parts(), None)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("backup", "old")]


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_private(pipe, ["text"], None)
    assert os.read(reader, 10) == b"text"
    os.close(reader)
