"""An adapter's options. Mistakes show when it is made, since `on_error="ignore"` would hide them later."""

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
    """What a run reads besides its user's memories, which of them it reads, and how it tags what it stores."""

    shared: Any = ()
    where: Any = None
    metadata: Any = None

    def checked(self) -> Self:
        """Each part is a value, or a function that gives one for each run."""
        type(self)(*(None if callable(part) else part for part in self)).resolved()
        return self

    def resolved(self, *context: object) -> Self:
        shared, where, metadata = (part(*context) if callable(part) else part for part in self)
        conditions(where)
        return type(self)(arguments.scopes(shared), validation.metadata(where, "where"), validation.metadata(metadata))

    @property
    def reading(self) -> dict[str, Any]:
        return {"shared": self.shared, "where": self.where}


def check_options(camer: object, on_error: object, **others: object) -> None:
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
    try:
        yield
    except Exception as error:
        if on_error == "raise":
            raise
        # Only the type: a message may quote what the user said.
        logging.getLogger(logger).warning("Going on without memory: %s failed with %s.", step, type(error).__name__)


def ends(text: str) -> str:
    """Of an earlier message. A role-play is set up at the start, and a question comes at the end."""
    return text if len(text) <= 2 * _CONTEXT_END else f"{text[:_CONTEXT_END]}\n{text[-_CONTEXT_END:]}"
