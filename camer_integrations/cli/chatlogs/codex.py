"""Codex's transcript, or "rollout": a line for each item that the model saw and each event shown on screen."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.injected import typed_text

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_EVENT_ROLES = {
    "user_message": "user",
    "usermessage": "user",
    "agent_message": "assistant",
    "agentmessage": "assistant",
}


@dataclass(slots=True)
class _Session:
    header: Fields
    entries: list[tuple[Message, bool]] = field(default_factory=list)
    """Each message, and whether it comes from an on-screen event rather than from one of the model's items."""

    def is_run_by_an_agent(self) -> bool:
        source = self.header.get("source")
        return source == "mcp" or (isinstance(source, dict) and not {"subagent", "internal"}.isdisjoint(source))

    def messages(self) -> list[Message]:
        # The model's items also give AGENTS.md and summaries the role "user". So the user's messages are taken from the
        # events alone, if there are any.
        has_events = any(is_event and message.role == "user" for message, is_event in self.entries)
        kept = (message for message, is_event in self.entries if is_event or message.role != "user" or not has_events)
        # A message can be logged twice in a row, as an item and as an event. Keep the first.
        return [next(copies) for _, copies in groupby(kept, lambda message: (message.role, message.content))]


def starts_with(line: Fields) -> bool:
    """Return whether a file with this first line is a Codex rollout."""
    return ("payload" in line and str(line.get("type")).strip().lower() in _LINE_TYPES) or _is_bare_header(line)


def _is_bare_header(line: Fields) -> bool:
    """The oldest rollouts have no `payload` around their header and items."""
    return all(key in line for key in ("id", "timestamp", "instructions")) and "role" not in line


def conversations(lines: Iterable[Fields]) -> list[Conversation]:
    sessions: list[_Session] = []
    parent = None
    for line in lines:
        body = line.child("payload") if "payload" in line else line
        is_header = _is_bare_header(line) or ("record_type" not in line and line.kind() == "session_meta")
        # A forked session starts with a copy of its parent's lines. The copied header must not start another session.
        if not sessions or (is_header and (parent is None or body.name("id") != parent)):
            sessions.append(_Session(body if is_header else line.inner({})))
        if is_header:
            parent = body.name("forked_from_id")
        elif "record_type" not in line and (message := _message(line, body)):
            sessions[-1].entries.append((message, line.kind() == "event_msg"))
    return [
        Conversation(session.header.name("id"), session.header.time(), session.messages())
        for session in sessions
        if session.entries and not session.is_run_by_an_agent()
    ]


def _message(line: Fields, body: Fields) -> Message | None:
    if line.kind() == "event_msg":
        body = body.child("item") if body.kind() == "item_completed" else body
        role = _EVENT_ROLES.get(body.kind())
    else:
        role = body.role("role") if line.kind() in ("response_item", "message") and body.kind() == "message" else None
    if role is None:
        return None
    key = "message" if "message" in body else "content"
    text = typed_text(body.texts(key)) if role == "user" else body.text(key)
    return Message(role, text, None, line.time()) if text else None
