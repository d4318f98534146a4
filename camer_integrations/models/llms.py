"""One interface over every kind of LLM that a user may bring."""

import inspect
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, Literal

from camer_integrations.errors import InputError
from camer_integrations.models.openai import OpenAIChat, Reply, Schema

LLM = Callable[[str, Schema | None], Reply]
"""The reply's text is JSON of the schema, as far as the model can be held to one."""

_REFUSALS = (400, 422)


def load_llm(choice: Any, timeout: float) -> LLM | None:
    return None if choice is None else partial(_within, timeout, _wrap(choice, timeout))


def _wrap(model: Any, timeout: float) -> LLM:
    if isinstance(model, str) and model.startswith("openai:"):
        model = OpenAIChat(model.removeprefix("openai:"))
    if isinstance(model, OpenAIChat):
        return partial(model._complete, timeout=timeout)
    if hasattr(model, "invoke"):
        return _Framework(partial(_ask_langchain, model))
    if hasattr(model, "complete"):
        return _Framework(partial(_ask_llama_index, model))
    if callable(model) and not inspect.iscoroutinefunction(model):
        return lambda prompt, _: Reply(json.dumps(text) if isinstance(text := model(prompt), dict | list) else text)
    if isinstance(model, str):
        raise InputError("An LLM is named as 'openai:MODEL', such as 'openai:gpt-4o-mini', whatever serves it.")
    raise InputError(
        "llm must be 'openai:MODEL', an OpenAIChat (which takes your own openai client as client=), a LangChain or "
        f"LlamaIndex model, or a plain function from prompt to reply, not {type(model).__name__}."
    )


class _Framework:
    """Asks for structured output until the model or its server turns out to have none."""

    def __init__(self, ask: LLM) -> None:
        self._ask, self._is_structured = ask, True

    def __call__(self, prompt: str, schema: Schema | None) -> Reply:
        if schema and self._is_structured:
            try:
                return self._ask(prompt, schema)
            except Exception as error:
                if not isinstance(error, NotImplementedError) and getattr(error, "status_code", None) not in _REFUSALS:
                    raise
        reply = self._ask(prompt, None)
        self._is_structured &= schema is None  # only now: the refusal may have been of something else
        return reply


def _ask_langchain(model: Any, prompt: str, schema: Schema | None) -> Reply:
    config: dict[str, Any] = {"callbacks": []}  # or the call would show in the user's stream
    if schema and hasattr(model, "with_structured_output"):
        output = model.with_structured_output(schema, include_raw=True).invoke(prompt, config=config)
        answer, parsed = output["raw"], output["parsed"]
    else:
        answer, parsed = model.invoke(prompt, config=config), None
    if isinstance(answer, str):
        return Reply(answer)
    usage = getattr(answer, "usage_metadata", None) or {}
    return Reply(
        json.dumps(parsed) if parsed else str(answer.text), usage.get("input_tokens"), usage.get("output_tokens")
    )


def _ask_llama_index(model: Any, prompt: str, schema: Schema | None) -> Reply:
    if schema and model.metadata.is_function_calling_model:
        answer, text = _call_as_tool(model, prompt, schema)
    else:
        text = (answer := model.complete(prompt)).text
    counts = answer.additional_kwargs
    return Reply(text, counts.get("prompt_tokens"), counts.get("completion_tokens"))


def _call_as_tool(model: Any, prompt: str, schema: Schema) -> tuple[Any, str]:
    """Not `structured_predict`, which drops the token counts, and all of the reply if one item is wrong."""
    from llama_index.core.llms import ChatMessage
    from llama_index.core.tools import FunctionTool

    tool = FunctionTool.from_defaults(lambda: None, schema["title"], schema["description"], fn_schema=_as_type(schema))
    answer = model.chat_with_tools([tool], chat_history=[ChatMessage(prompt)], tool_required=True)
    calls = model.get_tool_calls_from_response(answer, error_on_no_tool_call=False)
    return answer, json.dumps(calls[0].tool_kwargs) if calls else answer.message.content or ""


def _as_type(schema: Schema) -> Any:
    """LlamaIndex takes a pydantic class where the others take JSON Schema."""
    from pydantic import create_model

    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if schema["type"] == "boolean":
        return bool
    if schema["type"] == "array":
        return list.__class_getitem__(_as_type(schema["items"]))
    if schema["type"] == "object":
        fields: dict[str, Any] = {name: (_as_type(field), ...) for name, field in schema["properties"].items()}
        return create_model(schema.get("title", "item"), __doc__=schema.get("description"), **fields)
    return str


def _within(timeout: float, llm: LLM, prompt: str, schema: Schema | None) -> Reply:
    """Call on a thread that can be left behind, since a function or a framework's model may have no time limit."""
    reply: Future[Reply] = Future()

    def ask() -> None:
        try:
            reply.set_result(llm(prompt, schema))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, name="camer-llm", daemon=True).start()
    return reply.result(timeout)
