"""PostgreSQL stores that last for one run, so that the database's own tables are never touched."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode

from psycopg.conninfo import conninfo_to_dict

from camer_integrations.errors import InputError, StoreError
from camer_integrations.stores.postgres_server import Server

_TABLES = [f"camer_{name}" for name in ("meta", "users", "memories", "contents", "ledger", "inbox")]


@contextmanager
def throwaway_schema(url: str) -> Iterator[str]:
    """The URL of a new, empty store in the same database."""
    server, schema = _server(url, "--postgres"), f"camer_bench_{secrets.token_hex(6)}"
    parameters = conninfo_to_dict(url)
    parameters["options"] = f"{parameters.get('options', '')} -csearch_path={schema}"
    inside = f"postgresql://?{urlencode(parameters, quote_via=quote)}"
    with server.connect_once() as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    try:
        with Server(inside).connect_once() as connection:
            if connection.execute("SELECT current_schema()").fetchone() != (schema,):
                raise StoreError(f"{server.name} ignores search_path, as some poolers do. Give the server's own URL.")
        yield inside
    finally:
        with server.connect_once() as connection:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


@contextmanager
def throwaway_tables(url: str) -> Iterator[str]:
    """For a pooler, which passes on no choice of schema."""
    server, listing = _server(url, "--pooler"), "SELECT tablename FROM pg_tables WHERE tablename = ANY(%s)"
    with server.connect_once() as connection:
        if connection.execute(listing, (_TABLES,)).fetchone():
            raise StoreError(f"{server.name} holds a Camer store already. Give --pooler an empty database.")
    try:
        yield url
    finally:
        with server.connect_once() as connection:
            connection.execute(f"DROP TABLE IF EXISTS {', '.join(_TABLES)}")


def _server(url: str, option: str) -> Server:
    if not url.startswith(("postgresql://", "postgres://")):
        raise InputError(f"{option} must be a URL: postgresql://user:password@host:port/database.")
    return Server(url)
