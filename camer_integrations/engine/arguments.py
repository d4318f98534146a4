"""Check the verbs' arguments, and gather them into the values that the packages take."""

from typing import Any

from camer_integrations.admission.call import Call
from camer_integrations.common import validation
from camer_integrations.common.messages import checked_messages
from camer_integrations.errors import InputError
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.retrieval.request import SearchRequest
from camer_integrations.state import old_formats
from camer_integrations.state.listing import Selection
from camer_integrations.state.where import conditions

MAX_SCOPES = 32
# Kinds that only the paper preset gives.
_PAPER_KINDS = ("identity", "passing", "unknown")


def call(
    messages: object, context: object, session_id: object, at: object, metadata: object, expires_at: object
) -> Call:
    """The checked arguments of `remember`. With no `at`, it takes the messages' latest time, or else now."""
    said = checked_messages(messages, "messages")
    return Call(
        messages=said,
        context=checked_messages(context or (), "context"),
        at=validation.moment(max((m.at for m in said if m.at), default=None) if at is None else at),
        session_id=validation.optional_name(session_id, "session_id"),
        metadata=validation.metadata(metadata),
        expires_at=validation.optional_moment(expires_at, "expires_at"),
    )


def request(
    query: object,
    user_id: object,
    k: object,
    max_tokens: object,
    context: object,
    shared: object,
    where: object,
    exclude_sources: object,
    at: object,
) -> SearchRequest:
    return SearchRequest(
        text=validation.text(query, "query"),
        context=checked_messages(context or (), "context"),
        user_id=validation.name(user_id, "user_id"),
        shared=scopes(shared),
        k=validation.optional_count(k, "k", validation.MAX_K),
        max_tokens=validation.optional_count(max_tokens, "max_tokens"),
        where=conditions(where),
        exclude_sources=validation.names(exclude_sources or (), "exclude_sources"),
        at=validation.moment(at),
    )


def scopes(shared: object) -> list[str]:
    return validation.names(validation.items(() if shared is None else shared, "shared", MAX_SCOPES), "shared")


def selection(
    where: object, kind: object, since: object, until: object, archived: object, current: object, hidden: object
) -> Selection:
    return Selection(
        where=conditions(where),
        kind=_one_of(kind, (*KEPT_KINDS, "archive", *_PAPER_KINDS, *old_formats.KINDS)),
        since=validation.optional_moment(since, "since"),
        until=validation.optional_moment(until, "until"),
        archived=validation.flag(archived, "archived"),
        current=validation.flag(current, "current"),
        hidden=validation.flag(hidden, "hidden"),
    )


def kept_kind(kind: object) -> str | None:
    return _one_of(kind, KEPT_KINDS)


def _one_of(kind: object, kinds: tuple[str, ...]) -> str | None:
    return None if kind is None else validation.one_of(kind, kinds, "kind")


def keys(values: object, text_count: int) -> list[str] | None:
    listed = None if values is None else validation.names(values, "keys")
    if listed is not None and len(listed) != text_count:
        raise InputError(f"keys has {len(listed):,} items and texts has {text_count:,}; give one key for each text.")
    return listed


def expiry(expires_at: object) -> str | None:
    return None if expires_at is None else validation.moment(expires_at, "expires_at").isoformat()


def changes(pinned: object, metadata: object, expires_at: object, kind: object, outdated_by: object) -> dict[str, Any]:
    """The fields of a memory that `update` was given."""
    given: dict[str, Any] = {} if pinned is None else {"pinned": validation.flag(pinned, "pinned")}
    if metadata is not None:
        given["metadata"] = validation.metadata(metadata) or None
    if expires_at is not None:
        given["expires_at"] = None if expires_at is False else expiry(expires_at)
    if kind is not None:
        given["kind"] = kept_kind(kind)
    if outdated_by is not None:
        given["outdated_by"] = None if outdated_by is False else validation.name(outdated_by, "outdated_by")
        given["maybe_outdated_by"] = None
    return given
