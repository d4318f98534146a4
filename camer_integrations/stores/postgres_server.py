"""Talk to a PostgreSQL server that may restart or fall silent: pooling, retries and errors."""

import os
import secrets
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from camer_integrations.errors import InputError, StoreError

Result = TypeVar("Result")

LOCK_SECONDS = 30
_SILENCE_SECONDS = 45  # a server that is silent for this long counts as frozen; it must exceed LOCK_SECONDS
_RETRY_SECONDS = 15
_POOL_SIZE = 8
_PORT_CHARACTERS = "0123456789,"
_DEFAULTS = {"connect_timeout": "10", "application_name": "camer"}

# Advice for the error message, by SQLSTATE code.
_REMEDIES = {
    "25006": "It is read-only; give the primary server's URL.",
    "3F000": "Create the schema that search_path names.",
    "42501": "Grant the role the right to create and change Camer's tables.",
    "42P07": "Another program has a table of that name; give another database or search_path.",
    "53100": "Free some disk space on the server and try again.",
    "55P03": f"Another worker has held this user locked for {LOCK_SECONDS} seconds; try again.",
}


class Connection(psycopg.Connection[tuple[Any, ...]]):
    @cached_property
    def token(self) -> str:
        """A random id for this connection, which is stored with its commits so that they can be recognised later."""
        return secrets.token_hex(8)

    def wait(self, gen: Generator[Any, Any, Result], *args: Any, **kwargs: Any) -> Result:
        return super().wait(self._with_silence_timeout(gen), *args, **kwargs)

    def _with_silence_timeout(self, steps: Generator[Any, Any, Result]) -> Generator[Any, Any, Result]:
        """Pass psycopg's I/O steps through, and close the connection if the server is silent for too long.

        No libpq setting notices a frozen server or proxy whose kernel still acknowledges packets.
        """
        last_heard = time.monotonic()
        try:
            waiting_for = next(steps)
            while True:
                if ready := (yield waiting_for):
                    last_heard = time.monotonic()
                elif time.monotonic() - last_heard > _SILENCE_SECONDS:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer for {_SILENCE_SECONDS} seconds")
                waiting_for = steps.send(ready)
        except StopIteration as done:
            result: Result = done.value
            return result


def _parse_url(url: str) -> dict[str, Any]:
    """The connection parameters for a URL.

    It raises its own error for a malformed URL, because libpq's errors quote parts that may belong to the password.
    """
    try:
        given: dict[str, Any] | None = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        given = None
    if (
        given is None
        or "@" in given.get("host", "") + given.get("dbname", "")
        or given.get("port", "").strip(_PORT_CHARACTERS)
    ):
        raise InputError(
            "The PostgreSQL URL is malformed. Write it as postgresql://user:password@host:port/database, "
            "with any @, / or % in the password percent-encoded."
        )
    # A pooler such as PgBouncer may run each transaction on another connection, which lacks any prepared statement.
    return _DEFAULTS | given | {"client_encoding": "utf8", "autocommit": True, "prepare_threshold": None}


def _enable_keepalives(connection: Connection) -> None:
    """Have the server probe the connection, so that it frees the lock of a worker whose machine has vanished."""
    connection.execute("SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3")


class Server:
    def __init__(self, url: str) -> None:
        self._parameters = _parse_url(url)
        host, port, database = (self._parameters.get(part, "") for part in ("host", "port", "dbname"))
        self.name = f"postgresql://{host}{port and ':'}{port}/{database}"
        self._pools: dict[int, ConnectionPool[Connection]] = {}
        self._closed = False

    @contextmanager
    def connect_once(self) -> Iterator[Connection]:
        """Connect without the pool, which would hide a wrong address or password behind a timeout."""
        try:
            with Connection.connect(**self._parameters) as connection:
                yield connection
        except psycopg.Error as error:
            raise self._to_store_error(error, "Check the URL, and that the server is running.") from error

    def run(self, job: Callable[[Connection], Result]) -> Result:
        """Run `job`, again if the connection breaks. A transaction that it leaves open is rolled back."""
        pool, deadline = self._pool(), None
        while True:
            connection = self._borrow(pool, _RETRY_SECONDS if deadline is None else deadline - time.monotonic())
            try:
                try:
                    return job(connection)
                finally:
                    if not connection.closed:
                        connection.rollback()
            except psycopg.Error as error:
                if not connection.closed:
                    raise self._to_store_error(error) from error
                deadline = deadline or time.monotonic() + _RETRY_SECONDS
                if time.monotonic() >= deadline:
                    raise self._to_store_error(error, "Check the server and the network, and try again.") from error
            finally:
                pool.putconn(connection)

    def close(self) -> None:
        self._closed = True
        if pool := self._pools.get(os.getpid()):
            pool.close()

    def _pool(self) -> ConnectionPool[Connection]:
        """This process's pool. Each process has its own, since a forked worker must not use its parent's sockets."""
        if self._closed:
            raise StoreError(f"The store {self.name} is closed.")
        if os.getpid() not in self._pools:
            pool = ConnectionPool(
                connection_class=Connection,
                kwargs=self._parameters,
                min_size=1,
                max_size=_POOL_SIZE,
                configure=_enable_keepalives,
                # Give up early, or the pool's growing back-off would outlast an outage. `_borrow` restarts it.
                reconnect_timeout=3,
                name="camer",
                open=False,
            )
            self._pools.setdefault(os.getpid(), pool)
        self._pools[os.getpid()].open()
        return self._pools[os.getpid()]

    def _borrow(self, pool: ConnectionPool[Connection], seconds: float) -> Connection:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return pool.getconn(timeout=1)  # asking again wakes a pool that has given up reconnecting
            except PoolTimeout as error:
                if time.monotonic() >= deadline:
                    raise StoreError(
                        f"Cannot use the store {self.name}: no connection for {_RETRY_SECONDS} seconds. "
                        "Check that the server is running and has connections to spare."
                    ) from error
            except psycopg.Error as error:
                raise self._to_store_error(error) from error

    def _to_store_error(self, error: psycopg.Error, remedy: str = "") -> StoreError:
        cause = error.diag.message_primary or str(error).partition("\n")[0]  # the details may quote a row
        remedy = _REMEDIES.get(error.sqlstate or "", remedy)
        return StoreError(f"Cannot use the store {self.name}: {cause}. {remedy}".strip())
