"""`CamerBlock`: Camer as one of the blocks of LlamaIndex's own `Memory`."""

import hashlib
import json
import threading
from typing import Any

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.bridge.pydantic import PrivateAttr
from llama_index.core.memory import BaseMemoryBlock

from camer_integrations.adapting.options import ends
from camer_integrations.background import in_thread
from camer_integrations.llama_index.messages import for_camer, is_reply, is_user
from camer_integrations.llama_index.options import TurnOptions

_CONTEXT, _NOTED = 6, 10_000


class CamerBlock(TurnOptions, BaseMemoryBlock[str]):
    """Recalls once for each user message, and admits each message as soon as it sees it.

    `Memory` hands a block only the messages that overflow its history, so this one also admits when it is read.
    """

    name: str = "camer"

    _given: dict[str, None] = PrivateAttr(default_factory=dict)
    _recalled: dict[str, list[str]] = PrivateAttr(default_factory=dict)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        return await in_thread(self._read, messages or [], block_kwargs.get("session_id"))

    async def _aput(self, messages: list[ChatMessage]) -> None:
        if messages:
            await in_thread(self._read, messages, messages[0].additional_kwargs.get("session_id"), recalls=False)

    def _read(self, messages: list[ChatMessage], session_id: str | None, *, recalls: bool = True) -> str:
        said = _said(messages, self.camer.settings.archive)
        is_open = recalls and not any(map(is_reply, messages[-1:])) and any(map(is_user, messages))
        with self._lock:
            block = self._block(said) if is_open else ""
            self._admit(said, self.session_id or session_id)
        return block

    def _block(self, said: list[dict[str, Any]]) -> str:
        place = max((place for place, message in enumerate(said) if message["role"] == "user"), default=None)
        query, key = ("", "") if place is None else (said[place]["content"], _keys(said)[place])
        with self._tolerating("recall"):
            if key not in self._recalled:
                found = self._recall(query, context=_context(said[: place or 0]))
                shown = "\n".join(message["content"] for message in said if message["role"] == "user")
                memories = [*found.standing, *(hit.memory for hit in found.hits)]
                self._recalled.clear()
                self._recalled[key] = [memory.id for memory in memories if memory.context or memory.text not in shown]
            return self._render(self._recalled[key])
        return ""

    def _admit(self, said: list[dict[str, Any]], session_id: str | None) -> None:
        """The ledger would know the old messages too, but only after reading them all."""
        keys = _keys(said)
        # The first may have lost the message before it to the history's limit.
        start = max((place + 1 for place, key in enumerate(keys) if key in self._given), default=0)
        if start < len(said):
            with self._tolerating("remember"):
                self._remember(said[start:], context=_context(said[:start]), session_id=session_id)
                self._given.update(dict.fromkeys(keys[start:]))
                for key in list(self._given)[:-_NOTED]:
                    del self._given[key]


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
