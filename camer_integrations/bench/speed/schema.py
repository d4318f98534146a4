"""A PostgreSQL schema that lasts for one run, so that the database's own tables are never touched."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, urlencode

from psycopg.conninfo import conninfo_to_dict

from camer_integrations.errors import InputError, StoreError
from camer_integrations.stores.postgres_server import Server


@contextmanager
def throwaway_schema(url: str) -> Iterator[str]:
    """The URL of a new, empty store in the same database."""
    if not url.startswith(("postgresql://", "postgres://")):
        raise InputError("--postgres must be a URL: postgresql://user:password@host:port/database.")
    server, schema = Server(url), f"camer_bench_{secrets.token_hex(6)}"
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
