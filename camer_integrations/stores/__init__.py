"""Where memories are kept."""

import os

from camer_integrations.errors import InputError
from camer_integrations.stores.contract import Store
from camer_integrations.stores.sqlite import SQLiteStore


def open_store(target: object) -> Store:
    if isinstance(target, os.PathLike):
        target = os.fspath(target)
    if not isinstance(target, str) or not target.strip() or "\x00" in target:
        raise InputError(f"store must be a file's path, ':memory:' or a URL, not {target!r:.60}.")
    scheme, is_url, _ = target.partition("://")
    if is_url:
        raise InputError(f"Unknown kind of store '{scheme}://'. Give a file's path or ':memory:'.")
    return SQLiteStore(target)
