"""The PostgreSQL store: one database, shared by any number of workers."""

import hashlib
import json
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from psycopg import Cursor

from camer_integrations.errors import StoreError
from camer_integrations.stores.contract import Batch, Changes, Plan, Revision, check_version, chunks, row_of
from camer_integrations.stores.postgres_server import LOCK_SECONDS, Connection, Server

_ROWS_PER_STATEMENT = 1000
_WRITERS_KEPT = 32  # the most connections listed in a user's `Commits`

# Step n takes a store from format version n to n + 1. Append; never edit a released step.
_MIGRATIONS = [
    [
        "CREATE TABLE camer_meta (key text PRIMARY KEY, value text NOT NULL)",
        "INSERT INTO camer_meta VALUES ('format', '0')",
        """CREATE TABLE camer_users (
            user_id text COLLATE "C" PRIMARY KEY, epoch text NOT NULL, revision bigint NOT NULL,
            last_deletion bigint NOT NULL, state text NOT NULL, commits text NOT NULL) WITH (fillfactor = 80)""",
        # Strengths have a table of their own, so that a recall, which changes only strengths, rewrites no vector.
        """CREATE TABLE camer_memories (
            user_id text COLLATE "C", id text COLLATE "C", revision bigint NOT NULL, weight float8 NOT NULL,
            gamma float8 NOT NULL, round bigint NOT NULL, activations bigint NOT NULL, last_active bigint NOT NULL,
            PRIMARY KEY (user_id, id))""",
        "CREATE INDEX camer_memories_by_revision ON camer_memories (user_id, revision)",
        # Vectors do not compress, and load faster from the row itself.
        """CREATE TABLE camer_contents (
            user_id text COLLATE "C", id text COLLATE "C", text text NOT NULL, details text NOT NULL,
            vector bytea NOT NULL, PRIMARY KEY (user_id, id)) WITH (toast_tuple_target = 8160)""",
        """CREATE TABLE camer_ledger (
            user_id text COLLATE "C", digest text COLLATE "C", PRIMARY KEY (user_id, digest))""",
    ],
    [  # Format 2 also adds fields inside the JSON of `details` and `state`.
        """CREATE TABLE camer_inbox (
            user_id text COLLATE "C", key text COLLATE "C", call text NOT NULL, PRIMARY KEY (user_id, key))""",
    ],
    [],  # Format 3 only adds fields inside the JSON of `details`.
]

_LOCK = f"""SELECT set_config('lock_timeout', '{LOCK_SECONDS}s', true),
    set_config('idle_in_transaction_session_timeout', '5min', true), pg_advisory_xact_lock(%s::bigint)"""

# One statement, so that it takes one round trip and reads one snapshot. It gives the user's own row, whose id is NULL,
# and the changed memories. The LIMIT forces the planner to look contents up by key: statistics from users with few
# memories would lead it to a worse plan.
_CHANGES = """
    WITH head AS (
        SELECT *, CASE WHEN epoch = %(epoch)s THEN %(counter)s::bigint ELSE 0 END AS known
        FROM camer_users WHERE user_id = %(user)s)
    SELECT NULL AS id, epoch, state, NULL::bytea, NULL::float8, NULL::float8, revision, NULL::bigint, NULL::bigint,
        commits, CASE WHEN 0 < known AND known < last_deletion
        THEN ARRAY(SELECT id FROM camer_memories WHERE user_id = %(user)s) END
    FROM head
    UNION ALL
    SELECT id, text, details, vector, weight, gamma, round, activations, last_active, NULL, NULL
    FROM camer_memories AS memory, LATERAL (
        SELECT text, details, vector FROM camer_contents
        WHERE user_id = memory.user_id AND id = memory.id LIMIT 1) AS contents
    WHERE user_id = %(user)s AND revision > (SELECT known FROM head)"""

_PUT_USER = """INSERT INTO camer_users VALUES (%s, %s, %s::bigint, %s::bigint, %s, %s) ON CONFLICT (user_id) DO UPDATE
    SET revision = excluded.revision, last_deletion = greatest(camer_users.last_deletion, excluded.last_deletion),
    state = excluded.state, commits = excluded.commits"""
_PUT_STRENGTHS = """INSERT INTO camer_memories SELECT %s, id, %s::bigint, (s->>0)::float8, (s->>1)::float8,
    (s->>2)::bigint, (s->>3)::bigint, (s->>4)::bigint FROM json_each(%s::json) AS given (id, s)
    ON CONFLICT (user_id, id) DO UPDATE SET revision = excluded.revision, weight = excluded.weight,
    gamma = excluded.gamma, round = excluded.round, activations = excluded.activations,
    last_active = excluded.last_active"""
