"""A prompt that Google AI Studio saved to Drive: a list of chunks, each a text, a thought or an attachment."""

from camer_integrations.cli.chatlogs.conversations import Conversation, Message
from camer_integrations.cli.chatlogs.fields import Fields


def conversation(record: Fields) -> Conversation:
    messages = map(_message, record.child("chunkedPrompt").messages("chunks"))
    return Conversation(None, record.time(), list(filter(None, messages)), record.time_of_change())


def _message(chunk: Fields) -> Message | None:
    if chunk.flag("isThought") or not (text := chunk.text("text")) or not (role := chunk.role("role")):
        return None
    return Message(role, text, None, chunk.time())
