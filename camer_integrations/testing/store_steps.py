"""Shorthand for tests of a store."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import Any, TypeVar

import numpy as np

from camer_integrations import Batch, Changes, Revision, Row, Store, Strength

Result = TypeVar("Result")

FRESH = Strength(1.0, 0.99, 0, 0, 0)


def row(memory_id: str, text: str | None = None, strength: Strength = FRESH) -> Row:
    """A row with a vector that is derived from its text, so that the same arguments give an equal row."""
    text = text or f"The text of {memory_id}."
    vector = np.random.default_rng(list(text.encode()[:64])).standard_normal(8).astype("<f4")
    return Row(memory_id, text, '{"turn":1}', vector.tobytes(), strength)


def commit(
    store: Store, user_id: str = "ana", state: str = "{}", since: Revision | None = None, **changes: Any
) -> Revision:
    """Write one batch, with `changes` as its fields, and return the new revision."""
    revision = store.write(user_id, since, lambda *_: Batch(state, **changes))
    assert revision, "a committed batch must give a revision"
    return revision


def rows_of(store: Store, user_id: str = "ana", since: Revision | None = None) -> list[Row]:
    return sorted(store.read(user_id, since).rows)


def count_up(changes: Changes, _: object) -> Batch:
    """A plan that adds 1 to the state, so that a lost or doubled commit shows in the total."""
    return Batch(str(int(changes.state or 0) + 1))


def at_once(count: int, job: Callable[[int], Result]) -> list[Result]:
    """The results of `job(0)`, `job(1)`… from threads that start together."""
    barrier = Barrier(count)

    def run(number: int) -> Result:
        barrier.wait()
        return job(number)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))
