"""What the verbs of one `Camer` share: its store, its cached indexes and its models."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from camer_integrations.common import forks
from camer_integrations.errors import ModelError, StoreError
from camer_integrations.models.embedders import Embedder, Identity
from camer_integrations.models.loading import ModelLoader, Models
from camer_integrations.settings import Settings
from camer_integrations.state.cache import IndexCache
from camer_integrations.state.expiry import expire
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Batch, Seen, Store

Result = TypeVar("Result")


class Runtime:
    def __init__(self, store: Store, loader: ModelLoader, settings: Settings) -> None:
        self.store, self.settings, self._loader = store, settings, loader
        self.indexes = IndexCache(store, settings.cache_bytes)
        self.closed = threading.Event()
        self._embedder_matches = False
        forks.watch(self)
        try:
            if loader.chosen_embedder:
                self._check_embedder(loader.chosen_embedder, for_writing=False)
        except BaseException:
            store.close()
            raise

    def in_child(self) -> None:
        """After a fork, start a new cache: a thread of the parent may have held an index's lock, and will never free
        it.
        """
        self.indexes = IndexCache(self.store, self.settings.cache_bytes)

    def check_open(self) -> None:
        if self.closed.is_set():
            raise StoreError("This Camer is closed; open a new one.")

    def models(self, *, for_writing: bool) -> Models:
        """The loaded models. The first write records its embedder in the store, and every later one must match it."""
        models = self._loader.load()
        self._check_embedder(models.embedder, for_writing=for_writing)
        return models

    def ensure_user(self, user_id: str) -> str:
        """Create the user if they are new, and return their epoch: an id that `erase` changes.

        A write takes the epoch before its slow steps and compares it at the commit, to notice an `erase` in between.
        """
        while True:
            with self.indexes.reading(user_id) as index:
                if index.revision:
                    return index.revision.epoch
            self.change(user_id, lambda _: None)

    def change(self, user_id: str, edit: Callable[[PendingChanges], Result], epoch: str | None = None) -> Result:
        """Run `edit` under the user's write lock, and commit what it changed. Expired memories are deleted first.

        With an `epoch` from `ensure_user`, it raises if the user has been erased since.
        """

        def plan(index: Index, seen: Seen) -> tuple[Batch, Result]:
            if epoch and epoch != index.epoch:
                raise StoreError("The user was erased during this call, so nothing was stored.")
            pending = PendingChanges(index, self.settings, seen)
            expire(pending)
            result = edit(pending)
            return pending.batch(), result

        return self.indexes.write(user_id, plan)

    @contextmanager
    def dry_run(self, user_id: str) -> Iterator[PendingChanges]:
        """The user's memories as `change` would show them. Changes to them are thrown away."""
        with self.indexes.reading(user_id) as index:
            pending = PendingChanges(index, self.settings)
            expire(pending)
            yield pending

    def _check_embedder(self, embedder: Embedder, *, for_writing: bool) -> None:
        if self._embedder_matches:
            return
        stored = self.store.embedder() or (self.store.embedder(embedder.identity.to_json()) if for_writing else None)
        if stored and not (stored_identity := Identity.from_json(stored)).matches(embedder.identity):
            raise ModelError(
                f"The store was made with the embedder {stored_identity}, not {embedder.identity}. Pass that one as "
                "embedder=, or export each user and load them into a new store."
            )
        self._embedder_matches = stored is not None
