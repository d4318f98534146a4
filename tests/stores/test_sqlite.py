import random
import re
import shutil
import sqlite3
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from camer_integrations import InputError, StoreError
from camer_integrations.stores import contract, open_store, sqlite
from camer_integrations.testing.store_steps import FRESH, at_once, commit, row, rows_of
from tests.services import wait_until
from tests.stores.helpers import child


@pytest.fixture
def target(tmp_path):
    return tmp_path / "memory.db"


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("Shopping list\n" * 100),
        lambda path: path.write_text("x"),
        lambda path: execute(path, "CREATE TABLE orders (id)"),
        lambda path: execute(path, "PRAGMA application_id = 7"),
    ],
    ids=["text", "one byte", "tables", "application id"],
)
def test_a_file_that_is_not_a_store_is_left_untouched(target, make):
    make(target)
    before = files(target.parent)
    with pytest.raises(StoreError, match="not a Camer store"):
        open_store(target)
    assert files(target.parent) == before


@pytest.mark.parametrize(
    "name",
    ["", "missing/memory.db", "x" * 300],
    ids=["a folder", "no folder", "too long"],
)
def test_a_path_that_cannot_be_a_file_is_a_clear_error(tmp_path, name):
    with pytest.raises(StoreError, match="Check that its folder exists"):
        open_store(tmp_path / name)


def test_only_the_owner_can_read_a_new_store(store, target):
    commit(store, rows=[row("a")])
    assert {stat.S_IMODE(path.stat().st_mode) for path in target.parent.iterdir()} == {0o600}


def test_a_newer_format_is_refused_and_left_untouched(target):
    open_store(target).close()
    execute(target, "PRAGMA user_version = 99")
    before = files(target.parent)
    with pytest.raises(StoreError, match=r"format version 99.*Upgrade"):
        open_store(target)
    assert files(target.parent) == before


def test_a_migration_runs_whole_and_once(store, target, monkeypatch):
    commit(store, rows=[row("a")])
    step = ["ALTER TABLE ledger ADD COLUMN note TEXT", "not a statement"]
    monkeypatch.setattr(sqlite, "_MIGRATIONS", [*sqlite._MIGRATIONS, step])
    monkeypatch.setattr(contract, "FORMAT_VERSION", len(sqlite._MIGRATIONS))
    with pytest.raises(StoreError):
        open_store(target)
    step.pop()
    at_once(4, lambda _: open_store(target).close())
    assert execute(target, "PRAGMA user_version") == [(contract.FORMAT_VERSION,)]
    assert rows_of(store) == [row("a")]


def test_a_forgotten_text_leaves_the_files_with_its_history_while_they_are_open(open_camer, target):
    camer, other = open_camer(target), open_camer(target)
    memory, _ = camer.add(["I hide quokkas.", "I collect zithers."], user_id="ana", metadata={"tag": "marmalade"})
    camer.update(memory.id, "I hide wombats.", user_id="ana")
    other.recall("What do I hide?", user_id="ana")
    camer.forget(memory.id, user_id="ana")
    stored = b"".join(files(target.parent).values())
    assert [word for word in (b"quokka", b"wombat", b"zither") if word in stored] == [b"zither"]
    camer.erase(user_id="ana")
    stored = b"".join(files(target.parent).values())
    assert b"zither" not in stored and b"marmalade" not in stored


