"""One interface over every kind of LLM that a user may bring."""

import inspect
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from camer_integrations.errors import InputError
from camer_integrations.models.framework_llms import ask_langchain, ask_llama_index
from camer_integrations.models.openai import OpenAIChat, Reply, Schema

LLM = Callable[[str, Schema | None], Reply]
"""Takes a prompt and an optional schema. The reply's text is JSON of that schema, if the model complies."""

# After this many refusals in a row, the schema is not sent again. One is too few: a brief outage looks like a refusal.
_MAX_REFUSALS = 3


def load_llm(choice: Any, timeout: float) -> LLM | None:
    return None if choice is None else partial(_call_with_timeout, timeout, _wrap(choice, timeout))


def _wrap(model: Any, timeout: float) -> LLM:
    if isinstance(model, str) and model.startswith("openai:"):
        model = OpenAIChat(model.removeprefix("openai:"))
    if isinstance(model, OpenAIChat):
        return partial(model._complete, timeout=timeout)
    if hasattr(model, "invoke"):
        return _FrameworkLLM(partial(ask_langchain, model), timeout)
    if hasattr(model, "complete"):
        return _FrameworkLLM(partial(ask_llama_index, model), timeout)
    if callable(model) and not inspect.iscoroutinefunction(model):
        return lambda prompt, _: Reply(json.dumps(text) if isinstance(text := model(prompt), dict | list) else text)
    if isinstance(model, str):
        raise InputError("An LLM is named as 'openai:MODEL', such as 'openai:gpt-4o-mini', whatever serves it.")
    raise InputError(
        "llm must be 'openai:MODEL', an OpenAIChat (which takes your own openai client as client=), a LangChain or "
        f"LlamaIndex model, or a plain function from prompt to reply, not {type(model).__name__}."
    )


class _FrameworkLLM:
    """Asks a framework's model for structured output, and falls back to plain text.

    Any error causes the fallback, because each provider refuses a schema in its own way.
    """

    def __init__(self, ask: LLM, timeout: float) -> None:
        self._ask, self._timeout = ask, timeout
        self._refusals_in_a_row = 0

    def __call__(self, prompt: str, schema: Schema | None) -> Reply:
        if not schema or self._refusals_in_a_row >= _MAX_REFUSALS:
            return self._ask(prompt, None)
        deadline = time.monotonic() + self._timeout
        try:
            reply = self._ask(prompt, schema)
        except Exception:
            if time.monotonic() >= deadline:  # the caller has timed out, so a second call would be wasted
                raise
            reply = self._ask(prompt, None)
            # Count it only after plain text has worked. If that fails too, the schema was not the cause.
            self._refusals_in_a_row += 1
        else:
            self._refusals_in_a_row = 0
        return reply


def _call_with_timeout(timeout: float, llm: LLM, prompt: str, schema: Schema | None) -> Reply:
    """Call the LLM on a thread that is abandoned on timeout, since the model may have no time limit of its own."""
    reply: Future[Reply] = Future()

    def ask() -> None:
        try:
            reply.set_result(llm(prompt, schema))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, name="camer-llm", daemon=True).start()
    return reply.result(timeout)
