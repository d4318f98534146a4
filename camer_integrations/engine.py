"""`Camer`: the verbs. It checks input, calls the packages that compute, and commits what they return."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from datetime import datetime
from functools import partial
from typing import Any, Self, TypeVar

from camer_integrations import inputs, transfer
from camer_integrations.admission import judge, pipeline
from camer_integrations.admission.direct import described
from camer_integrations.admission.ledger import Call
from camer_integrations.background import Backlog, async_twin
from camer_integrations.errors import ModelError, NotFoundError, StoreError
from camer_integrations.inbox import Inbox
from camer_integrations.inputs import Messages
from camer_integrations.language.secrets import redact
from camer_integrations.models.embedders import Embedder, Identity
from camer_integrations.models.stack import Models, Stack
from camer_integrations.records import Added, Memory, Recalled, Remembered
from camer_integrations.retention.capacity import evict
from camer_integrations.retention.rounds import round_batch
from camer_integrations.retrieval import block, ranking
from camer_integrations.retrieval.query import read_query
from camer_integrations.settings import Settings
from camer_integrations.state.cache import IndexCache
from camer_integrations.state.entries import Entry, new_id
from camer_integrations.state.index import Index
from camer_integrations.state.pending import PendingChanges, Stored
from camer_integrations.stores import open_store
from camer_integrations.stores.contract import Batch, Seen

Result = TypeVar("Result")
Json = Mapping[str, Any]


class Camer:
    """Long-term memory for any number of users. Safe to share between threads; each verb has an async twin."""

    def __init__(
        self,
        store: str | os.PathLike[str] | Any,
        *,
        llm: Any = None,
        embedder: Any = None,
        keywords: Any = None,
        reranker: Any = None,
        settings: Settings | None = None,
    ) -> None:
        self._settings = Settings() if settings is None else settings
        self._stack = Stack(self._settings, llm, embedder, keywords, reranker)
        self._store = open_store(store)
        self._indexes = IndexCache(self._store, self._settings.cache_bytes)
        self._backlog = Backlog(self._settings.queue_size)
        self._inbox = Inbox(self._store, self._backlog, self._admit_posted)
        self._embedder_matches = self._closed = False
        try:
            if self._stack.chosen_embedder:
                self._check_embedder(self._stack.chosen_embedder, claim=False)
        except BaseException:
            self._store.close()
            raise

    @property
    def settings(self) -> Settings:
        return self._settings

    @inputs.needs_user
    def remember(
        self,
        messages: Messages,
        *,
        user_id: str,
        context: Messages = (),
        session_id: str | None = None,
        at: datetime | None = None,
        metadata: Json | None = None,
    ) -> Remembered:
        """Keep what is worth keeping of the messages. `context` holds earlier ones, to be read but not admitted."""
        call = _call(messages, context, session_id, at, metadata)
        user_id = self._user(user_id)
        self._models(claim=True)  # if they cannot be loaded, the store gets no trace of the user
        return self._admit(call, user_id, self._enrol(user_id))

    @inputs.needs_user
    def remember_later(
        self,
        messages: Messages,
        *,
        user_id: str,
        context: Messages = (),
        session_id: str | None = None,
        at: datetime | None = None,
        metadata: Json | None = None,
    ) -> Future[Remembered]:
        """`remember`, in the background. The user's next call waits for it; `recall` and `close` raise if it failed."""
        call = _call(messages, context, session_id, at, metadata)
        self._check_open()
        return self._inbox.submit(inputs.name(user_id, "user_id"), call)

    @inputs.needs_user
    def assess(
        self,
        messages: Messages,
        *,
        user_id: str,
        context: Messages = (),
        session_id: str | None = None,
        at: datetime | None = None,
        metadata: Json | None = None,
    ) -> Remembered:
        """What `remember` would do. Nothing is stored."""
        call = _call(messages, context, session_id, at, metadata)
        return self._admit(call, self._user(user_id), None)

    @inputs.needs_user
    def add(
        self,
        texts: str | Iterable[str],
        *,
        user_id: str,
        pinned: bool = False,
        at: datetime | None = None,
        metadata: Json | None = None,
        remove_secrets: bool = False,
    ) -> Added:
        """Store each text as given, with no admission."""
        listed = inputs.texts(texts)
        if inputs.flag(remove_secrets, "remove_secrets"):
            listed = [redact(text) for text in listed]
        shared = Entry("", "", inputs.moment(at).isoformat(), 0, pinned=inputs.flag(pinned, "pinned"))
        shared = shared._replace(metadata=inputs.metadata(metadata) or None)
        user_id = self._user(user_id)
        if not listed:
            return Added([], [])
        models, epoch = self._models(claim=True), self._enrol(user_id)
        entries = described([shared._replace(id=new_id(), text=text) for text in listed], models)

        def put(pending: PendingChanges) -> Added:
            for entry, vector in entries:
                pinned = entry.pinned or (self._settings.pin_health and entry.kind == "health")
                pending.put(entry._replace(turn=pending.next_turn(follows=False), pinned=pinned), vector)
            return Added(pending.memories(list(pending.written.values())), evict(pending))

        return self._change(user_id, put, epoch)

    @inputs.needs_user
    def recall(
        self,
        query: str,
        *,
        user_id: str,
        k: int = 5,
        max_tokens: int | None = None,
        where: Json | None = None,
        exclude_sources: Iterable[str] = (),
        at: datetime | None = None,
    ) -> Recalled:
        """One round: find what the query needs, reinforce what passes the gate, and let the rest decay."""
        self._backlog.report(self._user(user_id))
        found, activated = self._find(query, user_id, k, max_tokens, where, exclude_sources, at)
        if activated is not None:
            self._indexes.write(user_id, lambda index, _: (round_batch(index, activated, self._settings), None))
        return found

    @inputs.needs_user
    def search(
        self,
        query: str,
        *,
        user_id: str,
        k: int = 5,
        max_tokens: int | None = None,
        where: Json | None = None,
        exclude_sources: Iterable[str] = (),
        at: datetime | None = None,
    ) -> Recalled:
        """What `recall` would return. Nothing changes."""
        return self._find(query, self._user(user_id), k, max_tokens, where, exclude_sources, at)[0]

    @inputs.needs_user
    def render(self, ids: Iterable[str], *, user_id: str, max_tokens: int | None = None) -> str:
        """The prompt block for these memories, skipping those that are gone: a recall's ids can stand for its text."""
        budget = None if max_tokens is None else inputs.count(max_tokens, "max_tokens")
        return block.from_memories(self.get(ids, user_id=user_id), budget, self._settings)

    @inputs.needs_user
    def memories(self, *, user_id: str) -> list[Memory]:
        """The user's memories, in the order that they were stored."""
        with self._indexes.reading(self._user(user_id)) as index:
            return index.memories(index.live_slots(), self._settings)

    @inputs.needs_user
    def get(self, ids: Iterable[str], *, user_id: str) -> list[Memory]:
        """The memories with these ids, in this order, skipping those that are gone."""
        wanted = inputs.names(ids, "ids")
        with self._indexes.reading(self._user(user_id)) as index:
            return index.memories([index.slot_of[i] for i in wanted if i in index.slot_of], self._settings)

    @inputs.needs_user
    def history(self, id: str, *, user_id: str) -> list[Memory]:
        """A memory's earlier versions, oldest first. They have no weight."""
        return [Entry(**version).to_memory(0.0, 0, False) for version in self._entry(id, user_id).history]

    @inputs.needs_user
    def update(
        self,
        id: str,
        text: str | None = None,
        *,
        user_id: str,
        pinned: bool | None = None,
        metadata: Json | None = None,
        at: datetime | None = None,
    ) -> Memory:
        """Change what is given. A new text counts as said `at`, and the old one goes into the history."""
        changes: dict[str, Any] = {} if pinned is None else {"pinned": inputs.flag(pinned, "pinned")}
        if metadata is not None:
            changes["metadata"] = inputs.metadata(metadata) or None
        said_at, current, reworded = inputs.moment(at).isoformat(), self._entry(id, user_id), None
        if text is not None and (text := inputs.memory_text(text, "text")) != current.text:
            rewording = current._replace(text=text, said_at=said_at, source_ids=(), score=None, factors=None)
            rewording = rewording._replace(context=None, needs_context=False)
            [reworded] = described([rewording], self._models(claim=True))

        def put(pending: PendingChanges) -> Memory:
            entry, vector, strength = old = _existing(pending, id)
            if reworded:
                entry = reworded[0].replacing(entry)._replace(pinned=entry.pinned, metadata=entry.metadata)
                vector = reworded[1]
            entry = entry._replace(**changes)
            pending.put(entry, vector, None if reworded or entry.pinned != old.entry.pinned else strength)
            return pending.memories([pending.written[id]])[0]

        return self._change(user_id, put)

    @inputs.needs_user
    def forget(self, id: str, *, user_id: str) -> None:
        """Delete a memory with its history."""
        inputs.name(id, "id")
        self._change(self._user(user_id), lambda pending: pending.forget(_existing(pending, id).entry.id))

    @inputs.needs_user
    def erase(self, *, user_id: str) -> None:
        """Delete all that the store has of the user."""
        self._check_open()
        self._backlog.wait(inputs.name(user_id, "user_id"))
        try:
            self._store.erase(user_id)
        finally:
            self._indexes.drop(user_id)

    @inputs.needs_user
    def export(self, *, user_id: str) -> list[dict[str, Any]]:
        """All that the store has of the user, as JSON-ready records for `load`."""
        # The ledger first: a digest without its memory would keep that message from ever being admitted.
        ledger = self._store.ledger(self._user(user_id))
        with self._indexes.reading(user_id) as index:
            return transfer.export_records(user_id, index, ledger, self._store.embedder())

    def load(self, records: Iterable[Json], *, user_id: str | None = None) -> int:
        """Add an export's memories to `user_id`, by default the user that it came from. Returns how many were new."""
        export = transfer.read_records(records)
        if export is None:
            return 0
        user_id = self._user(export.user_id if user_id is None else user_id)
        embedder, epoch = self._models(claim=True).embedder, self._enrol(user_id)
        export.embed_with(embedder)
        return self._change(user_id, export.write_to, epoch)

    def users(self) -> list[str]:
        self._check_open()
        self._backlog.wait()
        return self._store.users()

    def close(self) -> None:
        """Wait for work in the background, then release the store."""
        if not self._closed:
            self._closed = True
            self._backlog.close()
            self._indexes.clear()
            self._store.close()
            self._backlog.report()

    aremember = async_twin(remember)
    aremember_later = async_twin(remember_later)
    aassess = async_twin(assess)
    aadd = async_twin(add)
    arecall = async_twin(recall)
    asearch = async_twin(search)
    arender = async_twin(render)
    amemories = async_twin(memories)
    aget = async_twin(get)
    ahistory = async_twin(history)
    aupdate = async_twin(update)
    aforget = async_twin(forget)
    aerase = async_twin(erase)
    aexport = async_twin(export)
    aload = async_twin(load)
    ausers = async_twin(users)
    aclose = async_twin(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _check_open(self) -> None:
        if self._closed:
            raise StoreError("This Camer is closed; open a new one.")

    def _user(self, user_id: object) -> str:
        """The checked id, once the user's work in the background is done."""
        self._check_open()
        checked = inputs.name(user_id, "user_id")
        self._inbox.adopt(checked)
        self._backlog.wait(checked)
        return checked

    def _models(self, *, claim: bool) -> Models:
        models = self._stack.load()
        self._check_embedder(models.embedder, claim=claim)
        return models

    def _check_embedder(self, embedder: Embedder, *, claim: bool) -> None:
        if self._embedder_matches:
            return
        stored = self._store.embedder() or (self._store.embedder(embedder.identity.to_json()) if claim else None)
        if stored and not (theirs := Identity.from_json(stored)).matches(embedder.identity):
            raise ModelError(
                f"The store was made with the embedder {theirs}, not {embedder.identity}. Pass that one as "
                "embedder=, or export each user and load them into a new store."
            )
        self._embedder_matches = stored is not None

    def _enrol(self, user_id: str) -> str:
        """The user's epoch. A new user gets one before any slow step, so that an `erase` meanwhile is noticed."""
        while True:
            with self._indexes.reading(user_id) as index:
                if index.revision:
                    return index.revision.epoch
            self._change(user_id, lambda _: None)

    def _change(self, user_id: str, edit: Callable[[PendingChanges], Result], epoch: str | None = None) -> Result:
        def plan(index: Index, _: Seen) -> tuple[Batch, Result]:
            if epoch and epoch != (index.revision and index.revision.epoch):
                raise StoreError("The user was erased during this call, so nothing was stored.")
            pending = PendingChanges(index, self._settings)
            result = edit(pending)
            return pending.batch(), result

        return self._indexes.write(user_id, plan)

    def _entry(self, memory_id: str, user_id: str) -> Entry:
        inputs.name(memory_id, "id")
        with self._indexes.reading(self._user(user_id)) as index:
            return _existing(PendingChanges(index, self._settings), memory_id).entry

    def _admit_posted(self, call: Call, user_id: str, key: str) -> Remembered:
        epoch = self._enrol(user_id) if key in self._store.inbox(user_id) else None
        if epoch is None or key not in self._store.inbox(user_id):  # another worker has admitted or erased it
            with self._indexes.reading(user_id) as index:
                admission = pipeline.begin(call, index, partial(self._store.seen, user_id), self._settings)
            decisions = pipeline.all_refused(admission, "seen" if admission.seen else "erased")
            return Remembered(decisions=decisions, evicted=[], usage=admission.usage)
        try:
            return self._admit(call, user_id, epoch, key)
        except Exception:  # the caller is told, and it must not fail every later call too
            self._change(user_id, lambda pending: pending.handled.append(key), epoch)
            raise

    def _admit(self, call: Call, user_id: str, epoch: str | None, *handled: str) -> Remembered:
        """With no epoch, it is a trial and nothing is stored."""
        models, settings = self._models(claim=epoch is not None), self._settings
        with self._indexes.reading(user_id) as index:
            admission = pipeline.begin(call, index, partial(self._store.seen, user_id), settings)
        admission = pipeline.read(admission, models, settings)
        if models.llm:
            with self._indexes.reading(user_id) as index:
                questions = judge.questions(admission, PendingChanges(index, settings), models)
            admission = judge.consult(admission, questions, models, settings)
        if epoch:
            admission = pipeline.with_keywords(admission, models, settings)

        def plan(index: Index, seen: Seen) -> tuple[Batch | None, tuple[Remembered, list[Entry]]]:
            pending, remainders = PendingChanges(index, settings), list[Entry]()
            if epoch and epoch != (index.revision and index.revision.epoch):
                decisions = pipeline.all_refused(admission, "erased")
            else:
                decisions, remainders = pipeline.reconcile(admission, pending, seen, models)
                pending.handled += handled
            result = Remembered(decisions=decisions, evicted=evict(pending), usage=admission.usage)
            return pending.batch() if pending.has_changes else None, (result, remainders)

        planned = self._indexes.plan(user_id, plan)
        if remainders := planned.result[1]:
            admission = pipeline.with_remainders(admission, remainders, models)
            planned = self._indexes.plan(user_id, plan)
        return (self._indexes.commit(user_id, planned, plan) if epoch else planned.result)[0]

    def _find(
        self, text: object, user_id: str, k: object, max_tokens: object, where: object, excluded: object, at: object
    ) -> tuple[Recalled, list[str] | None]:
        """The result, and the ids that a round would reinforce: None if the user has nothing to decay."""
        asked, count, now = inputs.text(text, "query"), inputs.count(k, "k", inputs.MAX_K), inputs.moment(at)
        budget = None if max_tokens is None else inputs.count(max_tokens, "max_tokens")
        only = ranking.Filter(inputs.metadata(where, "where"), inputs.names(excluded or (), "exclude_sources"))
        models, settings = self._models(claim=False), self._settings
        with self._indexes.reading(user_id) as index:
            if not len(index):
                return block.build([], [], budget, settings.count_tokens), None
            speakers = list(index.speakers)
        query = read_query(asked, speakers, now, models, settings)
        with self._indexes.reading(user_id) as index:
            ranked = ranking.rank(index, query, count, only, models, settings)
        hits = ranking.finish(ranked, query, count, models, settings)
        found = block.build(hits, ranked.standing, budget, settings.count_tokens)
        recalled = [hit.memory.id for hit in found.hits if hit.activated]
        return found, ranked.gated if settings.reinforce == "gated" else recalled


def _call(messages: object, context: object, session_id: object, at: object, metadata: object) -> Call:
    said, earlier = inputs.messages(messages, "messages"), inputs.messages(context or (), "context")
    now = inputs.moment(max((m.at for m in said if m.at), default=None) if at is None else at)
    return Call(said, earlier, now, inputs.optional_name(session_id, "session_id"), inputs.metadata(metadata))


def _existing(pending: PendingChanges, memory_id: str) -> Stored:
    if stored := pending.get(memory_id):
        return stored
    raise NotFoundError(f"This user has no memory with the id {memory_id!r}.")
