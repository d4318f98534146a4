"""One interface over every kind of LLM that a user may bring."""

import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from camer_integrations.errors import InputError
from camer_integrations.models.openai import OpenAIChat, Reply

LLM = Callable[[str], Reply]


def load_llm(choice: Any, timeout: float) -> LLM | None:
    return None if choice is None else partial(_within, timeout, _wrap(choice, timeout))


def _wrap(model: Any, timeout: float) -> LLM:
    if isinstance(model, str) and model.startswith("openai:"):
        model = OpenAIChat(model.removeprefix("openai:"))
    if isinstance(model, OpenAIChat):
        return partial(model._complete, timeout=timeout)
    if hasattr(model, "invoke"):
        return partial(_ask_langchain, model)
    if hasattr(model, "complete"):
        return partial(_ask_llama_index, model)
    if callable(model) and not inspect.iscoroutinefunction(model):
        return lambda prompt: Reply(model(prompt))
    if isinstance(model, str):
        raise InputError("An LLM is named as 'openai:MODEL', such as 'openai:gpt-4o-mini', whatever serves it.")
    raise InputError(
        "llm must be 'openai:MODEL', an OpenAIChat (which takes your own openai client as client=), a LangChain or "
        f"LlamaIndex model, or a plain function from prompt to reply, not {type(model).__name__}."
    )


def _ask_langchain(model: Any, prompt: str) -> Reply:
    answer = model.invoke(prompt, config={"callbacks": []})  # or the call would show in the user's stream
    if isinstance(answer, str):
        return Reply(answer)
    usage = getattr(answer, "usage_metadata", None) or {}
    return Reply(str(answer.text), usage.get("input_tokens"), usage.get("output_tokens"))


def _ask_llama_index(model: Any, prompt: str) -> Reply:
    answer = model.complete(prompt)
    counts = answer.additional_kwargs
    return Reply(answer.text, counts.get("prompt_tokens"), counts.get("completion_tokens"))


def _within(timeout: float, llm: LLM, prompt: str) -> Reply:
    """Call on a thread that can be left behind, since a function or a framework's model may have no time limit."""
    reply: Future[Reply] = Future()

    def ask() -> None:
        try:
            reply.set_result(llm(prompt))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, name="camer-llm", daemon=True).start()
    return reply.result(timeout)
