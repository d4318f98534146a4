"""One call to a LangChain or LlamaIndex model.

The reply is returned as the model wrote it, and not as the framework parsed it. Their parsers raise on a plain text
reply, and they either drop a truncated reply or close its last item as if it were complete.
"""

import json
from contextlib import suppress
from typing import Any, Literal

from camer_integrations.models.openai import Reply, Schema, read_completion


def ask_langchain(model: Any, prompt: str, schema: Schema | None) -> Reply:
    if schema and hasattr(model, "with_structured_output"):
        return _ask_structured(model.with_structured_output(schema, include_raw=True), prompt)
    answer = model.invoke(prompt, config={"callbacks": []})  # no callbacks, or the call would show in the user's stream
    return Reply(answer) if isinstance(answer, str) else _read_message(answer)


def _ask_structured(chain: Any, prompt: str) -> Reply:
    """Ask for structured output.

    Even with `include_raw`, a chain may raise after the reply has come and been paid for, so a callback captures it.
    """
    from langchain_core.callbacks import BaseCallbackHandler

    received = []

    class Listener(BaseCallbackHandler):
        def on_llm_end(self, response: Any, **_: Any) -> None:
            received.append(response.generations[0][0].message)

    try:
        output = chain.invoke(prompt, config={"callbacks": [Listener()]})
    except Exception as error:
        if received:
            return _read_message(received[-1])
        if completion := getattr(error, "completion", None):  # where OpenAI's client puts a truncated reply
            return read_completion(completion)[0]
        raise
    reply = _read_message(output["raw"])
    return reply._replace(text=json.dumps(output["parsed"])) if output["parsed"] and not reply.text else reply


def _read_message(message: Any) -> Reply:
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    text = "\n".join(_as_text(call["args"]) for call in calls if call["args"]) or str(message.text)
    usage = getattr(message, "usage_metadata", None) or {}
    return Reply(text, usage.get("input_tokens"), usage.get("output_tokens"))


def ask_llama_index(model: Any, prompt: str, schema: Schema | None) -> Reply:
    if schema and model.metadata.is_function_calling_model:
        answer, text = _call_as_tool(model, prompt, schema)
    else:
        text = (answer := model.complete(prompt)).text
    sent, written, total = (
        answer.additional_kwargs.get(f"{part}_tokens") for part in ("prompt", "completion", "total")
    )
    return Reply(text, sent, total - sent if total and sent else written)  # Google counts thinking only in the total


def _call_as_tool(model: Any, prompt: str, schema: Schema) -> tuple[Any, str]:
    """Get structured output through a tool call, and return the response and its text.

    `structured_predict` is avoided because it drops the token counts, and the whole reply if one item is invalid.
    """
    from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
    from llama_index.core.tools import FunctionTool

    tool = FunctionTool.from_defaults(lambda: None, schema["title"], schema["description"], fn_schema=_as_type(schema))
    answer = model.chat_with_tools([tool], chat_history=[ChatMessage(prompt)], tool_required=True)
    blocks = [block for block in answer.message.blocks if isinstance(block, ToolCallBlock)]
    calls = blocks or model.get_tool_calls_from_response(answer, error_on_no_tool_call=False)  # not all use blocks
    return answer, _as_text(calls[0].tool_kwargs) if calls else answer.message.content or ""


def _as_text(arguments: str | dict[str, Any]) -> str:
    if isinstance(arguments, str):
        return arguments
    return json.dumps({name: _parse_if_json(value) for name, value in arguments.items()})


def _parse_if_json(value: Any) -> Any:
    """Parse a string that holds JSON, since some models send a tool's list argument that way."""
    if isinstance(value, str):
        with suppress(ValueError):  # then it is a plain string
            return json.loads(value)
    return value


def _as_type(schema: Schema) -> Any:
    """Convert a JSON Schema to a Python type, since LlamaIndex takes a pydantic class instead of a schema."""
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
