"""`CamerMemory`: one conversation's short-term history, over one user's long-term memory."""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, Literal, NoReturn, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.bridge.pydantic import Field, PrivateAttr
from llama_index.core.memory import BaseMemory

from camer_integrations import InputError, Remembered
from camer_integrations.adapter_core.recalling import AlreadyShown
from camer_integrations.engine.async_calls import in_thread
from camer_integrations.llama_index.history import Exchange, History, HistoryMessage, context_of, unanswered, window
from camer_integrations.llama_index.messages import block_as_message, drop_thinking, is_user, prepend
from camer_integrations.llama_index.options import TurnOptions


class CamerMemory(TurnOptions, BaseMemory):
    """Recalls once for each user message, and admits the message when its reply is put.

    Make one for each conversation, and pass it as `memory=` on every run.
    """

    # No __len__: an agent would take an empty memory for none, and use its default.

    token_limit: int = Field(default=30_000, gt=0)
    memory_role: Literal["user", "system"] = "user"

    _history: History = PrivateAttr(default_factory=History)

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
        """The recent history, with each turn's memories. It recalls for `input`, or for an unanswered user message."""
        shown = window(self._history.lines(), self.token_limit - initial_token_count, self.camer.settings.count_tokens)
        asked = unanswered(shown)
        # A context chat engine passes the user's message as `input` before putting it, and adds it to the prompt
        # itself. So the message is laid out with the history here, but left off the result.
        is_not_put_yet = input is not None and not (asked and input == (asked.message.content or ""))
        if is_not_put_yet:
            shown.append(asked := self._history.expect(input or ""))
        if asked and not asked.block:
            self._recall_for(asked, shown[: shown.index(asked)])

        messages = [line.message.model_copy(deep=True) for line in shown]  # agents edit what they get
        layouts = self._lay_out(messages, [line.block for line in shown])
        if asked and asked.block:
            asked.block = asked.block.with_prompt_digest(layouts[shown.index(asked)].prompt_digest)
        for message, (text, keeps_thinking, _) in zip(messages, layouts, strict=True):
            if not keeps_thinking:
                drop_thinking(message)
            if text and not is_not_put_yet:
                prepend(text, message)
        return (
            self._with_block_messages(messages, [layout.text for layout in layouts])[:-1]
            if is_not_put_yet
            else messages
        )

    # The inherited async methods use the loop's default pool, which a few slow admissions would fill.
    async def aget(self, input: str | None = None, initial_token_count: int = 0, **kwargs: Any) -> list[ChatMessage]:
        return await in_thread(self.get, input, initial_token_count)

    def get_all(self) -> list[ChatMessage]:
        """The whole conversation, with no recalled text."""
        return [line.to_save() for line in self._history.lines()]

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

    def reset(self) -> None:
        """Start a new conversation. Long-term memory stays; `Camer.erase` deletes it."""
        self.set([])

    def to_dict(self, **kwargs: Any) -> NoReturn:
        """Always raises, so that a reused `Context` drops this memory instead of handing a clone to the next user."""
        raise InputError("A CamerMemory cannot be serialized. Save get_all(), and pass it as chat_history= later.")

    def __getstate__(self) -> NoReturn:
        self.to_dict()

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """Return self. A workflow deep-copies its state, and a real copy would get the rest of the turn's messages."""
        return self

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        if update:  # a copy shares the history, which a new user_id would hand to someone else
            raise InputError("A CamerMemory's options are fixed. Make another with from_defaults.")
        return self

    def _recall_for(self, asked: HistoryMessage, before: list[HistoryMessage]) -> None:
        already_shown = AlreadyShown(
            [line.block for line in before if line.block],
            [line.id for line in (*before, asked) if line.id],
            [line.for_camer() for line in before if not line.id and is_user(line.message)],
        )
        context = [line.as_context() for line in context_of(before)]
        asked.block = self._new_block(
            asked.for_camer(),
            context,
            already_shown,
            lambda: self._admit(self._history.claim_through(asked), at_once=True),
        )

    def _with_block_messages(self, messages: list[ChatMessage], blocks: list[str]) -> list[ChatMessage]:
        """Add the blocks as messages of their own, for a context chat engine, which adds the user's message itself."""
        if self.memory_role == "system":
            return [block_as_message("\n".join(filter(None, blocks)), "system"), *messages] if any(blocks) else messages
        pairs = zip(blocks, messages, strict=True)
        return [
            item
            for text, message in pairs
            for item in ([block_as_message(text, "user"), message] if text else [message])
        ]

    def _admit(self, exchange: Exchange, *, at_once: bool = False) -> Remembered | Future[Remembered] | None:
        if not self._should_admit():
            return None
        said, context = (line.for_camer() for line in exchange.lines), [line.as_context() for line in exchange.context]
        messages = [message for message in said if message["role"] != "tool" or self.camer.settings.archive]
        with self._tolerating("remember"):
            try:
                result = self._remember(messages, context=context, at_once=at_once)
            except Exception as error:
                exchange.retry_if_failed(error)
                raise
            if isinstance(result, Future):
                result.add_done_callback(lambda done: exchange.retry_if_failed(done.exception()))
            return result
        return None
