"""Read files in any of the known formats into validated conversations, memories and notes."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from camer_integrations import InputError
from camer_integrations.cli.chatlogs import (
    ai_studio,
    chatgpt,
    claude,
    claude_code,
    codex,
    frameworks,
    mem0,
    notes,
    open_webui,
    openai,
)
from camer_integrations.cli.chatlogs.conversations import Conversation, Message, completed
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.formats import READABLE
from camer_integrations.cli.chatlogs.owners import of_user
from camer_integrations.cli.chatlogs.sources import Source, read_sources
from camer_integrations.cli.chatlogs.times import DATE_ORDERS
from camer_integrations.cli.files import json_values

__all__ = ["DATE_ORDERS", "Conversation", "Log", "Message", "read_log", "read_sources"]

# The reader for each format, by the key that identifies a conversation in that format.
_READERS = {
    "mapping": chatgpt.conversation,
    "chat_messages": claude.conversation,
    "chunkedPrompt": ai_studio.conversation,
    "messages": openai.conversation,
}
# Recognises JSON in a .md or .txt file. An opening bracket is not enough, since notes may start with one too:
# "[[Ana]]", "[ ] Call".
_OPENS_AN_OBJECT = re.compile(r'[\s\ufeff\[]*\{\s*["}]')
_MAY_BE_JSON = re.compile(r"[\s\ufeff]*(?:[\[{]|\Z)")

Item = Conversation | mem0.Memory | mem0.Page | notes.Notes | None
"""None stands for a conversation that its owner marked as not to be remembered."""


class Log(NamedTuple):
    conversations: list[Conversation]
    """Oldest first."""
    memories: list[mem0.Memory]
    notes: list[notes.Notes]
    withheld: int
    """How many conversations were left out because they are marked as not to be remembered."""
    of_other_users: int
    """How many conversations and memories were left out because they belong to other users."""
    warning: str | None


def read_log(sources: Iterable[Source], user_id: str, date_order: str | None) -> Log:
    found: list[Item] = []
    names = []
    for source in sources:
        found += _read_source(source, date_order)
        names.append(source.name)
    if not found:
        others = " (nor do the other files)" if len(names) > 1 else ""
        raise InputError(f"{names[0]} holds no messages{others}. {READABLE}")
    conversations = [item for item in found if isinstance(item, Conversation)]
    memories = [item for item in found if isinstance(item, mem0.Memory)]
    with_owner = [conversation for conversation in conversations if conversation.user_id]
    own_conversations = [conversation for conversation in conversations if not conversation.user_id] + of_user(
        with_owner, user_id
    )
    own_memories = of_user(memories, user_id)
    return Log(
        conversations=completed(own_conversations),
        memories=own_memories,
        notes=[item for item in found if isinstance(item, notes.Notes)],
        withheld=found.count(None),
        of_other_users=len(conversations) + len(memories) - len(own_conversations) - len(own_memories),
        warning=mem0.warning_if_partial([item for item in found if isinstance(item, mem0.Page)], memories),
    )


def _read_source(source: Source, date_order: str | None) -> Iterable[Item]:
    if source.name.lower().endswith(notes.SUFFIXES) and not _OPENS_AN_OBJECT.match(source.text):
        return [notes.read(source)]
    if not _MAY_BE_JSON.match(source.text):
        raise InputError(f"{source.name} is not JSON. {READABLE}")
    values = json_values(source.text, source.name)
    if len(first := list(islice(values, 2))) == 1:
        return _read_items([(source.name, first[0][1])], date_order)
    return _read_items(((f"{source.name}, line {line}", value) for line, value in chain(first, values)), date_order)


def _read_items(located_values: Iterable[tuple[str, Any]], date_order: str | None) -> Iterator[Item]:
    """Yield the items in a series of JSON values, each given with its location for error messages.

    A value may be a conversation, a memory, a nested list, or a single message that belongs with the other messages.
    Each is checked as it is read, so a file of the wrong kind is refused at its first value.
    """
    loose, remaining = openai.LooseMessages(), iter(located_values)
    for number, (place, value) in enumerate(remaining):
        if isinstance(value, list):
            yield from _read_items(((f"{place}, item {n}", item) for n, item in enumerate(value, 1)), date_order)
            continue
        record = Fields(value, place, date_order)
        if (items := _read_complete_record(record, date_order)) is not None:
            yield from items
        elif number == 0 and (codex.starts_with(record) or claude_code.starts_with(record)):
            lines = chain([record], (Fields(line, place, date_order) for place, line in remaining))
            yield from (codex if codex.starts_with(record) else claude_code).conversations(lines)
        else:
            loose.add(record)
    yield from loose.conversations()


def _read_complete_record(record: Fields, date_order: str | None) -> Iterable[Item] | None:
    """Read a record that is complete in itself. Return None if it is only one line of a conversation."""
    if record.get("is_do_not_remember"):
        return [None]
    if open_webui.is_chat(record):
        return [open_webui.conversation(record)]
    if reader := next((reader for key, reader in _READERS.items() if key in record), None):
        return [reader(record)]
    if "memory" in record and not ("role" in record and "content" in record):
        return [mem0.memory(record)]
    if key := next((key for key in ("conversations", "results", "memories") if key in record), None):
        if "salts" in record:
            raise record.fault("this is Camer's own export. Use 'camer load'.")
        return chain(mem0.pages(record), _read_items([(record.place, record.items(key))], date_order))
    if "store" in record or "chat_store" in record:
        return _read_items(frameworks.chats_in_store(record), date_order)
    if claude.is_manifest(record):
        raise claude.what_to_download(record)
    return None
