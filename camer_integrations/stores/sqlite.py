"""The SQLite store: one file, shared by any number of processes on one machine."""

import json
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from camer_integrations.common import forks
from camer_integrations.errors import StoreError
from camer_integrations.stores.contract import Batch, Changes, Plan, Revision, check_version, row_of

# Written into the file's header, to tell a Camer store from another program's database.
_APPLICATION_ID = int.from_bytes(b"CAMR")
_WAIT_SECONDS = 60
_PAGE_SIZE = 1024
_EMPTY_LOG = "PRAGMA wal_checkpoint(TRUNCATE)"
_MIN_SQLITE_VERSION = (3, 24)  # the first version that has upserts

# Step n takes a store from format version n to n + 1. Append; never edit a released step.
_MIGRATIONS = [
    [
        "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
        """CREATE TABLE users (
            user_id TEXT PRIMARY KEY, epoch TEXT NOT NULL, revision INTEGER NOT NULL,
            last_deletion INTEGER NOT NULL, state TEXT NOT NULL) WITHOUT ROWID""",
        """CREATE TABLE memories (
            key INTEGER PRIMARY KEY, user_id TEXT NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL,
            weight REAL NOT NULL, gamma REAL NOT NULL, round INTEGER NOT NULL, activations INTEGER NOT NULL,
            last_active INTEGER NOT NULL, UNIQUE (user_id, id))""",
        "CREATE INDEX memories_by_revision ON memories (user_id, revision)",
        # Rebalancing a b-tree leaves stale copies of cells that secure_delete never wipes. A page of padding
        # pushes the text onto overflow pages, which are never copied and are wiped when freed.
        """CREATE TABLE contents (
            key INTEGER PRIMARY KEY REFERENCES memories ON DELETE CASCADE, padding BLOB NOT NULL,
            text TEXT NOT NULL, details TEXT NOT NULL, vector BLOB NOT NULL)""",
        """CREATE TABLE ledger (
            user_id TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (user_id, digest)) WITHOUT ROWID""",
    ],
    [  # Format 2 also adds fields inside the JSON of `details` and `state`.
        "CREATE TABLE inbox (user_id TEXT NOT NULL, key TEXT NOT NULL, padding BLOB NOT NULL, call TEXT NOT NULL)",
        "CREATE UNIQUE INDEX inbox_by_user ON inbox (user_id, key)",
    ],
    [],  # Format 3 only adds fields inside the JSON of `details`.
]

_REMEDIES = {
    sqlite3.SQLITE_NOTADB: "It is not a Camer store; give another path.",
    sqlite3.SQLITE_CORRUPT: "The file is damaged; restore it from a backup.",
    sqlite3.SQLITE_CANTOPEN: "Check that its folder exists and can be written to.",
    sqlite3.SQLITE_READONLY: "Make the file, its -wal and -shm files and its folder writable, and open it again.",
    sqlite3.SQLITE_FULL: "Free some disk space and try again.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space, and try again.",
    sqlite3.SQLITE_BUSY: f"Another program has held it locked for {_WAIT_SECONDS} seconds.",
}


def _primary_error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116 - this runs in every transaction, and making a Path is slow
    except FileNotFoundError:
        return None


