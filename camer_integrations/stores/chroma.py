"""The Chroma store, for one writing process.

Chroma has no transactions, so one record for each user, the head, says which of the others count. A write adds its
records under the next revision, where no reader looks, and then commits by changing the head. What an interrupted
write leaves behind is cleared before the user's next one.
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
_STRENGTHS_IN_HEAD = 64
_NO_VECTOR = np.zeros(1, np.float32)  # Chroma wants one for every record

_opening = threading.Lock()
_user_locks: WeakValueDictionary[tuple[str, str], Any] = WeakValueDictionary()
_user_locks_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Head:
    user_id: str
    epoch: str = field(default_factory=lambda: uuid.uuid4().hex)
    counter: int = 0
    """0 for a user who does not exist."""
    last_deletion: int = 0
    state: str = ""
    strengths: dict[str, list[Any]] = field(default_factory=dict)
    """Recent strengths, each after its revision. They override the records', so that a round is one write."""
    obsolete: list[str] = field(default_factory=list)
    """The keys of records that were deleted or replaced, and may still be there."""
    staging: bool = False
    """Records from beyond `counter` may be there."""

    @property
    def key(self) -> str:
        return hashlib.sha256(self.user_id.encode()).hexdigest()[:32]

    def where(self, *conditions: dict[str, Any]) -> dict[str, Any]:
        return {"$and": [{"user_id": self.user_id}, *conditions]}


