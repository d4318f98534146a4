"""`CamerStore`, beside LangGraph's own `InMemoryStore`."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from camer_integrations import Camer, InputError
from camer_integrations.langchain import CamerStore
from camer_integrations.testing import FakeEmbedder

NAMESPACES = st.sampled_from([("a",), ("a", "b"), ("a", "b", "c"), ("ab",), ("z", "b")])
KEYS = st.sampled_from(["1", "2", "é"])
VALUES = st.fixed_dictionaries({"n": st.integers(0, 3)}, optional={"tag": st.sampled_from(["x", ["x"], {"in": 1}])})
FILTERS = st.sampled_from([None, {"n": 1}, {"n": {"$gte": 2}}, {"n": {"$ne": 0}, "tag": "x"}, {"tag": {"in": 1}}])
PATHS = st.sampled_from([("a",), ("b",), ("*", "b"), ("a", "*", "c")])
CONDITIONS = st.lists(st.builds(MatchCondition, st.sampled_from(["prefix", "suffix"]), PATHS), max_size=2).map(tuple)


def ops(kind, *arguments):
    return st.tuples(*arguments).map(lambda given: kind(*given))


OPS = st.one_of(
    ops(PutOp, NAMESPACES, KEYS, VALUES),
    ops(PutOp, NAMESPACES, KEYS, VALUES | st.none()),
    ops(GetOp, NAMESPACES, KEYS),
    ops(SearchOp, NAMESPACES | st.just(()), FILTERS, st.just(100)),
    ops(ListNamespacesOp, CONDITIONS, st.none() | st.integers(1, 2), st.integers(1, 5), st.integers(0, 1)),
)


def plain(result):
    if isinstance(result, Item):
        return result.namespace, result.key, result.value
    return sorted(map(plain, result), key=lambda row: row[:2]) if isinstance(result, list) else result


@given(st.lists(st.lists(OPS, min_size=1, max_size=4), min_size=3, max_size=8))
def test_any_batches_give_what_langgraph_s_own_store_gives(batches):
    theirs = InMemoryStore()
    with Camer(":memory:", embedder=FakeEmbedder()) as camer:
        for batch in [*batches, [SearchOp((), limit=100)]]:
            # It goes on listing a namespace that was emptied or only read, which LangGraph's other stores do not.
            for namespace in [name for name, items in theirs._data.items() if not items]:
                del theirs._data[namespace]
            ordered = sorted(batch, key=lambda op: not isinstance(op, ListNamespacesOp))
            assert list(map(plain, CamerStore(camer).batch(ordered))) == list(map(plain, theirs.batch(ordered)))


async def test_a_query_ranks_and_pages_follow_each_other(camer):
    store = CamerStore(camer)
    for key, text in enumerate(["I keep bees.", "I play the tuba.", "I live in Ghent."]):
        await store.aput(("ana",), str(key), {"text": text})
    ranked = await store.asearch(("ana",), query="Which instrument do I play?")
    assert (ranked[0].key, ranked[0].score > 0, len(ranked)) == ("1", True, 3)
    assert [item.key for offset in (0, 2) for item in store.search(("ana",), limit=2, offset=offset)] == list("012")
    assert store.search(("ben",), query="tuba") == []


def test_an_item_expires_and_reading_it_renews_it(camer):
    store, user_id = CamerStore(camer), CamerStore.user_id_of(("ana",))
    store.put(("ana",), "k", {"text": "I keep bees."}, ttl=60)
    [memory] = camer.memories(user_id=user_id)
    store.get(("ana",), "k", refresh_ttl=False)
    assert camer.memories(user_id=user_id) == [memory]
    store.get(("ana",), "k")
    assert camer.memories(user_id=user_id)[0].expires_at > memory.expires_at
    camer.update(memory.id, user_id=user_id, expires_at=datetime.now(UTC) - timedelta(seconds=1))
    assert (store.get(("ana",), "k"), store.list_namespaces()) == (None, [])


def test_a_filter_that_it_cannot_honour_is_an_error(camer):
    with pytest.raises(InputError, match="operators"):
        CamerStore(camer).search(("ana",), filter={"n": {"$regex": "x"}})


def test_langmem_s_own_tools_work(camer):
    from langmem import create_manage_memory_tool, create_search_memory_tool

    given = {"namespace": ("memories", "{user_id}"), "store": CamerStore(camer)}
    manage, search = create_manage_memory_tool(**given), create_search_memory_tool(**given)
    ana, ben = ({"configurable": {"user_id": name}} for name in ("ana", "ben"))
    key = manage.invoke({"content": "Prefers dark mode"}, ana).split()[-1]
    manage.invoke({"content": "Prefers light mode", "action": "update", "id": key}, ana)
    answer = search.invoke({"query": "display mode"}, ana)
    assert ("light" in answer, "dark" in answer, search.invoke({"query": "mode"}, ben)) == (True, False, "[]")
    manage.invoke({"action": "delete", "id": key}, ana)
    assert search.invoke({"query": "mode"}, ana) == "[]"


def test_every_item_is_ranked_and_a_query_s_pages_give_each_once(camer):
    store = CamerStore(camer)
    for key, text in enumerate([*(f"Ticket {number % 7} is closed." for number in range(39)), "I love pizza."]):
        store.put(("ana", str(key % 2)), str(key), {"text": text})
    pages = [
        item
        for offset in range(0, 40, 5)
        for item in store.search(("ana",), query="I'm hungry", limit=5, offset=offset)
    ]
    assert (pages[0].key, len({item.key for item in pages})) == ("39", 40)
    assert [item.score for item in pages] == sorted((item.score for item in pages), reverse=True)


def test_a_value_may_take_a_megabyte_of_utf_8(camer):
    store, value = CamerStore(camer), {"text": "Привет, мир! " * 45_000}
    store.put(("ana",), "file", value)
    with pytest.raises(InputError, match="limit is 1,048,576"):
        store.put(("ana",), "file", {"text": "я" * 530_000})
    assert store.get(("ana",), "file").value == value


def test_a_sweep_deletes_what_has_expired(camer):
    store = CamerStore(camer)
    store.put(("ana",), "lasting", {"text": "I play the tuba."})
    store.put(("ana",), "brief", {"text": "I keep bees."}, ttl=-1)
    assert (store.sweep_ttl(), store.sweep_ttl()) == (1, 0)
    exported = repr(camer.export(user_id=store.user_id_of(("ana",))))
    assert ("tuba" in exported, "bees" in exported) == (True, False)


def test_it_sweeps_at_its_interval(camer):
    swept = threading.Event()

    class Watched(CamerStore):
        def sweep_ttl(self):
            if super().sweep_ttl():
                swept.set()

    Watched(camer, ttl={"sweep_interval_minutes": 0.001}).put(("ana",), "brief", {"text": "I keep bees."}, ttl=-1)
    assert swept.wait(60)
