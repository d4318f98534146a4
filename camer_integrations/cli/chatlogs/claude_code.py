"""Claude Code's transcript: a line for each event. Most lines of the type "user" were not written by the person."""

from collections import defaultdict
from collections.abc import Iterable

from camer_integrations.cli.chatlogs import openai
from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.injected import typed_text

# Keys that identify a line as Claude Code's.
_IDENTIFYING_KEYS = ("parentUuid", "leafUuid", "isSidechain", "snapshot")
# Flags on lines that are not part of the chat, such as a subagent's messages, summaries and API errors.
_NON_CHAT_FLAGS = ("isSidechain", "isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")


def starts_with(line: Fields) -> bool:
    """Return whether a file with this first line is a Claude Code transcript."""
    if "type" not in line or "role" in line:
        return False
    has_session = "sessionId" in line or ("uuid" in line and "message" in line)
    return any(key in line for key in _IDENTIFYING_KEYS) or (has_session and not openai.is_item(line))


def conversations(lines: Iterable[Fields]) -> list[Conversation]:
    sessions: dict[str | None, list[Message]] = defaultdict(list)
    for line in lines:
        if message := _message(line):
            sessions[line.name("sessionId")].append(message)
    return [Conversation(id, None, messages) for id, messages in sessions.items()]


def _message(line: Fields) -> Message | None:
    kind = line.kind()
    if not _is_chat_line(line):
        return None
    if kind == "attachment":
        role, text = "user", _queued_prompt_text(line.child("attachment"))
    elif kind in ("user", "assistant"):
        if "content" not in (body := line.child("message")):
            raise line.fault("it has no 'message' with a 'content'.")
        role, text = kind, _user_text(body) if kind == "user" else body.text("content")
    else:
        return None
    return Message(role, text, line.name("uuid"), line.time()) if text else None


def _is_chat_line(line: Fields) -> bool:
    origin = line.child("origin").name("kind") if isinstance(line.get("origin"), dict) else None
    return origin in (None, "human") and not any(map(line.flag, _NON_CHAT_FLAGS))


def _user_text(body: Fields) -> str:
    """Return what the person typed. If the message has a tool's result, its text comes from the program instead."""
    parts = body.items("content") if isinstance(body.get("content"), list) else []
    has_result = any(isinstance(part, dict) and body.inner(part).name("type") == "tool_result" for part in parts)
    return "" if has_result else typed_text(body.texts("content"))


def _queued_prompt_text(attachment: Fields) -> str:
    """Return a prompt that was typed while the agent was working, which is logged as an attachment."""
    is_a_prompt = attachment.name("type") == "queued_command" and attachment.name("commandMode") in (None, "prompt")
    return typed_text(attachment.texts("prompt")) if is_a_prompt and _is_chat_line(attachment) else ""
