"""The Chroma store, for one writing process.

Chroma has no transactions, so one record for each user, the head, says which of the user's other records are committed.
A write adds its records under the next revision, which readers ignore, and then commits by updating the head. What an
interrupted write leaves behind is deleted before the user's next write.

The collection `camer_memories` has a record for each row. `camer_bookkeeping` has the heads, the ledger's
digests, the inbox and the embedder's identity. In a record's metadata, "added" is the revision counter at which it was
created, and "revision" is the counter of the strength that it holds.
"""

import hashlib
import json
import threading
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from camer_integrations.errors import CamerError, StoreError
from camer_integrations.stores.chroma_client import is_cloud, open_client, server_of
from camer_integrations.stores.chroma_lease import Lease
from camer_integrations.stores.contract import (
    FORMAT_VERSION,
    Batch,
    Changes,
    Plan,
    Revision,
    Row,
    Strength,
    check_version,
    chunks,
)

_RECORDS_PER_CALL = 250  # within the limits of Chroma's servers
# When a head holds more strengths than this, they are moved into their memories' records.
_STRENGTHS_IN_HEAD = 64
_NO_VECTOR = np.zeros(1, np.float32)  # Chroma wants one for every record

_open_close_lock = threading.Lock()
_user_locks: WeakValueDictionary[tuple[str, str], Any] = WeakValueDictionary()
_user_locks_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Head:
    """The record that commits a user's writes: only records added at or before its `counter` are visible."""

    user_id: str
    epoch: str = field(default_factory=lambda: uuid.uuid4().hex)
    counter: int = 0
    """0 for a user who does not exist."""
    last_deletion: int = 0
    state: str = ""
    strengths: dict[str, list[Any]] = field(default_factory=dict)
    """Recently changed strengths, as `{memory id: [revision counter, *strength]}`.

    They override those in the memories' records, so that a recall usually has to write only the head.
    """
    obsolete: list[str] = field(default_factory=list)
    """The keys of records that were deleted or replaced, but that may not have been removed from Chroma yet."""
    staging: bool = False
    """True while a write adds records. If it is still set later, uncommitted records may need to be deleted."""

    @property
    def key(self) -> str:
        """The key of the head's own record, and the prefix of the keys of the user's other records."""
        return hashlib.sha256(self.user_id.encode()).hexdigest()[:32]

    def where(self, *conditions: dict[str, Any]) -> dict[str, Any]:
        return {"$and": [{"user_id": self.user_id}, *conditions]}


