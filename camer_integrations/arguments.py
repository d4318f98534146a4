"""Check the verbs' arguments, and gather them into the values that the packages take."""

from typing import Any

from camer_integrations import inputs
from camer_integrations.admission.call import Call
from camer_integrations.errors import InputError
from camer_integrations.models.labels import KEPT_KINDS
from camer_integrations.retrieval.request import Request
from camer_integrations.state.listing import Selection
from camer_integrations.state.where import conditions

MAX_SCOPES = 32
_OTHER_KINDS = ("archive", "identity", "passing", "unknown", "answer")  # with the paper preset's, and format 1's


def call(
    messages: object, context: object, session_id: object, at: object, metadata: object, expires_at: object
) -> Call:
    said = inputs.messages(messages, "messages")
    return Call(
        messages=said,
        context=inputs.messages(context or (), "context"),
        at=inputs.moment(max((m.at for m in said if m.at), default=None) if at is None else at),
        session_id=inputs.optional_name(session_id, "session_id"),
        metadata=inputs.metadata(metadata),
        expires_at=inputs.optional_moment(expires_at, "expires_at"),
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
) -> Request:
    return Request(
        text=inputs.text(query, "query"),
        context=inputs.messages(context or (), "context"),
        user_id=inputs.name(user_id, "user_id"),
        shared=scopes(shared),
        k=inputs.optional_count(k, "k", inputs.MAX_K),
        max_tokens=inputs.optional_count(max_tokens, "max_tokens"),
        where=conditions(where),
        exclude_sources=inputs.names(exclude_sources or (), "exclude_sources"),
        at=inputs.moment(at),
    )


def scopes(shared: object) -> list[str]:
    return inputs.names(inputs.items(() if shared is None else shared, "shared", MAX_SCOPES), "shared")


def selection(
    where: object, kind: object, since: object, until: object, archived: object, current: object, hidden: object
) -> Selection:
    return Selection(
        where=conditions(where),
        kind=_one_of(kind, (*KEPT_KINDS, *_OTHER_KINDS)),
        since=inputs.optional_moment(since, "since"),
        until=inputs.optional_moment(until, "until"),
        archived=inputs.flag(archived, "archived"),
        current=inputs.flag(current, "current"),
        hidden=inputs.flag(hidden, "hidden"),
    )


def kept_kind(kind: object) -> str | None:
    return _one_of(kind, KEPT_KINDS)


def _one_of(kind: object, kinds: tuple[str, ...]) -> str | None:
    if kind is not None and kind not in kinds:
        raise InputError(f"kind must be one of {', '.join(kinds)}, not {kind!r:.60}.")
    return None if kind is None else str(kind)


def keys(values: object, text_count: int) -> list[str] | None:
    listed = None if values is None else inputs.names(values, "keys")
    if listed is not None and len(listed) != text_count:
        raise InputError(f"keys has {len(listed):,} items and texts has {text_count:,}; give one key for each text.")
    return listed


def expiry(expires_at: object) -> str | None:
    return None if expires_at is None else inputs.moment(expires_at, "expires_at").isoformat()


def changes(pinned: object, metadata: object, expires_at: object, kind: object, outdated_by: object) -> dict[str, Any]:
    """The fields of a memory that `update` was given."""
    given: dict[str, Any] = {} if pinned is None else {"pinned": inputs.flag(pinned, "pinned")}
    if metadata is not None:
        given["metadata"] = inputs.metadata(metadata) or None
    if expires_at is not None:
        given["expires_at"] = None if expires_at is False else expiry(expires_at)
    if kind is not None:
        given["kind"] = kept_kind(kind)
    if outdated_by is not None:
        given["outdated_by"] = None if outdated_by is False else inputs.name(outdated_by, "outdated_by")
        given["maybe_outdated_by"] = None
    return given
