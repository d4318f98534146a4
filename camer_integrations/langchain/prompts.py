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

NewSentence = Sequence[Mapping[str, Any]]


class Note(TypedDict):
    """In a reply's `response_metadata`, which no provider is sent, and which a client's own history keeps."""

    turn: str
    block: str


def place_of_block(shown: Sequence[AnyMessage]) -> int | None:
    """The user's newest message or, if a summary has replaced them all, that summary."""
    humans = [place for place, message in enumerate(shown) if isinstance(message, HumanMessage)]
    return max((place for place in humans if messages.is_from_user(shown[place])), default=min(humans, default=None))


def carried_notes(shown: Sequence[AnyMessage], owner: str) -> dict[int, Note]:
    """By the place of the message that each belongs on."""
    notes, anchor = {}, None
    for place, message in enumerate(shown):
        if messages.is_from_user(message) or (anchor is None and isinstance(message, HumanMessage)):
            anchor = place
        elif anchor is not None and (note := message.response_metadata.get(KEY, {}).get(owner)):
            notes[anchor] = note
    return notes


def carrying(result: Sequence[BaseMessage], owner: str, note: Note) -> list[BaseMessage]:
    def noted(reply: AIMessage) -> AIMessage:
        notes = {**reply.response_metadata.get(KEY, {}), owner: note}
        return reply.model_copy(update={"response_metadata": {**reply.response_metadata, KEY: notes}})

    return [noted(message) if isinstance(message, AIMessage) else message for message in result]


def recall(
    to: Audience,
    said: NewSentence,
    context: NewSentence,
    shown: Sequence[AnyMessage],
    blocks: Mapping[int, Block],
    limits: Limits,
    *,
    is_resent: bool,
) -> tuple[Block, Recalled]:
    """With no thread, the client resends the history, and perhaps under new ids."""
    own = place_of_block(shown)
    view = AlreadyShown(
        [block for place, block in sorted(blocks.items()) if place != own],
        [message.id for message in shown if message.id],
        [messages.for_camer(m) for m in shown if messages.is_from_user(m)] if is_resent and context else [],
    )
    query = "\n".join(message["content"] for message in said)
    return recall_turn(to, query, context, view, limits, partial(in_trace, "camer_recall", to.user_id))


def with_blocks(
    shown: Sequence[AnyMessage], blocks: Mapping[int, Block], to: Audience | None, on_error: OnError
) -> tuple[list[AnyMessage], Block | None]:
    """The prompt, and the newest turn's block with its seal."""
    slots = [
        (messages.text_of(message), blocks.get(place, UNKNOWN if messages.is_from_user(message) else None))
        for place, message in enumerate(shown)
    ]
    placed = None
    with tolerating(on_error, "reading the recalled memories"):
        placed = lay_out(slots, to)
    placed, prompt = placed or lay_out(slots, None), []
    for message, (text, keeps_thinking, _) in zip(shown, placed, strict=True):
        copy = messages.with_block(message, text) if text else message
        prompt.append(copy if keeps_thinking else messages.without_thinking(copy))
    own = place_of_block(shown)
    return prompt, blocks[own].sealed(placed[own].seal) if own is not None and own in blocks else None
