from collections import Counter
from contextlib import closing, contextmanager
from itertools import count
from types import SimpleNamespace

import chromadb
import pytest
from chromadb.api.models.Collection import Collection

from camer_integrations import StoreError
from camer_integrations.stores import chroma_lease, open_store
from camer_integrations.stores.chroma_client import folder_in
from camer_integrations.stores.contract import Strength
from camer_integrations.testing.store_steps import commit, row, rows_of
from tests.services import HOST, free_port
from tests.stores.helpers import child

WRITES = ("add", "upsert", "update", "delete")
USED = Strength(0.5, 0.99, 4, 1, 4)


@pytest.fixture
def target(new_target):
    return new_target("chroma-folder")


@contextmanager
def watching(before):
    """Call `before` with the name of each Chroma call that is about to be made."""

    def watched(name, call):
        return lambda *args, **kwargs: before(name) or call(*args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        for name in ("get", *WRITES):
            patch.setattr(Collection, name, watched(name, getattr(Collection, name)))
        yield


def failing_after(writes):
    made = count()

    def before(name):
        if name in WRITES and next(made) >= writes:
            raise ConnectionError("gone")

    return watching(before)


def contents(store, user_id):
    return store.read(user_id, None).state, rows_of(store, user_id), store.ledger(user_id), user_id in store.users()


def records(store, user_id):
    return [len(c.get(where={"user_id": user_id})["ids"]) for c in (store._memories, store._bookkeeping)]


MANY = [f"m{i:02}" for i in range(70)]
CHANGES = {
    "batch": lambda store, user_id: commit(
        store,
        user_id,
        state="after",
        rows=[row("a", "Reworded."), row("c")],
        strengths=dict.fromkeys(MANY, USED),
        deleted=["b"],
        digests=["d1", "d2"],
    ),
    "erase": lambda store, user_id: store.erase(user_id),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_interrupted_at_any_call_is_whole_or_absent(store, change):
    def prepared(user_id):
        commit(store, user_id, state="before", rows=[row(i) for i in ["a", "b", *MANY]], digests=["d1"])
        return contents(store, user_id)

    before = prepared("whole")
    change(store, "whole")
    after, outcomes = contents(store, "whole"), []
    for writes in count():
        user_id = f"user {writes}"
        prepared(user_id)
        try:
            with failing_after(writes):
                change(store, user_id)
            break
        except StoreError:
            _, rows, ledger, _ = found = contents(store, user_id)
        outcomes.append([before, after].index(found))
        commit(store, user_id)  # takes the revision that the interrupted records were given
        assert contents(store, user_id)[1:3] == (rows, ledger)
        assert records(store, user_id) == [len(rows), len(ledger)]
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


def test_an_interrupted_first_write_leaves_no_user(store):
    with failing_after(3), pytest.raises(StoreError, match="whole or not at all"):
        commit(store, rows=[row("a")], digests=["d1"])
    assert (contents(store, "ana"), store.seen("ana", ["d1"])) == (("", [], [], False), set())
    commit(store, rows=[row("b")])
    assert contents(store, "ana") == ("{}", [row("b")], [], True)


def test_a_quiet_read_is_one_call_and_a_round_two(store):
    revision, calls = commit(store, rows=[row("a")]), Counter()
    with watching(lambda name: calls.update([name])):
        store.read("ana", revision)
        assert calls == {"get": 1}
        commit(store, since=revision, strengths={"a": USED})
    assert calls == {"get": 2, "update": 1}


OPENER = """
import sys
from camer_integrations import Camer, StoreError
try:
    print(Camer(sys.argv[1]).users())
except StoreError as error:
    print(error)
"""


def opened_elsewhere(target):
    with child(OPENER, target) as process:
        return process.communicate(timeout=60)[0]


def test_a_second_process_is_refused_until_the_last_store_closes(store, target):
    commit(store, rows=[row("a")])
    open_store(target + "/").close()
    assert "only one may" in opened_elsewhere(target)
    store.close()
    assert opened_elsewhere(target) == "['ana']\n"


def test_the_applications_client_holds_texts_and_vectors_natively_and_stays_open(tmp_path, open_camer):
    with chromadb.PersistentClient(tmp_path, chromadb.Settings(anonymized_telemetry=False, allow_reset=True)) as client:
        camer = open_camer(client)
        camer.add(["I keep bees.", "I play the oboe."], user_id="ana")
        assert "only one may" in opened_elsewhere(f"chroma://{tmp_path}")
        with pytest.raises(StoreError, match="pass that chromadb client"):
            open_store(f"chroma://{tmp_path}")
        camer.close()
        memories = client.get_collection("camer_memories")
        oboe = memories.get(where_document={"$contains": "oboe"}, include=["embeddings"])["embeddings"]
        assert memories.query(oboe, where={"user_id": "ana"})["documents"] == [["I play the oboe.", "I keep bees."]]


@pytest.mark.parametrize(
    ("metadata", "complaint"), [({"camer_format": 99}, "format version 99"), (None, "another program")]
)
def test_a_collection_of_another_format_is_refused(chroma, metadata, complaint):
    target = chroma.new_store()
    chroma.client().create_collection("camer_memories", metadata=metadata)
    with pytest.raises(StoreError, match=complaint):
        open_store(target)


def test_a_killed_server_is_a_clear_error_and_loses_nothing(chroma):
    with closing(open_store(chroma.new_store())) as store:
        commit(store, rows=[row("a")])
        chroma.stop()
        try:
            with pytest.raises(StoreError, match="Chroma is running"):
                commit(store, rows=[row("b")])
        finally:
            chroma.start()
        assert rows_of(store) == [row("a")]


def test_no_server_or_no_folder_is_a_clear_error(tmp_path):
    for target in (f"chroma://{HOST}:{free_port()}", f"chroma://{tmp_path}/missing/folder"):
        with pytest.raises(StoreError, match="Check its address or folder"):
            open_store(target)


def test_a_server_that_caps_its_rows_is_read_and_erased_in_full(store, monkeypatch):
    """Chroma Cloud gives and takes at most 300 rows a request, and does not say when it has cut an answer short."""

    def capped(call, name):
        def request(self, ids=None, *args, **options):
            assert len(ids or ()) <= 300 and options.get("limit", 0) <= 300
            return call(self, ids, *args, **{"limit": 300} | options if name == "get" else options)

        return request

    for name in ("get", *WRITES):
        monkeypatch.setattr(Collection, name, capped(getattr(Collection, name), name))
    ids = [f"{number:03}" for number in range(700)]
    commit(store, rows=list(map(row, ids)), digests=ids)
    assert ([found.id for found in rows_of(store)], store.ledger("ana")) == (ids, ids)
    store.erase("ana")
    assert (store._memories.count(), store._bookkeeping.count()) == (0, 0)


@pytest.mark.parametrize("address", ["/C:/data/chroma", "C:/data/chroma"])
def test_a_windows_drive_is_a_folder(address):
    assert folder_in(address) == "C:/data/chroma"


WRITER = """
import sys, tempfile
from camer_integrations import StoreError
from camer_integrations.stores import open_store
from camer_integrations.testing.store_steps import commit, row
tempfile.tempdir = sys.argv[2] or None
store = open_store(sys.argv[1])
try:
    commit(store, rows=[row("theirs")])
    print("stored", flush=True)
except StoreError as error:
    print(store.users(), error, flush=True)
sys.stdin.read()
store.close()
"""


@pytest.mark.parametrize("on_another_machine", [False, True])
def test_a_second_writer_through_a_server_is_refused_and_may_read(chroma, tmp_path, on_another_machine):
    target, folder = chroma.new_store(), tmp_path if on_another_machine else ""
    with closing(open_store(target)) as store:
        commit(store, rows=[row("ours")])
        with child(WRITER, target, folder) as other:
            assert other.communicate(timeout=60)[0].startswith("['ana'] Another process is writing")
        assert rows_of(store) == [row("ours")]
    with child(WRITER, target, folder) as other:
        assert other.communicate(timeout=60)[0] == "stored\n"


def test_the_lease_of_a_writer_killed_on_another_machine_runs_out(chroma, tmp_path, clock):
    with child(WRITER, target := chroma.new_store(), tmp_path) as other:
        assert other.stdout.readline() == "stored\n"
    with closing(open_store(target)) as store:
        for change in (lambda: commit(store), lambda: store.post("ana", "key", "{}"), lambda: store.erase("ana")):
            with pytest.raises(StoreError, match="only one may"):
                change()
        clock.shift(chroma_lease.SECONDS + 1)
        commit(store, rows=[row("ours")])
        assert [found.id for found in rows_of(store)] == ["ours", "theirs"]


def test_chroma_cloud_is_refused_but_can_be_emptied(chroma):
    class Cloud:
        """Only says that it is the cloud. Its collections are on the test's own server."""

        get_or_create_collection = staticmethod(chroma.client().get_or_create_collection)

        def get_settings(self):
            return SimpleNamespace(is_persistent=False, chroma_server_host="api.trychroma.com")

    with closing(open_store(chroma.new_store())) as store:
        commit(store, rows=[row("a")])
    with closing(open_store(Cloud())) as store:
        with pytest.raises(StoreError, match="cannot store in Chroma Cloud"):
            commit(store, rows=[row("b")])
        assert rows_of(store) == [row("a")]
        store.erase("ana")
        assert store.users() == []
