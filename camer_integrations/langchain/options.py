"""What the middleware, the retriever and the tools share: whose memory it is, and what a failure does."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, get_args

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ContextThreadPoolExecutor

from camer_integrations import Camer, InputError

OnError = Literal["raise", "ignore"]

_log = logging.getLogger(__name__)

# For the async forms. In the loop's small default pool, a few slow admissions would hold up every other conversation.
THREADS = ContextThreadPoolExecutor(64, "camer-langchain")


def check_options(camer: object, on_error: object, **counts: object) -> None:
    """Mistakes show when the adapter is made, since `on_error="ignore"` would hide them later."""
    if not isinstance(camer, Camer):
        raise InputError(f"camer must be a Camer, such as Camer('memory.db'), not {type(camer).__name__}.")
    if on_error not in get_args(OnError):
        raise InputError(f"on_error must be 'raise' or 'ignore', not {on_error!r:.60}.")
    for name, count in counts.items():
        if type(count) is not int or count < 0:
            raise InputError(f"{name} must be a whole number, 0 or more, not {count!r:.60}.")


def checked_user(user_id: object) -> str:
    if user_id is None:
        raise InputError(
            "Camer does not know whose memory to use. Give user_id= to the constructor, or run with "
            "context={'user_id': ...} or config={'configurable': {'user_id': ...}}."
        )
    if not isinstance(user_id, str) or not user_id.strip():
        raise InputError(f"user_id must be a non-empty string, not {user_id!r:.60}.")
    return user_id


def user_of_run(fixed: str | None, context: object, config: RunnableConfig, fallback: str | None = None) -> str:
    in_context = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
    places = (fixed, in_context, config.get("configurable", {}).get("user_id"), fallback)
    return checked_user(next((user_id for user_id in places if user_id is not None), None))


@contextmanager
def tolerating(on_error: OnError, step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if on_error == "raise":
            raise
        # Only the type: a message may quote what the user said.
        _log.warning("Going on without memory: %s failed with %s.", step, type(error).__name__)
