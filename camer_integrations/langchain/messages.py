"""Read and reshape a list of LangChain messages. The originals belong to the checkpoint and are never changed."""

import hashlib
import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage

from camer_integrations.adapter_core.options import clip_middle
from camer_integrations.common.messages import as_dict

_CONTEXT_MESSAGES = 5  # earlier messages that recall and admission get as context
_THINKING = ("thinking", "redacted_thinking", "reasoning_content")  # the last is Bedrock's name for it


def text_of(message: AnyMessage) -> str:
    """The message's text. `message.text` would join content blocks with no space, running two words together."""
    return str(as_dict(message)["content"])


def is_from_user(message: AnyMessage) -> bool:
    """Whether the user wrote it. Middleware marks its own human messages, such as summaries, with `lc_source`."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def fingerprint(message: AnyMessage) -> str:
    """A hash of the message's id and text. The id alone is not enough, since an edited message keeps it."""
    return hashlib.sha256(json.dumps([message.id, text_of(message)]).encode()).hexdigest()[:32]


def for_camer(message: AnyMessage) -> dict[str, Any]:
    return dict(as_dict(message))


def replies(messages: Sequence[AnyMessage], *, with_tools: bool) -> list[dict[str, Any]]:
    """The final reply to the last human message. `with_tools` adds the steps before it, for the archive."""
    since = list(takewhile(lambda message: not isinstance(message, HumanMessage), reversed(messages)))[::-1]
    wanted_types = (AIMessage, ToolMessage) if with_tools else AIMessage
    return [
        for_camer(message) for message in (since if with_tools else since[-1:]) if isinstance(message, wanted_types)
    ]


def _turn_starts(messages: Sequence[AnyMessage]) -> list[int]:
    """A turn starts where the user speaks after the assistant, and may open with several messages."""
    starts, is_open = [], False
    for position, message in enumerate(messages):
        if is_from_user(message) and not is_open:
            starts.append(position)
        is_open = is_from_user(message) or (is_open and not isinstance(message, AIMessage))
    return starts


def newest_from_user(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The user's messages in the last turn."""
    starts = _turn_starts(messages)
    return [message for message in messages[starts[-1] :] if is_from_user(message)] if starts else []


def context_before(first: AnyMessage | None, messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    """The last few user and assistant messages before `first`, or before the end if `first` is None."""
    earlier = takewhile(lambda message: message is not first, messages)
    spoken = [m for m in earlier if (is_from_user(m) or isinstance(m, AIMessage)) and text_of(m).strip()]
    return [for_camer(m) | {"content": clip_middle(text_of(m))} for m in spoken[-_CONTEXT_MESSAGES:]]


def trimmed(messages: Sequence[AnyMessage], keep_turns: int | None) -> list[AnyMessage]:
    """Keep the current turn and `keep_turns` before it. System messages and summaries stay, wherever they are."""
    starts = _turn_starts(messages)
    if keep_turns is None or len(starts) <= keep_turns:
        return list(messages)
    cut = starts[-keep_turns - 1]
    lasting = [m for m in messages[:cut] if isinstance(m, SystemMessage | HumanMessage) and not is_from_user(m)]
    return [*lasting, *messages[cut:]]


def with_block(message: AnyMessage, block: str) -> AnyMessage:
    """Copy a human message, with the block's text at its start.

    The block is not a system message, since many providers refuse a second one. It goes after any tool results in the
    message, since Anthropic requires those to come first.
    """
    old = message.content
    if isinstance(old, str):
        return message.model_copy(update={"content": f"{block}\n\n{old}"})
    position = max((position + 1 for position, part in enumerate(old) if _type_of(part) == "tool_result"), default=0)
    return message.model_copy(
        update={"content": [*old[:position], {"type": "text", "text": f"{block}\n\n"}, *old[position:]]}
    )


def without_thinking(message: AnyMessage) -> AnyMessage:
    """Remove Claude's thinking blocks. Other reasoning stays: OpenAI refuses a tool call that comes without it."""
    if not isinstance(message, AIMessage) or isinstance(message.content, str):
        return message
    is_anthropic = message.response_metadata.get("model_provider") == "anthropic"
    dropped = (*_THINKING, "reasoning") if is_anthropic else _THINKING
    return message.model_copy(update={"content": [part for part in message.content if _type_of(part) not in dropped]})


def _type_of(part: str | dict[str, Any]) -> object:
    if isinstance(part, str):
        return "text"
    return _type_of(part["value"]) if part.get("type") == "non_standard" else part.get("type")