_PUT_CONTENTS = """INSERT INTO camer_contents SELECT %s, * FROM unnest(%b::text[], %b::text[], %b::text[], %b::bytea[])
    ON CONFLICT (user_id, id) DO UPDATE SET text = excluded.text, details = excluded.details,
    vector = excluded.vector"""

Commits = dict[str, int]
"""For each of the last connections that wrote to a user, its token and the counter of its last commit. Oldest first.

If a connection breaks during COMMIT, the retry looks here to learn whether the commit succeeded.
"""


@dataclass(frozen=True, slots=True)
class _Commit:
    """One attempt to commit: the connection's token, and the revision that it would make."""

    token: str
    revision: Revision

    def added_to(self, commits: Commits) -> Commits:
        others = [pair for pair in commits.items() if pair[0] != self.token]
        return dict([*others, (self.token, self.revision.counter)][-_WRITERS_KEPT:])

    def is_stored(self, current: Revision | None, commits: Commits) -> bool:
        """Whether this commit, whose acknowledgement never came, is in the store."""
        if current is None or current.epoch != self.revision.epoch:
            return False
        if len(commits) == _WRITERS_KEPT and min(commits.values()) > self.revision.counter:
            raise StoreError("Too many other workers have changed this user since the connection broke.")
        return commits.get(self.token) == self.revision.counter


class PostgresStore:
    def __init__(self, url: str) -> None:
        self._server = Server(url)
        with self._server.connect_once() as connection:
            self._check_and_migrate(connection)

    def read(self, user_id: str, since: Revision | None) -> Changes:
        return self._server.run(lambda connection: _parse_changes(_ask_for_changes(connection, user_id, since))[0])

    def write(self, user_id: str, since: Revision | None, plan: Plan) -> Revision | None:
        # A commit whose connection broke before the server confirmed it. It may or may not be stored.
        unconfirmed: _Commit | None = None

        def attempt(connection: Connection) -> Revision | None:
            nonlocal unconfirmed
            with connection.pipeline():
                _begin_and_lock(connection, f"user {user_id}")  # this also waits for an earlier attempt to end
                cursor = _ask_for_changes(connection, user_id, since)
            changes, commits = _parse_changes(cursor)
            if unconfirmed and unconfirmed.is_stored(changes.revision, commits):
                return unconfirmed.revision
            unconfirmed = None
            batch = plan(changes, partial(_seen, connection, user_id))
            if batch is None:
                return None
            epoch, counter = changes.revision or (uuid.uuid4().hex, 0)
            commit = _Commit(connection.token, Revision(epoch, counter + 1))
            try:
                with connection.pipeline():
                    _write_batch(connection, user_id, commit.revision, commit.added_to(commits), batch)
                    connection.execute("COMMIT")
            finally:
                unconfirmed = commit if connection.closed else None
            return commit.revision

        try:
            return self._server.run(attempt)
        except StoreError as error:
            if unconfirmed:
                raise StoreError(
                    f"{error} The change is stored whole or not at all; look before you repeat it."
                ) from error
            raise

    def seen(self, user_id: str, digests: Collection[str]) -> set[str]:
        return self._server.run(lambda connection: _seen(connection, user_id, digests))

    def ledger(self, user_id: str) -> list[str]:
        return self._column("SELECT digest FROM camer_ledger WHERE user_id = %s ORDER BY digest", user_id)

    def post(self, user_id: str, key: str, call: str) -> None:
        query = "INSERT INTO camer_inbox VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"  # a retry may find it there
        self._server.run(lambda connection: connection.execute(query, (user_id, key, call)))

    def inbox(self, user_id: str) -> dict[str, str]:
        query = "SELECT key, call FROM camer_inbox WHERE user_id = %s ORDER BY key"
        return self._server.run(lambda connection: {row[0]: row[1] for row in connection.execute(query, (user_id,))})

    def users(self) -> list[str]:
        return self._column(
            """SELECT user_id FROM camer_users AS u WHERE EXISTS (SELECT FROM camer_memories WHERE user_id = u.user_id)
            OR EXISTS (SELECT FROM camer_ledger WHERE user_id = u.user_id)
            UNION SELECT user_id FROM camer_inbox ORDER BY user_id"""
        )

    def erase(self, user_id: str) -> None:
        def attempt(connection: Connection) -> None:
            with connection.pipeline():
                _begin_and_lock(connection, f"user {user_id}")
                for table in ("camer_users", "camer_memories", "camer_contents", "camer_ledger", "camer_inbox"):
                    connection.execute(f"DELETE FROM {table} WHERE user_id = %s", (user_id,))
                connection.execute("COMMIT")

        self._server.run(attempt)

    def embedder(self, claim: str | None = None) -> str | None:
        def put(connection: Connection) -> None:
            _begin_and_lock(connection, "meta")
            connection.execute("INSERT INTO camer_meta VALUES ('embedder', %s) ON CONFLICT DO NOTHING", (claim,))
            connection.commit()

        if claim is not None:
            self._server.run(put)
        return next(iter(self._column("SELECT value FROM camer_meta WHERE key = 'embedder'")), None)

    def close(self) -> None:
        self._server.close()

    def _column(self, query: str, *values: str) -> list[str]:
        return self._server.run(lambda connection: [value for (value,) in connection.execute(query, values)])

    def _check_and_migrate(self, connection: Connection) -> None:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise StoreError(
                f"{self._server.name} has the encoding {encoding}. Create a database with ENCODING 'UTF8'."
            )
        if self._version(connection) < len(_MIGRATIONS):
            _begin_and_lock(connection, "meta")
            for step in _MIGRATIONS[self._version(connection) :]:  # another worker may have got here first
                for statement in step:
                    connection.execute(statement)
            connection.execute("UPDATE camer_meta SET value = %s WHERE key = 'format'", (str(len(_MIGRATIONS)),))
            connection.commit()

    def _version(self, connection: Connection) -> int:
        # Not to_regclass(), which may answer from a cache that predates the wait for the lock.
        exists = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'camer_meta'"
        if not connection.execute(exists).fetchone():
            return 0
        found = connection.execute("SELECT value::int FROM camer_meta WHERE key = 'format'").fetchone()
        version: int = found[0] if found else 0
        check_version(version, self._server.name)
        return version


