"""Read and reshape a list of LangChain messages. The originals belong to the checkpoint and are never changed."""

import hashlib
import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from camer_integrations.adapter_core.options import ends
from camer_integrations.common.messages import as_dict

_CONTEXT_MESSAGES = 5
_THINKING = ("thinking", "redacted_thinking", "reasoning_content")  # the last is Bedrock's name for it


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


def with_block(message: AnyMessage, block: str) -> AnyMessage:
    """In a human message, since many providers refuse a second system message. Anthropic wants tool results first."""
    old = message.content
    if isinstance(old, str):
        return message.model_copy(update={"content": f"{block}\n\n{old}"})
    place = max((place + 1 for place, part in enumerate(old) if _type_of(part) == "tool_result"), default=0)
    return message.model_copy(
        update={"content": [*old[:place], {"type": "text", "text": f"{block}\n\n"}, *old[place:]]}
    )


def without_thinking(message: AnyMessage) -> AnyMessage:
    """Only Claude's. OpenAI refuses a tool call that comes without its reasoning."""
    if not isinstance(message, AIMessage) or isinstance(message.content, str):
        return message
    is_anthropic = message.response_metadata.get("model_provider") == "anthropic"
    dropped = (*_THINKING, "reasoning") if is_anthropic else _THINKING
    return message.model_copy(update={"content": [part for part in message.content if _type_of(part) not in dropped]})


def _type_of(part: str | dict[str, Any]) -> object:
    if isinstance(part, str):
        return "text"
    return _type_of(part["value"]) if part.get("type") == "non_standard" else part.get("type")
