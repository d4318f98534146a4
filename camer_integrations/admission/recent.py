"""Find the memories from a speaker's last messages, which a "forget that" or a correction may refer to."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from camer_integrations.admission.call import Call, IncomingMessage
from camer_integrations.admission.statements import RecentFact
from camer_integrations.common.messages import Message
from camer_integrations.state.columns import index_key
from camer_integrations.state.entries import Entry, partition_of
from camer_integrations.state.index import Index

SAME_CONVERSATION = timedelta(minutes=30)
"""Two messages of a session belong to one conversation if they are less than this far apart."""
# How many of the newest memories are searched for in a message, and how much of the message's end is searched.
_NEWEST, _MAX_CHARACTERS = 20, 20_000


def with_last_message(messages: list[IncomingMessage], call: Call, index: Index) -> list[IncomingMessage]:
    """If the call has no context, rebuild the speaker's last message from the memories that it produced."""
    if call.context or not messages or not messages[0].digests:
        return messages
    first, *rest = messages
    kept = [
        entry.text
        for entry in map(index.entry, _last_message_slots(index))
        if (entry.speaker, entry.session_id) == (first.speaker, call.session_id) and _is_visible_to_call(entry, call)
        if timedelta(0) <= (first.message.at or call.at) - entry.said < SAME_CONVERSATION
    ]
    last = Message(first.message.role, " ".join(kept), first.message.name)
    return [replace(first, last_kept=last), *rest] if kept else messages


def find_recent_facts(messages: Sequence[IncomingMessage], call: Call, index: Index) -> dict[Message, list[RecentFact]]:
    """The memories that each of a speaker's last two messages produced, found by the message's id or its words."""
    earlier = dict.fromkeys(message for incoming in messages for message in incoming.earlier_by_speaker[-2:])
    if not earlier:
        return {}
    newest = [*index.admitted_slots()[-_NEWEST:].tolist(), *_last_message_slots(index)]
    facts = {}
    for message in earlier:
        content = _normalise(message.content[-_MAX_CHARACTERS:])
        slots = [slot for slot in newest if _came_from(index.entry(slot), content)]
        slots += index.slots_with_key(index_key("source", message.id)).tolist() if message.id else []
        facts[message] = [
            RecentFact(entry.id, entry.full_text, entry.kind == "health")
            for slot in sorted(set(slots))
            if index.column("alive")[slot] and _is_visible_to_call(entry := index.entry(slot), call)
            if entry.speaker == IncomingMessage(message).speaker
        ]
    return facts


def _came_from(entry: Entry, content: str) -> bool:
    """Whether the message contains the memory's text, or that of the last version in its history.

    A one-word text could match by chance, so it must be the whole message, or an answer that needs its context.
    """
    texts = (_normalise(text[:1000]) for text in (entry.text, *(version["text"] for version in entry.history[-1:])))
    return any(text and text in content and (" " in text or text == content or entry.needs_context) for text in texts)


def _normalise(text: str) -> str:
    return " ".join(text.lower().split()).rstrip(".!")


def _last_message_slots(index: Index) -> list[int]:
    """The index slots (row numbers) of the memories that the user's last message produced."""
    return [index.slot_of[memory_id] for memory_id in index.state.last_said if memory_id in index.slot_of]


def _is_visible_to_call(entry: Entry, call: Call) -> bool:
    """Whether the memory is visible, unexpired, and in the call's partition, such as its project."""
    if entry.archived or entry.hidden_at or entry.expiry <= time.time():
        return False
    return entry.partition == partition_of(call.metadata, [m.id for m in call.messages[:100]])
