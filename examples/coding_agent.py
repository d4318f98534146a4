"""A coding agent that keeps one developer's two projects apart, and remembers what its own tools printed.

Set OPENAI_API_KEY. For another server or model, set OPENAI_BASE_URL and OPENAI_MODEL too.
"""

import os

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from camer_integrations import Camer, Settings
from camer_integrations.langchain import CamerMiddleware

CHATS = [
    ("shop", "This repo uses pnpm, not npm."),
    ("ledger", "This repo uses poetry for its dependencies."),
    ("shop", "Run the tests."),
    ("shop", "Which test failed when you ran the tests?"),
    ("ledger", "How do I add a dependency to this repo?"),
]


@tool
def run_tests() -> str:
    """Run the project's tests."""
    return "Tests: 41 passed, 1 failed. FAILED checkout.spec.ts: the coupon is applied twice"  # a made-up run


def of_project(context):
    return {"project": context["project"]}


with Camer("coding.db", settings=Settings(archive=True)) as camer:
    if not camer.count(user_id="ana"):  # an instruction with no project tag applies to every project
        camer.add("Always show changes as a diff.", user_id="ana", kind="instruction")

    memory = CamerMiddleware(camer, where=of_project, metadata=of_project)
    model = ChatOpenAI(model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini"))
    agent = create_agent(model, tools=[run_tests], middleware=[memory])

    for project, text in CHATS:  # each is a new conversation
        result = agent.invoke({"messages": [("user", text)]}, context={"user_id": "ana", "project": project})
        print(f"{project}> {text}\nbot> {result['messages'][-1].text}")
