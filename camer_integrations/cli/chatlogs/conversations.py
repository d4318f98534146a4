"""The records that every format is read into, and how the ids and times that a log lacks are filled in."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime

# Matches an id that can be trusted to be unique: a UUID, or a run of 20 letters and digits. An id such as "1" or
# "chat_0002" may well recur in another conversation or file.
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
    """Used when `at` is missing. It is left out of a generated id, since it can change between exports."""


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str | None
    at: datetime | None
    messages: list[Message]
    changed_at: datetime | None = None
    """Used as the conversation's time if neither it nor any of its messages has one."""
    user_id: str | None = None


def completed(conversations: list[Conversation]) -> list[Conversation]:
    """Fill in missing ids and times, and sort the conversations oldest first.

    The messages get the same ids in a re-saved or longer copy of the log, so importing that copy adds no duplicates.
    """
    occurrences: Counter[str] = Counter()
    done = [_fill_in_conversation(conversation, occurrences) for conversation in conversations]
    return sorted(done, key=lambda conversation: conversation.at or _UNDATED)


def _fill_in_conversation(conversation: Conversation, occurrences: Counter[str]) -> Conversation:
    unique_id = _id_if_unique(conversation.id)
    times = (message.at or message.changed_at for message in conversation.messages)
    start = conversation.at or next(filter(None, times), conversation.changed_at)
    messages: list[Message] = []
    for message in conversation.messages:
        if message.content or message.role == "user":
            previous = messages[-1] if messages else None
            id = _id_if_unique(message.id) or _derive_message_id(unique_id, previous, message, occurrences)
            at = message.at or message.changed_at or (previous.at if previous else start)
            messages.append(replace(message, id=id, at=at))
    # The id becomes the session id, and a request to forget can affect any memory of its session. So if the log gives
    # no unique id, two conversations share a session only if they have exactly the same messages.
    name = unique_id or [conversation.id, [message.id for message in messages]]
    return Conversation(f"import-{_digest(name)}", start, messages)


def _derive_message_id(
    conversation_id: str | None, previous: Message | None, message: Message, occurrences: Counter[str]
) -> str:
    """Derive an id for a message from its conversation, speaker, text and time, and the text before it."""
    second = message.at and int(message.at.timestamp())
    key = _digest([conversation_id, previous and previous.content, message.name, message.content, second])
    # Without a time, the same words said twice have the same key. Numbering them keeps the second from being skipped as
    # a copy.
    if message.at is None:
        occurrences[key] += 1
    return f"import-{_digest([key, occurrences[key]])}"


def _id_if_unique(id: str | None) -> str | None:
    return id if id and _RANDOM_ID.search(id) else None


def _digest(value: object) -> str:
    """Hash a value for an id. Stores keep these ids, so a change here would make every imported log look new."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
