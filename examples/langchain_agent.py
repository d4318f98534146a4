"""A LangChain agent that remembers its user from one conversation to the next.

Set OPENAI_API_KEY. For another server or model, set OPENAI_BASE_URL and OPENAI_MODEL too.
"""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from camer_integrations import Camer
from camer_integrations.langchain import CamerMiddleware

model = ChatOpenAI(model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini"))

with Camer("memory.db") as camer:
    agent = create_agent(model, middleware=[CamerMiddleware(camer)])

    # Two separate conversations: only Camer carries the allergy into the second.
    for text in ["I'm allergic to shellfish.", "What should I cook tonight?"]:
        result = agent.invoke({"messages": [("user", text)]}, context={"user_id": "ana"})
        print(f"you> {text}\nbot> {result['messages'][-1].text}")

    print("Remembered:", [memory.text for memory in camer.memories(user_id="ana")])
