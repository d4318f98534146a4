"""mem0's export: memories that were already chosen and worded, so they are stored as they are."""

import hashlib
from datetime import datetime, timedelta
from typing import NamedTuple

from camer_integrations.cli.chatlogs.fields import Fields

_DEFAULT_TOP_K = 20  # how many memories mem0's `get_all` returns by default


class Memory(NamedTuple):
    id: str
    text: str
    at: datetime | None
    user_id: str | None
    expires_at: datetime | None
    is_the_users: bool
    """False for a message that is not the user's. With `infer=False`, mem0 stores the assistant's messages too."""


class Page(NamedTuple):
    """One answer of `get_all`. Only the hosted service gives a total and a link to the next."""

    rows: int
    total: int | None
    has_next: bool


def memory(record: Fields) -> Memory:
    if not (text := record.text("memory")):
        raise record.fault("its 'memory' is empty.")
    return Memory(
        id=record.name("id") or hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24],
        text=text,
        at=record.time_of_change() or record.time(),  # mem0 rewrites a memory in place when the fact changes
        user_id=record.name("user_id"),
        expires_at=_expiry(record),
        is_the_users=record.get("role") is None or record.role("role") == "user",
    )


def _expiry(record: Fields) -> datetime | None:
    """Return when the memory expires. Given a date with no time, mem0 keeps it until the end of that day."""
    value = record.get("expiration_date")
    moment = record.read_time(value)
    is_a_day = moment and not (moment.hour or moment.minute or moment.second) and ":" not in str(value)
    return moment + timedelta(days=1) if moment and is_a_day else moment


def pages(record: Fields) -> list[Page]:
    if not (rows := record.items("results")):
        return []
    total = record.name("count") or ""
    return [Page(len(rows), int(total) if total.isdecimal() else None, bool(record.get("next")))]


def warning_if_partial(pages: list[Page], memories: list[Memory]) -> str | None:
    """Return a warning if the export seems to hold only some of mem0's memories."""
    if not pages or not memories:
        return None
    found, total = len({memory.id for memory in memories}), max(page.total or 0 for page in pages)
    if found < total:
        return f"this is only {found:,} of mem0's {total:,} memories. Save the other pages of get_all too."
    if not total and all(page.has_next for page in pages):
        return "mem0 has a further page of memories. Save the other pages of get_all too."
    if pages == [Page(_DEFAULT_TOP_K, None, False)]:
        return f"mem0's get_all stops at {_DEFAULT_TOP_K} memories by default, so some may be missing. Raise its top_k."
    return None
