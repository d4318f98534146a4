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
from camer_integrations.adapter_core.options import clip_middle
from camer_integrations.adapter_core.recalling import AlreadyShown
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.errors import InputError
from camer_integrations.llama_index.messages import drop_thinking, for_camer, is_reply, is_user, prepend
from camer_integrations.llama_index.options import TurnOptions

_CONTEXT_MESSAGES = 6  # earlier messages that recall and admission get as context
_MAX_HANDLED_KEYS = 10_000  # keys kept of the messages that have been handled
_MAX_CONVERSATIONS = 1000  # sessions whose blocks are kept


@dataclass(slots=True)
class _Conversation:
    blocks: dict[str, Block] = field(default_factory=dict)
    """Keyed by a digest of the user's message and every message before it."""
    unanswered_key: str | None = None
    """The key of the user message that awaits a reply, so that a tool loop does not recall for it again."""


class CamerBlock(TurnOptions, BaseMemoryBlock[str]):
    """Recalls once for each user message, and admits each message as soon as it sees it.

    `Memory` puts into a block only the messages that overflow its history, so this block also admits when it is read.

    Text that a block returns is moved by `Memory` at every turn, which defeats prompt caching, or goes into a system
    message that `ReActAgent` drops. So this block writes its text directly into the copies of the history's messages
    that `Memory` is about to send.
    """

    name: str = "camer"

    _handled_keys: dict[str, None] = PrivateAttr(default_factory=dict)
    _conversations: dict[str | None, _Conversation] = PrivateAttr(default_factory=dict)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        return await in_thread(self._recall_and_admit, messages or [], block_kwargs.get("session_id"))

    async def _aput(self, messages: list[ChatMessage]) -> None:
        if messages:
            await in_thread(self._admit_overflow, messages, messages[0].additional_kwargs.get("session_id"))

    def _admit_overflow(self, messages: list[ChatMessage], session_id: str | None) -> None:
        with self._lock:
            self._admit(messages, session_id)

    def _recall_and_admit(self, messages: list[ChatMessage], session_id: str | None) -> str:
        """Recall if there is a new user message, admit new messages, and write the blocks into `messages` in place.

        Returns the text of any block whose message is not in the stored history, for `Memory` to insert.
        """
        original = _unanswered_index(messages[:-1])
        if original is not None and not _is_stored(messages[-1]) and _is_same(messages[-1], messages[original]):
            messages = messages[:-1]  # the copy of the user's message that `Memory` appends after each tool call
        keys, unanswered = list(accumulate(messages, _chain_digest, initial=""))[1:], _unanswered_index(messages)
        with self._lock:
            chat = self._conversation(session_id)
            blocks = [chat.blocks.get(key) for key in keys]
            if unanswered is not None and keys[unanswered] != chat.unanswered_key:
                blocks[unanswered] = self._block_for(messages[: unanswered + 1], blocks[:unanswered], session_id)
            layouts = self._lay_out(messages, blocks)
            if unanswered is not None and (newest := blocks[unanswered]):
                blocks[unanswered] = newest.with_prompt_digest(layouts[unanswered].prompt_digest)
            chat.blocks = {key: block for key, block in zip(keys, blocks, strict=True) if block}
            chat.unanswered_key = None if unanswered is None else keys[unanswered]
            self._admit(messages, session_id)
        for message, (text, keeps_thinking, _) in zip(messages, layouts, strict=True):
            if _is_stored(message) and text:
                prepend(text, message)
            if _is_stored(message) and not keeps_thinking:
                drop_thinking(message)
        return "\n".join(
            layout.text for m, layout in zip(messages, layouts, strict=True) if layout.text and not _is_stored(m)
        )

    def _conversation(self, session_id: str | None) -> _Conversation:
        """Get or create a session's state, and evict the least recently used session if there are too many."""
        chat = self._conversations[session_id] = self._conversations.pop(session_id, _Conversation())
        if len(self._conversations) > _MAX_CONVERSATIONS:
            del self._conversations[next(iter(self._conversations))]
        return chat

    def _block_for(self, messages: list[ChatMessage], earlier: list[Block | None], session_id: str | None) -> Block:
        already_shown = AlreadyShown(
            [block for block in earlier if block], [], [for_camer(m) for m in messages if is_user(m)]
        )
        context = _recent_context(_convert_messages(messages[:-1], with_tools=False))
        return self._new_block(
            for_camer(messages[-1]), context, already_shown, lambda: self._admit(messages, session_id, at_once=True)
        )

    def _admit(self, messages: list[ChatMessage], session_id: str | None, *, at_once: bool = False) -> object:
        """Admit the messages that this block has not handled yet.

        Camer would skip the messages that it was given before too, but only after reading them all.
        """
        said = _convert_messages(messages, self.camer.settings.archive)
        keys, result = _message_keys(said), None
        # Start after the last known key, not at the first unknown one. A key depends on the previous message, so
        # the oldest message gets a new key whenever the history is trimmed.
        start = max((position + 1 for position, key in enumerate(keys) if key in self._handled_keys), default=0)
        if start < len(said):
            with self._tolerating("remember"):
                try:
                    if self._should_admit():
                        context, session_id = _recent_context(said[:start]), self.session_id or session_id
                        result = self._remember(said[start:], context=context, session_id=session_id, at_once=at_once)
                except InputError:  # it would be refused again at every turn, and hold up the messages after it
                    self._mark_handled(keys[start:])
                    raise
                self._mark_handled(keys[start:])
        return result

    def _mark_handled(self, keys: list[str]) -> None:
        self._handled_keys.update(dict.fromkeys(keys))
        for key in list(self._handled_keys)[:-_MAX_HANDLED_KEYS]:
            del self._handled_keys[key]


def _unanswered_index(messages: list[ChatMessage]) -> int | None:
    """The index of the newest user message, if no reply follows it."""
    answered = max((position for position, message in enumerate(messages) if is_reply(message)), default=-1)
    return max(
        (position for position in range(answered + 1, len(messages)) if is_user(messages[position])), default=None
    )


def _is_stored(message: ChatMessage) -> bool:
    """Whether `Memory` read the message from its store, which sets every field.

    The alternative is the temporary message that `Memory` makes from `input`. That one is never sent to the model, so a
    block written into it would be lost.
    """
    return "additional_kwargs" in message.model_fields_set


def _is_same(first: ChatMessage, second: ChatMessage) -> bool:
    return (first.role, first.content or "") == (second.role, second.content or "")


def _chain_digest(before: str, message: ChatMessage) -> str:
    """Hash a message together with `before`, the digest of all the messages before it."""
    return hashlib.sha256(json.dumps([before, message.role, message.content]).encode()).hexdigest()[:32]


def _convert_messages(messages: list[ChatMessage], with_tools: bool) -> list[dict[str, Any]]:
    """Convert messages for Camer, skipping empty ones and the user message that `Memory` repeats after a tool call."""
    said: list[dict[str, Any]] = []
    unanswered = None
    for message in messages:
        fields = for_camer(message)
        if fields["content"] and fields != unanswered and (with_tools or fields["role"] != "tool"):
            said.append(fields)
        unanswered = fields if is_user(message) else None if is_reply(message) else unanswered
    return said


def _message_keys(said: list[dict[str, Any]]) -> list[str]:
    """A key for each message: a hash of it and the previous message, since these messages have no ids."""
    pairs = zip([None, *said], said, strict=False)
    return [hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:32] for pair in pairs]


def _recent_context(said: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [m | {"content": clip_middle(m["content"])} for m in said if m["role"] != "tool"][-_CONTEXT_MESSAGES:]
