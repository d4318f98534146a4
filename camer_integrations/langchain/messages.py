"""Read and reshape a list of LangChain messages. The originals belong to the checkpoint and are never changed."""

import hashlib
import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from camer_integrations.adapting.options import ends
from camer_integrations.message_objects import as_dict

_CONTEXT_MESSAGES = 5


def text_of(message: AnyMessage) -> str:
    """Not `message.text`, which runs the last word of one block into the first of the next."""
    return str(as_dict(message)["content"])


def is_from_user(message: AnyMessage) -> bool:
    """Middleware marks the human messages that it writes itself, such as summaries."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def fingerprint(message: AnyMessage) -> str:
    """An edited message keeps its id, so the text counts too."""
    return hashlib.sha256(json.dumps([message.id, text_of(message)]).encode()).hexdigest()[:32]


def for_camer(message: AnyMessage) -> dict[str, Any]:
    return dict(as_dict(message))


def replies(messages: Sequence[AnyMessage], *, with_tools: bool) -> list[dict[str, Any]]:
    """What followed the user's last message: the final reply, and for an archive the steps towards it too."""
    since = list(takewhile(lambda message: not isinstance(message, HumanMessage), reversed(messages)))[::-1]
    sorts = (AIMessage, ToolMessage) if with_tools else AIMessage
    return [for_camer(message) for message in (since if with_tools else since[-1:]) if isinstance(message, sorts)]


def _turn_starts(messages: Sequence[AnyMessage]) -> list[int]:
    """A turn starts where the user speaks after the assistant, and may open with several messages."""
    starts, is_open = [], False
    for place, message in enumerate(messages):
        if is_from_user(message) and not is_open:
            starts.append(place)
        is_open = is_from_user(message) or (is_open and not isinstance(message, AIMessage))
    return starts


def newest_from_user(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The user's messages in the last turn."""
    starts = _turn_starts(messages)
    return [message for message in messages[starts[-1] :] if is_from_user(message)] if starts else []


def said_before(first: AnyMessage | None, messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    earlier = takewhile(lambda message: message is not first, messages)
    spoken = [m for m in earlier if (is_from_user(m) or isinstance(m, AIMessage)) and text_of(m).strip()]
    return [for_camer(m) | {"content": ends(text_of(m))} for m in spoken[-_CONTEXT_MESSAGES:]]


def trimmed(messages: Sequence[AnyMessage], keep_turns: int | None) -> list[AnyMessage]:
    """The current turn and `keep_turns` before it. System messages and summaries stay, wherever they are."""
    starts = _turn_starts(messages)
    if keep_turns is None or len(starts) <= keep_turns:
        return list(messages)
    cut = starts[-keep_turns - 1]
    lasting = [m for m in messages[:cut] if isinstance(m, SystemMessage | HumanMessage) and not is_from_user(m)]
    return [*lasting, *messages[cut:]]


def with_block(messages: Sequence[AnyMessage], block: str) -> list[AnyMessage]:
    """The block opens the newest human message, since many providers refuse a second system message."""
    copies = list(messages)
    places = [place for place, message in enumerate(messages) if isinstance(message, HumanMessage)]
    if block and places:
        old = messages[places[-1]].content
        new = f"{block}\n\n{old}" if isinstance(old, str) else [{"type": "text", "text": f"{block}\n\n"}, *old]
        copies[places[-1]] = messages[places[-1]].model_copy(update={"content": new})
    return copies
