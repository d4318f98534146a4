"""Each released format on each served store, and the migration from the first."""

import json
import shutil
import subprocess
import sys

import pytest

from camer_integrations.testing.store_steps import at_once
from tests.release.released import CHECKS, FORMAT_1, FORMAT_3, check_format_1
from tests.services import sql

# The process kills itself after the migration's first change, and before it has recorded the new version.
KILLED_IN_THE_MIGRATION = """
import os, signal, sys
from camer_integrations.stores import open_store, postgres, sqlite
from chromadb.api.models.Collection import Collection

def step(first):
    yield first
    os.kill(os.getpid(), signal.SIGKILL)

for store in (postgres, sqlite):
    store._MIGRATIONS[1] = step(store._MIGRATIONS[1][0])
modify = Collection.modify
Collection.modify = lambda *args, **options: list(step(modify(*args, **options)))
open_store(sys.argv[1])
"""


@pytest.fixture(params=["sqlite", "postgres", "chroma-server"])
def restored(request, new_target):
    """Makes a store from a format's files."""

    def restore(folder):
        target = new_target(request.param)
        if request.param == "sqlite":
            shutil.copy(folder / "memory.sqlite", target)
        elif request.param == "postgres":
            sql(target, (folder / "postgres.sql").read_text(encoding="utf-8"))
        else:
            client = request.getfixturevalue("chroma").client()
            for dump in json.loads((folder / "chroma.json").read_bytes()):
                client.create_collection(**dump["collection"], embedding_function=None).add(**dump["records"])
        return target

    return restore


@pytest.mark.parametrize("folder", CHECKS, ids=lambda folder: folder.name)
def test_a_released_format_opens_whole(restored, open_camer, folder):
    CHECKS[folder](open_camer(restored(folder)))


def test_a_kill_in_the_middle_of_the_migration_loses_nothing(restored, open_camer):
    target = restored(FORMAT_1)
    assert subprocess.run([sys.executable, "-c", KILLED_IN_THE_MIGRATION, target]).returncode == -9
    check_format_1(open_camer(target))


def test_workers_that_start_together_migrate_once(restored, open_camer):
    target = restored(FORMAT_1)
    check_format_1(at_once(4, lambda _: open_camer(target))[0])


def test_a_format_3_store_knows_where_its_last_deleted_memory_stood(restored, open_camer):
    [first] = open_camer(restored(FORMAT_3)).memories(user_id="ana", after="0" * 16, limit=1)
    assert first.text == "I drive a van for now."
