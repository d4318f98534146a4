"""A chat message, from a dict or from LangChain's or LlamaIndex's objects.

The objects are read by their attributes, so that neither framework has to be imported.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from camer_integrations.common import validation
from camer_integrations.errors import InputError

Messages = str | Iterable[Mapping[str, Any] | object]
"""A text, or a list of dicts with `role` and `content`, or of LangChain's or LlamaIndex's messages."""

ROLES = ("user", "assistant", "system", "developer", "tool", "function")
_ROLE_ALIASES = {"human": "user", "ai": "assistant", "chatbot": "assistant", "model": "assistant"}


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str
    name: str | None = None
    id: str | None = None
    at: datetime | None = None

    @property
    def is_spoken(self) -> bool:
        """True for words of a user or the assistant, as opposed to a system prompt or a tool's output."""
        return self.role in ("user", "assistant") and bool(self.content.strip())


def checked_messages(values: object, what: str) -> list[Message]:
    """Check a text, a message or a list of messages. `what` names the argument in an error."""
    if isinstance(values, str):
        return [Message("user", validation.text(values, what))]
    listed = [
        as_dict(value)
        for value in validation.items([values] if hasattr(values, "content") else values, what, validation.MAX_MESSAGES)
    ]
    validation.check_total_length([value.get("content") for value in listed if isinstance(value, Mapping)], what)
    return [_check_message(value, f"{what}[{i}]") for i, value in enumerate(listed)]


def _check_message(value: object, what: str) -> Message:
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
        content=validation.text(content, f"{what}['content']"),
        name=validation.optional_name(value.get("name"), f"{what}['name']"),
        id=validation.optional_name(value.get("id"), f"{what}['id']"),
        at=validation.optional_moment(value.get("at"), f"{what}['at']"),
    )


def as_dict(message: Any) -> Any:
    """Convert a framework's message to a dict, and content that is a list of parts to its text.

    Anything that is not a message is returned unchanged, for the caller to check.
    """
    if isinstance(message, Mapping) and isinstance(parts := message.get("content"), list) and all(map(_is_part, parts)):
        return {**message, "content": _join_text_parts(parts)}
    if isinstance(message, Mapping) or not hasattr(message, "content"):
        return message
    extras = getattr(message, "additional_kwargs", {})
    role_or_type = getattr(message, "role", None) or getattr(message, "type", "")
    role = str(getattr(role_or_type, "value", role_or_type)).removesuffix("MessageChunk").lower()
    # LangChain's middleware marks its summaries with "lc_source". They must not be taken for the user's words.
    is_a_summary = "lc_source" in extras
    return {
        "role": "system" if is_a_summary else _ROLE_ALIASES.get(role, role),
        "content": _join_text_parts(message.content),
        "name": getattr(message, "name", None) or extras.get("name") or None,
        "id": getattr(message, "id", None) or None,
    }


def _join_text_parts(content: Any) -> Any:
    if not isinstance(content, list):
        return content or ""
    return "\n".join(part if isinstance(part, str) else part["text"] for part in content if _is_text(part))


def _is_part(part: Any) -> bool:
    return isinstance(part, Mapping) and "type" in part and (not _is_text(part) or isinstance(part.get("text"), str))


def _is_text(part: Any) -> bool:
    return isinstance(part, str) or (
        isinstance(part, Mapping) and part.get("type") in ("text", "input_text", "output_text")
    )
