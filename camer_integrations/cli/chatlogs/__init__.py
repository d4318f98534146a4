"""A chat log's JSON, in any of the known formats, as checked conversations with stable ids."""

from collections.abc import Iterator
from typing import Any

from camer_integrations import InputError
from camer_integrations.cli.chatlogs import chatgpt, claude, openai
from camer_integrations.cli.chatlogs.conversations import Conversation, Message, completed
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.times import DATE_ORDERS

__all__ = ["DATE_ORDERS", "Conversation", "Message", "read_log"]

_READERS = {"mapping": chatgpt.conversation, "chat_messages": claude.conversation, "messages": openai.conversation}


def read_log(values: list[tuple[int, Any]], name: str, date_order: str | None) -> list[Conversation]:
    """The conversations, oldest first. `values` are the file's JSON values with their lines."""
    placed = [(f"{name}, line {line}" if len(values) > 1 else name, value) for line, value in values]
    conversations = list(_conversations(placed, date_order))
    if not conversations:
        raise InputError(f"{name} holds no messages.")
    return completed(conversations)


def _conversations(placed: list[tuple[str, Any]], date_order: str | None) -> Iterator[Conversation]:
    """Of a list whose items are conversations, lists, or messages that belong together."""
    loose = []
    for place, value in placed:
        if isinstance(value, list):
            yield from _conversations([(f"{place}, item {n}", item) for n, item in enumerate(value, 1)], date_order)
            continue
        record = Fields(value, place, date_order)
        if reader := next((reader for key, reader in _READERS.items() if key in record), None):
            yield reader(record)
        elif "conversations" in record:
            yield from _conversations([(place, record.items("conversations"))], date_order)
        else:
            loose.append(record)
    yield from openai.grouped(loose)