def _begin_and_lock(connection: Connection, name: str) -> None:
    """Begin a transaction and take the named lock. Later statements see all that its previous holder committed."""
    connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
    connection.execute(_LOCK, (int.from_bytes(hashlib.sha256(f"camer {name}".encode()).digest()[:8], signed=True),))


def _seen(connection: Connection, user_id: str, digests: Collection[str]) -> set[str]:
    query = "SELECT digest FROM camer_ledger WHERE user_id = %s AND digest = ANY(%b::text[])"
    return {digest for (digest,) in connection.execute(query, (user_id, list(digests)))} if digests else set()


def _ask_for_changes(connection: Connection, user_id: str, since: Revision | None) -> Cursor[tuple[Any, ...]]:
    epoch, counter = since or ("", 0)
    return connection.execute(_CHANGES, {"user": user_id, "epoch": epoch, "counter": str(counter)}, binary=True)


def _parse_changes(cursor: Cursor[tuple[Any, ...]]) -> tuple[Changes, Commits]:
    found = cursor.fetchall()
    if not found:
        return Changes(None), {}
    _, epoch, state, _, _, _, counter, _, _, commits, live_ids = next(row for row in found if row[0] is None)
    rows = [row_of(row) for row in found if row[0] is not None]
    return Changes(Revision(epoch, counter), state, rows, live_ids), json.loads(commits)


def _write_batch(connection: Connection, user_id: str, revision: Revision, commits: Commits, batch: Batch) -> None:
    last_deletion = revision.counter if batch.deleted else 0
    commits_json = json.dumps(commits, separators=(",", ":"))
    connection.execute(_PUT_USER, (user_id, *revision, last_deletion, batch.state, commits_json))
    if batch.deleted:
        for table in ("camer_memories", "camer_contents"):
            query = f"DELETE FROM {table} WHERE user_id = %s AND id = ANY(%b::text[])"
            connection.execute(query, (user_id, batch.deleted))
    for rows in chunks(batch.rows, _ROWS_PER_STATEMENT):
        ids, texts, details, vectors, _ = map(list, zip(*rows, strict=True))
        connection.execute(_PUT_CONTENTS, (user_id, ids, texts, details, vectors))
    strengths = [*((row.id, row.strength) for row in batch.rows), *batch.strengths.items()]
    for chunk in chunks(strengths, _ROWS_PER_STATEMENT):
        connection.execute(_PUT_STRENGTHS, (user_id, revision.counter, json.dumps(dict(chunk))))
    if batch.digests:
        query = "INSERT INTO camer_ledger SELECT %s, unnest(%b::text[]) ON CONFLICT DO NOTHING"
        connection.execute(query, (user_id, batch.digests))
    if batch.handled:
        query = "DELETE FROM camer_inbox WHERE user_id = %s AND key = ANY(%b::text[])"
        connection.execute(query, (user_id, batch.handled))
