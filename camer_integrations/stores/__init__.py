"""Where memories are kept."""

import os
import re
from typing import Any, Protocol

from camer_integrations.errors import InputError, needs_extra
from camer_integrations.stores.contract import Store
from camer_integrations.stores.sqlite import SQLiteStore

_CHOICES = (
    "a file's path, ':memory:', 'postgresql://…', 'chroma:///folder', 'chroma://host:port', a chromadb client, or an "
    "object with every method of Store"
)
# NUL and surrogates. U+DC80 to U+DCFF are allowed, since Python uses them for a file name's undecodable bytes.
_NOT_IN_A_PATH = re.compile("[\x00\ud800-\udc7f\udd00-\udfff]")
# Such as "postgres:db", "dbname=x" or "user:password@host", which would otherwise become a SQLite file's name.
_MISTYPED_URL = re.compile(r"^(postgres(ql)?|chroma):|\b(dbname|password)=|^[^/\\]*:[^/\\]*@")


class ChromaClient(Protocol):
    def get_or_create_collection(self, *args: Any, **kwargs: Any) -> Any: ...


def open_store(target: object) -> Store:
    """Open the store that `target` names. Errors never quote a target other than a path, as it may hold a password."""
    if isinstance(target, Store):
        return target
    if isinstance(target, os.PathLike):
        target = os.fspath(target)
    if hasattr(target, "get_or_create_collection") or (isinstance(target, str) and target.startswith("chroma://")):
        with needs_extra("chroma"):
            from camer_integrations.stores.chroma import ChromaStore
        return ChromaStore(target)
    if not isinstance(target, str):
        raise InputError(f"store must be {_CHOICES}, not {type(target).__name__}.")
    if not target.strip() or _NOT_IN_A_PATH.search(target):
        raise InputError(f"store is empty, or holds a NUL character or a lone surrogate. Give {_CHOICES}.")
    scheme, is_url, address = target.partition("://")
    # SQLAlchemy's URLs also name a driver, as in "postgresql+psycopg://".
    if is_url and scheme.partition("+")[0] in ("postgresql", "postgres"):
        with needs_extra("postgres"):
            from camer_integrations.stores.postgres import PostgresStore
        return PostgresStore(f"postgresql://{address}")
    if is_url:
        raise InputError(f"Unknown kind of store '{scheme}://'. Give {_CHOICES}.")
    if _MISTYPED_URL.search(target):
        raise InputError(f"store looks like a server's address, but is not a URL. Give {_CHOICES}.")
    return SQLiteStore(target)
