"""A support desk for several companies, as a hand-built graph. Each customer has a private memory, and reads their
own company's knowledge.

Set OPENAI_API_KEY. For another server or model, set OPENAI_BASE_URL and OPENAI_MODEL too.
"""

import os
from dataclasses import dataclass

from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

from camer_integrations import Camer
from camer_integrations.langchain import MemoryState, memory_nodes

KNOWLEDGE = {
    "acme": ["Refunds are possible within 30 days of delivery.", "Support is open on weekdays from 9 to 5."],
    "globex": ["Refunds are possible within 14 days of delivery, as store credit only."],
}
CHATS = [
    ("acme", "ana", "My order 7731 was delivered with a cracked lid."),
    ("acme", "ana", "Can I get a refund for my order?"),
    ("acme", "ben", "Can I get a refund for my order?"),
    ("globex", "ana", "Can I get a refund for my order?"),
]


@dataclass
class Customer:
    """Take the tenant and the name from your own login system, never from the chat."""

    tenant: str
    name: str

    @property
    def user_id(self):
        return f"customer:{self.tenant}:{self.name}"


def support_graph(camer, model):
    def answer(state):
        return {"messages": [model.invoke([SystemMessage("You work at a support desk."), *state["with_memories"]])]}

    memory = memory_nodes(camer, shared=lambda customer: [f"tenant:{customer.tenant}"])
    graph = StateGraph(MemoryState, context_schema=Customer)
    graph.add_sequence([("recall", memory.recall), ("answer", answer), ("remember", memory.remember)])
    return graph.add_edge(START, "recall").compile()


with Camer("support.db") as camer:
    for tenant, facts in KNOWLEDGE.items():
        if not camer.count(user_id=f"tenant:{tenant}"):
            camer.add(facts, user_id=f"tenant:{tenant}", pinned=True)

    desk = support_graph(camer, ChatOpenAI(model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini")))
    for tenant, name, text in CHATS:
        result = desk.invoke({"messages": [("user", text)]}, context=Customer(tenant, name))
        print(f"{name} at {tenant}> {text}\nbot> {result['messages'][-1].text}")
