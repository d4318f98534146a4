"""Check single values that callers pass in, before anything is changed. docs/api.md lists the limits."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Any

import msgspec

from camer_integrations.errors import InputError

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

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")  # PostgreSQL refuses NUL, and UTF-8 has no lone surrogates

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


def checked(value: Any, annotation: Any, what: str) -> Any:
    """The value, if it has the type and the bounds of the annotation. `what` names it in the error."""
    try:
        msgspec.convert(float(value) if isinstance(value, float) else value, annotation)  # float() is for NumPy's
    except msgspec.ValidationError as error:
        raise InputError(f"{what} cannot be {value!r:.60}. {error}.") from error
    return value


def one_of(value: Any, choices: tuple[str, ...], what: str) -> str:
    if value not in choices:
        raise InputError(f"{what} must be one of {', '.join(map(repr, choices))}, not {value!r:.60}.")
    return str(value)


def text(value: object, what: str) -> str:
    """Check a text, and replace the characters that no store can keep with U+FFFD."""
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
    """Check an identifier. Unlike a text it is never repaired, since two different ids could then become the same."""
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
    check_total_length(listed, "texts")
    return [memory_text(value, f"texts[{i}]") for i, value in enumerate(listed)]


def check_total_length(values: list[Any], what: str) -> None:
    total = sum(len(value) for value in values if isinstance(value, str))
    if total > MAX_CALL_TEXT:
        raise InputError(f"{what} hold {total:,} characters; the limit for one call is {MAX_CALL_TEXT:,}. Split them.")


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


def count(value: object, what: str, limit: int | None = None) -> int:
    return int(checked(value, Annotated[int, msgspec.Meta(ge=0, le=limit)], what))


def optional_count(value: object, what: str, limit: int | None = None) -> int | None:
    return None if value is None else count(value, what, limit)


def flag(value: object, what: str) -> bool:
    return bool(checked(value, bool, what))


def metadata(value: object, what: str = "metadata") -> dict[str, Any]:
    """Check metadata, and return a copy that is exactly as a store will return it: tuples become lists, for example."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a dict, not {type(value).__name__}.")
    _check_nesting(dict(value), what)
    try:
        encoded = json.dumps(dict(value), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold only JSON values: {error}.") from error
    if (size := len(encoded.encode(errors="surrogatepass"))) > MAX_METADATA_BYTES:
        raise InputError(f"{what} takes {size:,} bytes as JSON; the limit is {MAX_METADATA_BYTES:,}.")
    copy: dict[str, Any] = json.loads(encoded)
    return copy


def _check_nesting(value: object, what: str) -> None:
    """Check depth, size and keys level by level, before `json.dumps` could recurse too far or turn keys to strings."""
    level, item_count = [value], 0
    for _ in range(MAX_METADATA_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return
        item_count += sum(map(len, containers))
        if item_count > MAX_METADATA_BYTES:
            raise InputError(f"{what} is too large; the limit is {MAX_METADATA_BYTES:,} bytes as JSON.")
        if any(not isinstance(key, str) for item in containers if isinstance(item, dict) for key in item):
            raise InputError(f"{what} must have strings for keys.")
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise InputError(f"{what} is nested more than {MAX_METADATA_DEPTH} levels deep; flatten it.")
