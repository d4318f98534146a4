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


Plan = Callable[[Index, Seen], tuple[Batch | None, Result]]


@dataclass(frozen=True, slots=True)
class Planned(Generic[Result]):
    revision: Revision | None
    batch: Batch | None
    result: Result


@dataclass(slots=True)
class _Cached:
    index: Index
    lock: threading.Lock = field(default_factory=threading.Lock)
    nbytes: int = 0


class IndexCache:
    """The store is the truth, so an index may be dropped at any time, even while a call is using it."""

    def __init__(self, store: Store, budget: int, *, compacts: bool = True) -> None:
        self._store, self._budget, self._compacts = store, budget, compacts
        self._users: OrderedDict[str, _Cached] = OrderedDict()
        self._nbytes = 0
        self._lock = threading.Lock()

    @contextmanager
    def reading(self, user_id: str) -> Iterator[Index]:
        """The user's index, up to date. Call no model inside."""
        with self._held(user_id) as index:
            with nullcontext() if index.revision else _collector_paused():
                index.catch_up(self._store.read(user_id, index.revision))
            yield index

    @contextmanager
    def as_cached(self, user_id: str) -> Iterator[Index]:
        """Saves a trip to the store, and may lack what other processes have just written."""
        with self._held(user_id) as index:
            if index.revision:
                yield index
                return
        with self.reading(user_id) as index:
            yield index

    @contextmanager
    def reading_all(self, user_ids: Sequence[str]) -> Iterator[dict[str, Index]]:
        with ExitStack() as held:  # always in one order, or two callers could wait for each other
            indexes = {user_id: held.enter_context(self.reading(user_id)) for user_id in sorted(set(user_ids))}
            yield {user_id: indexes[user_id] for user_id in user_ids}

    def plan(self, user_id: str, plan: Plan[Result]) -> Planned[Result]:
        """Run `plan` without the store's write lock, which may be every user's."""
        with self.reading(user_id) as index:
            return Planned(index.revision, *plan(index, partial(self._store.seen, user_id)))

    def commit(self, user_id: str, planned: Planned[Result], plan: Plan[Result]) -> Result:
        """Commit what was planned, or plan again if the user has changed since."""

        def checked(index: Index, seen: Seen) -> tuple[Batch | None, Result]:
            return (planned.batch, planned.result) if index.revision == planned.revision else plan(index, seen)

        return self.write(user_id, checked)

    def write(self, user_id: str, plan: Plan[Result]) -> Result:
        """Commit the batch that `plan` makes from the up-to-date index. The index changes only if the store did."""
        planned: list[tuple[Batch | None, Result]] = []
        with self._held(user_id) as index:
            since = index.revision

            def plan_after(changes: Changes, seen: Seen) -> Batch | None:
                if not (since and changes.revision and since.epoch == changes.revision.epoch):
                    index.revision = None  # these are all the rows, and an earlier attempt may have loaded others
                index.catch_up(changes)
                planned.append(plan(index, seen))
                return planned[-1][0]

            revision = self._store.write(user_id, since, plan_after)
            batch, result = planned[-1]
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
    def _held(self, user_id: str) -> Iterator[Index]:
        with self._lock:
            if not (cached := self._users.get(user_id)):
                cached = self._users[user_id] = _Cached(Index(compacts=self._compacts))
            self._users.move_to_end(user_id)
        with cached.lock:
            try:
                yield cached.index
            finally:
                self._account(user_id, cached)

    def _account(self, user_id: str, cached: _Cached) -> None:
        nbytes = cached.index.nbytes
        with self._lock:
            if self._users.get(user_id) is cached:
                self._nbytes += nbytes - cached.nbytes
                cached.nbytes = nbytes
            while self._nbytes > self._budget and len(self._users) > 1:  # the newest stays, whatever its size
                self._nbytes -= self._users.popitem(last=False)[1].nbytes


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A first load makes many objects and no garbage, and Python's passes over them would take a third of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
