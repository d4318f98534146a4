"""The adapters' options. They are checked up front, since `on_error="ignore"` would hide a mistake found later."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Self, get_args

from camer_integrations.common import validation
from camer_integrations.engine import arguments
from camer_integrations.engine.camer import Camer
from camer_integrations.errors import InputError
from camer_integrations.records import Recalled, Remembered
from camer_integrations.state.where import conditions

OnError = Literal["raise", "ignore"]
Observer = Callable[[str, Recalled | Remembered], object]
Json = Mapping[str, Any]
Shared = Sequence[str] | Callable[..., Sequence[str]]
Tags = Json | Callable[..., Json | None] | None

_CONTEXT_END = 4000  # characters kept from each end of a long earlier message


class Scope(NamedTuple):
    """The shared scopes that a run also reads, the filter on what it reads, and the metadata on what it stores.

    Each field is a value, or a function that returns the value for a run.
    """

    shared: Any = ()
    where: Any = None
    metadata: Any = None

    def checked(self) -> Self:
        """Validate the fields that are plain values. Functions are validated when `resolved` calls them."""
        type(self)(*(None if callable(part) else part for part in self)).resolved()
        return self

    def resolved(self, *context: object) -> Self:
        """Call the fields that are functions with `context`, and return a scope of validated values."""
        shared, where, metadata = (part(*context) if callable(part) else part for part in self)
        conditions(where)
        return type(self)(arguments.scopes(shared), validation.metadata(where, "where"), validation.metadata(metadata))

    @property
    def read_options(self) -> dict[str, Any]:
        """The keyword arguments for `recall`, `search` and `profile`."""
        return {"shared": self.shared, "where": self.where}


def check_options(camer: object, on_error: object, **others: object) -> None:
    """Raise `InputError` for a bad option. Any option that is not named below must be a count or None."""
    if not isinstance(camer, Camer):
        raise InputError(f"camer must be a Camer, such as Camer('memory.db'), not {type(camer).__name__}.")
    if on_error not in get_args(OnError):
        raise InputError(f"on_error must be 'raise' or 'ignore', not {on_error!r:.60}.")
    for name, value in others.items():
        if name in ("background", "profile", "remember", "manage"):
            validation.flag(value, name)
        elif name not in ("observer", "clock"):
            validation.optional_count(value, name)
        elif value is not None and not callable(value):
            raise InputError(f"{name} must be a function, not {type(value).__name__}.")


@contextmanager
def tolerating(on_error: OnError, step: str, logger: str = __name__) -> Iterator[None]:
    """With `on_error="ignore"`, log an exception and continue after the `with` statement. Otherwise let it rise."""
    try:
        yield
    except Exception as error:
        if on_error == "raise":
            raise
        # Log only the exception's type, since its message may quote what the user said.
        logging.getLogger(logger).warning("Going on without memory: %s failed with %s.", step, type(error).__name__)


def clip_middle(text: str) -> str:
    """Shorten a long context message to its start and end: a role-play is set up first, and a question comes last."""
    return text if len(text) <= 2 * _CONTEXT_END else f"{text[:_CONTEXT_END]}\n{text[-_CONTEXT_END:]}"