def test_no_deleted_text_survives_many_inserts_and_deletes(store, target):
    chance, live, gone = random.Random(0), {}, set()
    for step in range(60):
        deleted = chance.sample(sorted(live), len(live) // 8)
        gone.update(live.pop(memory_id) for memory_id in deleted)
        strengths = dict.fromkeys(chance.sample(sorted(live), len(live) // 4), FRESH._replace(round=step**5))
        new = {f"{chance.getrandbits(64):x}": f"<mark {step}.{i}>" for i in range(20)}
        rows = [row(memory_id, mark * chance.choice([1, 3, 30, 300])) for memory_id, mark in new.items()]
        commit(store, rows=rows, strengths=strengths, deleted=deleted)
        live |= new
    stored = b"".join(files(target.parent).values())
    assert {mark for mark in [*gone, *live.values()] if mark.encode() in stored} == set(live.values())


def test_a_full_disk_is_a_clear_error_and_the_index_still_agrees(open_camer, target):
    camer = open_camer(target)
    camer.add("I keep bees.", user_id="ana")
    before = camer.export(user_id="ana")
    camer._runtime.store._db.execute("PRAGMA max_page_count = 1")  # which SQLite raises to the present size
    with pytest.raises(StoreError, match="Free some disk space"):
        camer.add(["I play the oboe.", "I live in Ghent."], user_id="ana")
    assert camer.export(user_id="ana") == open_camer(target).export(user_id="ana") == before
    camer._runtime.store._db.execute("PRAGMA max_page_count = 100000")
    camer.add("I play the oboe.", user_id="ana")
    assert len(open_camer(target).memories(user_id="ana")) == 2


WRITER = """
import os, resource, sys
from camer_integrations import Camer, StoreError
path, obstacle = sys.argv[1:]
Camer(":memory:").add("This loads the models.", user_id="ana")
if obstacle == "read-only" and os.geteuid() == 0:
    os.setuid(65534)  # root may write to anything
camer = Camer(path)
before = camer.export(user_id="ana")
if obstacle == "size limit":
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for verb in (camer.add, camer.recall):
    try:
        verb("I keep bees and play the oboe.", user_id="ana")
    except StoreError as error:
        print(error)
print(camer.export(user_id="ana") == before, len(camer.search("Do I keep bees?", user_id="ana").hits))
"""


@pytest.mark.parametrize(("obstacle", "remedy"), [("read-only", "writable"), ("size limit", "free space")])
def test_a_file_that_cannot_be_written_is_a_clear_error_and_can_still_be_read(open_camer, request, obstacle, remedy):
    folder = Path(tempfile.mkdtemp())  # other users cannot reach tmp_path
    request.addfinalizer(lambda: shutil.rmtree(folder))
    with open_camer(folder / "memory.db") as camer:
        camer.add("I keep bees.", user_id="ana")
    if obstacle == "read-only":
        folder.chmod(0o777)
        (folder / "memory.db").chmod(0o444)
    with child(WRITER, folder / "memory.db", obstacle) as process:
        *errors, last = process.communicate(timeout=120)[0].splitlines()
    assert [remedy in error for error in errors] == [True, True]
    assert last == "True 1"


@pytest.mark.parametrize("name", ["ana:s3cret@dbhost:5432/camer", "s3cret\ud800.db"])
def test_what_is_no_path_is_refused_without_being_shown(name):
    with pytest.raises(InputError) as refusal:
        open_store(name)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("harm", ["deleted", "replaced", "its log deleted"])
def test_a_file_that_is_gone_while_open_is_an_error(open_camer, target, harm):
    camer = open_camer(target)
    camer.add("I keep bees.", user_id="ana")
    if harm == "replaced":
        Path(shutil.copy(target, target.with_name("copy"))).replace(target)
    else:
        Path(f"{target}-wal" if "log" in harm else target).unlink()
    for verb in (camer.remember, camer.remember_later, camer.add):
        with pytest.raises(StoreError, match="deleted or replaced"):
            verb("I play the oboe.", user_id="ana")


def test_the_error_of_a_read_only_store_names_its_side_files(store):
    store._db.execute("PRAGMA query_only = ON")
    with pytest.raises(StoreError, match="-wal and -shm"):
        commit(store)


def test_a_deletion_that_waits_for_another_program_holds_up_no_one_else(store, target):
    commit(store, rows=[row("a")])
    with ThreadPoolExecutor(1) as thread, closing(sqlite3.connect(target, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM memories").fetchall()
        deletion = thread.submit(commit, store, deleted=["a"])
        wait_until(lambda: not rows_of(store))
        commit(store, "ben", rows=[row("b")])
        assert (rows_of(store, "ben"), deletion.done()) == ([row("b")], False)
    assert deletion.result()


def test_an_old_sqlite_is_a_clear_error_and_no_statement_needs_a_newer_one(target, monkeypatch):
    assert not re.search(r"ON CONFLICT DO|RETURNING|STRICT|->>", Path(sqlite.__file__).read_text("utf-8"))
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(StoreError, match=r"needs 3\.24"):
        open_store(target)
