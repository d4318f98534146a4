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
# After each turn, a worker sleeps for this many times the turn's length. Four workers then keep about one core busy,
# and the times do not merely measure queueing for it.
_IDLE = 3
# The columns, other than `user_id`, that `_copy_to_users` copies in each table.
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
    stored_bytes = _copy_to_users(url, users)
    with ProcessPoolExecutor(WORKERS, SPAWN) as processes, SPAWN.Manager() as manager:
        work = partial(_serve_visits, url, cache_bytes, manager.Barrier(WORKERS), sizes.visits, seed)
        results = list(processes.map(work, (users[worker::WORKERS] for worker in range(WORKERS))))
    times = {name: [ms for worker_times, _ in results for ms in worker_times[name]] for name in results[0][0]}
    texts = Texts(f"{seed} fleet")
    return {
        "calls": {
            name: {f"p{p}": float(np.percentile(samples, p)) for p in (50, 99)} for name, samples in times.items()
        },
        "floor ms": float(np.median(floor.times([texts.question() for _ in range(sizes.calls)]))),
        "peak MB": max(peak for _, peak in results),
        "cache MB": cache_bytes / 1e6,
        "bytes a memory": stored_bytes / (len(users) + 1) / MEMORIES_A_USER,
    }


def _copy_to_users(url: str, users: list[str]) -> float:
    """Give every user a copy of `USER`'s memories, and return the size of the tables in bytes.

    The copying is done in SQL, which is many times quicker than loading each user.
    """
    with Server(url).connect_once() as connection:
        for table, columns in _COPIED.items():
            for batch in chunks(users, 50):
                copy = f"SELECT copy, {columns} FROM unnest(%s::text[]) AS copy, {table} WHERE user_id = %s ORDER BY 1"
                connection.execute(f"INSERT INTO {table} {copy}", (batch, USER))
            connection.execute(f"VACUUM ANALYZE {table}")  # else autovacuum rewrites it while the turns are timed
        size_query = "SELECT pg_total_relation_size(name) FROM unnest(%s::text[]) AS name"
        return float(sum(table_bytes for (table_bytes,) in connection.execute(size_query, (list(_COPIED),))))


def _serve_visits(
    url: str, cache_bytes: int, start: Barrier, visits: int, seed: int, users: list[str]
) -> tuple[dict[str, list[float]], float]:
    """Serve a few turns for each of several users. Returns the times by kind of call, and the peak megabytes.

    A tenth of the users fill the cache first. The visitors come from the rest, so each one's first recall is a cache
    miss.
    """
    texts, times, cached = Texts(f"{seed} {users[0]}"), defaultdict[str, list[float]](list), len(users) // 10
    with Camer(url, settings=Settings(cache_bytes=cache_bytes)) as camer:
        camer.assess(texts.statement(), user_id=USER)  # loads the models
        for user_id in users[:cached]:
            camer.count(user_id=user_id)
        start.wait(600)
        for user_id in random.Random(seed).sample(users[cached:], min(visits, len(users) - cached)):
            for turn in range(TURNS_A_VISIT):
                recall_ms = milliseconds(partial(camer.recall, user_id=user_id, k=None), texts.question())
                turn_ms = recall_ms + milliseconds(partial(camer.remember, user_id=user_id), texts.message())
                times["later recall" if turn else "first recall"].append(recall_ms)
                times["turn"].append(turn_ms)
                time.sleep(_IDLE * turn_ms / 1000)
    return dict(times), peak_megabytes()
