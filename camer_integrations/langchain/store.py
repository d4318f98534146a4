"""`CamerStore`: LangGraph's `BaseStore`, kept and searched by Camer. An item is one memory, stored as it is."""

import json
import logging
import operator
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    get_text_at_path,
)

from camer_integrations import Camer, CamerError, InputError, Memory, NotFoundError
from camer_integrations.adapter_core.options import check_options
from camer_integrations.common import validation
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.engine.camer import runtime_of
from camer_integrations.models.embedders import Vectors

Namespace = tuple[str, ...]

_PREFIX = "store:"  # each namespace is stored as a Camer user, such as "store:notes.ana"
_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class CamerStore(BaseStore):
    """Values skip admission and come back unchanged. A value must be JSON, within the size limit on metadata."""

    supports_ttl = True

    def __init__(self, camer: Camer, *, ttl: TTLConfig | None = None) -> None:
        check_options(camer, "raise")
        self._camer, self.ttl_config = camer, ttl
        if minutes := (ttl or {}).get("sweep_interval_minutes"):
            if not isinstance(minutes, int | float) or minutes < 0:
                raise InputError(f"sweep_interval_minutes must be a positive number, not {minutes!r:.60}.")
            threading.Thread(target=self._sweep_every, args=(minutes,), name="camer-sweep", daemon=True).start()

    @staticmethod
    def user_id_of(namespace: Namespace) -> str:
        """The id under which a namespace is stored, for `shared=`, `erase` and Camer's other methods."""
        if not namespace or not all(isinstance(label, str) and label and "." not in label for label in namespace):
            raise InputError(
                f"A namespace needs one or more labels, each a string with no full stop: {namespace!r:.80}"
            )
        return _PREFIX + ".".join(namespace)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads do not see the puts of their batch, and a key's last put wins."""
        operations = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in operations]
        for op in {(op.namespace, op.key): op for op in operations if isinstance(op, PutOp)}.values():
            self._put(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await in_thread(self.batch, list(ops))

    def sweep_ttl(self) -> int:
        """Delete the expired items of every namespace, and say how many. No read returns them, swept or not."""
        runtime, count = runtime_of(self._camer), 0
        for user_id in map(self.user_id_of, self._namespaces()):
            with runtime.indexes.reading(user_id) as index:
                expired, epoch = len(index.expired()), index.epoch
            if expired:
                runtime.change(user_id, lambda _: None, epoch)  # even an empty change deletes what has expired
            count += expired
        return count

    def _sweep_every(self, minutes: float) -> None:
        while not runtime_of(self._camer).closed.wait(minutes * 60):
            try:
                self.sweep_ttl()
            except CamerError as error:  # nobody waits for this thread, and the next sweep may succeed
                logging.getLogger(__name__).warning("A sweep of expired items failed with %s.", type(error).__name__)

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            found = self._versions(op.namespace, op.key)[-1:] if op.namespace else []
            return next((Item(**self._item_fields(op.namespace, memory, op.refresh_ttl)) for memory in found), None)
        if isinstance(op, SearchOp):
            return self._search(op)
        matching = (
            name for name in self._namespaces() if all(_matches_namespace(name, c) for c in op.match_conditions or ())
        )
        non_empty = {name[: op.max_depth] for name in matching if self._camer.count(user_id=self.user_id_of(name))}
        return sorted(non_empty)[op.offset : op.offset + op.limit]

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """With a query, every indexed item is ranked, as in LangGraph's own stores. The others follow with no score."""
        _matches_filter({}, op.filter or {})  # so that a bad filter is an error in an empty store too
        query = validation.text(op.query or "", "query").strip()
        vector = runtime_of(self._camer).models(for_writing=False).embedder.embed_query(query) if query else None
        found: list[tuple[Namespace, Memory, float | None]] = []
        for namespace in (
            name for name in self._namespaces() if name[: len(op.namespace_prefix)] == op.namespace_prefix
        ):
            user_id = self.user_id_of(namespace)
            stored = self._camer.memories(user_id=user_id, where={"key": {"$ne": None}})
            latest = {memory.metadata["key"]: memory for memory in stored}.values()
            items = [memory for memory in latest if _matches_filter(memory.metadata["value"], op.filter or {})]
            indexed = [memory.id for memory in items if memory.metadata["indexed"]]
            scores = {} if vector is None else self._cosines(user_id, indexed, vector)
            items.sort(key=lambda memory: memory.metadata["created_at"])
            found += [(namespace, memory, scores.get(memory.id)) for memory in items]
        found.sort(key=lambda row: (row[2] is None, -(row[2] or 0)))
        page = found[op.offset : op.offset + op.limit]
        return [
            SearchItem(**self._item_fields(name, memory, op.refresh_ttl), score=score) for name, memory, score in page
        ]

    def _cosines(self, user_id: str, ids: list[str], query: Vectors) -> dict[str, float]:
        with runtime_of(self._camer).indexes.reading(user_id) as index:
            slots = {memory_id: index.slot_of[memory_id] for memory_id in ids if memory_id in index.slot_of}
            cosines = np.vecdot(index.vectors.of(np.array([*slots.values()], np.intp)), query).tolist() if slots else []
        return dict(zip(slots, cosines, strict=True))

    def _put(self, op: PutOp) -> None:
        """The new version is stored before the old is deleted, so that a failure between the two loses nothing."""
        user_id, now, old = self.user_id_of(op.namespace), datetime.now(UTC), self._versions(op.namespace, op.key)
        if op.value is not None:
            indexed = (
                []
                if op.index is False
                else [text for path in op.index or () for text in get_text_at_path(op.value, path)]
            )
            text = " ".join(_strings_in(op.value) if op.index is None else indexed).strip()
            created_at = old[0].metadata["created_at"] if old else now.isoformat(timespec="microseconds")
            metadata = {
                "key": op.key,
                "value": op.value,
                "created_at": created_at,
                "ttl": op.ttl,
                "indexed": bool(text),
            }
            self._camer.add(
                text or json.dumps(op.key),
                user_id=user_id,
                kind="fact",
                pinned=True,
                metadata=metadata,
                at=now,
                expires_at=_expiry(op.ttl),
            )
        for memory in old:
            with suppress(NotFoundError):  # another worker has replaced it too
                self._camer.forget(memory.id, user_id=user_id)

    def _versions(self, namespace: Namespace, key: str) -> list[Memory]:
        """The memories stored for a key, oldest first. An unfinished or concurrent put can leave more than one."""
        return self._camer.memories(user_id=self.user_id_of(namespace), where={"key": key})

    def _namespaces(self) -> list[Namespace]:
        return [
            tuple(name.removeprefix(_PREFIX).split(".")) for name in self._camer.users() if name.startswith(_PREFIX)
        ]

    def _item_fields(self, namespace: Namespace, memory: Memory, refresh: bool) -> dict[str, Any]:
        """The arguments for an `Item`. With `refresh`, this also restarts the item's time to live."""
        if refresh and memory.metadata["ttl"] is not None:
            with suppress(NotFoundError):  # it has just expired or been replaced
                self._camer.update(
                    memory.id, user_id=self.user_id_of(namespace), expires_at=_expiry(memory.metadata["ttl"])
                )
        times = {"created_at": memory.metadata["created_at"], "updated_at": memory.said_at}
        return {"namespace": namespace, "key": memory.metadata["key"], "value": memory.metadata["value"], **times}


def _expiry(minutes: float | None) -> datetime | None:
    return None if minutes is None else datetime.now(UTC) + timedelta(minutes=minutes)


def _strings_in(value: object) -> Iterator[str]:
    """Yield every string in a nested JSON value."""
    if isinstance(value, dict | list | tuple):
        yield from (
            text for part in (value.values() if isinstance(value, dict) else value) for text in _strings_in(part)
        )
    elif isinstance(value, str):
        yield value


def _matches_namespace(namespace: Namespace, condition: MatchCondition) -> bool:
    """Whether a namespace has the condition's prefix or suffix, in which "*" matches any label."""
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True)
    )


def _matches_filter(value: Any, wanted: Any) -> bool:
    """Whether a value passes a LangGraph filter, in which each nested value must be equal or satisfy an operator.

    Every field is checked even after a mismatch, so that an unknown operator always raises.
    """
    if not isinstance(wanted, dict):
        return bool(value == json.loads(json.dumps(wanted)))
    if not any(key.startswith("$") for key in wanted):
        fields = value if isinstance(value, dict) else {}
        return all([isinstance(value, dict), *(_matches_filter(fields.get(key), part) for key, part in wanted.items())])
    if unknown := wanted.keys() - {"$eq", "$ne", *_COMPARISONS}:
        raise InputError(f"A filter has {min(unknown)!r:.40}; the operators are $eq, $ne, {', '.join(_COMPARISONS)}.")
    return all(_satisfies_operator(value, name, operand) for name, operand in wanted.items())


def _satisfies_operator(value: Any, name: str, operand: Any) -> bool:
    if name not in _COMPARISONS:
        return bool(value == operand) == (name == "$eq")
    are_numbers = isinstance(value, int | float) and isinstance(operand, int | float)
    return (are_numbers or (isinstance(value, str) and isinstance(operand, str))) and bool(
        _COMPARISONS[name](value, operand)
    )
