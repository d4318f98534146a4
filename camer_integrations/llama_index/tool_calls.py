"""Detect when code runs inside a tool call, where a "user" message was really written by a model.

LlamaIndex reveals this only to its tracing handlers, so importing this module adds one. The handler keeps the ids of
the tool calls in progress, and records nothing else.
"""

from contextvars import ContextVar
from typing import Any

from llama_index.core.tools import BaseTool
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.span_handlers import NullSpanHandler

_open_calls = ContextVar[frozenset[str]]("camer_tool_calls", default=frozenset())


def is_inside_a_tool() -> bool:
    return bool(_open_calls.get())


class _ToolWatcher(NullSpanHandler):
    def span_enter(self, id_: str, bound_args: Any, instance: Any = None, *_: Any, **__: Any) -> None:
        if isinstance(instance, BaseTool):
            _open_calls.set(_open_calls.get() | {id_})

    def span_exit(self, id_: str, *_: Any, **__: Any) -> None:
        if id_ in _open_calls.get():
            _open_calls.set(_open_calls.get() - {id_})

    def span_drop(self, id_: str, *_: Any, **__: Any) -> None:
        self.span_exit(id_)


get_dispatcher().add_span_handler(_ToolWatcher())
