"""`Camer`: the verbs. Each checks its input, and has the packages below compute and commit."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from camer_integrations import arguments, editing, inputs, transfer
from camer_integrations.admission.describe import describe
from camer_integrations.admission.ledger import once_per_key
from camer_integrations.backend import Backend
from camer_integrations.background import async_twin
from camer_integrations.errors import InputError
from camer_integrations.inputs import Messages
from camer_integrations.language.secrets import redact
from camer_integrations.models.stack import Stack
from camer_integrations.protocols import AnyEmbedder, AnyKeywords, AnyLLM, Reranker
from camer_integrations.records import Added, Memory, Profile, Recalled, Remembered
from camer_integrations.retention import sweeping
from camer_integrations.retention.capacity import evict
from camer_integrations.retention.rounds import round_batch
from camer_integrations.retrieval import block, changes, ranking
from camer_integrations.settings import Settings
from camer_integrations.state import listing, removal
from camer_integrations.state.entries import Entry, new_id
from camer_integrations.state.index import Index, Slots
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores import ChromaClient, open_store
from camer_integrations.stores.contract import Revision, Store

Json = Mapping[str, Any]


class Camer:
    """Long-term memory for any number of users. Safe to share between threads; each verb has an async twin.

    Args:
        store: A SQLite file's path, ":memory:", a postgresql:// or chroma:// URL, a chromadb client, or a `Store`.
        llm: A model that reads each `remember` too. None is needed.
        embedder: In place of the default local model.
        keywords: What extracts the keywords that the gate compares.
        reranker: A cross-encoder that reorders the best hits.
        settings: The tunable numbers.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | ChromaClient | Store,
        *,
        llm: AnyLLM | None = None,
        embedder: AnyEmbedder | None = None,
        keywords: AnyKeywords | None = None,
        reranker: str | Reranker | None = None,
        settings: Settings | None = None,
    ) -> None:
        self._settings = Settings() if settings is None else settings
        stack = Stack(self._settings, llm, embedder, keywords, reranker)
        self._backend = Backend(open_store(store), stack, self._settings)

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
        expires_at: datetime | None = None,
    ) -> Remembered:
        """Keep what is worth keeping of the messages, and say what became of each.

        Args:
            messages: A text, or a list of dicts with `role` and `content`, or of either framework's messages.
            user_id: Whose memory it is.
            context: The messages before these, which are read but not admitted.
            session_id: The conversation.
            at: When it was said; by default now.
            metadata: JSON values for `where`. Memories whose metadata differ never merge or delete each other.
            expires_at: When what is kept is to be forgotten.
        """
        call = arguments.call(messages, context, session_id, at, metadata, expires_at)
        user_id = self._backend.user(user_id)
        self._backend.models(claim=True)  # if they cannot be loaded, the store gets no trace of the user
        return self._backend.admit(call, user_id, self._backend.enrol(user_id))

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
        expires_at: datetime | None = None,
    ) -> Future[Remembered]:
        """`remember`, in the background. Once this has returned, a killed process loses nothing of it.

        The user's next call waits for it. If it fails, it is tried again then, and `recall` or `close` raises once.
        """
        call = arguments.call(messages, context, session_id, at, metadata, expires_at)
        self._backend.check_open()
        return self._backend.inbox.submit(inputs.name(user_id, "user_id"), call)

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
        expires_at: datetime | None = None,
    ) -> Remembered:
        """What `remember` would do. Nothing is stored."""
        call = arguments.call(messages, context, session_id, at, metadata, expires_at)
        return self._backend.admit(call, self._backend.user(user_id), None)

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
        kind: str | None = None,
        expires_at: datetime | None = None,
        keys: str | Iterable[str] | None = None,
        compare: bool = False,
    ) -> Added:
        """Store each text as given, with no admission.

        Args:
            texts: One text or many.
            user_id: Whose memory it is, or the id of a shared scope.
            pinned: Keep them from decay and eviction. Health facts are pinned anyway.
            at: When they were said; by default now.
            metadata: JSON values for `where`.
            remove_secrets: Blank out keys, passwords and card numbers first.
            kind: "fact", "preference", "event", "plan", "health" or "instruction"; by default each text's own.
            expires_at: When they are to be forgotten.
            keys: One for each text. A text whose key was given before is left out, even after `forget`.
            compare: As in `remember`, let a text outdate a memory that it changes, or merge into one that it repeats.
        """
        listed, now, kind = inputs.texts(texts), inputs.moment(at), arguments.kept_kind(kind)
        checked_keys = arguments.keys(keys, len(listed))
        if inputs.flag(compare, "compare") and checked_keys is not None:
            raise InputError("Give keys or compare, not both.")
        if inputs.flag(remove_secrets, "remove_secrets"):
            listed = [redact(text) for text in listed]
        shared = Entry("", "", now.isoformat(), 0, pinned=inputs.flag(pinned, "pinned"))
        shared = shared._replace(metadata=inputs.metadata(metadata) or None, expires_at=arguments.expiry(expires_at))
        user_id, compare = self._backend.user(user_id), inputs.flag(compare, "compare")
        if not listed:
            return Added([], [])
        models, epoch = self._backend.models(claim=True), self._backend.enrol(user_id)
        entries = describe([shared._replace(id=new_id(), text=text) for text in listed], models, kind)
        if compare:
            return self._backend.add_compared(entries, user_id, epoch)

        def put(pending: PendingChanges) -> Added:
            new = entries if checked_keys is None else once_per_key(entries, checked_keys, pending)
            for entry, vector in new:
                pinned = entry.pinned or (self._settings.pin_health and entry.kind == "health")
                pending.put(entry._replace(turn=pending.next_turn(follows=False), pinned=pinned), vector)
            return Added(pending.memories([pending.written[entry.id] for entry, _ in new]), evict(pending))

        return self._backend.change(user_id, put, epoch)

    @inputs.needs_user
    def recall(
        self,
        query: str,
        *,
        user_id: str,
        k: int | None = 5,
        max_tokens: int | None = None,
        context: Messages = (),
        shared: Iterable[str] = (),
        where: Json | None = None,
        exclude_sources: Iterable[str] = (),
        at: datetime | None = None,
    ) -> Recalled:
        """One round: find what the query needs, reinforce what passes the gate, and let the rest decay.

        Args:
            query: What the user just said.
            user_id: Whose memory to search.
            k: The most hits, or None for as many as are relevant and fit `max_tokens`.
            max_tokens: The most that the prompt block may take; 800 if this and `k` are None.
            context: The messages before the query, for a follow-up that leans on them.
            shared: Other ids whose memories are searched too, such as a team's. They are never changed.
            where: Conditions on metadata, such as `{"project": "a"}` or `{"year": {"$gte": 2024}}`.
            exclude_sources: The ids of messages that the prompt shows already.
            at: When it is asked; by default now.
        """
        request = arguments.request(query, user_id, k, max_tokens, context, shared, where, exclude_sources, at)
        self._backend.inbox.report(self._backend.user(user_id))
        found, activated = self._backend.search(request)
        if activated is not None:
            self._backend.indexes.write(user_id, lambda index, _: (round_batch(index, activated, self._settings), None))
        return found

    @inputs.needs_user
    def search(
        self,
        query: str,
        *,
        user_id: str,
        k: int | None = 5,
        max_tokens: int | None = None,
        context: Messages = (),
        shared: Iterable[str] = (),
        where: Json | None = None,
        exclude_sources: Iterable[str] = (),
        at: datetime | None = None,
        near_miss: bool = False,
    ) -> Recalled:
        """What `recall` would return. Nothing changes. With `near_miss`, it also names the best memory left out."""
        request = arguments.request(query, user_id, k, max_tokens, context, shared, where, exclude_sources, at)
        request = replace(request, near_miss=inputs.flag(near_miss, "near_miss"))
        self._backend.user(user_id)
        return self._backend.search(request).recalled

    @inputs.needs_user
    def render(
        self,
        ids: Iterable[str],
        *,
        user_id: str,
        max_tokens: int | None = None,
        shared: Iterable[str] = (),
        at: datetime | None = None,
        query: str = "",
    ) -> str:
        """The prompt block for these memories, skipping those that are gone: a recall's ids can stand for its text.

        Args:
            ids: Best first, since the last are left out if they do not fit.
            user_id: Whose they are.
            max_tokens: The most that the block may take.
            shared: The scopes that the recall was given.
            at: The block's today; by default now.
            query: What was asked, to choose the excerpt of a memory that is too long.
        """
        wanted, now = list(dict.fromkeys(inputs.names(ids, "ids"))), inputs.moment(at)
        query = inputs.text(query, "query")
        budget, owners = inputs.optional_count(max_tokens, "max_tokens"), [user_id, *arguments.scopes(shared)]
        self._backend.user(user_id)
        with self._backend.indexes.reading_all(owners) as indexes:
            found = [ranking.by_id(i, owner, _slots(i, wanted, now), i.visible(now)) for owner, i in indexes.items()]
        by_id = {match.entry.id: match for matches in reversed(found) for match in matches}
        matches = changes.with_marked_successors(by_id[memory_id] for memory_id in wanted if memory_id in by_id)
        standing = ranking.standing_among(matches, self._settings.standing_limit)
        return block.recall_block(standing, matches, query, block.Recipient(user_id, now), budget, self._settings).text

    @inputs.needs_user
    def profile(
        self,
        *,
        user_id: str,
        max_tokens: int | None = 500,
        shared: Iterable[str] = (),
        where: Json | None = None,
        at: datetime | None = None,
    ) -> Profile:
        """What an assistant should have in mind in every chat: the user's current core facts. Nothing changes.

        Args:
            user_id: Whose profile it is.
            max_tokens: The most that its text may take.
            shared: Other ids whose core facts follow the user's own.
            where: Conditions on metadata, as for `recall`.
            at: Leave out what has expired by then; by default now.
        """
        request = arguments.request("", user_id, None, max_tokens, (), shared, where, (), at)
        self._backend.user(user_id)
        return self._backend.profile(request)

    @inputs.needs_user
    def memories(
        self,
        *,
        user_id: str,
        where: Json | None = None,
        kind: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        archived: bool = False,
        current: bool = False,
        hidden: bool = False,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[Memory]:
        """The user's memories, in the order that they were stored.

        Args:
            user_id: Whose they are.
            where: Conditions on metadata, as for `recall`.
            kind: Only this kind.
            since: Only those said at this time or later.
            until: Only those said before this time.
            archived: List the archive instead.
            current: Only those that are not outdated.
            hidden: List the hidden ones instead.
            limit: The size of a page.
            after: The id of the last memory of the page before.
        """
        selection = arguments.selection(where, kind, since, until, archived, current, hidden)
        limit, after = inputs.optional_count(limit, "limit"), inputs.optional_name(after, "after")
        with self._backend.indexes.reading(self._backend.user(user_id)) as index:
            return index.memories(listing.following(index, selection.slots(index), after)[:limit], self._settings)

    @inputs.needs_user
    def count(
        self,
        *,
        user_id: str,
        where: Json | None = None,
        kind: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        archived: bool = False,
        current: bool = False,
        hidden: bool = False,
    ) -> int:
        """How many `memories` would list."""
        selection = arguments.selection(where, kind, since, until, archived, current, hidden)
        with self._backend.indexes.reading(self._backend.user(user_id)) as index:
            return len(selection.slots(index))

    @inputs.needs_user
    def get(self, ids: Iterable[str], *, user_id: str) -> list[Memory]:
        """The memories with these ids, in this order, skipping those that are gone."""
        wanted = inputs.names(ids, "ids")
        with self._backend.indexes.reading(self._backend.user(user_id)) as index:
            return index.memories(_slots(index, wanted, inputs.moment(None)), self._settings)

    @inputs.needs_user
    def revision(self, *, user_id: str) -> Revision | None:
        """A value that differs after every write for the user, by any process. None if there is no such user."""
        with self._backend.indexes.reading(self._backend.user(user_id)) as index:
            return index.revision

    @inputs.needs_user
    def history(self, id: str, *, user_id: str) -> list[Memory]:
        """A memory's earlier versions, oldest first. They have no weight."""
        versions = self._entry(id, user_id).history
        return [Entry.from_fields(version).to_memory(0.0, 0, False) for version in versions]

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
        merge_metadata: Json | None = None,
        expires_at: datetime | Literal[False] | None = None,
        hidden: bool | None = None,
        outdated_by: str | Literal[False] | None = None,
        kind: str | None = None,
        reworded: bool = False,
        remove_secrets: bool = False,
    ) -> Memory:
        """Change what is given of one memory.

        Args:
            id: The memory's.
            text: A new text. The old one goes into the history.
            user_id: Whose it is.
            pinned: Pin or unpin it.
            metadata: In place of all its metadata.
            at: When the new text was said; by default now.
            merge_metadata: Keys to set, beside those that it has. A value of None removes its key.
            expires_at: When it is to be forgotten, or False for never.
            hidden: Hide it from every prompt and listing, or restore it.
            outdated_by: The id of the memory that took its place, or False if it still holds.
            kind: As for `add`. A new text alone does not change it.
            reworded: The text is the same saying in other words: keep its date, context, factors and sources.
            remove_secrets: As for `add`.
        """
        given = arguments.changes(pinned, metadata, expires_at, kind, outdated_by)
        if inputs.flag(reworded, "reworded") and at is not None:
            raise InputError("A reworded memory keeps its date. Give either reworded=True or at=.")
        edit = editing.Edit(
            fields=given,
            merge_metadata=inputs.metadata(merge_metadata, "merge_metadata"),
            hidden=None if hidden is None else inputs.flag(hidden, "hidden"),
            said_at=None if reworded else inputs.moment(at).isoformat(),
        )
        current, read = self._entry(id, user_id), None
        text = None if text is None else inputs.memory_text(text, "text")
        if inputs.flag(remove_secrets, "remove_secrets") and text:
            text = redact(text)
        if text is not None and text != current.text:
            [read] = describe([edit.to_read(current, text)], self._backend.models(claim=True))
        return self._backend.change(user_id, partial(edit.apply, id, read))

    @inputs.needs_user
    def forget(self, id: str, *, user_id: str) -> None:
        """Delete a memory with its history, and its words wherever else they stand."""
        inputs.name(id, "id")
        self._backend.change(
            self._backend.user(user_id), lambda pending: removal.forget(pending, editing.existing(pending, id).entry.id)
        )

    @inputs.needs_user
    def erase(self, *, user_id: str, nested: bool = False) -> None:
        """Delete all that the store has of the user.

        Args:
            user_id: Who is to be erased.
            nested: Also every id that goes on from it with a full stop, as `CamerStore`'s namespaces do.
        """
        self._backend.check_open()
        prefix = f"{inputs.name(user_id, 'user_id')}."
        under = [other for other in self.users() if other.startswith(prefix)] if inputs.flag(nested, "nested") else []
        for erased in (user_id, *under):
            self._backend.erase(erased)

    @inputs.needs_user
    def export(self, *, user_id: str) -> list[dict[str, Any]]:
        """All that the store has of the user, as JSON-ready records for `load`."""
        # In this order, so that a message which another worker admits meanwhile is never left out.
        calls = self._backend.store.inbox(self._backend.user(user_id))
        ledger = self._backend.store.ledger(user_id)
        with self._backend.indexes.reading(user_id) as index:
            return transfer.export_records(user_id, index, ledger, calls, self._backend.store.embedder())

    def load(self, records: Iterable[Json], *, user_id: str | None = None) -> int:
        """Add an export's memories to `user_id`, by default the user that it came from. Returns how many were new."""
        export = transfer.read_records(records)
        if export is None:
            return 0
        user_id = self._backend.user(export.user_id if user_id is None else user_id)
        embedder, epoch = self._backend.models(claim=True).embedder, self._backend.enrol(user_id)
        export.embed_with(embedder)

        def put(pending: PendingChanges) -> int:
            new = export.write_to(pending)
            return len(new.difference(memory.id for memory in evict(pending)))

        count = self._backend.change(user_id, put, epoch)
        for key in export.calls.keys() - self._backend.store.inbox(user_id):
            self._backend.store.post(user_id, key, export.calls[key])
        return count

    def sweep(self) -> int:
        """Delete, for every user, what has expired or been hidden for too long. Returns how many memories went."""
        backend = self._backend
        return sum(sweeping.sweep(backend.store, backend.user(user_id), self._settings) for user_id in self.users())

    def users(self) -> list[str]:
        """Every id that the store has anything of, shared scopes included."""
        self._backend.check_open()
        self._backend.inbox.wait()
        return self._backend.store.users()

    def close(self) -> None:
        """Wait for work in the background, then release the store."""
        self._backend.close()

    aremember = async_twin(remember)
    aremember_later = async_twin(remember_later)
    aassess = async_twin(assess)
    aadd = async_twin(add)
    arecall = async_twin(recall)
    asearch = async_twin(search)
    arender = async_twin(render)
    aprofile = async_twin(profile)
    amemories = async_twin(memories)
    acount = async_twin(count)
    aget = async_twin(get)
    arevision = async_twin(revision)
    ahistory = async_twin(history)
    aupdate = async_twin(update)
    aforget = async_twin(forget)
    aerase = async_twin(erase)
    aexport = async_twin(export)
    aload = async_twin(load)
    asweep = async_twin(sweep)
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

    def _entry(self, memory_id: str, user_id: str) -> Entry:
        inputs.name(memory_id, "id")
        with self._backend.indexes.reading(self._backend.user(user_id)) as index:
            if memory_id in index.slot_of and index.unexpired()[index.slot_of[memory_id]]:
                return index.entry(index.slot_of[memory_id])
        raise editing.not_found(memory_id)


def backend_of(camer: Camer) -> Backend:
    """For the adapters, which need a few things that are no verbs."""
    return camer._backend


def _slots(index: Index, ids: list[str], now: datetime) -> Slots:
    slots = np.array([index.slot_of[memory_id] for memory_id in ids if memory_id in index.slot_of], np.intp)
    return slots[index.visible(now)[slots]]
