"""Claude's export: a conversation is a list, which in newer exports holds every branch and names each parent."""

from camer_integrations.cli.chatlogs.branches import current_branch
from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields

_ROOT = "00000000-0000-4000-8000-000000000000"


def conversation(record: Fields) -> Conversation:
    messages = [_message(body) for body in _shown(record)]
    return Conversation(record.name("uuid"), record.time(), list(filter(None, messages)))


def _shown(record: Fields) -> list[Fields]:
    listed = record.messages("chat_messages")
    bodies = {id: body for body in listed if (id := body.name("uuid"))}
    parents = {id: body.name("parent_message_uuid") for id, body in bodies.items()}
    is_a_tree = all(parent == _ROOT or parent in bodies for parent in list(parents.values())[1:])
    if len(bodies) < len(listed) or not is_a_tree:
        return listed
    return current_branch(record, parents, bodies, record.name("current_leaf_message_uuid"))


def _message(body: Fields) -> Message | None:
    # Where there are content blocks, `text` joins them all, thinking and tool use too.
    text, role = body.text("content" if body.get("content") else "text"), body.role("sender")
    return Message(role, text, body.name("uuid"), body.time()) if role else None
