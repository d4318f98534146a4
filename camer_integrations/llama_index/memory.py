"""`CamerMemory`: one conversation's short-term history, over one user's long-term memory."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.bridge.pydantic import Field, PrivateAttr
from llama_index.core.memory import BaseMemory

from camer_integrations import InputError, Recalled, Remembered
from camer_integrations.llama_index.history import Exchange, History, Line, unanswered, window
from camer_integrations.llama_index.messages import is_user, prepend, standalone
from camer_integrations.llama_index.options import Count, Name, Options, handling

_NO_RECALL = "this answer has no long-term memory"


@dataclass(frozen=True, slots=True)
class _Prompt:
    shown: list[Line]
    query: str | None
    """None between turns."""
    asked: Line | None
    """The query's message, unless the caller reads the history before it puts that message."""


class CamerMemory(Options, BaseMemory):
    """Recalls once for each user message, and admits the message when its reply is put.

    Make one for each conversation, and pass it as `memory=` on every run.
    """

    # No __len__: an agent would take an empty memory for none, and use its default.

    k: Count = 5
    max_tokens: Count | None = None
    token_limit: int = Field(default=30_000, gt=0)
    background: bool = False
    session_id: Name | None = None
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
            with handling(self.on_error, _NO_RECALL):
                if (ids := self._recalled.get(prompt.query)) is None:
                    ids = self._note(prompt, self.camer.recall(prompt.query, **self._recall_options(prompt)))
                block = self.camer.render(ids, user_id=self.user_id, max_tokens=self.max_tokens)
        return self._messages(prompt, block)

    # The inherited async methods use the loop's default pool, which a few slow admissions would fill.
    async def aget(self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any) -> list[ChatMessage]:
        prompt, block = self._prompt(input, initial_token_count), ""
        if prompt.query is not None:
            with handling(self.on_error, _NO_RECALL):
                if (ids := self._recalled.get(prompt.query)) is None:
                    ids = self._note(prompt, await self.camer.arecall(prompt.query, **self._recall_options(prompt)))
                block = await self.camer.arender(ids, user_id=self.user_id, max_tokens=self.max_tokens)
        return self._messages(prompt, block)

    def get_all(self) -> list[ChatMessage]:
        """The whole conversation, with no recalled text."""
        return [line.message.model_copy(deep=True) for line in self._history.lines()]

    def put(self, message: ChatMessage) -> None:
        self.put_messages([message])

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        if exchange := self._history.extend(messages):
            with self._admitting(exchange) as arguments:
                if self.background:
                    _watch(self.camer.remember_later(**arguments), exchange)
                else:
                    self.camer.remember(**arguments)

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        if exchange := self._history.extend(messages):
            with self._admitting(exchange) as arguments:
                if self.background:
                    _watch(await self.camer.aremember_later(**arguments), exchange)
                else:
                    await self.camer.aremember(**arguments)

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

    def _recall_options(self, prompt: _Prompt) -> dict[str, Any]:
        sources = [line.id for line in prompt.shown if line.id]
        return {"user_id": self.user_id, "k": self.k, "max_tokens": self.max_tokens, "exclude_sources": sources}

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

    @contextmanager
    def _admitting(self, exchange: Exchange) -> Iterator[dict[str, Any]]:
        """Ends the turn, and yields the arguments for `remember`."""
        self._recalled = {}
        with handling(self.on_error, "this turn was not stored"):
            try:
                yield {
                    "messages": [line.for_camer() for line in exchange.lines],
                    "context": [line.as_context() for line in exchange.context],
                    "user_id": self.user_id,
                    "session_id": self.session_id,
                }
            except Exception as error:
                exchange.failed(error)
                raise


def _watch(admission: Future[Remembered], exchange: Exchange) -> None:
    admission.add_done_callback(lambda done: exchange.failed(done.exception()))
