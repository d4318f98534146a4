"""`Camer`, the public class. Each method checks its input, waits for the user's queued calls, and delegates."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, Literal, Self

from camer_integrations.admission.describe import describe
from camer_integrations.common import validation
from camer_integrations.common.messages import Messages
from camer_integrations.engine import add, arguments, export, load, recall, remember, update
from camer_integrations.engine.async_calls import async_twin
from camer_integrations.engine.inbox import Inbox
from camer_integrations.engine.runtime import Runtime
from camer_integrations.errors import InputError
from camer_integrations.language.secrets import redact
from camer_integrations.models.loading import ModelLoader
from camer_integrations.protocols import AnyEmbedder, AnyKeywords, AnyLLM, Reranker
from camer_integrations.records import Added, Memory, Profile, Recalled, Remembered
from camer_integrations.retention import sweeping
from camer_integrations.settings import Settings
from camer_integrations.state import listing, removal
from camer_integrations.state.entries import Entry, new_id
from camer_integrations.stores import ChromaClient, open_store
from camer_integrations.stores.contract import Revision, Store

Json = Mapping[str, Any]


class Camer:
    """Long-term memory for any number of users. Safe to share between threads.

    Each method has an async twin whose name starts with "a", such as `aremember`.

    Args:
        store: A SQLite file's path, ":memory:", a postgresql:// or chroma:// URL, a chromadb client, or a `Store`.
        llm: An optional LLM that also judges the messages given to `remember`.
        embedder: An embedder to use in place of the default local model.
        keywords: The keyword extractor. The gate, which decides what a recall reinforces, compares these keywords.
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
        loader = ModelLoader(self._settings, llm, embedder, keywords, reranker)
        self._runtime = Runtime(open_store(store), loader, self._settings)
        self._inbox = Inbox(self._runtime)

    @property
    def settings(self) -> Settings:
        return self._settings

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
            at: When it was said; by default the latest time that a message has, or else now.
            metadata: JSON values for `where`. Memories whose metadata differ never merge, keys such as `message_id`
                aside. A request to forget reaches memories with a subset or a superset of its metadata.
            expires_at: When what is kept is to be forgotten.
        """
        call = arguments.call(messages, context, session_id, at, metadata, expires_at)
        user_id = self._ready_user(user_id)
        self._runtime.models(for_writing=True)  # if they cannot be loaded, the store gets no trace of the user
        return remember.remember(self._runtime, call, user_id, self._runtime.ensure_user(user_id))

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

        The user's next call waits for it. If it fails, that next call tries it again. A failure that remains is raised
        once, by `recall` or `close`.
        """
        call = arguments.call(messages, context, session_id, at, metadata, expires_at)
        self._runtime.check_open()
        return self._inbox.submit(validation.name(user_id, "user_id"), call)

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
        return remember.remember(self._runtime, call, self._ready_user(user_id), None)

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
        """Store each text as given, without judging whether it is worth keeping.

        Args:
            texts: One text or many.
            user_id: Whose memory it is, or the id of a shared scope.
            pinned: Keep them from decay and eviction. Health facts are pinned anyway.
            at: When they were said; by default now.
            metadata: JSON values for `where`.
            remove_secrets: Blank out keys, passwords and card numbers first.
            kind: "fact", "preference", "event", "plan", "health" or "instruction"; by default it is predicted.
            expires_at: When they are to be forgotten.
            keys: One for each text. A text whose key was given before is left out, even after `forget`.
            compare: As in `remember`, let a text outdate a memory that it changes, or merge into one that it repeats.
        """
        listed, now, kind = validation.texts(texts), validation.moment(at), arguments.kept_kind(kind)
        checked_keys = arguments.keys(keys, len(listed))
        if validation.flag(compare, "compare") and checked_keys is not None:
            raise InputError("Give keys or compare, not both.")
        if validation.flag(remove_secrets, "remove_secrets"):
            listed = [redact(text) for text in listed]
        template = Entry("", "", now.isoformat(), 0, pinned=validation.flag(pinned, "pinned"))
        template = template._replace(
            metadata=validation.metadata(metadata) or None, expires_at=arguments.expiry(expires_at)
        )
        user_id, compare = self._ready_user(user_id), validation.flag(compare, "compare")
        if not listed:
            return Added([], [])
        entries = [template._replace(id=new_id(), text=text) for text in listed]
        return add.add(self._runtime, entries, user_id, kind, checked_keys, compare=compare)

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
        """Find what the query needs. It is one round: the hits that pass the gate are reinforced, and all else decays.

        Args:
            query: What the user just said.
            user_id: Whose memory to search.
            k: The most hits, or None for as many as are relevant and fit `max_tokens`.
            max_tokens: The most that the prompt block may take; 800 if this and `k` are None.
            context: The messages before the query, for a follow-up question that depends on them.
            shared: Other ids whose memories are searched too, such as a team's. They are never changed.
            where: Conditions on metadata, such as `{"project": "a"}` or `{"year": {"$gte": 2024}}`.
            exclude_sources: The ids of messages that the prompt shows already.
            at: When it is asked; by default now.
        """
        request = arguments.request(query, user_id, k, max_tokens, context, shared, where, exclude_sources, at)
        self._inbox.report(self._ready_user(user_id))
        return recall.recall(self._runtime, request)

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
        """What `recall` would return, but it counts as no round. `near_miss` also names the best memory left out."""
        request = arguments.request(query, user_id, k, max_tokens, context, shared, where, exclude_sources, at)
        request = replace(request, near_miss=validation.flag(near_miss, "near_miss"))
        self._ready_user(user_id)
        return recall.search(self._runtime, request).recalled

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
        """The prompt block for these memories, skipping those that are gone or hidden.

        With it, an application can keep the ids from a recall in place of its text.

        Args:
            ids: Best first, since the last are left out if they do not fit.
            user_id: Whose they are.
            max_tokens: The most that the block may take.
            shared: The scopes that the recall was given.
            at: The date that the block gives as today; by default now.
            query: What was asked, to choose the excerpt of a memory that is too long.
        """
        wanted, now = list(dict.fromkeys(validation.names(ids, "ids"))), validation.moment(at)
        query = validation.text(query, "query")
        budget, owners = validation.optional_count(max_tokens, "max_tokens"), [user_id, *arguments.scopes(shared)]
        self._ready_user(user_id)
        return recall.render(self._runtime, wanted, owners, query, budget, now)

    def profile(
        self,
        *,
        user_id: str,
        max_tokens: int | None = 500,
        shared: Iterable[str] = (),
        where: Json | None = None,
        at: datetime | None = None,
    ) -> Profile:
        """What an assistant should have in mind in every chat: the user's current core facts. It is no round.

        Args:
            user_id: Whose profile it is.
            max_tokens: The most that its text may take.
            shared: Other ids whose core facts follow the user's own.
            where: Conditions on metadata, as for `recall`.
            at: Leave out what has expired by then; by default now.
        """
        request = arguments.request("", user_id, None, max_tokens, (), shared, where, (), at)
        self._ready_user(user_id)
        return recall.profile(self._runtime, request)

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
        limit, after = validation.optional_count(limit, "limit"), validation.optional_name(after, "after")
        with self._runtime.indexes.reading(self._ready_user(user_id)) as index:
            return index.memories(listing.following(index, selection.slots(index), after)[:limit], self._settings)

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
        """The number of memories that `memories` would list with the same filters."""
        selection = arguments.selection(where, kind, since, until, archived, current, hidden)
        with self._runtime.indexes.reading(self._ready_user(user_id)) as index:
            return len(selection.slots(index))

    def get(self, ids: Iterable[str], *, user_id: str) -> list[Memory]:
        """The memories with these ids, in this order, skipping those that are gone or hidden."""
        wanted = validation.names(ids, "ids")
        with self._runtime.indexes.reading(self._ready_user(user_id)) as index:
            return index.memories(index.visible_slots(wanted, validation.moment(None)), self._settings)

    def revision(self, *, user_id: str) -> Revision | None:
        """A value that differs after every write for the user, by any process. None if there is no such user."""
        with self._runtime.indexes.reading(self._ready_user(user_id)) as index:
            return index.revision

    def history(self, id: str, *, user_id: str) -> list[Memory]:
        """A memory's earlier versions, oldest first. They have no weight."""
        versions = self._entry(id, user_id).history
        return [Entry.from_fields(version).to_memory(0.0, 0, False) for version in versions]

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
        """Change one memory. Whatever is not given stays as it is.

        Args:
            id: The memory's id.
            text: A new text. The old one goes into the history.
            user_id: Whose it is.
            pinned: Pin or unpin it.
            metadata: Replaces all of its metadata.
            at: When the new text was said; by default now.
            merge_metadata: Keys to set, beside those that it has. A value of None removes its key.
            expires_at: When it is to be forgotten, or False for never.
            hidden: Hide it from every prompt and listing, or restore it.
            outdated_by: The id of the memory that took its place, or False if it still holds.
            kind: As for `add`. A new text alone does not change it.
            reworded: The new text only rephrases the old one, so keep its date, context, factors and sources.
            remove_secrets: As for `add`.
        """
        fields = arguments.changes(pinned, metadata, expires_at, kind, outdated_by)
        if validation.flag(reworded, "reworded") and at is not None:
            raise InputError("A reworded memory keeps its date. Give either reworded=True or at=.")
        edit = update.Edit(
            fields=fields,
            merge_metadata=validation.metadata(merge_metadata, "merge_metadata"),
            hidden=None if hidden is None else validation.flag(hidden, "hidden"),
            said_at=None if reworded else validation.moment(at).isoformat(),
        )
        current, embedded = self._entry(id, user_id), None
        text = None if text is None else validation.memory_text(text, "text")
        if validation.flag(remove_secrets, "remove_secrets") and text:
            text = redact(text)
        if text is not None and text != current.text:
            [embedded] = describe([edit.to_read(current, text)], self._runtime.models(for_writing=True))
        return self._runtime.change(user_id, partial(edit.apply, id, embedded))

    def forget(self, id: str, *, user_id: str) -> None:
        """Delete a memory with its history, and remove its words from the archive and other memories' contexts."""
        validation.name(id, "id")
        self._runtime.change(
            self._ready_user(user_id), lambda pending: removal.forget(pending, update.existing(pending, id).entry.id)
        )

    def erase(self, *, user_id: str, nested: bool = False) -> None:
        """Delete all that the store has of the user.

        Args:
            user_id: Who is to be erased.
            nested: Also erase every id that starts with this one and a full stop, such as "ana.notes" for "ana".
                `CamerStore`'s namespaces have such ids.
        """
        self._runtime.check_open()
        prefix = f"{validation.name(user_id, 'user_id')}."
        nested_ids = (
            [other for other in self.users() if other.startswith(prefix)] if validation.flag(nested, "nested") else []
        )
        for erased in (user_id, *nested_ids):
            self._inbox.wait(erased)
            try:
                self._runtime.store.erase(erased)
            finally:
                self._runtime.indexes.drop(erased)
            self._inbox.take_failures(erased)  # the failed calls are erased too, so there is nothing to report

    def export(self, *, user_id: str) -> list[dict[str, Any]]:
        """All that the store has of the user, as JSON-ready records for `load`."""
        return export.export(self._runtime, self._ready_user(user_id))

    def load(self, records: Iterable[Json], *, user_id: str | None = None) -> int:
        """Add an export's memories to `user_id`, by default the user that it came from. Returns how many were new."""
        checked = load.read_records(records)
        if checked is None:
            return 0
        return load.load(self._runtime, checked, self._ready_user(checked.user_id if user_id is None else user_id))

    def sweep(self) -> int:
        """Delete, for every user, what has expired or been hidden for too long. Returns how many memories went."""
        store = self._runtime.store
        return sum(sweeping.sweep(store, self._ready_user(user_id), self._settings) for user_id in self.users())

    def users(self) -> list[str]:
        """Every id for which the store has any data, shared scopes included."""
        self._runtime.check_open()
        self._inbox.wait()
        return self._runtime.store.users()

    def close(self) -> None:
        """Wait for work in the background, then release the store."""
        if not self._runtime.closed.is_set():
            self._runtime.closed.set()
            self._inbox.close()
            self._runtime.indexes.clear()
            self._runtime.store.close()
            self._inbox.report()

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

    def _ready_user(self, user_id: object) -> str:
        """Check the id, and wait until all that `remember_later` has accepted for the user is stored."""
        self._runtime.check_open()
        checked = validation.name(user_id, "user_id")
        self._inbox.finish(checked)
        return checked

    def _entry(self, memory_id: str, user_id: str) -> Entry:
        validation.name(memory_id, "id")
        with self._runtime.indexes.reading(self._ready_user(user_id)) as index:
            if memory_id in index.slot_of and index.unexpired()[index.slot_of[memory_id]]:
                return index.entry(index.slot_of[memory_id])
        raise update.not_found(memory_id)


def runtime_of(camer: Camer, user_id: str | None = None) -> Runtime:
    """A `Camer`'s internals, for the adapters. With a `user_id`, it first waits for that user's queued calls."""
    if user_id is not None:
        camer._ready_user(user_id)
    return camer._runtime
