"""Recognise a message that was given before, by a salted digest."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from camer_integrations.inputs import Message

Key = list[str | None]

_RECENT = 6


@dataclass(frozen=True, eq=False)
class Turn:
    """A message that may be admitted, in its place in the conversation."""

    message: Message
    earlier: Sequence[Message]
    """The last few things said before it, by people or the assistant."""
    digests: Sequence[str]
    """It was seen if the ledger has any of these."""
    to_record: Sequence[str]
    may_be_said_again: bool
    """The newest message, with no id: a digest cannot tell a retry from the user saying the same again."""

    @cached_property
    def among_people(self) -> bool:
        """True in a conversation between people, as opposed to one with an assistant."""
        return any(other.role == "user" and other.name not in (None, self.message.name) for other in self.earlier)


def turns_of(
    messages: list[Message], context: list[Message], roles: Sequence[str], session_id: str | None, salts: Sequence[str]
) -> list[Turn]:
    spoken = [
        [m for m in group if m.role in ("user", "assistant") and m.content.strip()] for group in (context, messages)
    ]
    conversation = spoken[0] + spoken[1]
    places = [i for i in range(len(spoken[0]), len(conversation)) if conversation[i].role in roles]
    turns = []
    for place in places:
        message, earlier = conversation[place], conversation[max(place - _RECENT, 0) : place]
        is_newest = place == places[-1]
        sought, recorded = _keys(message, earlier[-1].content if earlier else None, session_id, is_newest)
        digests = [_digest(salt, key) for key in sought for salt in salts]
        to_record = [_digest(salts[0], key) for key in recorded]
        turns.append(Turn(message, earlier, digests, to_record, may_be_said_again=is_newest and message.id is None))
    return turns


def _keys(message: Message, before: str | None, session_id: str | None, is_newest: bool) -> tuple[list[Key], list[Key]]:
    """What to look for in the ledger, and what to record in it."""
    if message.id is not None:
        return [[message.id, message.content]], [[message.id, message.content]]
    in_place, alone = ([session_id, text, message.name, message.content] for text in (before, None))
    anywhere = [session_id, message.name, message.content]
    # A message of a resent history may first have come alone, or may since have lost the one before it.
    sought = [in_place] if is_newest else [in_place, anywhere if before is None else alone]
    return sought, [in_place] if before is None else [in_place, anywhere]


def _digest(salt: str, key: Key) -> str:
    return hashlib.sha256(json.dumps([salt, *key]).encode()).hexdigest()[:32]
