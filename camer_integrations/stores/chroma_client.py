"""Open a Chroma client, and keep other processes out of a local folder."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import chromadb
import filelock
from chromadb.config import Settings

from camer_integrations.errors import InputError, StoreError

_FORMS = "Write chroma:///folder or chroma://host:port. For TLS, a token or a tenant, pass a chromadb client."


def open_client(target: Any, resources: ExitStack) -> Any:
    """Return a client for a chroma:// URL, or `target` itself if it is the application's own client.

    Closing `resources` releases the folder's lock, and closes the client only if it was opened here.
    """
    if not isinstance(target, str):
        settings = target.get_settings()
        if settings.is_persistent and not settings.chroma_server_host:
            _lock_folder(Path(settings.persist_directory).resolve(), resources)
        return target
    settings, address = Settings(anonymized_telemetry=False), target.removeprefix("chroma://")
    if path := folder_in(address):
        folder = Path(path).expanduser().resolve()
        folder.mkdir(mode=0o700, exist_ok=True)  # memories are personal data
        _lock_folder(folder, resources)
        client: Any = chromadb.PersistentClient(folder, settings)
    else:
        host, port = _host_and_port(target)
        client = chromadb.HttpClient(host, port, settings=settings)
    resources.callback(client.close)
    return client


def server_of(client: Any) -> str | None:
    """The host as the client was given it, or None for a client with no server."""
    host: str | None = client.get_settings().chroma_server_host
    return host


def is_cloud(server: str) -> bool:
    return (urlsplit(server if "://" in server else f"//{server}").hostname or "").endswith(".trychroma.com")


def folder_in(address: str) -> str | None:
    """The folder that the part after "chroma://" names, or None for a server. "/C:/data" gives "C:/data"."""
    if drive := re.match(r"/?([A-Za-z]:[/\\].*)", address):
        return drive[1]
    return address if address.startswith(("/", "./", "../", "~")) else None


def _host_and_port(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or "@" in url or parts.path.strip("/") or parts.query:
        raise InputError(f"The Chroma URL is malformed. {_FORMS}")
    return f"[{host}]" if ":" in host else host, port


def _lock_folder(folder: Path, resources: ExitStack) -> None:
    """Keep other processes out. Chroma would let two open a folder and overwrite each other's vector index."""
    lock = filelock.FileLock(folder / "camer.lock", timeout=0, thread_local=False, is_singleton=True)
    try:
        resources.enter_context(lock)
    except filelock.Timeout as error:
        raise StoreError(
            f"Another process has the Chroma folder {folder} open, and only one may. "
            "Close that one, or use SQLite or PostgreSQL for several workers."
        ) from error
