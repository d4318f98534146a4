"""Claude Code's transcript: a line for each event. Most lines of the type "user" were not written by the person."""

from collections import defaultdict
from collections.abc import Iterable

from camer_integrations.cli.chatlogs import openai
from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields
from camer_integrations.cli.chatlogs.injected import typed_text

_OWN_KEYS = ("parentUuid", "leafUuid", "isSidechain", "snapshot")
_NOT_SPOKEN = ("isSidechain", "isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")


def starts_with(line: Fields) -> bool:
    if "type" not in line or "role" in line:
        return False
    has_session = "sessionId" in line or ("uuid" in line and "message" in line)
    return any(key in line for key in _OWN_KEYS) or (has_session and not openai.is_item(line))


def conversations(lines: Iterable[Fields]) -> list[Conversation]:
    sessions: dict[str | None, list[Message]] = defaultdict(list)
    for line in lines:
        if message := _message(line):
            sessions[line.name("sessionId")].append(message)
    return [Conversation(id, None, messages) for id, messages in sessions.items()]


def _message(line: Fields) -> Message | None:
    kind = line.kind()
    if not _is_spoken(line):
        return None
    if kind == "attachment":
        role, text = "user", _typed_during_a_turn(line.child("attachment"))
    elif kind in ("user", "assistant"):
        if "content" not in (body := line.child("message")):
            raise line.fault("it has no 'message' with a 'content'.")
        role, text = kind, _typed(body) if kind == "user" else body.text("content")
    else:
        return None
    return Message(role, text, line.name("uuid"), line.time()) if text else None


def _is_spoken(line: Fields) -> bool:
    origin = line.child("origin").name("kind") if isinstance(line.get("origin"), dict) else None
    return origin in (None, "human") and not any(map(line.flag, _NOT_SPOKEN))


def _typed(body: Fields) -> str:
    """A text that comes with a tool's result is the program's."""
    parts = body.items("content") if isinstance(body.get("content"), list) else []
    has_result = any(isinstance(part, dict) and body.inner(part).name("type") == "tool_result" for part in parts)
    return "" if has_result else typed_text(body.texts("content"))


def _typed_during_a_turn(attachment: Fields) -> str:
    is_a_prompt = attachment.name("type") == "queued_command" and attachment.name("commandMode") in (None, "prompt")
    return typed_text(attachment.texts("prompt")) if is_a_prompt and _is_spoken(attachment) else ""
