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

SET_ASIDE = "set-aside-"  # the prefix given to the key of a call that is too damaged to decode
# Calls are admitted in order, so one that fails blocks the later ones. It must not block them for ever.
_MAX_BLOCKING_FAILURES = 3  # once a call has failed more often than this, later calls go ahead of it
_MAX_SKIPPED = 3  # if more calls than this fail in one pass, the fault is probably general, so the pass stops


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
        self._failure_counts: Counter[tuple[str, str]] = Counter()
        """How often each call has failed, by user id and key."""
        self._unreported: dict[tuple[str, str], CamerError] = {}
        """The errors that `report` has yet to raise, by user id and key."""
        self._lock = threading.Lock()
        self._last_time = 0

    def submit(self, user_id: str, call: Call) -> Future[Remembered]:
        """Save the call in the store, and then queue a background job that admits it."""
        encoded = inbox_format.encode(queued_call(call, self._settings))
        with self._lock:
            # Keys must sort in the order of the calls, even if the clock has not advanced between two.
            self._last_time = max(time.time_ns(), self._last_time + 1)
            key = f"{self._last_time:020}-{secrets.token_hex(4)}"
        self._queued.add(key)
        try:
            self._store.post(user_id, key, encoded)
        except BaseException:
            self._queued.discard(key)
            raise
        return self._backlog.submit(user_id, partial(self._run_job, call, user_id, key))

    def finish(self, user_id: str) -> None:
        """Wait for the user's calls, and try those that failed or that another process has not finished."""
        self._backlog.wait(user_id)
        if self._leftover_calls(user_id):
            self._backlog.submit(user_id, partial(self._admit_leftovers, user_id))
            self._backlog.wait(user_id)
        if failed := [call_id for call_id in list(self._failure_counts) if call_id[0] == user_id]:
            still_waiting = self._store.inbox(user_id)  # another worker may have admitted or erased them
            self._drop_failures(call_id for call_id in failed if call_id[1] not in still_waiting)

    def wait(self, user_id: str | None = None) -> None:
        """Wait for the calls that this process has queued: those of one user or, with None, of all users."""
        self._backlog.wait(user_id)

    def close(self) -> None:
        self._backlog.close()

    def report(self, user_id: str | None = None) -> None:
        """Raise the first failure that is unresolved and not yet reported. The others then count as reported too."""
        if errors := self.take_failures(user_id):
            raise errors[0]

    def take_failures(self, user_id: str | None) -> list[CamerError]:
        """Remove and return the unreported failures of one user or, with None, of all users."""
        with self._lock:
            return [
                self._unreported.pop(call_id) for call_id in list(self._unreported) if user_id in (None, call_id[0])
            ]

    def _leftover_calls(self, user_id: str, before: str | None = None) -> dict[str, str]:
        """The user's stored calls that have no job in this process. With `before`, only those with an earlier key.

        They have failed here, or were queued by another process. That process may still be working on one, which is
        safe: the ledger of seen messages lets only one of the two store its messages.
        """
        # Copy the keys before reading the store, or a job that ends during the read would look like a leftover.
        queued = set(self._queued)
        return {
            key: encoded
            for key, encoded in self._store.inbox(user_id).items()
            if key not in queued and key not in self._queued and not key.startswith(SET_ASIDE)
            if (before is None or key < before)
            and (self._settings.resume_queued or (user_id, key) in self._failure_counts)
        }

    def _run_job(self, call: Call, user_id: str, key: str) -> Remembered:
        try:
            self._admit_leftovers(user_id, key)
            return self._admit(call, user_id, key)
        except Exception as error:
            self._note_failure(user_id, key, error)
            raise
        finally:
            self._queued.discard(key)

    def _admit_leftovers(self, user_id: str, before: str | None = None) -> None:
        failed = 0
        for key, encoded in self._leftover_calls(user_id, before).items():
            if (call := inbox_format.decode(encoded)) is None:
                self._set_aside(user_id, key, encoded)
                continue
            try:
                self._admit(call, user_id, key)
            except Exception as error:
                failed += 1
                if self._note_failure(user_id, key, error) <= _MAX_BLOCKING_FAILURES or failed > _MAX_SKIPPED:
                    raise
                _log.error("A waiting call failed again, with %s. Later calls go ahead of it.", type(error).__name__)

    def _admit(self, call: Call, user_id: str, key: str) -> Remembered:
        result = remember_from_inbox(self._runtime, call, user_id, key)
        self._drop_failures([(user_id, key)])
        return result

    def _drop_failures(self, call_ids: Iterable[tuple[str, str]]) -> None:
        with self._lock:
            for call_id in call_ids:
                del self._failure_counts[call_id]
                self._unreported.pop(call_id, None)

    def _note_failure(self, user_id: str, key: str, cause: Exception) -> int:
        """Count a failure of the call, and return how often it has failed. Only the first failure is reported."""
        error = CamerError(
            "Messages given to remember_later are not stored yet. They wait in the store, and are tried again at "
            f"the user's next call. {cause if isinstance(cause, CamerError) else type(cause).__name__}"
        )
        error.__cause__ = cause
        with self._lock:
            if (user_id, key) not in self._failure_counts:
                self._unreported[user_id, key] = error
            self._failure_counts[user_id, key] += 1
            return self._failure_counts[user_id, key]

    def _set_aside(self, user_id: str, key: str, encoded: str) -> None:
        """Move a damaged call to a key that is never retried. It stays in the store, where `export` shows it."""
        if SET_ASIDE + key not in self._store.inbox(user_id):
            self._store.post(user_id, SET_ASIDE + key, encoded)
        self._runtime.change(user_id, lambda pending: pending.handled.append(key))
        _log.error("A call in the store's inbox is damaged, and was set aside.")
        with self._lock:
            self._unreported[user_id, SET_ASIDE + key] = CamerError(
                "A call of remember_later is damaged in the store, and was set aside. The user's other memories are "
                "whole. export shows the call, and erase deletes it."
            )
