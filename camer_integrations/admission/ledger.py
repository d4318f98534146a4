"""Place each message in its conversation, and recognise by a salted digest one that was given before."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

from camer_integrations.inputs import Message
from camer_integrations.language.secrets import redact_reply
from camer_integrations.state.entries import Entry
from camer_integrations.state.pending import PendingChanges
from camer_integrations.stores.contract import Seen

Key = list[str | None]
Item = TypeVar("Item")

_RECENT = 6


@dataclass(frozen=True, slots=True)
class Call:
    """The checked arguments of one `remember`."""

    messages: Sequence[Message]
    context: Sequence[Message]
    at: datetime
    session_id: str | None
    metadata: dict[str, Any]
    expires_at: datetime | None = None

    def entry_for(self, incoming: "Incoming") -> Entry:
        """With the fields that all of the message's memories share."""
        message = incoming.message
        return Entry(
            id="",
            text="",
            said_at=(message.at or self.at).isoformat(),
            turn=0,
            speaker=incoming.speaker,
            session_id=self.session_id,
            source_ids=[message.id] if message.id else [],
            metadata=self.metadata or None,
            role="tool" if message.role == "function" else message.role,
            expires_at=self.expires_at.isoformat() if self.expires_at else None,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Incoming:
    """A message of the call, in its place in the conversation."""

    message: Message
    earlier: Sequence[Message] = ()
    """The last few things said before it, by people or the assistant."""
    digests: Sequence[str] = ()
    """It was seen if the ledger has any of these. Empty for a message that is not to be read."""
    to_record: Sequence[str] = ()
    may_be_said_again: bool = False
    """The newest message, with no id: a digest cannot tell a retry from the user saying the same again."""
    last_kept: Message | None = None
    """Stands in for the speaker's last message when the call has no context."""

    @property
    def among_people(self) -> bool:
        """True in a conversation between people, as opposed to one with an assistant."""
        return any(other.role == "user" and other.name not in (None, self.message.name) for other in self.earlier)

    @property
    def speaker(self) -> str | None:
        return self.message.name or ("assistant" if self.message.role == "assistant" else None)

    @property
    def own_earlier(self) -> list[Message]:
        """What the same speaker said."""
        own = [other for other in self.earlier if (other.role, other.name) == (self.message.role, self.message.name)]
        return [self.last_kept] if self.last_kept else own

    @property
    def reply(self) -> str:
        """What the other party had just said."""
        return "".join(last.content for last in self.earlier[-1:] if last not in self.own_earlier[-1:])


def without_answered_secrets(message: Message, earlier: Sequence[Message]) -> str:
    """Its text, less any secret that only the messages before it show to be one."""
    return redact_reply([other.content for other in earlier[-2:]], message.content)


def recent_context(call: Call) -> list[Message]:
    """All that admission reads of the context."""
    return [message for message in call.context if message.is_spoken][-_RECENT:]


def placed(call: Call, roles: Sequence[str], archived: Sequence[str], salts: Sequence[str]) -> list[Incoming]:
    """Messages of the `roles` are to be read for admission, and those of the `archived` ones only archived."""
    conversation = recent_context(call)
    newest = max((i for i, m in enumerate(call.messages) if m.is_spoken and m.role in roles), default=None)
    found = []
    for place, message in enumerate(call.messages):
        earlier = conversation[-_RECENT:]
        if message.is_spoken:
            conversation.append(message)
        if not (message.content.strip() and message.role in (*roles, *archived)):
            found.append(Incoming(message))
            continue
        # An archived message must not pass for the user's own, should they then say the same.
        keyed = message if message.role in roles else replace(message, name=f"{message.role} {message.name}")
        sought, recorded = _keys(keyed, earlier[-1].content if earlier else None, call.session_id, place == newest)
        digests = [_digest(salt, key) for key in sought for salt in salts]
        to_record = [_digest(salts[0], key) for key in recorded]
        found.append(Incoming(message, earlier, digests, to_record, place == newest and message.id is None))
    return found


def seen_among(messages: Sequence[Incoming], seen: Seen) -> set[Incoming]:
    """The messages that are in the ledger, or earlier in this call."""
    known, found = seen([digest for incoming in messages for digest in incoming.digests]), set()
    for incoming in messages:
        if known.intersection(incoming.digests):
            found.add(incoming)
        known.update(incoming.to_record)
    return found


def once_per_key(items: Sequence[Item], keys: Sequence[str], pending: PendingChanges) -> list[Item]:
    """The items whose keys are new to the ledger, which then has them."""
    digests = [[_digest(salt, [key]) for salt in pending.state.salts] for key in keys]
    known, new = pending.seen([digest for own in digests for digest in own]), []
    for item, own in zip(items, digests, strict=True):
        if known.isdisjoint(own):
            new.append(item)
            known.add(own[0])
            pending.digests.append(own[0])
    return new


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
