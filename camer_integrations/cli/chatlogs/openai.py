"""OpenAI-style messages: {"role": ..., "content": ...}."""

from collections import defaultdict

from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.frameworks import as_openai

_CONVERSATION_KEYS = ("conversation_id", "session_id", "thread_id", "chat_id")
_TOOL_ITEMS = ("_call", "_call_output", "reasoning")  # the Responses API lists these among messages, with no role


def conversation(record: Fields) -> Conversation:
    return Conversation(record.name(*_CONVERSATION_KEYS, "id"), record.time(), _messages(record.messages("messages")))


def grouped(records: list[Fields]) -> list[Conversation]:
    """Messages that stand alone make one conversation, unless they name theirs."""
    groups: dict[str | None, list[Fields]] = defaultdict(list)
    for record in records:
        groups[record.name(*_CONVERSATION_KEYS)].append(record)
    return [Conversation(id, None, _messages(group)) for id, group in groups.items()]


def _messages(records: list[Fields]) -> list[Message]:
    return [message for record in records if (message := _message(as_openai(record)))]


def _message(record: Fields) -> Message | None:
    is_tool_item = "role" not in record and (record.name("type") or "").endswith(_TOOL_ITEMS)
    if is_tool_item or not (role := record.role("role")):
        return None
    if role == "user" and "content" not in record:
        raise record.fault("it has no 'content'.")
    return Message(role, record.text("content"), record.name("id", "message_id"), record.time(), record.name("name"))
