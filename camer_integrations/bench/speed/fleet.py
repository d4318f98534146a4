"""Many users on PostgreSQL, served by several workers whose caches hold a tenth of them."""

import random
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Barrier
from typing import Any

import numpy as np

from camer_integrations.bench.speed.corpus import USER, Corpus
from camer_integrations.bench.speed.floor import Floor, milliseconds
from camer_integrations.bench.speed.memory_use import peak_megabytes
from camer_integrations.bench.speed.processes import SPAWN
from camer_integrations.bench.speed.sizes import Sizes
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.engine.camer import Camer
from camer_integrations.settings import Settings
from camer_integrations.stores.contract import chunks
from camer_integrations.stores.postgres_server import Server

WORKERS, MEMORIES_A_USER, TURNS_A_VISIT = 4, 200, 5
_IDLE = 3  # times a turn's length, so that four workers keep one core busy and do not merely queue for it
_COPIED = {
    "camer_users": "epoch, revision, last_deletion, state, commits",
    "camer_memories": "id, revision, weight, gamma, round, activations, last_active",
    "camer_contents": "id, text, details, vector",
}


def measure(url: str, corpus: Corpus, floor: Floor, sizes: Sizes, seed: int) -> dict[str, Any]:
    users = [f"user {number}" for number in range(max(sizes.users, WORKERS))]
    with Camer(url) as camer:
        corpus.fill(camer, USER, MEMORIES_A_USER)
        with camer._runtime.indexes.reading(USER) as index:
            cache_bytes = index.nbytes * len(users) // 10 // WORKERS
    stored = _copy_to(url, users)
    with ProcessPoolExecutor(WORKERS, SPAWN) as processes, SPAWN.Manager() as manager:
        work = partial(_work, url, cache_bytes, manager.Barrier(WORKERS), sizes.visits, seed)
        results = list(processes.map(work, (users[worker::WORKERS] for worker in range(WORKERS))))
    times = {name: [ms for own, _ in results for ms in own[name]] for name in results[0][0]}
    texts = Texts(f"{seed} fleet")
    return {
        "calls": {name: {f"p{p}": float(np.percentile(own, p)) for p in (50, 99)} for name, own in times.items()},
        "floor ms": float(np.median(floor.times([texts.question() for _ in range(sizes.calls)]))),
        "peak MB": max(peak for _, peak in results),
        "cache MB": cache_bytes / 1e6,
        "bytes a memory": stored / (len(users) + 1) / MEMORIES_A_USER,
    }


def _copy_to(url: str, users: list[str]) -> float:
    """Inside the server, which is many times quicker than loading each. Returns the tables' bytes."""
    with Server(url).connect_once() as connection:
        for table, columns in _COPIED.items():
            for some in chunks(users, 50):
                copy = f"SELECT copy, {columns} FROM unnest(%s::text[]) AS copy, {table} WHERE user_id = %s ORDER BY 1"
                connection.execute(f"INSERT INTO {table} {copy}", (some, USER))
            connection.execute(f"VACUUM ANALYZE {table}")  # else autovacuum rewrites it while the turns are timed
        size = "SELECT pg_total_relation_size(name) FROM unnest(%s::text[]) AS name"
        return float(sum(found for (found,) in connection.execute(size, (list(_COPIED),))))


def _work(
    url: str, cache_bytes: int, start: Barrier, visits: int, seed: int, users: list[str]
) -> tuple[dict[str, list[float]], float]:
    """Each visit is by a user who is not in the cache, unless there are too few."""
    texts, times, cached = Texts(f"{seed} {users[0]}"), defaultdict[str, list[float]](list), len(users) // 10
    with Camer(url, settings=Settings(cache_bytes=cache_bytes)) as camer:
        camer.assess(texts.statement(), user_id=USER)  # loads the models
        for user_id in users[:cached]:
            camer.count(user_id=user_id)
        start.wait(600)
        for user_id in random.Random(seed).sample(users[cached:], min(visits, len(users) - cached)):
            for turn in range(TURNS_A_VISIT):
                recall = milliseconds(partial(camer.recall, user_id=user_id, k=None), texts.question())
                whole = recall + milliseconds(partial(camer.remember, user_id=user_id), texts.message())
                times["later recall" if turn else "first recall"].append(recall)
                times["turn"].append(whole)
                time.sleep(_IDLE * whole / 1000)
    return dict(times), peak_megabytes()
