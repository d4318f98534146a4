"""Measure bulk operations: how much a second core helps, and how their time grows with the number of memories."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from camer_integrations.bench.speed.corpus import USER, Corpus
from camer_integrations.bench.speed.processes import SPAWN
from camer_integrations.bench.speed.sizes import Sizes
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.engine.camer import Camer
from camer_integrations.models.cores import cores

_PAGE = 100  # memories on a page
_LISTED = 1000  # values in the `$in` filter
_REPEATS = 5


def add_by_cores(folder: Path, sizes: Sizes, seed: int) -> dict[str, float] | None:
    """Time one large `add` on one core and on two. None without two cores that a process can be pinned to."""
    if not hasattr(os, "sched_setaffinity") or cores() < 2:
        return None
    seconds = []
    for count in (1, 2):
        with ProcessPoolExecutor(1, SPAWN) as process:
            seconds.append(process.submit(_time_add, folder / f"bulk-{count}.db", count, sizes.many, seed).result())
    return {"one core s": seconds[0], "two cores s": seconds[1], "ratio": seconds[0] / seconds[1]}


def growth(folder: Path, corpus: Corpus, sizes: Sizes) -> dict[str, dict[str, float]]:
    """Time each bulk operation at two sizes. They alternate, so that a change in the machine's load affects both."""
    runs = [
        [
            _time_operations(folder / f"growth-{run}-{place}.db", corpus, size)
            for place, size in enumerate((sizes.few, sizes.many))
        ]
        for run in range(_REPEATS)
    ]
    results = {}
    for name in runs[0][0]:
        few, many = (median(run[place][name] for run in runs) for place in (0, 1))
        results[name] = {"few ms": few, "many ms": many, "ratio": many / few}
    return results


def _time_add(path: Path, core_count: int, size: int, seed: int) -> float:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:core_count])
    source = Texts(f"{seed} bulk")
    texts = [source.statement() for _ in range(size)]
    with Camer(path) as camer:
        camer.add(source.statement(), user_id="nobody")  # loads the models
        start = perf_counter()
        camer.add(texts, user_id=USER)
        return perf_counter() - start


def _time_operations(path: Path, corpus: Corpus, size: int) -> dict[str, float]:
    """The milliseconds that each operation takes with `size` memories.

    Every memory has a different number in its metadata, and every second one has expired.
    """
    past = (datetime.now(UTC) - timedelta(days=1)).isoformat()

    def fields(number: int) -> dict[str, Any]:
        return {"metadata": {"number": number}} | ({"expires_at": past} if number % 2 else {})

    with Camer(path) as camer:
        for user_id in ("writer", USER):
            camer.load(corpus.export(range(size), fields), user_id=user_id)
        count = partial(camer.count, user_id=USER)
        steps: dict[str, Callable[[], object]] = {
            f"$in with {_LISTED:,} values": partial(count, where={"number": {"$in": list(range(_LISTED))}}),
            "$gte": partial(count, where={"number": {"$gte": size // 2}}),
            f"every page of {_PAGE}, with $ne": partial(_page_through, camer),
            "a write after half have expired": partial(camer.add, "I keep bees.", user_id="writer"),
            "a sweep of half": camer.sweep,
        }
        times = {}
        for name, step in steps.items():
            start = perf_counter()
            step()
            times[name] = 1000 * (perf_counter() - start)
    path.unlink()
    return times


def _page_through(camer: Camer) -> None:
    after = None
    while page := camer.memories(user_id=USER, where={"number": {"$ne": 0}}, limit=_PAGE, after=after):
        after = page[-1].id
