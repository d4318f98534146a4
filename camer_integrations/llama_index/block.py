"""`CamerBlock`: Camer as one of the blocks of LlamaIndex's own `Memory`."""

import hashlib
import json
import threading
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.bridge.pydantic import PrivateAttr
from llama_index.core.memory import BaseMemoryBlock

from camer_integrations.adapter_core.blocks import Block
from camer_integrations.adapter_core.options import ends
from camer_integrations.adapter_core.recalling import AlreadyShown
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.llama_index.messages import drop_thinking, for_camer, is_reply, is_user, prepend
from camer_integrations.llama_index.options import TurnOptions

_CONTEXT, _NOTED, _CONVERSATIONS = 6, 10_000, 1000


@dataclass(slots=True)
class _Conversation:
    blocks: dict[str, Block] = field(default_factory=dict)
    """By a digest of the user's message and all before it."""
    under_way: str | None = None


class CamerBlock(TurnOptions, BaseMemoryBlock[str]):
    """Recalls once for each user message, and admits each message as soon as it sees it.

    `Memory` hands a block only the messages that overflow its history, so this one also admits when it is read.
    And `Memory` moves a block's text at every turn, or gives it to a system message that `ReActAgent` drops. So this
    one writes into the copies of the history that `Memory` is about to send.
    """

    name: str = "camer"

    _given: dict[str, None] = PrivateAttr(default_factory=dict)
    _conversations: dict[str | None, _Conversation] = PrivateAttr(default_factory=dict)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        return await in_thread(self._read, messages or [], block_kwargs.get("session_id"))

    async def _aput(self, messages: list[ChatMessage]) -> None:
        if messages:
            await in_thread(self._take, messages, messages[0].additional_kwargs.get("session_id"))

    def _take(self, messages: list[ChatMessage], session_id: str | None) -> None:
        with self._lock:
            self._admit(messages, session_id)

    def _read(self, messages: list[ChatMessage], session_id: str | None) -> str:
        """Returns the blocks that have no message of the history to go on."""
        first = _unanswered(messages[:-1])
        if first is not None and not _is_stored(messages[-1]) and _is_same(messages[-1], messages[first]):
            messages = messages[:-1]  # the copy of the user's message that `Memory` appends after each tool call
        keys, asked = list(accumulate(messages, _chained, initial=""))[1:], _unanswered(messages)
        with self._lock:
            chat = self._conversation(session_id)
            blocks = [chat.blocks.get(key) for key in keys]
            if asked is not None and keys[asked] != chat.under_way:
                blocks[asked] = self._block_for(messages[: asked + 1], blocks[:asked], session_id)
            placed = self._lay_out(messages, blocks)
            if asked is not None and (newest := blocks[asked]):
                blocks[asked] = newest.sealed(placed[asked].seal)
            chat.blocks = {key: block for key, block in zip(keys, blocks, strict=True) if block}
            chat.under_way = None if asked is None else keys[asked]
            self._admit(messages, session_id)
        for message, (text, keeps_thinking, _) in zip(messages, placed, strict=True):
            if _is_stored(message) and text:
                prepend(text, message)
            if _is_stored(message) and not keeps_thinking:
                drop_thinking(message)
        return "\n".join(own.text for m, own in zip(messages, placed, strict=True) if own.text and not _is_stored(m))

    def _conversation(self, session_id: str | None) -> _Conversation:
        chat = self._conversations[session_id] = self._conversations.pop(session_id, _Conversation())
        if len(self._conversations) > _CONVERSATIONS:
            del self._conversations[next(iter(self._conversations))]
        return chat

    def _block_for(self, messages: list[ChatMessage], earlier: list[Block | None], session_id: str | None) -> Block:
        view = AlreadyShown([block for block in earlier if block], [], [for_camer(m) for m in messages if is_user(m)])
        context = _context(_said(messages[:-1], with_tools=False))
        return self._new_block(
            for_camer(messages[-1]), context, view, lambda: self._admit(messages, session_id, at_once=True)
        )

    def _admit(self, messages: list[ChatMessage], session_id: str | None, *, at_once: bool = False) -> object:
        """The ledger would know the old messages too, but only after reading them all."""
        said = _said(messages, self.camer.settings.archive)
        keys, result = _keys(said), None
        # The first may have lost the message before it to the history's limit.
        start = max((place + 1 for place, key in enumerate(keys) if key in self._given), default=0)
        if start < len(said):
            with self._tolerating("remember"):
                if self._admits():
                    context, session_id = _context(said[:start]), self.session_id or session_id
                    result = self._remember(said[start:], context=context, session_id=session_id, at_once=at_once)
                self._given.update(dict.fromkeys(keys[start:]))
                for key in list(self._given)[:-_NOTED]:
                    del self._given[key]
        return result


def _unanswered(messages: list[ChatMessage]) -> int | None:
    answered = max((place for place, message in enumerate(messages) if is_reply(message)), default=-1)
    return max((place for place in range(answered + 1, len(messages)) if is_user(messages[place])), default=None)


def _is_stored(message: ChatMessage) -> bool:
    """Whether `Memory` read it from its store, which sets every field. The one that it makes of `input` is not sent."""
    return "additional_kwargs" in message.model_fields_set


def _is_same(first: ChatMessage, second: ChatMessage) -> bool:
    return (first.role, first.content or "") == (second.role, second.content or "")


def _chained(before: str, message: ChatMessage) -> str:
    return hashlib.sha256(json.dumps([before, message.role, message.content]).encode()).hexdigest()[:32]


def _said(messages: list[ChatMessage], with_tools: bool) -> list[dict[str, Any]]:
    """Without the copy of the user's message that `Memory` appends after each tool call."""
    said: list[dict[str, Any]] = []
    asked = None
    for message in messages:
        fields = for_camer(message)
        if fields["content"] and fields != asked and (with_tools or fields["role"] != "tool"):
            said.append(fields)
        asked = fields if is_user(message) else None if is_reply(message) else asked
    return said


def _keys(said: list[dict[str, Any]]) -> list[str]:
    """A message is known by its words and by those before it."""
    pairs = zip([None, *said], said, strict=False)
    return [hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:32] for pair in pairs]


def _context(said: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [m | {"content": ends(m["content"])} for m in said if m["role"] != "tool"][-_CONTEXT:]
