"""Read LlamaIndex's chat messages, and put the block of memories into them."""

import re
from collections.abc import Callable
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, MessageRole, TextBlock, ThinkingBlock, ToolCallBlock

_ASSISTANT = (MessageRole.ASSISTANT, MessageRole.CHATBOT, MessageRole.MODEL)
_ATTACHMENT_TOKENS = 1000  # a guess: LlamaIndex's own estimate would download the file
_PLACEHOLDER = re.compile(r"\{(?=\w+\})")  # the opening brace of a template variable, such as "{context_str}"


def is_user(message: ChatMessage) -> bool:
    return message.role == MessageRole.USER


def is_system(message: ChatMessage) -> bool:
    return message.role in (MessageRole.SYSTEM, MessageRole.DEVELOPER)


def is_reply(message: ChatMessage) -> bool:
    """Whether this is an assistant message that ends the turn, rather than one that calls a tool."""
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
    """The final answer in the reasoning trace that `ReActAgent` stores as its reply.

    It is "" if the answer is only the output of a `return_direct` tool, which the trace repeats as the observation, the
    thought and the answer.
    """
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
    """Put the block at the start of the message's first text part. Providers join separate parts in different ways."""
    first = next((part for part in message.blocks if isinstance(part, TextBlock)), None)
    if first:
        first.text = f"{block}\n\n{first.text}"
    else:
        message.blocks.insert(0, TextBlock(text=block))


def drop_thinking(message: ChatMessage) -> None:
    """Remove signed thinking, such as Claude's. Other reasoning stays: OpenAI refuses a tool call without it."""
    message.blocks = [
        block
        for block in message.blocks
        if not (isinstance(block, ThinkingBlock) and block.additional_information.keys() & {"signature", "data"})
    ]


def block_as_message(block: str, role: str) -> ChatMessage:
    """Make a message of a block, with the opening brace of any template variable escaped.

    Context chat engines use the history as a template, and would fill in a "{context_str}" in a memory's text.
    """
    return ChatMessage(role=role, content=_PLACEHOLDER.sub(r"\\u007b", block))
