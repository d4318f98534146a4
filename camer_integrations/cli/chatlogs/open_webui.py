"""Open WebUI's export: `history` is a tree of messages, and `currentId` ends the branch that was on screen."""

import re

from camer_integrations.cli.chatlogs.branches import current_branch
from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields

_REASONING_AND_TOOLS = re.compile(r'<details type=".*?(?:</details>|\Z)', re.DOTALL)


def is_chat(record: Fields) -> bool:
    """An export puts each chat under `chat`, beside its owner and times. An older one has the chats alone."""
    if isinstance(record.get("chat"), dict) and any(key in record.child("chat") for key in ("history", "messages")):
        return True
    return isinstance(record.get("history"), dict) and "currentId" in record.child("history")


def conversation(record: Fields) -> Conversation:
    chat = record.child("chat") if "chat" in record else record
    messages = list(filter(None, map(_message, _visible_messages(chat))))
    id, at = record.name("id") or chat.name("id"), record.time() or chat.time()
    return Conversation(id, at, messages, record.time_of_change(), record.name("user_id"))


def _visible_messages(chat: Fields) -> list[Fields]:
    """Return the branch that was on screen, or the flat list of messages if the chat has no tree."""
    history = chat.child("history")
    if not (bodies := history.messages_by_id("messages")):
        return list(chat.messages("messages"))
    parents = {id: body.name("parentId") for id, body in bodies.items()}
    return current_branch(chat, parents, bodies, history.name("currentId"))


def _message(body: Fields) -> Message | None:
    if not (role := body.role("role")):
        return None
    text = body.text("content")
    spoken = text if role == "user" else _REASONING_AND_TOOLS.sub("", text).strip()
    return Message(role, spoken, body.name("id"), body.time())
