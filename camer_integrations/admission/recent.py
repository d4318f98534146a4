"""What a speaker's last messages told: what "that" points at, and what a correction corrects."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from camer_integrations.admission.call import Call, IncomingMessage
from camer_integrations.admission.statements import RecentFact
from camer_integrations.common.messages import Message
from camer_integrations.state.columns import label
from camer_integrations.state.entries import Entry, scope_of
from camer_integrations.state.index import Index

SAME_CONVERSATION = timedelta(minutes=30)
_NEWEST, _MAX_CHARACTERS = 20, 20_000


def with_last_message(messages: list[IncomingMessage], call: Call, index: Index) -> list[IncomingMessage]:
    """A caller that gives no context still has the user's last message, as far as it was kept."""
    if call.context or not messages or not messages[0].digests:
        return messages
    first, *rest = messages
    kept = [
        entry.text
        for entry in map(index.entry, _last_said(index))
        if (entry.speaker, entry.session_id) == (first.speaker, call.session_id) and _is_in_reach(entry, call)
        if timedelta(0) <= (first.message.at or call.at) - entry.said < SAME_CONVERSATION
    ]
    last = Message(first.message.role, " ".join(kept), first.message.name)
    return [replace(first, last_kept=last), *rest] if kept else messages


def find_recent_facts(messages: Sequence[IncomingMessage], call: Call, index: Index) -> dict[Message, list[RecentFact]]:
    """The memories that came of each earlier message. One is known by its message's id, or by its words."""
    earlier = dict.fromkeys(message for incoming in messages for message in incoming.own_earlier[-2:])
    if not earlier:
        return {}
    newest = [*index.admitted_slots()[-_NEWEST:].tolist(), *_last_said(index)]
    told = {}
    for message in earlier:
        content = _plain(message.content[-_MAX_CHARACTERS:])
        slots = [slot for slot in newest if _is_from(index.entry(slot), content)]
        slots += index.slots_with_label(label("source", message.id)).tolist() if message.id else []
        told[message] = [
            RecentFact(entry.id, entry.full_text, entry.kind == "health")
            for slot in sorted(set(slots))
            if index.column("alive")[slot] and _is_in_reach(entry := index.entry(slot), call)
            if entry.speaker == message.name
        ]
    return told


def _is_from(entry: Entry, content: str) -> bool:
    """Its text is in the message, or that of a repeat which was merged into it."""
    texts = (_plain(text[:1000]) for text in (entry.text, *(version["text"] for version in entry.history[-1:])))
    return any(text and text in content and (" " in text or text == content or entry.needs_context) for text in texts)


def _plain(text: str) -> str:
    return " ".join(text.lower().split()).rstrip(".!")


def _last_said(index: Index) -> list[int]:
    return [index.slot_of[memory_id] for memory_id in index.state.last_said if memory_id in index.slot_of]


def _is_in_reach(entry: Entry, call: Call) -> bool:
    if entry.archived or entry.hidden_at or entry.expiry <= time.time():
        return False
    return entry.scope == scope_of(call.metadata, [m.id for m in call.messages[:100]])
