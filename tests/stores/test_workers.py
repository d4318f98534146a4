"""Several `Camer`s on one store."""

import json
import threading
import time
from contextlib import ExitStack, closing

import pytest

from camer_integrations import NotFoundError, Settings
from camer_integrations.stores import open_store
from camer_integrations.testing.store_steps import at_once, rows_of
from tests.stores.helpers import child

BEES, OBOE = "I keep bees in my garden.", "I play the oboe in an orchestra."


def texts(memories):
    return [memory.text for memory in memories]


def test_another_workers_change_holds_on_the_next_call(open_camer, target):
    one, other = open_camer(target), open_camer(target)
    bees, oboe = one.add([BEES, OBOE], user_id="ana")
    assert "bees" in other.recall(BEES, user_id="ana").text
    one.forget(bees.id, user_id="ana")
    assert "bees" not in other.recall(BEES, user_id="ana").text
    one.update(oboe.id, "I play the cello.", user_id="ana")
    assert texts(other.memories(user_id="ana")) == ["I play the cello."]
    one.erase(user_id="ana")
    one.add(BEES, user_id="ana")
    with pytest.raises(NotFoundError):
        other.update(oboe.id, pinned=True, user_id="ana")
    assert texts(other.memories(user_id="ana")) == [BEES]
    one.erase(user_id="ana")
    assert (other.recall(BEES, user_id="ana").text, other.users()) == ("", [])


@pytest.mark.parametrize("known", [True, False])
def test_an_erase_during_a_slow_remember_leaves_nothing(open_camer, target, known):
    asked, erased = threading.Event(), threading.Event()

    def slow_llm(_):
        asked.set()
        erased.wait(60)
        return "No opinion."

    slow, other = open_camer(target, llm=slow_llm), open_camer(target)
    if known:
        other.add(BEES, user_id="ana")
    pending = slow.remember_later("I'm allergic to shellfish.", user_id="ana")
    assert asked.wait(60)
    other.erase(user_id="ana")
    erased.set()
    assert [decision.action for decision in pending.result().decisions] == ["rejected"]
    assert (slow.export(user_id="ana"), other.users()) == ([], [])


def test_capacity_counts_another_workers_memories_and_rounds(open_camer, target):
    one, other = (open_camer(target, settings=Settings(capacity=3)) for _ in range(2))
    one.add("I live in Ghent.", user_id="ana", pinned=True)
    other.add([BEES, OBOE], user_id="ana")
    other.recall(BEES, user_id="ana", k=1)
    assert texts(one.add("I work as a vet.", user_id="ana").evicted) == [OBOE]
    assert texts(other.memories(user_id="ana")) == ["I live in Ghent.", BEES, "I work as a vet."]


def assert_rounds(camer, rounds):
    bees, oboe = camer.memories(user_id="ana")
    assert (bees.activations, oboe.activations) == (rounds, 0)
    assert oboe.weight == pytest.approx(camer.settings.decay**rounds)


def test_rounds_from_threads_lose_no_update(open_camer, target):
    workers = [open_camer(target), open_camer(target, settings=Settings(cache_bytes=0))]
    workers[0].add([BEES, OBOE], user_id="ana")
    at_once(4, lambda number: [workers[number % 2].recall(BEES, user_id="ana", k=1) for _ in range(10)])
    for worker in workers:
        assert_rounds(worker, 40)


RECALLER = """
import sys
from camer_integrations import Camer
with Camer(sys.argv[1]) as camer:
    print(len(camer.search(sys.argv[2], user_id="ana", k=1).hits), flush=True)
    sys.stdin.read()
    for _ in range(30):
        camer.recall(sys.argv[2], user_id="ana", k=1)
"""


@pytest.mark.parametrize("target", ["sqlite", "postgres"], indirect=True)
def test_rounds_from_processes_lose_no_update(open_camer, target):
    camer = open_camer(target)
    camer.add([BEES, OBOE], user_id="ana")
    with ExitStack() as stack:
        workers = [stack.enter_context(child(RECALLER, target, BEES)) for _ in range(3)]
        assert [worker.stdout.readline() for worker in workers] == ["1\n"] * 3
        for worker in workers:
            worker.stdin.close()
        assert [worker.wait(120) for worker in workers] == [0] * 3
    assert_rounds(camer, 90)


WRITER = """
import sys
from camer_integrations.stores import open_store
from camer_integrations.testing.store_steps import commit, row
store = open_store(sys.argv[1])
changes = store.read("ana", None)
n, revision = int(changes.state or 0), changes.revision
while True:
    n += 1
    rows = [row(f"kept {n}"), row(f"brief {n}"), row("replaced", f"Version {n}.")]
    revision = commit(store, state=str(n), since=revision, rows=rows, deleted=[f"brief {n - 1}"], digests=[str(n)])
    print(n, flush=True)
"""


def test_a_killed_writer_loses_nothing_acknowledged_and_leaves_no_half_batch(target):
    for delay in (0.013, 0.1):
        with child(WRITER, target) as writer:
            first = writer.stdout.readline()
            time.sleep(delay)
            writer.kill()
            acknowledged = int([first, *writer.stdout][-1])
        with closing(open_store(target)) as store:
            store.write("ana", None, lambda *_: None)  # waits for a commit that the server is still making
            n = int(store.read("ana", None).state)
            assert n in (acknowledged, acknowledged + 1)
            expected = [f"brief {n}", *sorted(f"kept {i + 1}" for i in range(n)), "replaced"]
            assert [row.id for row in rows_of(store)] == expected
            assert rows_of(store)[-1].text == f"Version {n}."
            assert store.ledger("ana") == sorted(str(i + 1) for i in range(n))


def stored_records(camer):
    """Every record in the store, read past Camer."""
    store = camer._runtime.store
    if hasattr(store, "_bookkeeping"):
        return [fields for part in (store._bookkeeping, store._memories) for fields in part.get()["metadatas"]]
    if hasattr(store, "_db"):
        return [line for line in store._db.iterdump() if line.startswith("INSERT")]
    tables = store._column("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    return [line for table in tables for line in store._column(f"SELECT t::text FROM {table} AS t")]


def test_bookkeeping_does_not_grow_with_rounds_and_goes_with_the_user(open_camer, target):
    camer = open_camer(target)
    camer.remember("I'm allergic to shellfish.", user_id="ana-id")
    camer.add([BEES, OBOE], user_id="ana-id")

    def after_rounds(count):
        for _ in range(count):
            camer.recall(BEES, user_id="ana-id")
        return stored_records(camer)

    early, late = after_rounds(10), after_rounds(80)
    assert len(late) == len(early)
    assert len(json.dumps(late)) < len(json.dumps(early)) + 200
    camer.erase(user_id="ana-id")
    assert len(stored_records(camer)) <= 2  # the embedder and the format
    assert "ana-id" not in json.dumps(stored_records(camer))


PRELOADED = """
import asyncio, os, signal, sys
from camer_integrations import Camer
camer = Camer(sys.argv[1])

def work(name):
    camer.remember_later(f"I own a kayak called {name}.", user_id=name).result()
    return len(asyncio.run(camer.arecall("What is my kayak called?", user_id=name)).hits)

work("Before")
if forked := os.fork():
    print(work("Parent"), os.waitpid(forked, 0)[1], camer.users())
else:
    signal.alarm(50)
    assert work("Child") == 1
camer.close()
"""


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_async_and_background_verbs_work_in_a_forked_worker(new_target, kind):
    with child(PRELOADED, new_target(kind)) as process:
        assert process.communicate(timeout=120)[0] == "1 0 ['Before', 'Child', 'Parent']\n"
