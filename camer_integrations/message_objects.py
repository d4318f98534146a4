"""Read LangChain's and LlamaIndex's message objects by their attributes, so that neither has to be imported."""

from collections.abc import Mapping
from typing import Any

_ROLE_OF = {"human": "user", "ai": "assistant", "chatbot": "assistant", "model": "assistant"}


def as_dict(message: Any) -> Any:
    """Anything that is no such object is returned as it is, for the caller to check."""
    if isinstance(message, Mapping) or not hasattr(message, "content"):
        return message
    extras = getattr(message, "additional_kwargs", {})
    named = getattr(message, "role", None) or getattr(message, "type", "")
    role = str(getattr(named, "value", named)).removesuffix("MessageChunk").lower()
    return {
        "role": "system"
        if "lc_source" in extras
        else _ROLE_OF.get(role, role),  # a middleware's summary is no one's word
        "content": _text(message.content),
        "name": getattr(message, "name", None) or extras.get("name") or None,
        "id": getattr(message, "id", None) or None,
    }


def _text(content: Any) -> Any:
    if not isinstance(content, list):
        return content or ""
    return "\n".join(part if isinstance(part, str) else part["text"] for part in content if _is_text(part))


def _is_text(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, Mapping) and part.get("type") == "text")