class ChromaStore:
    def __init__(self, target: object) -> None:
        self._name = target if isinstance(target, str) else "in Chroma"
        self._closed = False
        remedy = (
            "Check its address or folder, and that Chroma is running. If this process has the folder open already, "
            "pass that chromadb client as the store."
        )
        with _open_close_lock, self._guard(remedy), ExitStack() as resources:
            client = open_client(target, resources)
            # Camer never searches these vectors, so their index is as cheap as can be.
            self._bookkeeping = self._open_collection(client, "camer_bookkeeping", max_neighbors=4, ef_construction=4)
            # Not "cosine", for which Chroma rescales what it stores. The vectors are of unit length anyway.
            self._memories = self._open_collection(client, "camer_memories", space="ip")
            self._lease, server = None, server_of(client)
            self._is_cloud = bool(server and is_cloud(server))
            if server:  # a local folder is locked already
                self._lease = Lease(self._open_collection(client, "camer_writers", max_neighbors=4, ef_construction=4))
                resources.callback(self._lease.release)
            self._resources = resources.pop_all()

    def read(self, user_id: str, since: Revision | None) -> Changes:
        with self._user_lock(user_id), self._guard():
            return self._changes(self._head(user_id), since)

    def write(self, user_id: str, since: Revision | None, plan: Plan) -> Revision | None:
        with self._user_lock(user_id):
            with self._guard():
                self._check_can_store()
                head = self._clean_up(self._head(user_id))
                changes = self._changes(head, since)
            batch = plan(changes, partial(self._seen, head))
            if batch is None:
                return None
            with self._guard():
                new_head = self._stage(head, batch)
            with self._guard("The change is stored whole or not at all; look before you repeat it."):
                self._put_head(new_head)
                self._clean_up(new_head)
                _delete(self._bookkeeping, [_inbox_key(head, key) for key in batch.handled])
        return Revision(new_head.epoch, new_head.counter)

    def seen(self, user_id: str, digests: Collection[str]) -> set[str]:
        with self._user_lock(user_id), self._guard():
            return self._seen(self._head(user_id), digests)

    def ledger(self, user_id: str) -> list[str]:
        with self._user_lock(user_id), self._guard():
            return sorted(key.partition(":")[2] for key in self._committed_keys(self._bookkeeping, self._head(user_id)))

    def post(self, user_id: str, key: str, call: str) -> None:
        fields = {"kind": "inbox", "owner": user_id, "call": call}
        with self._user_lock(user_id), self._guard():
            self._check_can_store()
            self._bookkeeping.add([_inbox_key(_Head(user_id), key)], [_NO_VECTOR], [fields])

    def inbox(self, user_id: str) -> dict[str, str]:
        with self._user_lock(user_id), self._guard():
            found = self._get_metadata(self._bookkeeping, _find_keys(self._bookkeeping, {"owner": user_id}))
            return dict(sorted((_id_from_key(key), fields["call"]) for key, fields in found))

    def users(self) -> list[str]:
        with self._guard():
            heads, calls = (
                self._get_metadata(self._bookkeeping, _find_keys(self._bookkeeping, {"kind": kind}))
                for kind in ("head", "inbox")
            )
            with_data = {
                head.user_id
                for head in (_Head(**json.loads(fields["head"])) for _, fields in heads)
                # Fetching one more key than there are obsolete ones shows whether any record is live.
                if self._committed_keys(self._memories, head, len(head.obsolete) + 1)
                or self._committed_keys(self._bookkeeping, head, 1)
            }
            return sorted(with_data.union(fields["owner"] for _, fields in calls))

    def erase(self, user_id: str) -> None:
        with self._user_lock(user_id), self._guard():
            self._hold_lease()
            _delete(self._bookkeeping, _find_keys(self._bookkeeping, {"owner": user_id}))
            # With a counter of 0 every record counts as uncommitted, so the clean-up deletes them all.
            empty_head = _Head(user_id, staging=True)
            self._put_head(empty_head)
            self._clean_up(empty_head)

    def embedder(self, claim: str | None = None) -> str | None:
        with self._guard():
            if claim is not None:  # `add` leaves an existing record as it is
                self._check_can_store()
                self._bookkeeping.add(["embedder"], [_NO_VECTOR], [{"identity": claim}])
            return next((fields["identity"] for _, fields in self._get_metadata(self._bookkeeping, ["embedder"])), None)

    def close(self) -> None:
        with _open_close_lock:
            self._closed = True
            self._resources.close()

    @contextmanager
    def _guard(self, remedy: str = "Check its address or folder, and that Chroma is running.") -> Iterator[None]:
        """Refuse a closed store, and turn Chroma's errors into a `StoreError` that ends with `remedy`."""
        if self._closed:
            raise StoreError(f"The store {self._name} is closed.")
        try:
            yield
        except CamerError:
            raise
        except Exception as error:  # Chroma raises plain Exception and ValueError too
            cause = f"{type(error).__name__}: {str(error).rstrip('.'):.200}"
            raise StoreError(f"Cannot use the store {self._name}: {cause}. {remedy}") from error

    def _check_can_store(self) -> None:
        if self._is_cloud:
            raise StoreError(
                "Camer cannot store in Chroma Cloud, which limits a metadata value to 4,096 bytes. Use your own Chroma "
                "server, PostgreSQL or SQLite. What is in the cloud can still be exported and erased."
            )
        self._hold_lease()

    def _hold_lease(self) -> None:
        if self._lease:
            self._lease.hold()

    def _user_lock(self, user_id: str) -> Any:
        """The user's lock, which is shared by every store in this process that is open on these collections."""
        with _user_locks_lock:
            return _user_locks.setdefault((str(self._bookkeeping.id), user_id), threading.Lock())

    def _open_collection(self, client: Any, name: str, **index: object) -> Any:
        collection = client.get_or_create_collection(
            name, configuration={"hnsw": index}, metadata={"camer_format": FORMAT_VERSION}, embedding_function=None
        )
        version = (collection.metadata or {}).get("camer_format")
        if version is None:
            raise StoreError(f"The collection {name} is another program's; give Camer another Chroma database.")
        check_version(version, f"The store {self._name}")
        if version < FORMAT_VERSION:  # formats 2 and 3 only add fields inside the JSON of details and state
            collection.modify(metadata={**collection.metadata, "camer_format": FORMAT_VERSION})
        return collection

    def _get_metadata(self, collection: Any, keys: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        for chunk in chunks(keys, _RECORDS_PER_CALL):
            found = collection.get(chunk, include=["metadatas"])
            yield from zip(found["ids"], found["metadatas"], strict=True)

    def _head(self, user_id: str) -> _Head:
        empty_head = _Head(user_id)
        return next(
            (
                _Head(**json.loads(fields["head"]))
                for _, fields in self._get_metadata(self._bookkeeping, [empty_head.key])
            ),
            empty_head,
        )

    def _put_head(self, head: _Head) -> None:
        self._hold_lease()
        fields = {"kind": "head", "head": json.dumps(asdict(head), separators=(",", ":"))}
        if head.counter > 1:  # the record exists, and `update`, unlike `upsert`, leaves the vector index alone
            self._bookkeeping.update([head.key], metadatas=[fields])
        else:
            self._bookkeeping.upsert([head.key], [_NO_VECTOR], [fields])

    def _committed_keys(self, collection: Any, head: _Head, limit: int | None = None) -> set[str]:
        keys = _find_keys(collection, head.where({"added": {"$lte": head.counter}}), limit)
        return set(keys).difference(head.obsolete)

    def _record_keys(self, head: _Head, ids: Collection[str]) -> list[str]:
        """The keys of these memories' records."""
        names = chunks([f"{head.key}:{memory_id}" for memory_id in ids], _RECORDS_PER_CALL)
        return [key for chunk in names for key in _find_keys(self._memories, {"name": {"$in": chunk}})]

    def _seen(self, head: _Head, digests: Collection[str]) -> set[str]:
        with self._guard():
            found = self._get_metadata(self._bookkeeping, [f"{head.key}:{digest}" for digest in set(digests)])
            return {key.partition(":")[2] for key, fields in found if fields["added"] <= head.counter}

    def _changes(self, head: _Head, since: Revision | None) -> Changes:
        if not head.counter:
            return Changes(None)
        revision = Revision(head.epoch, head.counter)
        if revision == since:
            return Changes(revision, head.state)
        known_counter = since.counter if since and since.epoch == head.epoch else 0
        keys = set(_find_keys(self._memories, head.where({"revision": {"$gt": known_counter}})))
        changed_in_head = [i for i, (counter, *_) in head.strengths.items() if counter > known_counter]
        keys.update(self._record_keys(head, changed_in_head))
        rows = list(self._rows(head, sorted(keys.difference(head.obsolete))))
        if 0 < known_counter < head.last_deletion:
            live_ids = {_id_from_key(key) for key in self._committed_keys(self._memories, head)}
            return Changes(revision, head.state, rows, live_ids)
        return Changes(revision, head.state, rows)

    def _rows(self, head: _Head, keys: list[str]) -> Iterator[Row]:
        for chunk in chunks(keys, _RECORDS_PER_CALL):
            found = self._memories.get(chunk, include=["documents", "metadatas", "embeddings"])
            columns = (found[name] for name in ("ids", "documents", "metadatas", "embeddings"))
            for key, text, fields, vector in zip(*columns, strict=True):
                if fields["added"] <= head.counter:
                    recent = head.strengths.get(_id_from_key(key))
                    strength = Strength(*(recent[1:] if recent else json.loads(fields["strength"])))
                    yield Row(_id_from_key(key), text, fields["details"], np.asarray(vector, "<f4").tobytes(), strength)

    def _stage(self, head: _Head, batch: Batch) -> _Head:
        """Add the batch's records, and return the head that commits them."""
        counter, deleted_or_replaced = head.counter + 1, {*batch.deleted, *(row.id for row in batch.rows)}
        obsolete, stamp = self._record_keys(head, deleted_or_replaced), {"user_id": head.user_id, "added": counter}
        if batch.rows or batch.digests:
            self._put_head(replace(head, staging=True))
        for rows in chunks(batch.rows, _RECORDS_PER_CALL):
            self._hold_lease()  # a large batch may outlast it
            self._memories.add(
                ids=[f"{head.key}:{counter}:{row.id}" for row in rows],
                embeddings=[np.frombuffer(row.vector, "<f4") for row in rows],
                documents=[row.text for row in rows],
                metadatas=[
                    stamp
                    | {"name": f"{head.key}:{row.id}", "details": row.details}
                    | _strength_fields(counter, *row.strength)
                    for row in rows
                ],
            )
        for digests in chunks(sorted(set(batch.digests)), _RECORDS_PER_CALL):
            keys = [f"{head.key}:{digest}" for digest in digests]
            self._bookkeeping.add(keys, [_NO_VECTOR] * len(keys), [stamp] * len(keys))
        strengths = {
            memory_id: stamped for memory_id, stamped in head.strengths.items() if memory_id not in deleted_or_replaced
        }
        strengths |= {memory_id: [counter, *strength] for memory_id, strength in batch.strengths.items()}
        last_deletion = counter if batch.deleted else head.last_deletion
        return _Head(head.user_id, head.epoch, counter, last_deletion, batch.state, strengths, obsolete)

    def _clean_up(self, head: _Head) -> _Head:
        """Delete uncommitted and obsolete records, and move strengths out of a full head. Returns the head after that.

        No step changes what a reader sees, and each is safe to repeat after an interruption.
        """
        clean_head = replace(head, staging=False, obsolete=[])
        if head.staging:
            for collection in (self._memories, self._bookkeeping):
                _delete(collection, _find_keys(collection, head.where({"added": {"$gt": head.counter}})))
        _delete(self._memories, head.obsolete)
        if len(head.strengths) > _STRENGTHS_IN_HEAD:
            for keys in chunks(self._record_keys(head, head.strengths), _RECORDS_PER_CALL):
                self._memories.update(
                    keys, metadatas=[_strength_fields(*head.strengths[_id_from_key(key)]) for key in keys]
                )
            clean_head = replace(clean_head, strengths={})
        if clean_head != head and head.counter:
            self._put_head(clean_head)
        elif clean_head != head:
            self._bookkeeping.delete([head.key])
        return clean_head


def _find_keys(collection: Any, where: dict[str, Any], enough: int | None = None) -> list[str]:
    """The keys of the records that match `where`. With `enough`, it stops once it has at least that many.

    Only an empty page marks the end, since a server may cut any page short without saying so.
    """
    keys: list[str] = []
    while enough is None or len(keys) < enough:
        if not (page := collection.get(where=where, limit=_RECORDS_PER_CALL, offset=len(keys), include=[])["ids"]):
            break
        keys += page
    return keys


def _inbox_key(head: _Head, key: str) -> str:
    return f"{head.key}:inbox:{key}"


def _id_from_key(key: str) -> str:
    """The last part of "user:counter:memory id" or "user:inbox:call key". That part may contain colons itself."""
    return key.split(":", 2)[2]


def _strength_fields(revision: int, *strength: float) -> dict[str, Any]:
    return {"revision": revision, "strength": json.dumps(strength)}  # as JSON, so that no float is rounded


def _delete(collection: Any, keys: list[str]) -> None:
    for chunk in chunks(keys, _RECORDS_PER_CALL):
        collection.delete(chunk)
