"""A LlamaIndex agent that learns something in one conversation and uses it in the next.

Needs `pip install '.[llama-index]' llama-index-llms-openai-like`, and OPENAI_API_KEY or --base-url.
"""

import argparse
import asyncio
import os

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai_like import OpenAILike

from camer_integrations import Camer
from camer_integrations.llama_index import CamerMemory, CamerRetriever

QUESTION = "What should I cook for dinner tonight?"


async def converse(llm, store):
    agent = FunctionAgent(llm=llm, system_prompt="You are a helpful assistant. Be brief.", streaming=False)
    async with Camer(store) as camer:
        for text in ("I'm allergic to shellfish.", QUESTION):
            memory = CamerMemory.from_defaults(camer=camer, user_id="ana")  # a new conversation, with no history
            print("you>", text)
            print("bot>", await agent.run(text, memory=memory))
        for node in await CamerRetriever(camer=camer, user_id="ana").aretrieve(QUESTION):
            print("remembered:", node.text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", help="an OpenAI-compatible server that needs no key")
    parser.add_argument("--model", default="gpt-4o-mini", help="the chat model (default: %(default)s)")
    parser.add_argument("--store", default=":memory:", help="a file to keep the memories in (default: none)")
    options = parser.parse_args()
    # OPENAI_API_KEY goes only to the server that the environment names.
    key = None if options.base_url else os.environ.get("OPENAI_API_KEY")
    server = options.base_url or os.environ.get("OPENAI_BASE_URL")
    if not (key or server):
        parser.error("set OPENAI_API_KEY or give --base-url")
    llm = OpenAILike(
        model=options.model,
        api_base=server or "https://api.openai.com/v1",
        api_key=key or "unused",
        is_chat_model=True,
        is_function_calling_model=True,
    )
    asyncio.run(converse(llm, options.store))


if __name__ == "__main__":
    main()
