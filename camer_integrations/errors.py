"""Every error that Camer raises on purpose. Each message names the cause and the way out."""

from collections.abc import Iterator
from contextlib import contextmanager


class CamerError(Exception):
    """The base of all Camer errors."""


class InputError(CamerError, ValueError):
    """An argument or a setting is invalid, or past a limit. Nothing was changed."""


class NotFoundError(CamerError, LookupError):
    """The user has no memory with this id."""


class StoreError(CamerError):
    """The store cannot be opened, read or written."""


class ModelError(CamerError):
    """A model cannot be loaded, failed, or does not match the store."""


class MissingExtraError(CamerError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into an error that gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. Install Camer's '{extra}' extra: "
            f"pip install '.[{extra}]' in Camer's source folder."
        ) from error
