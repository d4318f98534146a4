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
from camer_integrations.adapter_core.options import ends
from camer_integrations.llama_index.messages import for_camer, is_reply, is_system, is_user, spoken, tokens

_NOTE = "camer"
_CONTEXT = 6  # earlier messages that admission reads, to see a short answer's question or a role-play


@dataclass(eq=False, slots=True)
class Line:
    message: ChatMessage
    id: str | None = field(default_factory=lambda: uuid4().hex)
    """None for a message that came with a ready-made history: its id, if it ever had one, is unknown."""
    pending: bool = True
    block: Block | None = None

    def to_save(self) -> ChatMessage:
        """With the ids that its block shows, so that a restored conversation gives the same prompts."""
        copy = self.message.model_copy(deep=True)
        copy.additional_kwargs |= {_NOTE: self.block.to_json()} if self.block else {}
        return copy

    def for_camer(self) -> dict[str, Any]:
        return for_camer(self.message) | {"id": self.id}

    def as_context(self) -> dict[str, Any]:
        return self.for_camer() | {"content": ends(spoken(self.message))}


@dataclass(frozen=True, slots=True)
class Exchange:
    """Messages to admit, and those said just before them."""

    lines: list[Line]
    context: list[Line]

    def failed(self, error: BaseException | None) -> None:
        """Have them go with the next reply, unless Camer refused them and would do so again."""
        if error and not isinstance(error, InputError):
            for line in self.lines:
                line.pending = True


class History:
    """Locked, because a streaming chat engine puts its reply from another thread."""

    def __init__(self) -> None:
        self._lines: list[Line] = []
        self._asked: Line | None = None  # the unanswered message that `replace` ended with
        self._expected: Line | None = None
        self._lock = threading.Lock()

    def lines(self) -> list[Line]:
        with self._lock:
            return list(self._lines)

    def expect(self, query: str) -> Line:
        """The line for a message that a context engine asks about before it puts it."""
        with self._lock:
            if not self._expected or self._expected.message.content != query:
                self._expected = Line(ChatMessage(role="user", content=query))
            return self._expected

    def claim_through(self, asked: Line) -> Exchange:
        """What is due for admission, without waiting for the reply to this message."""
        with self._lock:
            return _claim([*takewhile(lambda line: line is not asked, self._lines), asked])

    def extend(self, messages: Iterable[ChatMessage]) -> Exchange | None:
        """Returns what is due for admission, if the messages include a reply."""
        added = _lines_of(messages)
        with self._lock:
            expected, self._expected = self._expected, None
            if expected and added and is_user(new := added[0].message) and new.content == expected.message.content:
                expected.message, added[0] = new, expected
            if self._asked and added and is_user(added[0].message):  # so it was history, not the new message
                self._asked.id, self._asked.pending = None, False
            self._asked = None
            self._lines += added
            replies = [line for line in added if is_reply(line.message)]
            return _claim(self._lines[: self._lines.index(replies[-1]) + 1]) if replies else None

    def replace(self, messages: Iterable[ChatMessage]) -> None:
        """Only an unanswered user message is new. The others keep what is known of them."""
        lines = [replace(line, id=None, pending=False) for line in _lines_of(messages)]
        asked = unanswered(lines)
        with self._lock:
            known: dict[tuple[str, str | None], deque[Line]] = defaultdict(deque)
            for line in self._lines:
                known[line.message.role, line.message.content].append(line)
            for line in lines:
                if line is asked:
                    line.id, line.pending = uuid4().hex, True
                elif same := known[line.message.role, line.message.content]:
                    old = same.popleft()
                    line.id, line.pending, line.block = old.id, old.pending, line.block or old.block
            self._lines, self._asked, self._expected = lines, asked, None


def unanswered(lines: list[Line]) -> Line | None:
    """The newest user message, if no reply follows it."""
    since_reply = takewhile(lambda line: not is_reply(line.message), reversed(lines))
    return next((line for line in since_reply if is_user(line.message)), None)


def window(lines: list[Line], limit: int, count: Callable[[str], int]) -> list[Line]:
    """The opening system messages and the newest turn, then whole turns while they fit."""
    opening = list(takewhile(lambda line: is_system(line.message), lines))
    used, start = sum(tokens(line.message, count) for line in opening), len(lines)
    for place in reversed(range(len(opening), len(lines))):
        used += tokens(lines[place].message, count)
        if used > limit and start < len(lines):
            break
        if is_user(lines[place].message) or place == len(opening):
            start = place
    return opening + lines[start:]


def context_of(lines: list[Line]) -> list[Line]:
    return list(islice((line for line in reversed(lines) if spoken(line.message)), _CONTEXT))[::-1]


def _claim(lines: list[Line]) -> Exchange:
    due = [line for line in lines if line.pending]
    earlier = context_of(lines[: lines.index(due[0])] if due else [])
    for line in due:
        line.pending = False
    return Exchange([line for line in due if line.for_camer()["content"]], earlier)


def _lines_of(messages: Iterable[ChatMessage]) -> list[Line]:
    lines = []
    for message in messages:
        if not isinstance(message, ChatMessage):
            raise InputError(f"CamerMemory takes LlamaIndex's ChatMessage, not {type(message).__name__}.")
        copy = message.model_copy(deep=True)
        note = copy.additional_kwargs.pop(_NOTE, None)
        lines.append(Line(copy, block=None if note is None else Block.from_json(note)))
    return lines
