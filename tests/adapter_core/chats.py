"""One conversation through each adapter, with a scripted model that thinks as Claude does."""

import asyncio
import hashlib
import json
from typing import NamedTuple

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ThinkingBlock
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory
from llama_index.core.tools import FunctionTool

from camer_integrations.langchain import CamerMiddleware, MemoryState, memory_nodes
from camer_integrations.llama_index import CamerBlock, CamerMemory
from tests.helpers import START as FIRST_DAY
from tests.langchain import scripted as langchain
from tests.llama_index import scripted as llama_index


class Sent(NamedTuple):
    text: str
    thinking: list[str]
    """The signatures: each is the digest of the prompt that it was written under."""


def digest(prompt):
    return hashlib.sha256(json.dumps(prompt).encode()).hexdigest()


class Chat:
    """`say` takes one turn. `restart` makes all anew but what an application saves."""

    def __init__(self, camer, **options):
        self.camer, self.now, self.prompts, self.tool_calls = camer, FIRST_DAY, [], 0
        self.options = {"user_id": "ana", "clock": lambda: self.now, **options}
        self.begin()
        self.restart()

    def say(self, text, tool_calls=0):
        self.tool_calls = tool_calls
        self.run(text)
        return self.prompts[-1]

    def sent(self):
        return "\n".join(message.text for message in self.prompts[-1])

    def answer(self, prompt):
        """The reply's signature, and whether it calls a tool."""
        self.prompts.append(prompt)
        self.tool_calls -= 1
        return digest(prompt), self.tool_calls >= 0


class LangChainChat(Chat):
    def begin(self):
        self.saver, self.history = InMemorySaver(), []

    def model(self):
        def reply(prompt):
            parts = ([] if isinstance(m.content, str) else m.content for m in prompt)
            thinking = ([part["signature"] for part in own if part["type"] == "thinking"] for own in parts)
            signature, calls_tool = self.answer(list(map(Sent, (message.text for message in prompt), thinking)))
            content = [{"type": "thinking", "thinking": "Hm.", "signature": signature}, {"type": "text", "text": "OK."}]
            return langchain.calls().model_copy(
                update={"content": content} | ({} if calls_tool else {"tool_calls": []})
            )

        return langchain.Scripted(replies=[reply] * 200)

    def run(self, text):
        """Every tool call is interrupted, and resumed after a restart."""
        self.agent.invoke(langchain.says(text), langchain.thread())
        while self.agent.get_state(langchain.thread()).next:
            self.restart()
            self.agent.invoke(self.resumption, langchain.thread())


class Middleware(LangChainChat):
    resumption = Command(resume={"decisions": [{"type": "approve"}]})

    def restart(self):
        middleware = [CamerMiddleware(self.camer, **self.options), HumanInTheLoopMiddleware({"weather": True})]
        self.agent = create_agent(self.model(), [langchain.weather], middleware=middleware, checkpointer=self.saver)


class ResentHistory(LangChainChat):
    def restart(self):
        middleware = [CamerMiddleware(self.camer, **self.options)]
        self.agent = create_agent(self.model(), [langchain.weather], middleware=middleware)

    def run(self, text):
        self.history = self.agent.invoke({"messages": [*self.history, HumanMessage(text)]})["messages"]


class Nodes(LangChainChat):
    resumption = None

    def restart(self):
        memory, model, graph = memory_nodes(self.camer, **self.options), self.model(), StateGraph(MemoryState)
        graph.add_node("recall", memory.recall).add_node("remember", memory.remember)
        graph.add_node("answer", lambda state: {"messages": [model.invoke(state["with_memories"])]})
        graph.add_node("tools", ToolNode([langchain.weather]))
        graph.add_edge(START, "recall").add_edge("recall", "answer").add_edge("tools", "recall")
        graph.add_conditional_edges("answer", tools_condition, {"tools": "tools", "__end__": "remember"})
        self.agent = graph.compile(checkpointer=self.saver, interrupt_before=["tools"])


class LlamaIndexChat(Chat):
    def reply(self, prompt):
        thinking = ([b for b in message.blocks if isinstance(b, ThinkingBlock)] for message in prompt)
        signatures = ([block.additional_information["signature"] for block in own] for own in thinking)
        signature, calls_tool = self.answer(list(map(Sent, (m.content or "" for m in prompt), signatures)))
        message = llama_index.call("weather") if calls_tool else llama_index.assistant("OK.")
        message.blocks.insert(0, ThinkingBlock(content="Hm.", additional_information={"signature": signature}))
        return message

    def run(self, text):
        async def turn():
            llm, tool = (
                llama_index.ScriptedLLM(replies=[self.reply] * 9),
                FunctionTool.from_defaults(lambda: "Rain.", "weather"),
            )
            await FunctionAgent(llm=llm, tools=[tool], streaming=False).run(text, memory=self.memory)

        asyncio.run(turn())


class OwnMemory(LlamaIndexChat):
    def begin(self):
        self.memory = CamerMemory.from_defaults(camer=self.camer, **self.options)

    def restart(self):
        saved = [ChatMessage.model_validate_json(message.model_dump_json()) for message in self.memory.get_all()]
        self.memory = CamerMemory.from_defaults(camer=self.camer, chat_history=saved, **self.options)


class MemoryBlock(LlamaIndexChat):
    def begin(self):
        self.memory = Memory.from_defaults(memory_blocks=[CamerBlock(camer=self.camer, **self.options)])

    def restart(self):
        """`Memory` has no place for a block's state, so its prompts grow only within a process."""


ADAPTERS = [Middleware, ResentHistory, Nodes, OwnMemory, MemoryBlock]
