"""The calls of `remember_later`. Each waits in the store until it is admitted, so no kill or failure loses one."""

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial

from camer_integrations.admission.call import Call
from camer_integrations.admission.queued_form import queued_call
from camer_integrations.common import forks
from camer_integrations.engine import inbox_format
from camer_integrations.engine.backlog import Backlog
from camer_integrations.engine.remember import remember_from_inbox
from camer_integrations.engine.runtime import Runtime
from camer_integrations.errors import CamerError
from camer_integrations.records import Remembered

_log = logging.getLogger(__name__)

SET_ASIDE = "set-aside-"  # starts the key of a call that cannot be read
# Calls keep their order, so one that fails holds up the next. One that always fails must not do so for ever.
_PATIENCE = 3  # failures, after which later calls may pass it
_MAX_PASSED = 3  # more failures in a row than this mean that nothing can be admitted just now


class Inbox:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._store, self._settings = runtime, runtime.store, runtime.settings
        self.in_child()
        forks.watch(self)

    def in_child(self) -> None:
        """Start with no jobs. After a fork, the parent's jobs are the parent's to finish."""
        self._backlog = Backlog(self._settings.queue_size)
        self._queued: set[str] = set()
        """The keys that have a job in this process."""
        self._failures: Counter[tuple[str, str]] = Counter()
        self._untold: dict[tuple[str, str], CamerError] = {}
        self._lock = threading.Lock()
        self._last_time = 0

    def submit(self, user_id: str, call: Call) -> Future[Remembered]:
        encoded = inbox_format.encode(queued_call(call, self._settings))
        with self._lock:
            self._last_time = max(time.time_ns(), self._last_time + 1)  # keys keep their order on a coarse clock
            key = f"{self._last_time:020}-{secrets.token_hex(4)}"
        self._queued.add(key)
        try:
            self._store.post(user_id, key, encoded)
        except BaseException:
            self._queued.discard(key)
            raise
        return self._backlog.submit(user_id, partial(self._run, call, user_id, key))

    def finish(self, user_id: str) -> None:
        """Wait for the user's calls, and try those that failed or that another process has not finished."""
        self._backlog.wait(user_id)
        if self._left_over(user_id):
            self._backlog.submit(user_id, partial(self._resume, user_id))
            self._backlog.wait(user_id)
        if failed := [name for name in list(self._failures) if name[0] == user_id]:
            still_waiting = self._store.inbox(user_id)  # another worker may have admitted or erased them
            self._drop_failures(name for name in failed if name[1] not in still_waiting)

    def wait(self, user_id: str | None = None) -> None:
        """For this process's own calls: one user's, or everyone's."""
        self._backlog.wait(user_id)

    def close(self) -> None:
        self._backlog.close()

    def report(self, user_id: str | None = None) -> None:
        """Raise for the failures that still stand, and that no one has been told of."""
        if errors := self.take_failures(user_id):
            raise errors[0]

    def take_failures(self, user_id: str | None) -> list[CamerError]:
        with self._lock:
            return [self._untold.pop(name) for name in list(self._untold) if user_id in (None, name[0])]

    def _left_over(self, user_id: str, before: str | None = None) -> dict[str, str]:
        """If the process that queued one still lives, the ledger lets only one of the two commit it."""
        queued = set(self._queued)  # before the store is read, or one that ends meanwhile would look left over
        return {
            key: encoded
            for key, encoded in self._store.inbox(user_id).items()
            if key not in queued and key not in self._queued and not key.startswith(SET_ASIDE)
            if (before is None or key < before) and (self._settings.resume_queued or (user_id, key) in self._failures)
        }

    def _run(self, call: Call, user_id: str, key: str) -> Remembered:
        try:
            self._resume(user_id, key)
            return self._try(call, user_id, key)
        except Exception as error:
            self._note_failure(user_id, key, error)
            raise
        finally:
            self._queued.discard(key)

    def _resume(self, user_id: str, before: str | None = None) -> None:
        passed = 0
        for key, encoded in self._left_over(user_id, before).items():
            if (call := inbox_format.decode(encoded)) is None:
                self._set_aside(user_id, key, encoded)
                continue
            try:
                self._try(call, user_id, key)
            except Exception as error:
                passed += 1
                if self._note_failure(user_id, key, error) <= _PATIENCE or passed > _MAX_PASSED:
                    raise
                _log.error("A waiting call failed again, with %s. Later calls go ahead of it.", type(error).__name__)

    def _try(self, call: Call, user_id: str, key: str) -> Remembered:
        result = remember_from_inbox(self._runtime, call, user_id, key)
        self._drop_failures([(user_id, key)])
        return result

    def _drop_failures(self, names: Iterable[tuple[str, str]]) -> None:
        with self._lock:
            for name in names:
                del self._failures[name]
                self._untold.pop(name, None)

    def _note_failure(self, user_id: str, key: str, cause: Exception) -> int:
        """Returns how often the call has failed. Only the first time is reported."""
        error = CamerError(
            "Messages given to remember_later are not stored yet. They wait in the store, and are tried again at "
            f"the user's next call. {cause if isinstance(cause, CamerError) else type(cause).__name__}"
        )
        error.__cause__ = cause
        with self._lock:
            if (user_id, key) not in self._failures:
                self._untold[user_id, key] = error
            self._failures[user_id, key] += 1
            return self._failures[user_id, key]

    def _set_aside(self, user_id: str, key: str, encoded: str) -> None:
        if SET_ASIDE + key not in self._store.inbox(user_id):
            self._store.post(user_id, SET_ASIDE + key, encoded)
        self._runtime.change(user_id, lambda pending: pending.handled.append(key))
        _log.error("A call in the store's inbox is damaged, and was set aside.")
        with self._lock:
            self._untold[user_id, SET_ASIDE + key] = CamerError(
                "A call of remember_later is damaged in the store, and was set aside. The user's other memories are "
                "whole. export shows the call, and erase deletes it."
            )
