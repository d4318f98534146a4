from contextlib import closing

import numpy as np
import pytest

from camer_integrations.state.cache import IndexCache
from camer_integrations.state.entries import Entry
from camer_integrations.stores import open_store
from camer_integrations.stores.contract import Batch
from camer_integrations.testing.store_steps import FRESH


def put(cache, user_id):
    row = Entry("a", "I keep bees.", "2025-03-01T00:00:00+00:00", 1).to_row(np.ones(8, np.float32), FRESH)
    return cache.write(user_id, lambda index, _: (Batch("{}", [row]), index))


def index_of(cache, user_id):
    with cache.reading(user_id) as index:
        return index


@pytest.fixture
def store():
    with closing(open_store(":memory:")) as opened:
        yield opened


def test_the_least_recently_used_index_goes_first_and_is_loaded_again(store):
    size = put(IndexCache(store, 0), "sample").nbytes
    cache = IndexCache(store, 2 * size)
    ana, ben = put(cache, "ana"), put(cache, "ben")
    index_of(cache, "ana")
    put(cache, "cy")
    assert index_of(cache, "ana") is ana
    assert index_of(cache, "ben") is not ben
    assert index_of(cache, "ben").entry(0) == ben.entry(0)


def test_the_newest_index_stays_whatever_the_budget(store):
    cache = IndexCache(store, 0)
    assert put(cache, "ana") is index_of(cache, "ana")


def test_users_with_no_memories_count_against_the_budget(store):
    cache = IndexCache(store, 100_000)
    ana = put(cache, "ana")
    for number in range(100):
        index_of(cache, f"stranger {number}")
    assert index_of(cache, "ana") is not ana
