"""What the verbs share: the store, the indexes and the models, and the order in which they are used."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TypeVar

from camer_integrations import forks, inputs
from camer_integrations.admission import pipeline
from camer_integrations.admission.ledger import Call
from camer_integrations.admission.llm import CONSULTATIONS
from camer_integrations.background import Backlog
from camer_integrations.errors import ModelError, StoreError
from camer_integrations.inbox import Inbox
from camer_integrations.models.embedders import Embedder, Identity
from camer_integrations.models.stack import Models, Stack
from camer_integrations.records import Remembered
from camer_integrations.retention.capacity import evict
from camer_integrations.retrieval.request import Request
from camer_integrations.retrieval.search import Found, search
from camer_integrations.settings import Settings
from camer_integrations.state.cache import IndexCache
from camer_integrations.state.entries import Entry
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Batch, Seen, Store

Result = TypeVar("Result")


class Backend:
    def __init__(self, store: Store, stack: Stack, settings: Settings) -> None:
        self.store, self._stack, self._settings = store, stack, settings
        self.in_child()
        forks.watch(self)
        self._embedder_matches = self._closed = False
        try:
            if stack.chosen_embedder:
                self._check_embedder(stack.chosen_embedder, claim=False)
        except BaseException:
            store.close()
            raise

    def in_child(self) -> None:
        """Start afresh. What the parent had queued is in the store's inbox, and is its own to finish."""
        self.indexes = IndexCache(self.store, self._settings.cache_bytes)
        self.backlog = Backlog(self._settings.queue_size)
        self.inbox = Inbox(self.store, self.backlog, self._admit_posted)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.backlog.close()
            self.indexes.clear()
            self.store.close()
            self.backlog.report()

    def check_open(self) -> None:
        if self._closed:
            raise StoreError("This Camer is closed; open a new one.")

    def user(self, user_id: object) -> str:
        """The checked id, once all that `remember_later` accepted for the user is done."""
        self.check_open()
        checked = inputs.name(user_id, "user_id")
        self.inbox.adopt(checked)
        self.backlog.wait(checked)
        return checked

    def models(self, *, claim: bool) -> Models:
        models = self._stack.load()
        self._check_embedder(models.embedder, claim=claim)
        return models

    def enrol(self, user_id: str) -> str:
        """The user's epoch. A new user gets one before any slow step, so that an `erase` meanwhile is noticed."""
        while True:
            with self.indexes.reading(user_id) as index:
                if index.revision:
                    return index.revision.epoch
            self.change(user_id, lambda _: None)

    def change(
        self,
        user_id: str,
        edit: Callable[[PendingChanges], Result],
        epoch: str | None = None,
        now: datetime | None = None,
    ) -> Result:
        """What has expired by `now` is deleted first."""

        def plan(index: Index, _: Seen) -> tuple[Batch, Result]:
            if epoch and epoch != (index.revision and index.revision.epoch):
                raise StoreError("The user was erased during this call, so nothing was stored.")
            pending = PendingChanges(index, self._settings)
            if now:
                pending.expire(now)
            result = edit(pending)
            return pending.batch(), result

        return self.indexes.write(user_id, plan)

    def search(self, request: Request) -> Found:
        reading = partial(self.indexes.reading_all, [request.user_id, *request.shared])
        return search(request, reading, self.models(claim=False), self._settings)

    def admit(self, call: Call, user_id: str, epoch: str | None, *handled: str) -> Remembered:
        """With no epoch, it is a trial and nothing is stored. `handled` are keys to take out of the inbox."""
        models, settings = self.models(claim=epoch is not None), self._settings
        admission = pipeline.read(self._begin(call, user_id), models, settings)
        if models.llm:
            with self.indexes.reading(user_id) as index:
                pending = PendingChanges(index, settings)
                pending.expire(call.at)
                consult = CONSULTATIONS[settings.admission](admission, pending, models)
            admission = consult()
        if epoch:
            admission = pipeline.with_keywords(admission, models, settings)
            admission = pipeline.with_archive(admission, models, settings) if settings.archive else admission

        def plan(index: Index, seen: Seen) -> tuple[Batch | None, tuple[Remembered, list[Entry]]]:
            pending, remainders = PendingChanges(index, settings), list[Entry]()
            if epoch and epoch != (index.revision and index.revision.epoch):
                decisions = pipeline.all_refused(admission, "erased")
            else:
                pending.expire(call.at)
                decisions, remainders = pipeline.reconcile(admission, pending, seen, models)
                pending.handled += handled
            result = Remembered(decisions=decisions, evicted=evict(pending), usage=admission.usage)
            return pending.batch() if pending.has_changes else None, (result, remainders)

        planned = self.indexes.plan(user_id, plan)
        if remainders := planned.result[1]:
            admission = pipeline.with_remainders(admission, remainders, models)
            planned = self.indexes.plan(user_id, plan)
        return (self.indexes.commit(user_id, planned, plan) if epoch else planned.result)[0]

    def _begin(self, call: Call, user_id: str) -> pipeline.Admission:
        with self.indexes.reading(user_id) as index:
            return pipeline.begin(call, index, partial(self.store.seen, user_id), self._settings)

    def _admit_posted(self, call: Call, user_id: str, key: str) -> Remembered:
        epoch = self.enrol(user_id) if key in self.store.inbox(user_id) else None
        if epoch is None or key not in self.store.inbox(user_id):  # another worker has admitted or erased it
            admission = self._begin(call, user_id)
            decisions = pipeline.all_refused(admission, "seen" if admission.seen else "erased")
            return Remembered(decisions=decisions, evicted=[], usage=admission.usage)
        try:
            return self.admit(call, user_id, epoch, key)
        except Exception:  # the caller is told, and it must not fail every later call too
            self.change(user_id, lambda pending: pending.handled.append(key), epoch)
            raise

    def _check_embedder(self, embedder: Embedder, *, claim: bool) -> None:
        if self._embedder_matches:
            return
        stored = self.store.embedder() or (self.store.embedder(embedder.identity.to_json()) if claim else None)
        if stored and not (theirs := Identity.from_json(stored)).matches(embedder.identity):
            raise ModelError(
                f"The store was made with the embedder {theirs}, not {embedder.identity}. Pass that one as "
                "embedder=, or export each user and load them into a new store."
            )
        self._embedder_matches = stored is not None
