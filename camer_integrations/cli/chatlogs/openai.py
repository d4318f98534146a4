"""OpenAI-style messages: {"role": ..., "content": ...}."""

from collections import defaultdict

from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.formats import READABLE
from camer_integrations.cli.chatlogs.frameworks import as_openai

_CONVERSATION_KEYS = ("conversation_id", "session_id", "thread_id", "chat_id")
_TOOL_ITEMS = ("_call", "_call_output", "reasoning")  # the Responses API lists these among messages, with no role


def conversation(record: Fields) -> Conversation:
    messages = list(filter(None, map(_message, record.messages("messages"))))
    return Conversation(record.name(*_CONVERSATION_KEYS, "id"), record.time(), messages, record.time_of_change())


class LooseMessages:
    """Collects messages that are not nested in a conversation, and groups them by their conversation id, if any."""

    def __init__(self) -> None:
        self._groups: dict[str | None, list[Message]] = defaultdict(list)

    def add(self, record: Fields) -> None:
        self._groups[record.name(*_CONVERSATION_KEYS)] += filter(None, [_message(record)])

    def conversations(self) -> list[Conversation]:
        return [Conversation(id, None, messages) for id, messages in self._groups.items()]


def is_item(record: Fields) -> bool:
    """Return whether the record is a message, or a tool or reasoning item of the Responses API."""
    return "role" in as_openai(record) or _is_tool_item(record)


def _is_tool_item(record: Fields) -> bool:
    return "role" not in record and (record.name("type") or "").endswith(_TOOL_ITEMS)


def _message(record: Fields) -> Message | None:
    record = as_openai(record)
    if _is_tool_item(record) or not (role := record.role("role")):
        return None
    if role == "user" and "content" not in record:
        raise record.fault(f"it has no 'content'. {READABLE}")
    id, name = record.name("id", "message_id"), record.name("name")
    return Message(role, record.text("content"), id, record.time(), name, record.time_of_change())
