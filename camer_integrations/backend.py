"""What the verbs share: the store, the indexes and the models, and the order in which they are used."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TypeVar

from camer_integrations import forks, inputs
from camer_integrations.admission import given, pipeline, relabel
from camer_integrations.admission.call import Call
from camer_integrations.admission.doubts import Doubts
from camer_integrations.admission.keep import Keeper
from camer_integrations.admission.llm import review
from camer_integrations.admission.score import CamerScoring, Scoring
from camer_integrations.admission.statements import Version
from camer_integrations.errors import ModelError, StoreError
from camer_integrations.inbox import Inbox
from camer_integrations.models.embedders import Embedder, Identity
from camer_integrations.models.stack import Models, Stack
from camer_integrations.models.thresholds import load_thresholds
from camer_integrations.paper import rating
from camer_integrations.paper.ranking import PaperRanking
from camer_integrations.paper.scoring import PaperScoring
from camer_integrations.records import Added, Profile, Remembered
from camer_integrations.retention.capacity import evict
from camer_integrations.retrieval.hybrid import HybridRanking
from camer_integrations.retrieval.profile import profile_of
from camer_integrations.retrieval.ranking import Ranking
from camer_integrations.retrieval.request import Request
from camer_integrations.retrieval.search import Found, search
from camer_integrations.settings import Settings
from camer_integrations.state.cache import IndexCache
from camer_integrations.state.expiry import expire
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Batch, Seen, Store

Result = TypeVar("Result")

_CLOSER_LOOKS = 2  # one to settle which memories are meant, and one to find what stays of them
_ADMISSIONS: dict[str, tuple[Scoring, review.Preparation]] = {
    "camer": (CamerScoring(), review.prepare),
    "paper": (PaperScoring(), rating.prepare),
}
_RANKINGS: dict[str, Ranking] = {"hybrid": HybridRanking(), "paper": PaperRanking()}


class Backend:
    def __init__(self, store: Store, stack: Stack, settings: Settings) -> None:
        self.store, self._stack, self._settings = store, stack, settings
        self.in_child()
        forks.watch(self)
        self._embedder_matches, self.closed = False, threading.Event()
        try:
            if stack.chosen_embedder:
                self._check_embedder(stack.chosen_embedder, claim=False)
        except BaseException:
            store.close()
            raise

    def in_child(self) -> None:
        """Start afresh. What the parent had queued is in the store's inbox, and is its own to finish."""
        self.indexes = IndexCache(self.store, self._settings.cache_bytes)
        self.inbox = Inbox(self.store, self._settings, self._admit_posted, self._remove_posted)

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            self.inbox.close()
            self.indexes.clear()
            self.store.close()
            self.inbox.report()

    def check_open(self) -> None:
        if self.closed.is_set():
            raise StoreError("This Camer is closed; open a new one.")

    def user(self, user_id: object) -> str:
        """The checked id, once all that `remember_later` accepted for the user is done."""
        self.check_open()
        checked = inputs.name(user_id, "user_id")
        self.inbox.finish(checked)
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
    ) -> Result:
        """What has expired is deleted first."""

        def plan(index: Index, seen: Seen) -> tuple[Batch, Result]:
            if epoch and epoch != (index.revision and index.revision.epoch):
                raise StoreError("The user was erased during this call, so nothing was stored.")
            pending = PendingChanges(index, self._settings, seen)
            expire(pending)
            result = edit(pending)
            return pending.batch(), result

        return self.indexes.write(user_id, plan)

    def erase(self, user_id: str) -> None:
        self.inbox.wait(user_id)
        try:
            self.store.erase(user_id)
        finally:
            self.indexes.drop(user_id)
        self.inbox.take_failures(user_id)  # those calls wait no more

    def search(self, request: Request) -> Found:
        owners, ranking = [request.user_id, *request.shared], _RANKINGS[self._settings.ranking]
        for owner in owners:
            self.relabel(owner)
        reading = partial(self.indexes.reading_all, owners)
        return search(request, reading, ranking, self.models(claim=False), self._settings)

    def profile(self, request: Request) -> Profile:
        owners = [request.user_id, *request.shared]
        for owner in owners:
            self.relabel(owner)
        with self.indexes.reading_all(owners) as indexes:
            allowed = {owner: request.allows(index) for owner, index in indexes.items()}
            return profile_of(indexes, allowed, request.max_tokens, load_thresholds(), self._settings)

    def admit(self, call: Call, user_id: str, epoch: str | None, *handled: str) -> Remembered:
        """With no epoch, it is a trial and nothing is stored. `handled` are keys to take out of the inbox."""
        models, settings = self.models(claim=epoch is not None), self._settings
        scoring, prepare_call = _ADMISSIONS[settings.admission]
        if epoch:
            self.relabel(user_id)
        admission = pipeline.read(self._begin(call, user_id), models, settings)
        if models.llm:
            with self._draft(user_id) as draft:
                consult = prepare_call(admission, draft, models)
            admission = consult()
        admission = pipeline.sort(admission, scoring, models, settings)
        if epoch:
            admission = pipeline.with_keywords(admission, models, settings)
            admission = pipeline.with_archive(admission, models, settings) if settings.archive else admission

        doubts = Doubts()

        def plan(index: Index, seen: Seen) -> tuple[Batch | None, Remembered]:
            pending = PendingChanges(index, settings)
            if epoch and epoch != (index.revision and index.revision.epoch):
                decisions = pipeline.all_refused(admission, "erased")
            else:
                expire(pending)
                decisions = pipeline.apply(admission, pending, seen, doubts, scoring, models)
                pending.handled += handled
            result = Remembered(decisions=decisions, evicted=evict(pending), usage=admission.usage)
            return pending.batch() if pending.has_changes else None, result

        planned = self.indexes.plan(user_id, plan)
        for _ in range(_CLOSER_LOOKS):
            if not doubts.is_open:
                break
            pipeline.look_closer(doubts, models)
            planned = self.indexes.plan(user_id, plan)
        return self.indexes.commit(user_id, planned, plan) if epoch else planned.result

    def reading_ahead(self, texts: Iterable[str]) -> AbstractContextManager[None]:
        """Inside, other cores embed these texts, for calls that must be made one after the other."""
        return self.models(claim=True).reader.working_ahead(texts)

    def add_compared(self, versions: list[Version], user_id: str, epoch: str) -> Added:
        models, doubts = self.models(claim=True), Doubts()
        self.relabel(user_id)
        pinned = [
            Version(
                entry._replace(pinned=entry.pinned or (self._settings.pin_health and entry.kind == "health")), vector
            )
            for entry, vector in versions
        ]
        candidates = given.candidates_of(pinned, models)

        def keep(pending: PendingChanges) -> Added:
            keeper = Keeper(pending, doubts, CamerScoring(), models)
            ids = [keeper.handle(candidate, was_seen=False).memory_id or "" for candidate in candidates]
            return Added(pending.memories([pending.written[id] for id in ids]), evict(pending))

        with self._draft(user_id) as draft:
            keep(draft)  # a trial, to find the doubtful pairs
        pipeline.look_closer(doubts, models)
        return self.change(user_id, keep, epoch)

    def relabel(self, user_id: str) -> None:
        """Label the memories of an older format, if the user has any."""
        while True:
            with self.indexes.as_cached(user_id) as index:
                batch, epoch = relabel.unlabelled(index), index.revision and index.revision.epoch
            if not batch:
                return
            models = self.models(claim=False)
            self.change(user_id, partial(relabel.apply, relabel.read(batch, models), models=models), epoch or None)

    @contextmanager
    def _draft(self, user_id: str) -> Iterator[PendingChanges]:
        """The user's memories, to look at. Changes to it are thrown away."""
        with self.indexes.reading(user_id) as index:
            pending = PendingChanges(index, self._settings)
            expire(pending)
            yield pending

    def _begin(self, call: Call, user_id: str) -> pipeline.Admission:
        with self.indexes.reading(user_id) as index:
            return pipeline.begin(call, index, partial(self.store.seen, user_id), self._settings)

    def _admit_posted(self, call: Call, user_id: str, key: str) -> Remembered:
        epoch = self.enrol(user_id) if key in self.store.inbox(user_id) else None
        if epoch is None or key not in self.store.inbox(user_id):  # another worker has admitted or erased it
            admission = self._begin(call, user_id)
            decisions = pipeline.all_refused(admission, "seen" if admission.seen else "erased")
            return Remembered(decisions=decisions, evicted=[], usage=admission.usage)
        return self.admit(call, user_id, epoch, key)

    def _remove_posted(self, user_id: str, key: str) -> None:
        self.change(user_id, lambda pending: pending.handled.append(key))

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
