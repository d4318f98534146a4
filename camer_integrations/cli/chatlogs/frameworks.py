"""Messages as LangChain, LlamaIndex and ShareGPT files save them, put into OpenAI's shape."""

from typing import Any

from camer_integrations.cli.chatlogs.fields import Fields

_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "function")
_SHAREGPT_ROLES = {
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bing": "assistant",
    "bard": "assistant",
} | dict.fromkeys(("observation", "function_call"), "tool")


def as_openai(record: Fields) -> Fields:
    if "lc" in record and "kwargs" in record:  # as LangChain's dumps() writes it
        role = str((record.items("id") or [""])[-1]).lower().removesuffix("chunk").removesuffix("message")
        return as_openai(record.inner(record.get("kwargs") or {}).with_values(type=role))
    if "role" not in record and (record.name("type") or "").lower() in _LANGCHAIN_TYPES:
        # LangChain's messages_to_dict() puts the fields under "data", and model_dump() does not.
        body = record.inner(record.get("data")) if "data" in record else record
        is_a_summary = "lc_source" in body.inner(body.get("additional_kwargs") or {})
        return body.with_values(role="system" if is_a_summary else record.name("type"))
    if "role" not in record and "from" in record:  # ShareGPT
        speaker = (record.name("from") or "").lower()
        content = {"content": record.get("value") or ""} if "value" in record else {}
        return record.with_values(role=_SHAREGPT_ROLES.get(speaker, speaker), **content)
    if "blocks" in record and "content" not in record:  # LlamaIndex
        return record.with_values(content=record.get("blocks"))
    return record


def chats_in_store(record: Fields) -> list[tuple[str, Any]]:
    """LlamaIndex's `SimpleChatStore` has a list of messages under each key."""
    if "chat_store" in record:
        return chats_in_store(record.inner(record.get("chat_store")))
    if not isinstance(chats := record.get("store") or {}, dict):
        raise record.fault("'store' must be a JSON object.")
    return [(f"{record.place}, chat {key!r:.60}", {"id": key, "messages": chat}) for key, chat in chats.items()]