class ChromaStore:
    def __init__(self, target: object) -> None:
        self._name = target if isinstance(target, str) else "in Chroma"
        self._closed = False
        with _opening, self._guard(), ExitStack() as resources:
            client = open_client(target, resources)
            # Camer never searches these vectors, so their index is as cheap as can be.
            self._books = self._collection(client, "camer_bookkeeping", max_neighbors=4, ef_construction=4)
            # Not "cosine", for which Chroma rescales what it stores. The vectors are of unit length anyway.
            self._memories = self._collection(client, "camer_memories", space="ip")
            self._lease, server = None, server_of(client)
            self._is_cloud = bool(server and is_cloud(server))
            if server:  # a local folder is locked already
                self._lease = Lease(self._collection(client, "camer_writers", max_neighbors=4, ef_construction=4))
                resources.callback(self._lease.release)
            self._resources = resources.pop_all()

    def read(self, user_id: str, since: Revision | None) -> Changes:
        with self._locked(user_id), self._guard():
            return self._changes(self._head(user_id), since)

    def write(self, user_id: str, since: Revision | None, plan: Plan) -> Revision | None:
        with self._locked(user_id):
            with self._guard():
                self._before_storing()
                head = self._settle(self._head(user_id))
                changes = self._changes(head, since)
            batch = plan(changes, partial(self._seen, head))
            if batch is None:
                return None
            with self._guard():
                after = self._stage(head, batch)
            with self._guard("The change is stored whole or not at all; look before you repeat it."):
                self._put_head(after)
                self._settle(after)
                _delete(self._books, [_inbox_key(head, key) for key in batch.handled])
        return Revision(after.epoch, after.counter)

    def seen(self, user_id: str, digests: Collection[str]) -> set[str]:
        with self._locked(user_id), self._guard():
            return self._seen(self._head(user_id), digests)

    def ledger(self, user_id: str) -> list[str]:
        with self._locked(user_id), self._guard():
            return sorted(key.partition(":")[2] for key in self._committed(self._books, self._head(user_id)))

    def post(self, user_id: str, key: str, call: str) -> None:
        fields = {"kind": "inbox", "owner": user_id, "call": call}
        with self._locked(user_id), self._guard():
            self._before_storing()
            self._books.add([_inbox_key(_Head(user_id), key)], [_NO_VECTOR], [fields])

    def inbox(self, user_id: str) -> dict[str, str]:
        with self._locked(user_id), self._guard():
            found = self._get(self._books, _ids(self._books, {"owner": user_id}))
            return dict(sorted((_id_in(key), fields["call"]) for key, fields in found))

    def users(self) -> list[str]:
        with self._guard():
            heads, calls = (self._get(self._books, _ids(self._books, {"kind": kind})) for kind in ("head", "inbox"))
            holding = {
                head.user_id
                for head in (_Head(**json.loads(fields["head"])) for _, fields in heads)
                if self._committed(self._memories, head, len(head.obsolete) + 1)
                or self._committed(self._books, head, 1)
            }
            return sorted(holding.union(fields["owner"] for _, fields in calls))

    def erase(self, user_id: str) -> None:
        with self._locked(user_id), self._guard():
            self._hold_lease()
            _delete(self._books, _ids(self._books, {"owner": user_id}))
            nobody = _Head(user_id, staging=True)  # at counter 0, every record is one to clear away
            self._put_head(nobody)
            self._settle(nobody)

    def embedder(self, claim: str | None = None) -> str | None:
        with self._guard():
            if claim is not None:  # `add` leaves an existing record as it is
                self._before_storing()
                self._books.add(["embedder"], [_NO_VECTOR], [{"identity": claim}])
            return next((fields["identity"] for _, fields in self._get(self._books, ["embedder"])), None)

    def close(self) -> None:
        with _opening:
            self._closed = True
            self._resources.close()

    @contextmanager
    def _guard(self, remedy: str = "Check its address or folder, and that Chroma is running.") -> Iterator[None]:
        if self._closed:
            raise StoreError(f"The store {self._name} is closed.")
        try:
            yield
        except CamerError:
            raise
        except Exception as error:  # Chroma raises plain Exception and ValueError too
            cause = f"{type(error).__name__}: {str(error).rstrip('.'):.200}"
            raise StoreError(f"Cannot use the store {self._name}: {cause}. {remedy}") from error

    def _before_storing(self) -> None:
        if self._is_cloud:
            raise StoreError(
                "Camer cannot store in Chroma Cloud, which limits a metadata value to 4,096 bytes. Use your own Chroma "
                "server, PostgreSQL or SQLite. What is in the cloud can still be exported and erased."
            )
        self._hold_lease()

    def _hold_lease(self) -> None:
        if self._lease:
            self._lease.hold()

    def _locked(self, user_id: str) -> Any:
        """The same lock for every store in this process that is open on these collections."""
        with _user_locks_lock:
            return _user_locks.setdefault((str(self._books.id), user_id), threading.Lock())

    def _collection(self, client: Any, name: str, **index: object) -> Any:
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

    def _get(self, collection: Any, keys: Sequence[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        for some in chunks(keys, _RECORDS_PER_CALL):
            found = collection.get(some, include=["metadatas"])
            yield from zip(found["ids"], found["metadatas"], strict=True)

    def _head(self, user_id: str) -> _Head:
        nobody = _Head(user_id)
        return next((_Head(**json.loads(fields["head"])) for _, fields in self._get(self._books, [nobody.key])), nobody)

    def _put_head(self, head: _Head) -> None:
        self._hold_lease()
        fields = {"kind": "head", "head": json.dumps(asdict(head), separators=(",", ":"))}
        if head.counter > 1:  # it exists, and `update` spares the vector index
            self._books.update([head.key], metadatas=[fields])
        else:
            self._books.upsert([head.key], [_NO_VECTOR], [fields])

    def _committed(self, collection: Any, head: _Head, limit: int | None = None) -> set[str]:
        return set(_ids(collection, head.where({"added": {"$lte": head.counter}}), limit)).difference(head.obsolete)

    def _keys(self, head: _Head, ids: Collection[str]) -> list[str]:
        """The keys of these memories' records."""
        names = chunks([f"{head.key}:{memory_id}" for memory_id in ids], _RECORDS_PER_CALL)
        return [key for some in names for key in _ids(self._memories, {"name": {"$in": some}})]

    def _seen(self, head: _Head, digests: Collection[str]) -> set[str]:
        with self._guard():
            found = self._get(self._books, [f"{head.key}:{digest}" for digest in set(digests)])
            return {key.partition(":")[2] for key, fields in found if fields["added"] <= head.counter}

    def _changes(self, head: _Head, since: Revision | None) -> Changes:
        if not head.counter:
            return Changes(None)
        revision = Revision(head.epoch, head.counter)
        if revision == since:
            return Changes(revision, head.state)
        known = since.counter if since and since.epoch == head.epoch else 0
        keys = set(_ids(self._memories, head.where({"revision": {"$gt": known}})))
        keys.update(self._keys(head, [i for i, (counter, *_) in head.strengths.items() if counter > known]))
        rows = list(self._rows(head, sorted(keys.difference(head.obsolete))))
        if 0 < known < head.last_deletion:
            return Changes(revision, head.state, rows, {_id_in(key) for key in self._committed(self._memories, head)})
        return Changes(revision, head.state, rows)

    def _rows(self, head: _Head, keys: list[str]) -> Iterator[Row]:
        for some in chunks(keys, _RECORDS_PER_CALL):
            found = self._memories.get(some, include=["documents", "metadatas", "embeddings"])
            columns = (found[name] for name in ("ids", "documents", "metadatas", "embeddings"))
            for key, text, fields, vector in zip(*columns, strict=True):
                if fields["added"] <= head.counter:
                    recent = head.strengths.get(_id_in(key))
                    strength = Strength(*(recent[1:] if recent else json.loads(fields["strength"])))
                    yield Row(_id_in(key), text, fields["details"], np.asarray(vector, "<f4").tobytes(), strength)

    def _stage(self, head: _Head, batch: Batch) -> _Head:
        """Add the batch's records, and return the head that commits them."""
        counter, gone = head.counter + 1, {*batch.deleted, *(row.id for row in batch.rows)}
        obsolete, stamp = self._keys(head, gone), {"user_id": head.user_id, "added": counter}
        if batch.rows or batch.digests:
            self._put_head(replace(head, staging=True))
        for rows in chunks(batch.rows, _RECORDS_PER_CALL):
            self._hold_lease()  # a large batch may outlast it
            self._memories.add(
                ids=[f"{head.key}:{counter}:{row.id}" for row in rows],
                embeddings=[np.frombuffer(row.vector, "<f4") for row in rows],
                documents=[row.text for row in rows],
                metadatas=[
                    stamp | {"name": f"{head.key}:{row.id}", "details": row.details} | _dated(counter, *row.strength)
                    for row in rows
                ],
            )
        for digests in chunks(sorted(set(batch.digests)), _RECORDS_PER_CALL):
            keys = [f"{head.key}:{digest}" for digest in digests]
            self._books.add(keys, [_NO_VECTOR] * len(keys), [stamp] * len(keys))
        strengths = {memory_id: dated for memory_id, dated in head.strengths.items() if memory_id not in gone}
        strengths |= {memory_id: [counter, *strength] for memory_id, strength in batch.strengths.items()}
        last_deletion = counter if batch.deleted else head.last_deletion
        return _Head(head.user_id, head.epoch, counter, last_deletion, batch.state, strengths, obsolete)

    def _settle(self, head: _Head) -> _Head:
        """Make the records agree with the head. No step changes what a reader sees, and each is safe to repeat."""
        settled = replace(head, staging=False, obsolete=[])
        if head.staging:
            for collection in (self._memories, self._books):
                _delete(collection, _ids(collection, head.where({"added": {"$gt": head.counter}})))
        _delete(self._memories, head.obsolete)
        if len(head.strengths) > _STRENGTHS_IN_HEAD:
            for keys in chunks(self._keys(head, head.strengths), _RECORDS_PER_CALL):
                self._memories.update(keys, metadatas=[_dated(*head.strengths[_id_in(key)]) for key in keys])
            settled = replace(settled, strengths={})
        if settled != head and head.counter:
            self._put_head(settled)
        elif settled != head:
            self._books.delete([head.key])
        return settled


def _ids(collection: Any, where: dict[str, Any], enough: int | None = None) -> list[str]:
    """Until a page is empty: a server may cut any page short, and does not say so."""
    ids: list[str] = []
    while enough is None or len(ids) < enough:
        if not (page := collection.get(where=where, limit=_RECORDS_PER_CALL, offset=len(ids), include=[])["ids"]):
            break
        ids += page
    return ids


def _inbox_key(head: _Head, key: str) -> str:
    return f"{head.key}:inbox:{key}"


def _id_in(key: str) -> str:
    return key.split(":", 2)[2]


def _dated(revision: int, *strength: float) -> dict[str, Any]:
    return {"revision": revision, "strength": json.dumps(strength)}  # as text, which keeps every bit


def _delete(collection: Any, keys: list[str]) -> None:
    for some in chunks(keys, _RECORDS_PER_CALL):
        collection.delete(some)
