"""One call of `remember`, and each of its messages in its place in the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from camer_integrations.common.messages import Message
from camer_integrations.language.secrets import redact_reply
from camer_integrations.settings import Settings
from camer_integrations.state.entries import Entry

RECENT = 6  # the messages before one that admission reads


@dataclass(frozen=True, slots=True)
class Call:
    """The checked arguments of one `remember`."""

    messages: Sequence[Message]
    context: Sequence[Message]
    at: datetime
    session_id: str | None
    metadata: dict[str, Any]
    expires_at: datetime | None = None

    def entry_for(self, incoming: "IncomingMessage") -> Entry:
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
class IncomingMessage:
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


def admitted_roles(settings: Settings) -> tuple[str, ...]:
    return ("user", "assistant") if settings.admit_assistant else ("user",)


def read_roles(settings: Settings) -> tuple[str, ...]:
    """Those whose messages are admitted or archived."""
    return ("user", "assistant", "tool", "function") if settings.archive else admitted_roles(settings)


def without_answered_secrets(message: Message, earlier: Sequence[Message]) -> str:
    """Its text, less any secret that only the messages before it show to be one."""
    return redact_reply([other.content for other in earlier[-2:]], message.content)


def in_conversation(call: Call) -> list[IncomingMessage]:
    """Each of the call's messages, with those said just before it."""
    conversation, found = recent_context(call), []
    for message in call.messages:
        found.append(IncomingMessage(message, conversation[-RECENT:]))
        if message.is_spoken:
            conversation.append(message)
    return found


def recent_context(call: Call) -> list[Message]:
    """All that admission reads of the context."""
    return [message for message in call.context if message.is_spoken][-RECENT:]
