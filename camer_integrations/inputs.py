"""Check and normalise what callers pass in, before anything is changed."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import wraps
from itertools import islice
from typing import Any, ParamSpec, TypeVar

from camer_integrations.errors import InputError
from camer_integrations.message_objects import as_dict

MAX_TEXT = 2_000_000
MAX_CALL_TEXT = 20_000_000
MAX_MESSAGES = 10_000
MAX_ITEMS = 100_000
MAX_NAME = 512
MAX_METADATA_BYTES = 1_048_576
MAX_METADATA_DEPTH = 16
MAX_K = 10_000
MAX_MEMORIES = 1_000_000
YEARS = range(1000, 9000)  # leaves room for date arithmetic on either side

ROLES = ("user", "assistant", "system", "developer", "tool", "function")
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")  # PostgreSQL refuses NUL, and UTF-8 has no lone surrogates

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Messages = str | Iterable[Mapping[str, Any] | object]
"""A text, or a list of dicts with `role` and `content`, or of LangChain's or LlamaIndex's messages."""


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str
    name: str | None = None
    id: str | None = None
    at: datetime | None = None

    @property
    def is_spoken(self) -> bool:
        return self.role in ("user", "assistant") and bool(self.content.strip())


def needs_user(verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Leaving `user_id` out is a Camer error like any other bad input, yet type checkers still see it as required."""

    @wraps(verb)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if "user_id" not in kwargs:
            raise InputError(f"{verb.__name__}() needs user_id=, since a shared default would mix users' memories.")
        return verb(*args, **kwargs)

    return checked


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, not {type(value).__name__}.")
    if len(value) > MAX_TEXT:
        raise InputError(f"{what} has {len(value):,} characters; the limit is {MAX_TEXT:,}. Split it.")
    return UNSTORABLE.sub("\ufffd", value)


def memory_text(value: object, what: str) -> str:
    checked = text(value, what)
    if not checked.strip():
        raise InputError(f"{what} is empty; a memory needs some text.")
    return checked


def name(value: object, what: str) -> str:
    """An identifier. It is refused, never repaired: two repaired ids could become one."""
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{what} must be a non-empty string, not {value!r:.60}.")
    if len(value) > MAX_NAME:
        raise InputError(f"{what} has {len(value):,} characters; the limit is {MAX_NAME}.")
    if UNSTORABLE.search(value):
        raise InputError(f"{what} holds a NUL character or a lone surrogate; remove it.")
    return value


def optional_name(value: object, what: str) -> str | None:
    return None if value is None else name(value, what)


def items(values: object, what: str, limit: int = MAX_ITEMS) -> list[Any]:
    """A list of at most `limit` items. A lone string counts as a list of one."""
    if isinstance(values, str):
        return [values]
    if not isinstance(values, Iterable) or isinstance(values, bytes | Mapping):
        raise InputError(f"{what} must be a string or a list, not {type(values).__name__}.")
    listed = list(islice(values, limit + 1))
    if len(listed) > limit:
        raise InputError(f"{what} has more than {limit:,} items, the limit for one call. Split it.")
    return listed


def names(values: object, what: str) -> list[str]:
    return [name(value, f"{what}[{i}]") for i, value in enumerate(items(values, what))]


def texts(values: object) -> list[str]:
    listed = items(values, "texts")
    _check_total(listed, "texts")
    return [memory_text(value, f"texts[{i}]") for i, value in enumerate(listed)]


def messages(values: object, what: str) -> list[Message]:
    if isinstance(values, str):
        return [Message("user", text(values, what))]
    listed = [as_dict(value) for value in items([values] if hasattr(values, "content") else values, what, MAX_MESSAGES)]
    _check_total([value.get("content") for value in listed if isinstance(value, Mapping)], what)
    return [_message(value, f"{what}[{i}]") for i, value in enumerate(listed)]


def _check_total(values: list[Any], what: str) -> None:
    total = sum(len(value) for value in values if isinstance(value, str))
    if total > MAX_CALL_TEXT:
        raise InputError(f"{what} hold {total:,} characters; the limit for one call is {MAX_CALL_TEXT:,}. Split them.")


def _message(value: object, what: str) -> Message:
    if not isinstance(value, Mapping):
        raise InputError(
            f"{what} must be a dict with 'role' and 'content' or a framework's message, not {type(value).__name__}."
        )
    role, content = value.get("role"), value.get("content")
    if role not in ROLES:
        raise InputError(f"{what} has the role {role!r:.60}; use one of {', '.join(ROLES)}.")
    if content is None and role != "user":  # an assistant message that only calls tools
        content = ""
    return Message(
        role=role,
        content=text(content, f"{what}['content']"),
        name=optional_name(value.get("name"), f"{what}['name']"),
        id=optional_name(value.get("id"), f"{what}['id']"),
        at=optional_moment(value.get("at"), f"{what}['at']"),
    )


def moment(value: object, what: str = "at") -> datetime:
    """The given time, or now. A time with no zone is taken as UTC."""
    if value is None:
        return datetime.now(UTC)
    if not isinstance(value, datetime):
        raise InputError(f"{what} must be a datetime, not {type(value).__name__}.")
    if value.year not in YEARS:
        raise InputError(f"{what} must lie in the years {YEARS[0]} to {YEARS[-1]}, not {value.year}.")
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def optional_moment(value: object, what: str) -> datetime | None:
    return None if value is None else moment(value, what)


def optional_count(value: object, what: str, limit: int | None = None) -> int | None:
    return None if value is None else count(value, what, limit)


def count(value: object, what: str, limit: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 0:
        raise InputError(f"{what} must be a whole number, 0 or more, not {value!r:.60}.")
    if limit is not None and value > limit:
        raise InputError(f"{what} is {value:,}; the limit is {limit:,}.")
    return value


def flag(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{what} must be True or False, not {value!r:.60}.")
    return value


def metadata(value: object, what: str = "metadata") -> dict[str, Any]:
    """A private copy, exactly as it will come back from any store."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a dict, not {type(value).__name__}.")
    _check_shape(dict(value), what)
    try:
        encoded = json.dumps(dict(value), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold only JSON values: {error}.") from error
    if (size := len(encoded.encode(errors="surrogatepass"))) > MAX_METADATA_BYTES:
        raise InputError(f"{what} takes {size:,} bytes as JSON; the limit is {MAX_METADATA_BYTES:,}.")
    copy: dict[str, Any] = json.loads(encoded)
    return copy


def _check_shape(value: object, what: str) -> None:
    level, seen = [value], 0
    for _ in range(MAX_METADATA_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return
        seen += sum(map(len, containers))
        if seen > MAX_METADATA_BYTES:
            raise InputError(f"{what} is too large; the limit is {MAX_METADATA_BYTES:,} bytes as JSON.")
        if any(not isinstance(key, str) for item in containers if isinstance(item, dict) for key in item):
            raise InputError(f"{what} must have strings for keys.")
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise InputError(f"{what} is nested more than {MAX_METADATA_DEPTH} levels deep; flatten it.")