class SQLiteStore:
    def __init__(self, path: str) -> None:
        if sqlite3.sqlite_version_info < _MIN_SQLITE_VERSION:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}; Camer needs 3.24 or later. Upgrade Python."
            )
        self._is_file = path != ":memory:"
        self._path = os.path.abspath(os.path.expanduser(path)) if self._is_file else path  # noqa: PTH100, PTH111
        self._lock = threading.Lock()
        self._inodes: dict[str, int] = {}
        self._is_suspended = self._is_closed = False
        if self._is_file:
            self._create_private_file()
        with self._guard():
            self._connect()
        try:
            self._migrate_and_enable_wal()
        except BaseException:
            self._db.close()
            raise
        forks.watch(self)

    def before_fork(self) -> None:
        """Close the database until its next use.

        A child that inherited it would rely on locks that only the parent has.
        """
        self._lock.acquire()
        if self._is_file and not self._is_closed:
            self._db.close()
            self._is_suspended = True

    def after_fork(self) -> None:
        self._lock.release()

    def read(self, user_id: str, since: Revision | None) -> Changes:
        with self._transaction("DEFERRED"):
            return self._changes(user_id, since)

    def write(self, user_id: str, since: Revision | None, plan: Plan) -> Revision | None:
        with self._transaction("IMMEDIATE"):
            changes = self._changes(user_id, since)
            batch = plan(changes, partial(self._seen, user_id))
            if batch is None:
                return None
            epoch, counter = changes.revision or (uuid.uuid4().hex, 0)
            revision = Revision(epoch, counter + 1)
            self._write_batch(user_id, revision, batch)
        if batch.deleted:
            self._empty_log()
        elif batch.handled:
            # The log also holds a handled call's text. Try only once, since no caller was promised that it is gone.
            self._retry_pragma(_EMPTY_LOG, seconds=0)
        return revision

    def seen(self, user_id: str, digests: Collection[str]) -> set[str]:
        with self._guard():
            return self._seen(user_id, digests)

    def ledger(self, user_id: str) -> list[str]:
        with self._guard():
            return self._column("SELECT digest FROM ledger WHERE user_id = ? ORDER BY digest", user_id)

    def post(self, user_id: str, key: str, call: str) -> None:
        with self._transaction("IMMEDIATE"):
            query = "INSERT OR IGNORE INTO inbox VALUES (?, ?, zeroblob(?), ?)"
            self._db.execute(query, (user_id, key, _PAGE_SIZE, call))

    def inbox(self, user_id: str) -> dict[str, str]:
        with self._guard():
            return dict(self._db.execute("SELECT key, call FROM inbox WHERE user_id = ? ORDER BY key", (user_id,)))

    def users(self) -> list[str]:
        with self._guard():
            return self._column(
                """SELECT user_id FROM users WHERE EXISTS (SELECT 1 FROM memories WHERE user_id = users.user_id)
                OR EXISTS (SELECT 1 FROM ledger WHERE user_id = users.user_id)
                UNION SELECT user_id FROM inbox ORDER BY user_id"""
            )

    def erase(self, user_id: str) -> None:
        with self._transaction("IMMEDIATE"):
            for table in ("memories", "ledger", "inbox", "users"):
                self._db.execute(f"DELETE FROM {table} WHERE user_id = ?", (user_id,))
        self._empty_log()

    def embedder(self, claim: str | None = None) -> str | None:
        with self._guard():
            if claim is not None:
                self._db.execute("INSERT OR IGNORE INTO meta VALUES ('embedder', ?)", (claim,))
            return next(iter(self._column("SELECT value FROM meta WHERE key = 'embedder'")), None)

    def close(self) -> None:
        with self._lock:
            self._is_closed, self._is_suspended = True, False
            self._db.close()

    def _connect(self) -> None:
        self._db = sqlite3.connect(self._path, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        for pragma in (f"page_size = {_PAGE_SIZE}", "secure_delete = ON", "synchronous = FULL", "foreign_keys = ON"):
            self._db.execute(f"PRAGMA {pragma}")

    def _record_inodes(self) -> None:
        self._db.execute("SELECT 1 FROM meta")  # the first read creates the -wal file
        self._inodes = {
            path: inode for path in (self._path, f"{self._path}-wal") if self._is_file and (inode := _inode(path))
        }

    def _check_files(self, *paths: str) -> None:
        """Raise if a file was deleted or replaced. SQLite would go on writing to the old one, and lose all of that."""
        for path in paths or self._inodes:
            if _inode(path) != self._inodes.get(path):
                raise StoreError(f"{path} was deleted or replaced while the store was open. Open the store again.")

    def _create_private_file(self) -> None:
        """Memories are personal data, so only the owner may read a new file. SQLite's log inherits the mode."""
        path = Path(self._path)
        try:
            if not path.exists():
                path.touch(mode=0o600)
            size = path.stat().st_size
        except OSError as error:
            remedy = _REMEDIES[sqlite3.SQLITE_CANTOPEN]
            raise StoreError(f"Cannot create the store {self._path}: {error.strerror}. {remedy}") from error
        if size == 1:  # SQLite would take a one-byte file for an empty database, and overwrite it
            raise StoreError(f"Cannot use the store {self._path}. {_REMEDIES[sqlite3.SQLITE_NOTADB]}")

    def _migrate_and_enable_wal(self) -> None:
        with self._transaction("DEFERRED"):
            version = self._version()
        if version < len(_MIGRATIONS):
            with self._transaction("IMMEDIATE"):
                for step in _MIGRATIONS[self._version() :]:  # another process may have got here first
                    for statement in step:
                        self._db.execute(statement)
                self._db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")
        self._retry_pragma("PRAGMA journal_mode = WAL")
        with self._guard():
            self._record_inodes()

    def _version(self) -> int:
        application, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != _APPLICATION_ID and (application or version or tables):
            raise StoreError(f"{self._path} is another program's database, not a Camer store; give another path.")
        check_version(version, self._path)
        return int(version)

    def _retry_pragma(self, pragma: str, seconds: float | None = None) -> bool:
        """Run a pragma again and again while the database is busy. Returns False if it is still busy at the deadline.

        SQLite's own waiting is turned off, so that other threads can use the connection between the tries.
        """
        deadline = time.monotonic() + (_WAIT_SECONDS if seconds is None else seconds)
        while True:
            with self._guard():
                self._db.execute("PRAGMA busy_timeout = 0")
                try:
                    # A checkpoint reports "busy" by returning 1, not by raising.
                    if self._db.execute(pragma).fetchone()[0] != 1:
                        return True
                except sqlite3.OperationalError as error:
                    if _primary_error_code(error) != sqlite3.SQLITE_BUSY:
                        raise
                finally:
                    self._db.execute(f"PRAGMA busy_timeout = {1000 * _WAIT_SECONDS}")
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)

    def _empty_log(self) -> None:
        """Truncate the write-ahead log, which still holds deleted text in its old copies of pages."""
        if not self._retry_pragma(_EMPTY_LOG):
            raise StoreError(
                f"The change is stored, but deleted text remains in {self._path}-wal while another program "
                "reads the store. It goes at the next deletion, or when the store is last closed."
            )

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Lock the connection, reopen it if a fork closed it, and turn SQLite's errors into `StoreError`."""
        try:
            with self._lock:
                if self._is_suspended:
                    self._check_files(self._path)
                    self._connect()
                    self._record_inodes()
                    self._is_suspended = False
                yield
        except sqlite3.Error as error:
            remedy = _REMEDIES.get(_primary_error_code(error), "")
            raise StoreError(f"Cannot use the store {self._path}: {error}. {remedy}".strip()) from error

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        with self._guard(), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield
            self._check_files()

    def _column(self, query: str, *values: str) -> list[str]:
        return [value for (value,) in self._db.execute(query, values)]

    def _seen(self, user_id: str, digests: Collection[str]) -> set[str]:
        query = "SELECT digest FROM ledger WHERE user_id = ? AND digest IN (SELECT value FROM json_each(?))"
        return set(self._column(query, user_id, json.dumps(list(digests))))

    def _changes(self, user_id: str, since: Revision | None) -> Changes:
        user_row = self._db.execute(
            "SELECT epoch, revision, last_deletion, state FROM users WHERE user_id = ?", (user_id,)
        ).fetchone()
        if user_row is None:
            return Changes(None)
        epoch, counter, last_deletion, state = user_row
        revision = Revision(epoch, counter)
        if revision == since:
            return Changes(revision, state)
        # 0 means that the caller has nothing of this epoch, and so gets every row.
        known_counter = since.counter if since and since.epoch == epoch else 0
        found = self._db.execute(
            """SELECT id, text, details, vector, weight, gamma, round, activations, last_active
            FROM memories JOIN contents USING (key) WHERE user_id = ? AND revision > ?""",
            (user_id, known_counter),
        )
        rows = list(map(row_of, found))
        if 0 < known_counter < last_deletion:
            return Changes(revision, state, rows, self._column("SELECT id FROM memories WHERE user_id = ?", user_id))
        return Changes(revision, state, rows)

    def _write_batch(self, user_id: str, revision: Revision, batch: Batch) -> None:
        self._db.execute(
            """INSERT INTO users VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (user_id) DO UPDATE SET revision = excluded.revision,
            last_deletion = max(last_deletion, excluded.last_deletion), state = excluded.state""",
            (user_id, *revision, revision.counter if batch.deleted else 0, batch.state),
        )
        self._db.executemany(
            "DELETE FROM memories WHERE user_id = ? AND id = ?",
            [(user_id, memory_id) for memory_id in [*batch.deleted, *(row.id for row in batch.rows)]],
        )
        for row in batch.rows:
            key = self._db.execute(
                "INSERT INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                (user_id, row.id, revision.counter, *row.strength),
            ).lastrowid
            self._db.execute(
                "INSERT INTO contents VALUES (?, zeroblob(?), ?, ?, ?)",
                (key, _PAGE_SIZE, row.text, row.details, row.vector),
            )
        self._db.executemany(
            """UPDATE memories SET revision = ?, weight = ?, gamma = ?, round = ?, activations = ?, last_active = ?
            WHERE user_id = ? AND id = ?""",
            [(revision.counter, *strength, user_id, memory_id) for memory_id, strength in batch.strengths.items()],
        )
        self._db.executemany("INSERT OR IGNORE INTO ledger VALUES (?, ?)", [(user_id, d) for d in batch.digests])
        self._db.executemany("DELETE FROM inbox WHERE user_id = ? AND key = ?", [(user_id, k) for k in batch.handled])
