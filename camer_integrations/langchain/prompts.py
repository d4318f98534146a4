"""Put each turn's block on its message. The middleware and the nodes differ only in where they keep the blocks."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypedDict

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage

from camer_integrations import Recalled
from camer_integrations.adapter_core.blocks import Audience, Block
from camer_integrations.adapter_core.layout import UNKNOWN, lay_out
from camer_integrations.adapter_core.options import OnError, tolerating
from camer_integrations.adapter_core.recalling import AlreadyShown, Limits, recall_turn
from camer_integrations.langchain import messages
from camer_integrations.langchain.notes import KEY
from camer_integrations.langchain.options import in_trace

MessageDicts = Sequence[Mapping[str, Any]]


class Note(TypedDict):
    """A turn's block, saved in its reply's `response_metadata`.

    That field is never sent to a provider, and survives when a client keeps the history itself.
    """

    turn: str
    """The fingerprint of the turn's last user message."""
    block: str


def block_position(shown: Sequence[AnyMessage]) -> int | None:
    """The index of the message that gets this turn's block.

    That is the user's newest message or, if a summary has replaced all of the user's messages, the summary.
    """
    humans = [position for position, message in enumerate(shown) if isinstance(message, HumanMessage)]
    return max(
        (position for position in humans if messages.is_from_user(shown[position])), default=min(humans, default=None)
    )


def carried_notes(shown: Sequence[AnyMessage], middleware_name: str) -> dict[int, Note]:
    """The notes that replies carry, keyed by the index of the human message that each note's block belongs on."""
    notes, anchor = {}, None
    for position, message in enumerate(shown):
        if messages.is_from_user(message) or (anchor is None and isinstance(message, HumanMessage)):
            anchor = position
        elif anchor is not None and (note := message.response_metadata.get(KEY, {}).get(middleware_name)):
            notes[anchor] = note
    return notes


def attach_note(result: Sequence[BaseMessage], middleware_name: str, note: Note) -> list[BaseMessage]:
    """Copy the model's replies, with the note in their metadata."""

    def with_note(reply: AIMessage) -> AIMessage:
        notes = {**reply.response_metadata.get(KEY, {}), middleware_name: note}
        return reply.model_copy(update={"response_metadata": {**reply.response_metadata, KEY: notes}})

    return [with_note(message) if isinstance(message, AIMessage) else message for message in result]


def recall(
    audience: Audience,
    said: MessageDicts,
    context: MessageDicts,
    shown: Sequence[AnyMessage],
    blocks: Mapping[int, Block],
    limits: Limits,
    *,
    is_resent: bool,
) -> tuple[Block, Recalled]:
    """Recall for the user's new messages, `said`, leaving out what the prompt's messages, `shown`, already have.

    `is_resent` means that the run has no thread. The client then resends the history, perhaps under new ids, so its
    messages are also matched to memories by text.
    """
    newest = block_position(shown)
    already_shown = AlreadyShown(
        [block for position, block in sorted(blocks.items()) if position != newest],
        [message.id for message in shown if message.id],
        [messages.for_camer(m) for m in shown if messages.is_from_user(m)] if is_resent and context else [],
    )
    query = "\n".join(message["content"] for message in said)
    return recall_turn(
        audience, query, context, already_shown, limits, partial(in_trace, "camer_recall", audience.user_id)
    )


def with_blocks(
    shown: Sequence[AnyMessage], blocks: Mapping[int, Block], audience: Audience | None, on_error: OnError
) -> tuple[list[AnyMessage], Block | None]:
    """Return the messages with their blocks added, and the newest turn's block with the prompt's digest recorded."""
    texts_and_blocks = [
        (messages.text_of(message), blocks.get(position, UNKNOWN if messages.is_from_user(message) else None))
        for position, message in enumerate(shown)
    ]
    layouts = None
    with tolerating(on_error, "reading the recalled memories"):
        layouts = lay_out(texts_and_blocks, audience)
    layouts, prompt = layouts or lay_out(texts_and_blocks, None), []
    for message, (text, keeps_thinking, _) in zip(shown, layouts, strict=True):
        copy = messages.with_block(message, text) if text else message
        prompt.append(copy if keeps_thinking else messages.without_thinking(copy))
    newest = block_position(shown)
    return prompt, blocks[newest].with_prompt_digest(
        layouts[newest].prompt_digest
    ) if newest is not None and newest in blocks else None
