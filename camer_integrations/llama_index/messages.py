"""Read LlamaIndex's chat messages, and put the block of memories into them."""

import re
from collections.abc import Callable
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, MessageRole, TextBlock, ThinkingBlock, ToolCallBlock

_ASSISTANT = (MessageRole.ASSISTANT, MessageRole.CHATBOT, MessageRole.MODEL)
_ATTACHMENT_TOKENS = 1000  # a guess: LlamaIndex's own estimate would download the file
_PLACEHOLDER = re.compile(r"\{(?=\w+\})")


def is_user(message: ChatMessage) -> bool:
    return message.role == MessageRole.USER


def is_system(message: ChatMessage) -> bool:
    return message.role in (MessageRole.SYSTEM, MessageRole.DEVELOPER)


def is_reply(message: ChatMessage) -> bool:
    """An assistant message that ends the turn, as one that calls a tool does not."""
    has_call = any(isinstance(block, ToolCallBlock) for block in message.blocks)
    return message.role in _ASSISTANT and not has_call and not message.additional_kwargs.get("tool_calls")


def spoken(message: ChatMessage) -> str:
    """What the user or the assistant said to the other: no prompt, reasoning or tool output."""
    text = message.content or ""
    if is_user(message):
        return text
    if not is_reply(message) or "tool_call_id" in message.additional_kwargs:  # a tool's output, returned directly
        return ""
    return _react_answer(text) if text.startswith("Thought:") else text


def for_camer(message: ChatMessage) -> dict[str, Any]:
    is_output = message.role in (MessageRole.TOOL, MessageRole.FUNCTION)
    role = "user" if is_user(message) else "tool" if is_output else "assistant"
    content = message.content or "" if is_output else spoken(message)
    return {"role": role, "content": content, "name": message.additional_kwargs.get("name") or None}


def _react_answer(trace: str) -> str:
    """`ReActAgent` puts its whole trace, and repeats a direct tool's output as its thought and its answer."""
    answer = trace.rpartition("\nAnswer: ")[2]
    return "" if f"\nObservation: {answer}\nThought: {answer}\n" in trace else answer


def tokens(message: ChatMessage, count: Callable[[str], int]) -> int:
    total = 0
    for block in message.blocks:
        match block:
            case TextBlock(text=text) | ThinkingBlock(content=text):
                total += count(text or "")
            case ToolCallBlock():
                total += count(f"{block.tool_name} {block.tool_kwargs}")
            case _:
                total += _ATTACHMENT_TOKENS
    return total


def prepend(block: str, message: ChatMessage) -> None:
    """Into the first text, since providers join a message's texts in different ways."""
    first = next((part for part in message.blocks if isinstance(part, TextBlock)), None)
    if first:
        first.text = f"{block}\n\n{first.text}"
    else:
        message.blocks.insert(0, TextBlock(text=block))


def drop_thinking(message: ChatMessage) -> None:
    """Only what is signed, as Claude's is. OpenAI refuses a tool call that comes without its reasoning."""
    message.blocks = [
        block
        for block in message.blocks
        if not (isinstance(block, ThinkingBlock) and block.additional_information.keys() & {"signature", "data"})
    ]


def standalone(block: str, role: str) -> ChatMessage:
    """Context engines use the history as a template, and would fill in a stored "{context_str}"."""
    return ChatMessage(role=role, content=_PLACEHOLDER.sub(r"\\u007b", block))
