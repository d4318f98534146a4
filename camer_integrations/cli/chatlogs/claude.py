"""Claude's export: a conversation is a list of messages. Newer exports list every branch, with parent ids."""

from camer_integrations import InputError
from camer_integrations.cli.chatlogs.branches import current_branch
from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields

_ROOT = "00000000-0000-4000-8000-000000000000"  # the parent id of a message that starts a conversation


def conversation(record: Fields) -> Conversation:
    messages = [_message(body) for body in _visible_messages(record)]
    return Conversation(record.name("uuid"), record.time(), list(filter(None, messages)), record.time_of_change())


def is_manifest(record: Fields) -> bool:
    """A newer export arrives as a list of links to its ZIPs."""
    files = record.get("data_files")
    return isinstance(files, list) and any(isinstance(file, dict) and "export_url" in file for file in files)


def what_to_download(manifest: Fields) -> InputError:
    """Return an error that names the files to download. It omits the links, since a link gives access to the export."""
    names = [manifest.inner(file).name("filename") or "" for file in manifest.items("data_files")]
    wanted = ", ".join(name for name in names if name.startswith("conversations")) or "the conversations ZIP"
    return manifest.fault(
        f"this is Claude's list of links, with no chats. Download {wanted} from the 'export_url' given here, "
        "in a browser that is signed in to Claude, and import that. Each link works once."
    )


def _visible_messages(record: Fields) -> list[Fields]:
    """Return the branch that was on screen, or all the messages if their ids do not form a tree."""
    listed = list(record.messages("chat_messages"))
    bodies = {id: body for body in listed if (id := body.name("uuid"))}
    parents = {id: body.name("parent_message_uuid") for id, body in bodies.items()}
    is_a_tree = all(parent == _ROOT or parent in bodies for parent in list(parents.values())[1:])
    if len(bodies) < len(listed) or not is_a_tree:
        return listed
    return current_branch(record, parents, bodies, record.name("current_leaf_message_uuid"))


def _message(body: Fields) -> Message | None:
    # Prefer the content blocks where there are any, because `text` also includes thinking and tool use.
    text, role = body.text("content" if body.get("content") else "text"), body.role("sender")
    return Message(role, text, body.name("uuid"), body.time(), changed_at=body.time_of_change()) if role else None
