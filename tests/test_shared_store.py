"""LangChain and LlamaIndex on one store, each with a Camer of its own, as two applications would have."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.language_models import FakeListChatModel
from llama_index.core.agent.workflow import FunctionAgent

from camer_integrations import Camer, langchain, llama_index
from tests.llama_index.scripted import FACT, QUESTION, ScriptedLLM, text_of


async def tell_langchain(camer, user_id, text):
    """Returns the prompt that the model got."""
    prompts = []

    @wrap_model_call
    def note_prompt(request, handler):
        prompts.extend(message.text for message in request.messages)
        return handler(request)

    middleware = [langchain.CamerMiddleware(camer, user_id), note_prompt]
    create_agent(FakeListChatModel(responses=["Noted."]), middleware=middleware).invoke({"messages": [("user", text)]})
    return "\n".join(prompts)


async def tell_llama_index(camer, user_id, text):
    agent = FunctionAgent(llm=ScriptedLLM())
    await agent.run(text, memory=llama_index.CamerMemory.from_defaults(camer=camer, user_id=user_id))
    return text_of(agent.llm.prompts[0])


def find_with_langchain(camer, user_id):
    documents = langchain.CamerRetriever(camer=camer, user_id=user_id).invoke(QUESTION)
    return [(document.id, document.page_content) for document in documents]


def find_with_llama_index(camer, user_id):
    nodes = llama_index.CamerRetriever(camer=camer, user_id=user_id).retrieve(QUESTION)
    return [(node.node_id, node.text) for node in nodes]


@pytest.mark.parametrize(
    ("teach", "find", "ask"),
    [
        (tell_langchain, find_with_llama_index, tell_llama_index),
        (tell_llama_index, find_with_langchain, tell_langchain),
    ],
)
async def test_what_one_framework_learns_the_other_finds_for_that_user_alone(tmp_path, teach, find, ask):
    with Camer(tmp_path / "memory.db") as one, Camer(tmp_path / "memory.db") as other:
        assert find(other, "ana") == []
        await teach(one, "ana", FACT)
        [memory] = one.memories(user_id="ana")

        assert find(other, "ana") == [(memory.id, FACT)]
        assert FACT in await ask(other, "ana", QUESTION)
        assert find(other, "bob") == []
        assert FACT not in await ask(other, "bob", QUESTION)

        other.forget(memory.id, user_id="ana")
        assert FACT not in await teach(one, "ana", QUESTION)
