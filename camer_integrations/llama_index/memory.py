"""`CamerMemory`: one conversation's short-term history, over one user's long-term memory."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.bridge.pydantic import Field, PrivateAttr
from llama_index.core.memory import BaseMemory

from camer_integrations import InputError, Recalled
from camer_integrations.background import in_thread
from camer_integrations.llama_index.history import Exchange, History, Line, context_of, unanswered, window
from camer_integrations.llama_index.messages import is_user, prepend, standalone
from camer_integrations.llama_index.options import TurnOptions


@dataclass(frozen=True, slots=True)
class _Prompt:
    shown: list[Line]
    query: str | None
    """None between turns."""
    asked: Line | None
    """The query's message, unless the caller reads the history before it puts that message."""


class CamerMemory(TurnOptions, BaseMemory):
    """Recalls once for each user message, and admits the message when its reply is put.

    Make one for each conversation, and pass it as `memory=` on every run.
    """

    # No __len__: an agent would take an empty memory for none, and use its default.

    token_limit: int = Field(default=30_000, gt=0)
    memory_role: Literal["user", "system"] = "user"

    _history: History = PrivateAttr(default_factory=History)
    # This turn's query and its memories. Ids, not text, so that one forgotten during the turn is left out.
    _recalled: dict[str, list[str]] = PrivateAttr(default_factory=dict)

    @classmethod
    def class_name(cls) -> str:
        return "CamerMemory"

    @classmethod
    def from_defaults(cls, *, chat_history: list[ChatMessage] | None = None, **options: Any) -> Self:
        """Takes `camer`, `user_id` and any other field. `chat_history` continues a conversation."""
        memory = cls(**options)
        memory.set(chat_history or [])
        return memory

    def get(self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any) -> list[ChatMessage]:
        """The recent history, with the memories that `input` or the unanswered user message needs."""
        prompt, block = self._prompt(input, initial_token_count), ""
        if prompt.query is not None:
            with self._tolerating("recall"):
                if (ids := self._recalled.get(prompt.query)) is None:
                    before = prompt.shown[: prompt.shown.index(prompt.asked)] if prompt.asked else prompt.shown
                    context = [line.as_context() for line in context_of(before)]
                    sources = [line.id for line in prompt.shown if line.id]
                    ids = self._note(prompt, self._recall(prompt.query, context=context, exclude_sources=sources))
                block = self._render(ids)
        return self._messages(prompt, block)

    # The inherited async methods use the loop's default pool, which a few slow admissions would fill.
    async def aget(self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any) -> list[ChatMessage]:
        return await in_thread(self.get, input, initial_token_count)

    def get_all(self) -> list[ChatMessage]:
        """The whole conversation, with no recalled text."""
        return [line.message.model_copy(deep=True) for line in self._history.lines()]

    def put(self, message: ChatMessage) -> None:
        self.put_messages([message])

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        if exchange := self._history.extend(messages):
            self._admit(exchange)

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        if exchange := self._history.extend(messages):
            await in_thread(self._admit, exchange)

    def set(self, messages: list[ChatMessage]) -> None:
        """Replace the short-term history. Of these messages, only an unanswered last one will be admitted."""
        self._history.replace(messages)
        self._recalled = {}

    def reset(self) -> None:
        """Start a new conversation. Long-term memory stays; `Camer.erase` deletes it."""
        self.set([])

    def to_dict(self, **kwargs: Any) -> NoReturn:
        """Refused, so that a reused `Context` drops this memory instead of handing a clone to the next user."""
        raise InputError("A CamerMemory cannot be serialized. Save get_all(), and pass it as chat_history= later.")

    def __getstate__(self) -> NoReturn:
        self.to_dict()

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """A workflow copies its state to edit it, and the caller's memory would miss the rest of the turn."""
        return self

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        if update:  # a copy shares the history, which a new user_id would hand to someone else
            raise InputError("A CamerMemory's options are fixed. Make another with from_defaults.")
        return self

    def _prompt(self, query: str | None, tokens_used: int) -> _Prompt:
        shown = window(self._history.lines(), self.token_limit - tokens_used, self.camer.settings.count_tokens)
        asked = unanswered(shown)
        if asked and query in (None, text := asked.message.content or ""):
            return _Prompt(shown, text, asked)
        return _Prompt(shown, query, None)

    def _note(self, prompt: _Prompt, found: Recalled) -> list[str]:
        # Messages of a ready-made history have no id to exclude, so their memories are known by their words.
        given = "\n".join(line.message.content or "" for line in prompt.shown if not line.id and is_user(line.message))
        memories = [*found.standing, *(hit.memory for hit in found.hits)]
        ids = [memory.id for memory in memories if memory.context or memory.text not in given]
        self._recalled = {prompt.query or "": ids}
        return ids

    def _messages(self, prompt: _Prompt, block: str) -> list[ChatMessage]:
        messages = [line.message.model_copy(deep=True) for line in prompt.shown]  # agents edit what they get
        if not block:
            return messages
        if prompt.asked:
            prepend(block, messages[prompt.shown.index(prompt.asked)])
        else:
            messages.insert(0 if self.memory_role == "system" else len(messages), standalone(block, self.memory_role))
        return messages

    def _admit(self, exchange: Exchange) -> None:
        self._recalled = {}
        said = (line.for_camer() for line in exchange.lines)
        messages = [message for message in said if message["role"] != "tool" or self.camer.settings.archive]
        with self._tolerating("remember"):
            try:
                result = self._remember(messages, context=[line.as_context() for line in exchange.context])
            except Exception as error:
                exchange.failed(error)
                raise
            if isinstance(result, Future):
                result.add_done_callback(lambda done: exchange.failed(done.exception()))
