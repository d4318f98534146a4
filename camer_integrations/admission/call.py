"""The arguments of one `remember`, and each of its messages together with the conversation before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from camer_integrations.common.messages import Message
from camer_integrations.language.secrets import redact_reply
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry

# How many earlier messages are read as the context of a message.
_MAX_EARLIER = 6


@dataclass(frozen=True, slots=True)
class Call:
    """The checked arguments of one `remember`."""

    messages: Sequence[Message]
    context: Sequence[Message]
    """Earlier messages, which help to understand `messages` but are not admitted themselves."""
    at: datetime
    session_id: str | None
    metadata: dict[str, Any]
    expires_at: datetime | None = None

    def entry_for(self, incoming: "IncomingMessage") -> Entry:
        """A blank entry, with only the fields that all memories from this message share."""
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
class IncomingMessage:
    """A message of the call, with the conversation before it and the digests by which a resend is recognised."""

    message: Message
    earlier: Sequence[Message] = ()
    """The last few messages before it, from people or the assistant, oldest first."""
    digests: Sequence[str] = ()
    """It was given before if the ledger (`ledger.py`) has any of these. Empty for a message that is to be skipped."""
    to_record: Sequence[str] = ()
    """The digests to add to the ledger once the message has been handled."""
    may_be_said_again: bool = False
    """True for the call's newest message if it has no id.

    Its digest cannot tell a retry from the user really saying the same again, so it is read even if it was seen.
    """
    last_kept: Message | None = None
    """When the call has no context: the speaker's last message, rebuilt from the memories that it produced."""

    @property
    def among_people(self) -> bool:
        """True in a conversation between people, as opposed to one with an assistant."""
        return any(other.role == "user" and other.name not in (None, self.message.name) for other in self.earlier)

    @property
    def speaker(self) -> str | None:
        return self.message.name or ("assistant" if self.message.role == "assistant" else None)

    @property
    def earlier_by_speaker(self) -> list[Message]:
        """The earlier messages from the same speaker, oldest first."""
        same = [other for other in self.earlier if (other.role, other.name) == (self.message.role, self.message.name)]
        return [self.last_kept] if self.last_kept else same

    @property
    def reply(self) -> str:
        """The text of the message just before this one, or "" if that was the speaker's own."""
        return "".join(last.content for last in self.earlier[-1:] if last not in self.earlier_by_speaker[-1:])


def admitted_roles(settings: Settings) -> tuple[str, ...]:
    """The roles whose messages can become memories."""
    return ("user", "assistant") if settings.admit_assistant else ("user",)


def read_roles(settings: Settings) -> tuple[str, ...]:
    """The roles whose messages are admitted or archived."""
    return ("user", "assistant", "tool", "function") if settings.archive else admitted_roles(settings)


def without_answered_secrets(message: Message, earlier: Sequence[Message]) -> str:
    """The message's text, with any secret redacted that only a question reveals: "4471" after "What is your PIN?"."""
    return redact_reply([other.content for other in earlier[-2:]], message.content)


def in_conversation(call: Call) -> list[IncomingMessage]:
    """Each of the call's messages, with those said just before it."""
    conversation, found = recent_context(call), []
    for message in call.messages:
        found.append(IncomingMessage(message, conversation[-_MAX_EARLIER:]))
        if message.is_spoken:
            conversation.append(message)
    return found


def recent_context(call: Call) -> list[Message]:
    """The end of the call's context, which is all of it that admission reads."""
    return [message for message in call.context if message.is_spoken][-_MAX_EARLIER:]
