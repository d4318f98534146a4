"""ChatGPT's export: a conversation is a tree of nodes, and `current_node` ends the branch that was on screen."""

from camer_integrations.cli.chatlogs.branches import current_branch
from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields

# The content types that are imported. The other types are code, reasoning, browsing and custom instructions.
_CHAT_CONTENT_TYPES = ("text", "multimodal_text")


def conversation(record: Fields) -> Conversation:
    nodes = record.messages_by_id("mapping")
    parents = {id: node.name("parent") for id, node in nodes.items()}
    bodies = {id: node.inner(body) for id, node in nodes.items() if (body := node.get("message"))}
    branch = current_branch(record, parents, bodies, record.name("current_node"))
    messages = list(filter(None, map(_message, branch)))
    return Conversation(record.name("conversation_id", "id"), record.time(), messages, record.time_of_change())


def _message(body: Fields) -> Message | None:
    author, content, metadata = (body.child(key) for key in ("author", "content", "metadata"))
    is_hidden = metadata.get("is_visually_hidden_from_conversation") or metadata.get("is_user_system_message")
    is_for_a_tool = body.get("recipient") not in (None, "all")
    if is_hidden or is_for_a_tool or (content.name("content_type") or "text").lower() not in _CHAT_CONTENT_TYPES:
        return None
    if not (role := author.role("role")):
        return None
    return Message(role, content.text("parts"), body.name("id"), body.time(), changed_at=body.time_of_change())
