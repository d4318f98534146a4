"""LlamaIndex models for the tests. Only the LLM's replies are scripted."""

import asyncio
import re
import threading
from typing import Any

from llama_index.core.base.llms.generic_utils import chat_response_to_completion_response
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.bridge.pydantic import Field
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode

from camer_integrations.models.embedders import DEFAULT_MODEL, load_embedder

FACT = "I am allergic to shellfish."
QUESTION = "Am I allergic to shellfish?"


def user(text):
    return ChatMessage(role="user", content=text)


def assistant(text):
    return ChatMessage(role="assistant", content=text)


def call(tool, saying=None, **arguments):
    message = assistant(saying)
    message.blocks.append(ToolCallBlock(tool_call_id="call-1", tool_name=tool, tool_kwargs=arguments))
    return message


def text_of(messages):
    return "\n".join(message.content or "" for message in messages)


def stored(camer, user_id="ana"):
    return [memory.text for memory in camer.memories(user_id=user_id)]


class ScriptedLLM(FunctionCallingLLM):
    """Gives `replies` (texts, messages, errors or functions) in order, then `usual`, and keeps each prompt."""

    replies: list[Any] = Field(default_factory=list)
    usual: str = "Noted with thanks."
    counts: dict = Field(default_factory=dict)
    prompts: list[Any] = Field(default_factory=list)

    @property
    def metadata(self):
        return LLMMetadata(is_chat_model=True, is_function_calling_model=True, context_window=100_000)

    def chat(self, messages, **_):
        self.prompts.append([message.model_copy(deep=True) for message in messages])
        reply = self.replies.pop(0) if self.replies else self.usual
        reply = reply(messages) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        return ChatResponse(
            message=assistant(reply) if isinstance(reply, str) else reply, additional_kwargs=self.counts
        )

    async def achat(self, messages, **_):
        await asyncio.sleep(0)
        return self.chat(messages)

    def stream_chat(self, messages, **_):
        message = self.chat(messages).message
        return (
            ChatResponse(message=message, delta=word) for word in re.findall(r"\S+\s*", message.content or "") or [""]
        )

    async def astream_chat(self, messages, **_):
        async def chunks():
            for chunk in self.stream_chat(messages):
                await asyncio.sleep(0)
                yield chunk

        return chunks()

    def complete(self, prompt, **_):
        return chat_response_to_completion_response(self.chat([user(prompt)]))

    async def acomplete(self, prompt, **_):
        return self.complete(prompt)

    def stream_complete(self, prompt, **_):
        raise NotImplementedError

    async def astream_complete(self, prompt, **_):
        raise NotImplementedError

    def _prepare_chat_with_tools(self, tools, chat_history=None, **_):
        return {"messages": chat_history}

    def get_tool_calls_from_response(self, response, **_):
        return [
            ToolSelection(tool_id=block.tool_call_id, tool_name=block.tool_name, tool_kwargs=block.tool_kwargs)
            for block in response.message.blocks
            if isinstance(block, ToolCallBlock)
        ]


class MiniLM(BaseEmbedding):
    """Camer's default model behind LlamaIndex's interface. It notes its calls, and fails while `down`."""

    model_name: str = DEFAULT_MODEL  # so that it shares the cached classifier
    model: Any = Field(default_factory=lambda: load_embedder(None))
    down: bool = False
    queries: list[str] = Field(default_factory=list)
    threads: set[Any] = Field(default_factory=set)

    def _get_text_embeddings(self, texts):
        self.threads.add(threading.current_thread())
        if self.down:
            raise ConnectionError(f"cannot embed {texts}")
        return self.model.embed(texts).tolist()

    def _get_text_embedding(self, text):
        return self._get_text_embeddings([text])[0]

    def _get_query_embedding(self, query):
        self.queries.append(query)
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query):
        return self._get_query_embedding(query)


class Handbook(BaseRetriever):
    TEXT = "The canteen serves prawns on Fridays."

    def _retrieve(self, query_bundle):
        return [NodeWithScore(node=TextNode(text=self.TEXT), score=1.0)]
