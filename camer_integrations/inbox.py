"""The calls of `remember_later`. Each waits in the store until it is admitted, so a killed process loses none."""

import json
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial
from typing import Any

from camer_integrations.admission.ledger import Call, recent_context, without_answered_secrets
from camer_integrations.background import Backlog
from camer_integrations.inputs import Message
from camer_integrations.language.secrets import redact
from camer_integrations.records import Remembered
from camer_integrations.stores.contract import Store

Handler = Callable[[Call, str, str], Remembered]
"""Admits a user's call, and takes its key out of the inbox."""


class Inbox:
    def __init__(self, store: Store, backlog: Backlog, handle: Handler) -> None:
        self._store, self._backlog, self._handle = store, backlog, handle
        self._taken: dict[str, object] = {}

    def submit(self, user_id: str, call: Call) -> Future[Remembered]:
        self.adopt(user_id)
        key = f"{time.time_ns():020}-{secrets.token_hex(4)}"
        self._taken[key] = call
        try:
            self._store.post(user_id, key, _encoded(call))
        except BaseException:
            del self._taken[key]
            raise
        return self._backlog.submit(user_id, partial(self._run, call, user_id, key))

    def adopt(self, user_id: str) -> None:
        """Queue what another process has not finished. If that one still lives, the ledger lets only one commit."""
        for key, encoded in self._store.inbox(user_id).items():
            if key not in self._taken and self._taken.setdefault(key, call := _decoded(encoded)) is call:
                self._backlog.submit(user_id, partial(self._run, call, user_id, key))

    def _run(self, call: Call, user_id: str, key: str) -> Remembered:
        try:
            return self._handle(call, user_id, key)
        finally:
            del self._taken[key]


def _encoded(call: Call) -> str:
    context = recent_context(call)
    said = _without_secrets([*context, *call.messages])
    stored = replace(call, context=said[: len(context)], messages=said[len(context) :])
    return json.dumps(asdict(stored), default=datetime.isoformat, separators=(",", ":"))


def _without_secrets(messages: Sequence[Message]) -> list[Message]:
    cleaned, spoken = [], list[Message]()
    for message in messages:
        cleaned.append(replace(message, content=redact(without_answered_secrets(message, spoken))))
        spoken += [message] if message.is_spoken else []
    return cleaned


def _decoded(encoded: str) -> Call:
    def timed(fields: dict[str, Any]) -> dict[str, Any]:
        times = {name: fields[name] for name in ("at", "expires_at") if fields.get(name)}
        return fields | {name: datetime.fromisoformat(moment) for name, moment in times.items()}

    fields = timed(json.loads(encoded))
    said: dict[str, Any] = {
        name: [Message(**timed(message)) for message in fields[name]] for name in ("messages", "context")
    }
    return Call(**fields | said)
