"""Read LangChain's and LlamaIndex's message objects by their attributes, so that neither has to be imported."""

from collections.abc import Mapping
from typing import Any

_ROLE_OF = {"human": "user", "ai": "assistant", "chatbot": "assistant", "model": "assistant"}


def as_dict(message: Any) -> Any:
    """A list of parts becomes their text. Anything that is no message is returned as it is, for the caller to check."""
    if isinstance(message, Mapping) and isinstance(parts := message.get("content"), list) and all(map(_is_part, parts)):
        return {**message, "content": _text(parts)}
    if isinstance(message, Mapping) or not hasattr(message, "content"):
        return message
    extras = getattr(message, "additional_kwargs", {})
    named = getattr(message, "role", None) or getattr(message, "type", "")
    role = str(getattr(named, "value", named)).removesuffix("MessageChunk").lower()
    is_a_summary = "lc_source" in extras  # which a middleware wrote, and is no one's word
    return {
        "role": "system" if is_a_summary else _ROLE_OF.get(role, role),
        "content": _text(message.content),
        "name": getattr(message, "name", None) or extras.get("name") or None,
        "id": getattr(message, "id", None) or None,
    }


def _text(content: Any) -> Any:
    if not isinstance(content, list):
        return content or ""
    return "\n".join(part if isinstance(part, str) else part["text"] for part in content if _is_text(part))


def _is_part(part: Any) -> bool:
    return isinstance(part, Mapping) and "type" in part and (not _is_text(part) or isinstance(part.get("text"), str))


def _is_text(part: Any) -> bool:
    return isinstance(part, str) or (
        isinstance(part, Mapping) and part.get("type") in ("text", "input_text", "output_text")
    )
