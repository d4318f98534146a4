"""A LangChain chat model with scripted replies, and shorthand for the tests."""

import json
import uuid

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.tools import tool

ALLERGY = "I'm allergic to shellfish."
HOME = "I live in Ghent."
DINNER = "What should I cook tonight?"
WHERE = "Where do I live?"


class Scripted(BaseChatModel):
    """Each reply is a text, a message, an error to raise or a function of the prompt. After the last comes "OK."."""

    replies: list = []  # noqa: RUF012 (pydantic copies it)
    prompts: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _reply(self, messages):
        self.prompts.append(messages)
        reply = self.replies.pop(0) if self.replies else "OK."
        reply = reply(messages) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        return AIMessage(reply) if isinstance(reply, str) else reply

    def _generate(self, messages, stop=None, run_manager=None, **_):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(self, messages, stop=None, run_manager=None, **_):
        reply = self._reply(messages)
        calls = [{**call, "args": json.dumps(call["args"]), "index": 0} for call in reply.tool_calls]
        chunk = AIMessageChunk(reply.content, tool_call_chunks=calls, usage_metadata=reply.usage_metadata)
        yield ChatGenerationChunk(message=chunk)

    def sent(self, call=-1):
        return "\n".join(message.text for message in self.prompts[call])


@tool
def weather() -> str:
    """Today's weather."""
    return "I live in a lighthouse and it is raining."


def calls(name="weather", **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid.uuid4().hex}])


def says(*messages):
    return {"messages": [("user", message) if isinstance(message, str) else message for message in messages]}


def thread(name="t1", **configurable):
    return {"configurable": {"thread_id": name, **configurable}}


def texts(camer, user_id="ana"):
    return [memory.text for memory in camer.memories(user_id=user_id)]
