"""The short-term history of one conversation, and which of its messages Camer has yet to be given."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from typing import Any
from uuid import uuid4

from llama_index.core.base.llms.types import ChatMessage

from camer_integrations import InputError
from camer_integrations.adapter_core.blocks import Block
from camer_integrations.adapter_core.options import clip_middle
from camer_integrations.llama_index.messages import for_camer, is_reply, is_system, is_user, spoken, tokens

_BLOCK_KEY = "camer"  # the key in `additional_kwargs` under which a saved message has its block
_CONTEXT_MESSAGES = 6  # earlier messages that admission reads, to see a short answer's question or a role-play


@dataclass(eq=False, slots=True)
class HistoryMessage:
    """One message of the history, with what Camer knows about it."""

    message: ChatMessage
    id: str | None = field(default_factory=lambda: uuid4().hex)
    """None for a message that came with a ready-made history: its id, if it ever had one, is unknown."""
    pending: bool = True
    """Whether the message has yet to be given to admission."""
    block: Block | None = None

    def to_save(self) -> ChatMessage:
        """Copy the message with its block's ids attached, so that a restored conversation gives the same prompts."""
        copy = self.message.model_copy(deep=True)
        copy.additional_kwargs |= {_BLOCK_KEY: self.block.to_json()} if self.block else {}
        return copy

    def for_camer(self) -> dict[str, Any]:
        return for_camer(self.message) | {"id": self.id}

    def as_context(self) -> dict[str, Any]:
        return self.for_camer() | {"content": clip_middle(spoken(self.message))}


@dataclass(frozen=True, slots=True)
class Exchange:
    """Messages to admit, and those said just before them."""

    lines: list[HistoryMessage]
    context: list[HistoryMessage]

    def retry_if_failed(self, error: BaseException | None) -> None:
        """After an error, mark the messages to be admitted with the next reply. An `InputError` would only recur."""
        if error and not isinstance(error, InputError):
            for line in self.lines:
                line.pending = True


class History:
    """A conversation's messages. It has a lock, because a streaming chat engine puts its reply from another thread."""

    def __init__(self) -> None:
        self._lines: list[HistoryMessage] = []
        self._trailing_unanswered: HistoryMessage | None = None  # the unanswered message that `replace` ended with
        self._expected: HistoryMessage | None = None  # the entry from `expect`, whose message has not been put yet
        self._lock = threading.Lock()

    def lines(self) -> list[HistoryMessage]:
        with self._lock:
            return list(self._lines)

    def expect(self, query: str) -> HistoryMessage:
        """The entry for a user message that has not been put yet.

        A context chat engine calls `get(input=...)` before it puts the message. `extend` then reuses this entry, so the
        message keeps its id and block.
        """
        with self._lock:
            if not self._expected or self._expected.message.content != query:
                self._expected = HistoryMessage(ChatMessage(role="user", content=query))
            return self._expected

    def claim_through(self, asked: HistoryMessage) -> Exchange:
        """Take the pending messages up to and including `asked` for admission, without waiting for a reply."""
        with self._lock:
            return _claim_pending([*takewhile(lambda line: line is not asked, self._lines), asked])

    def extend(self, messages: Iterable[ChatMessage]) -> Exchange | None:
        """Append messages. If they include a reply, take the pending messages up to that reply for admission."""
        added = _lines_of(messages)
        with self._lock:
            expected, self._expected = self._expected, None
            if expected and added and is_user(new := added[0].message) and new.content == expected.message.content:
                expected.message, added[0] = new, expected
            if self._trailing_unanswered and added and is_user(added[0].message):
                # Another user message follows the one that `replace` ended with, so that one was old history.
                self._trailing_unanswered.id, self._trailing_unanswered.pending = None, False
            self._trailing_unanswered = None
            self._lines += added
            replies = [line for line in added if is_reply(line.message)]
            return _claim_pending(self._lines[: self._lines.index(replies[-1]) + 1]) if replies else None

    def replace(self, messages: Iterable[ChatMessage]) -> None:
        """Replace the history. Of the given messages, only an unanswered user message counts as new.

        Any other message that was already in the history keeps its id, its block and whether it is pending.
        """
        lines = [replace(line, id=None, pending=False) for line in _lines_of(messages)]
        asked = unanswered(lines)
        with self._lock:
            known: dict[tuple[str, str | None], deque[HistoryMessage]] = defaultdict(deque)
            for line in self._lines:
                known[line.message.role, line.message.content].append(line)
            for line in lines:
                if line is asked:
                    line.id, line.pending = uuid4().hex, True
                elif same := known[line.message.role, line.message.content]:
                    old = same.popleft()
                    line.id, line.pending, line.block = old.id, old.pending, line.block or old.block
            self._lines, self._trailing_unanswered, self._expected = lines, asked, None


def unanswered(lines: list[HistoryMessage]) -> HistoryMessage | None:
    """The newest user message, if no reply follows it."""
    since_reply = takewhile(lambda line: not is_reply(line.message), reversed(lines))
    return next((line for line in since_reply if is_user(line.message)), None)


def window(lines: list[HistoryMessage], limit: int, count: Callable[[str], int]) -> list[HistoryMessage]:
    """What to send: the opening system messages, the newest turn, and as many whole earlier turns as fit."""
    opening = list(takewhile(lambda line: is_system(line.message), lines))
    used, start = sum(tokens(line.message, count) for line in opening), len(lines)
    for position in reversed(range(len(opening), len(lines))):
        used += tokens(lines[position].message, count)
        if used > limit and start < len(lines):
            break
        if is_user(lines[position].message) or position == len(opening):
            start = position
    return opening + lines[start:]


def context_of(lines: list[HistoryMessage]) -> list[HistoryMessage]:
    """The last few messages in which the user or the assistant said something, oldest first."""
    return list(islice((line for line in reversed(lines) if spoken(line.message)), _CONTEXT_MESSAGES))[::-1]


def _claim_pending(lines: list[HistoryMessage]) -> Exchange:
    """Return the pending lines with their context, and mark them as not pending so that only one caller gets them."""
    due = [line for line in lines if line.pending]
    earlier = context_of(lines[: lines.index(due[0])] if due else [])
    for line in due:
        line.pending = False
    return Exchange([line for line in due if line.for_camer()["content"]], earlier)


def _lines_of(messages: Iterable[ChatMessage]) -> list[HistoryMessage]:
    lines = []
    for message in messages:
        if not isinstance(message, ChatMessage):
            raise InputError(f"CamerMemory takes LlamaIndex's ChatMessage, not {type(message).__name__}.")
        copy = message.model_copy(deep=True)
        note = copy.additional_kwargs.pop(_BLOCK_KEY, None)
        lines.append(HistoryMessage(copy, block=None if note is None else Block.from_json(note)))
    return lines
