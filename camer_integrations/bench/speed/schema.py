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
    """Yield the URL of an empty store in a new schema of the same database, and drop the schema afterwards."""
    server, schema = _server(url, "--postgres"), f"camer_bench_{secrets.token_hex(6)}"
    parameters = conninfo_to_dict(url)
    parameters["options"] = f"{parameters.get('options', '')} -csearch_path={schema}"
    schema_url = f"postgresql://?{urlencode(parameters, quote_via=quote)}"
    with server.connect_once() as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    try:
        with Server(schema_url).connect_once() as connection:
            if connection.execute("SELECT current_schema()").fetchone() != (schema,):
                raise StoreError(f"{server.name} ignores search_path, as some poolers do. Give the server's own URL.")
        yield schema_url
    finally:
        with server.connect_once() as connection:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")


@contextmanager
def throwaway_tables(url: str) -> Iterator[str]:
    """Check that the database has no Camer tables, and drop those that the run creates.

    This is for a connection pooler, which does not pass on `search_path` and so cannot use a throwaway schema.
    """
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
