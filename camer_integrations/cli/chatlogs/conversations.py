"""What every format is read into, and the ids and times that a log may lack."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime

# A UUID or a long random run. An id such as "1" or "chat_0002" may well recur in another conversation or file.
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{20}", re.IGNORECASE)
_UNDATED = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str
    id: str | None
    at: datetime | None
    name: str | None = None
    changed_at: datetime | None = None
    """Stands in for `at`. It is no part of the message's id, since it moves."""


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str | None
    at: datetime | None
    messages: list[Message]
    changed_at: datetime | None = None
    """Dates the conversation if nothing else does."""
    user_id: str | None = None


def completed(conversations: list[Conversation]) -> list[Conversation]:
    """Oldest first, with ids that are the same in a re-saved or grown copy of the log."""
    occurrences: Counter[str] = Counter()
    done = [_completed(conversation, occurrences) for conversation in conversations]
    return sorted(done, key=lambda conversation: conversation.at or _UNDATED)


def _completed(conversation: Conversation, occurrences: Counter[str]) -> Conversation:
    own_id = _unique(conversation.id)
    times = (message.at or message.changed_at for message in conversation.messages)
    start = conversation.at or next(filter(None, times), conversation.changed_at)
    messages: list[Message] = []
    for message in conversation.messages:
        if message.content or message.role == "user":
            before = messages[-1] if messages else None
            id = _unique(message.id) or _made_id(own_id, before, message, occurrences)
            at = message.at or message.changed_at or (before.at if before else start)
            messages.append(replace(message, id=id, at=at))
    # A request to forget reaches its whole session. So with no sure id, only the very same messages share one.
    name = own_id or [conversation.id, [message.id for message in messages]]
    return Conversation(f"import-{_digest(name)}", start, messages)


def _made_id(conversation_id: str | None, before: Message | None, message: Message, occurrences: Counter[str]) -> str:
    second = message.at and int(message.at.timestamp())
    key = _digest([conversation_id, before and before.content, message.name, message.content, second])
    if message.at is None:  # only its place can tell the same words said again from a copy
        occurrences[key] += 1
    return f"import-{_digest([key, occurrences[key]])}"


def _unique(id: str | None) -> str | None:
    return id if id and _RANDOM_ID.search(id) else None


def _digest(value: object) -> str:
    """Stores remember these: a change here would make every log that was imported look new."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
