"""A chat log's JSON, in any of the known formats, as checked conversations with stable ids."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from camer_integrations import InputError
from camer_integrations.cli.chatlogs import chatgpt, claude, frameworks, mem0, openai
from camer_integrations.cli.chatlogs.conversations import Conversation, Message, completed
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.times import DATE_ORDERS

__all__ = ["DATE_ORDERS", "Conversation", "Message", "read_log"]

_READERS = {"mapping": chatgpt.conversation, "chat_messages": claude.conversation, "messages": openai.conversation}


class Log(NamedTuple):
    conversations: list[Conversation]
    """Oldest first."""
    memories: list[mem0.Memory]
    withheld: int
    """The conversations that their owner marked as not to be remembered."""


def read_log(files: Iterable[tuple[str, list[tuple[int, Any]]]], date_order: str | None) -> Log:
    """From each file's name, and its JSON values with their lines."""
    found: list[Conversation | mem0.Memory | None] = []
    names = []
    for name, values in files:
        placed = [(f"{name}, line {line}" if len(values) > 1 else name, value) for line, value in values]
        found += _contents(placed, date_order)
        names.append(name)
    if not found:
        raise InputError(f"{' and '.join(names)} holds no messages.")
    conversations = completed([item for item in found if isinstance(item, Conversation)])
    return Log(conversations, [item for item in found if isinstance(item, mem0.Memory)], found.count(None))


def _contents(placed: list[tuple[str, Any]], date_order: str | None) -> Iterator[Conversation | mem0.Memory | None]:
    """Of a list whose items are conversations, memories, lists, or messages that belong together."""
    loose = []
    for place, value in placed:
        if isinstance(value, list):
            yield from _contents([(f"{place}, item {n}", item) for n, item in enumerate(value, 1)], date_order)
            continue
        record = Fields(value, place, date_order)
        if record.get("is_do_not_remember"):
            yield None
        elif reader := next((reader for key, reader in _READERS.items() if key in record), None):
            yield reader(record)
        elif "memory" in record and "role" not in record:
            yield mem0.memory(record)
        elif key := next((key for key in ("conversations", "results", "memories") if key in record), None):
            yield from _contents([(place, record.items(key))], date_order)
        elif "store" in record or "chat_store" in record:
            yield from _contents(frameworks.chats_in_store(record), date_order)
        else:
            loose.append(record)
    yield from openai.grouped(loose)
