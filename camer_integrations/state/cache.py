"""Keep recent users' indexes in step with the store, under a memory budget."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from camer_integrations.state.index import Index
from camer_integrations.stores.contract import Batch, Changes, Revision, Seen, Store

Result = TypeVar("Result")


IndexPlan = Callable[[Index, Seen], tuple[Batch | None, Result]]
"""Returns the batch to write, or None, and a result for the caller. It may run again, so it must write nothing."""


@dataclass(frozen=True, slots=True)
class Planned(Generic[Result]):
    """What a plan returned, and the user's revision that it was based on."""

    revision: Revision | None
    batch: Batch | None
    result: Result


@dataclass(slots=True)
class _CachedIndex:
    index: Index
    lock: threading.Lock = field(default_factory=threading.Lock)
    nbytes: int = 0


class IndexCache:
    """The indexes of the most recently used users, up to `budget` bytes.

    An index is only a copy of what the store has, so it may be dropped at any time, even while a call is using it.
    """

    def __init__(self, store: Store, budget: int, *, compacts: bool = True) -> None:
        self._store, self._budget, self._compacts = store, budget, compacts
        self._users: OrderedDict[str, _CachedIndex] = OrderedDict()
        self._nbytes = 0
        self._lock = threading.Lock()

    @contextmanager
    def reading(self, user_id: str) -> Iterator[Index]:
        """Lock the user's index and bring it up to date. Call no slow model inside, as the user's other calls wait."""
        with self._locked_index(user_id) as index:
            with nullcontext() if index.revision else _gc_paused():
                index.catch_up(self._store.read(user_id, index.revision))
            yield index

    @contextmanager
    def as_cached(self, user_id: str) -> Iterator[Index]:
        """Like `reading`, but a cached index is used as it is. It may lack what other processes have written since."""
        with self._locked_index(user_id) as index:
            if index.revision:
                yield index
                return
        with self.reading(user_id) as index:
            yield index

    @contextmanager
    def reading_all(self, user_ids: Sequence[str]) -> Iterator[dict[str, Index]]:
        # Always lock in sorted order, or two callers could deadlock.
        with ExitStack() as locks:
            indexes = {user_id: locks.enter_context(self.reading(user_id)) for user_id in sorted(set(user_ids))}
            yield {user_id: indexes[user_id] for user_id in user_ids}

    def plan(self, user_id: str, plan: IndexPlan[Result]) -> Planned[Result]:
        """Run `plan` without taking the store's write lock, which in SQLite would block every user's writes."""
        with self.reading(user_id) as index:
            return Planned(index.revision, *plan(index, partial(self._store.seen, user_id)))

    def commit(self, user_id: str, planned: Planned[Result], plan: IndexPlan[Result]) -> Result:
        """Commit what was planned, or plan again if the user has changed since."""

        def reuse_or_replan(index: Index, seen: Seen) -> tuple[Batch | None, Result]:
            return (planned.batch, planned.result) if index.revision == planned.revision else plan(index, seen)

        return self.write(user_id, reuse_or_replan)

    def write(self, user_id: str, plan: IndexPlan[Result]) -> Result:
        """Commit the batch that `plan` makes from the up-to-date index. The index changes only if the store did."""
        attempts: list[tuple[Batch | None, Result]] = []
        with self._locked_index(user_id) as index:
            since = index.revision

            def plan_after(changes: Changes, seen: Seen) -> Batch | None:
                if not (since and changes.revision and since.epoch == changes.revision.epoch):
                    # The store has sent all the rows. Rebuild the index, since an earlier attempt of this write may
                    # have loaded rows that are gone by now.
                    index.revision = None
                index.catch_up(changes)
                attempts.append(plan(index, seen))
                return attempts[-1][0]

            revision = self._store.write(user_id, since, plan_after)
            batch, result = attempts[-1]
            if batch is not None:
                index.advance(revision, batch)
        return result

    def drop(self, user_id: str) -> None:
        with self._lock:
            if cached := self._users.pop(user_id, None):
                self._nbytes -= cached.nbytes

    def clear(self) -> None:
        with self._lock:
            self._users.clear()
            self._nbytes = 0

    @contextmanager
    def _locked_index(self, user_id: str) -> Iterator[Index]:
        with self._lock:
            if not (cached := self._users.get(user_id)):
                cached = self._users[user_id] = _CachedIndex(Index(compacts=self._compacts))
            self._users.move_to_end(user_id)
        with cached.lock:
            try:
                yield cached.index
            finally:
                self._update_size_and_evict(user_id, cached)

    def _update_size_and_evict(self, user_id: str, cached: _CachedIndex) -> None:
        nbytes = cached.index.nbytes
        with self._lock:
            if self._users.get(user_id) is cached:
                self._nbytes += nbytes - cached.nbytes
                cached.nbytes = nbytes
            while self._nbytes > self._budget and len(self._users) > 1:  # the newest stays, whatever its size
                self._nbytes -= self._users.popitem(last=False)[1].nbytes


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which would take a third of the time of a first load and find nothing to free."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
