"""Let only one process at a time write through a Chroma server.

On one machine a file lock decides, and a kill frees it at once. Between machines a lease in Chroma decides. Chroma's
`add` leaves an existing record as it is, so of two machines that add the next lease, exactly one gets it.
"""

import logging
import os
import secrets
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from camer_integrations.errors import StoreError

_log = logging.getLogger(__name__)

SECONDS = 60  # how long a lease lasts unless it is renewed
_RENEW_AFTER = 10  # seconds; the lease's remaining time allows for a slow call, and for clocks that differ
_REFUSAL = (
    "Another process is writing through this Chroma server, and only one may. Close that one, or use SQLite or "
    f"PostgreSQL for several workers. One that was killed on another machine holds it for {SECONDS} seconds more."
)


class Lease:
    """The right to write. Leases are numbered records in `collection`, and only the highest number counts."""

    def __init__(self, collection: Any) -> None:
        self._collection, self._thread_lock = collection, threading.Lock()
        self._file_lock: filelock.BaseFileLock | None = None
        self._machine = self._key = ""
        self._renewed_at = 0.0

    def hold(self) -> None:
        """Take or renew the lease, or raise if another process has it.

        Call it before each change: it is usually free.
        """
        with self._thread_lock:
            now = time.time()
            if 0 <= now - self._renewed_at < _RENEW_AFTER:
                return
            lock = self._file_lock or self._lock_this_machine()
            try:
                self._renew(now)
            except BaseException:
                self._file_lock = None
                lock.release()
                raise
            self._file_lock, self._renewed_at = lock, now

    def release(self) -> None:
        with self._thread_lock:
            lock, self._file_lock, self._renewed_at = self._file_lock, None, 0.0
            if lock is None:
                return
            try:
                if lock.lock_counter == 1:  # no other store in this process is using the lease
                    self._collection.update([self._key], metadatas=[{"until": 0.0}])
            except Exception as error:  # Chroma raises plain Exception
                _log.warning("The lease on Chroma was not given back (%s), and will run out.", type(error).__name__)
            finally:
                lock.release()

    def _lock_this_machine(self) -> filelock.BaseFileLock:
        owner = os.getuid() if hasattr(os, "getuid") else ""  # Windows gives each user a temporary folder
        folder = Path(tempfile.gettempdir(), f"camer-{owner}-{self._collection.id}")
        folder.mkdir(mode=0o700, exist_ok=True)
        lock = filelock.FileLock(folder / "writer.lock", timeout=0, thread_local=False, is_singleton=True)
        try:
            lock.acquire()
        except filelock.Timeout as error:
            raise StoreError(_REFUSAL) from error
        # The machine's id is the name of a file beside the lock, since two containers may share a host name. The next
        # process that gets the lock finds the same id, and so inherits the lease.
        if not any(folder.glob("machine-*")):
            (folder / f"machine-{secrets.token_hex(16)}").touch()
        self._machine = min(folder.glob("machine-*")).name
        return lock

    def _renew(self, now: float) -> None:
        """Extend this machine's lease if it has enough time left. Otherwise compete for the next number."""
        leases, fields = self._read_leases(), {"machine": self._machine, "until": now + SECONDS}
        number = max(leases, default=0)
        last = leases.get(number, {"machine": "", "until": 0.0})
        if last["machine"] != self._machine and last["until"] > now:
            raise StoreError(_REFUSAL)
        if last["machine"] == self._machine and last["until"] > now + _RENEW_AFTER:
            self._collection.update([str(number)], metadatas=[fields])
        else:
            number += 1
            self._collection.add([str(number)], [np.zeros(1, np.float32)], [fields])
            leases = self._read_leases()
            if max(leases) != number or leases[number]["machine"] != self._machine:
                raise StoreError(_REFUSAL)
            if older := [str(other) for other in leases if other < number]:
                self._collection.delete(older)
        self._key = str(number)

    def _read_leases(self) -> dict[int, Any]:
        found = self._collection.get(include=["metadatas"])
        return dict(zip(map(int, found["ids"]), found["metadatas"], strict=True))
