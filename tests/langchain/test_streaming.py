"""Streams, the application's own models, and many conversations at once."""

import asyncio
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from camer_integrations import Camer, Usage
from camer_integrations.langchain import CamerMiddleware, CamerRetriever, memory_tools
from tests.helpers import A_FACT
from tests.langchain.scripted import HOME, WHERE, calls, says, texts, thread

RATING = AIMessage(A_FACT, usage_metadata={"input_tokens": 200, "output_tokens": 4, "total_tokens": 204})


async def sync_stream(agent):
    return [chunk.text for chunk, _ in agent.stream(says(HOME), stream_mode="messages")]


async def async_stream(agent):
    return [chunk.text async for chunk, _ in agent.astream(says(HOME), stream_mode="messages")]


async def events(agent):
    streamed = [event async for event in agent.astream_events(says(HOME), version="v2")]
    assert sum(event["event"] == "on_chat_model_start" for event in streamed) == 1
    return [event["data"]["chunk"].text for event in streamed if event["event"] == "on_chat_model_stream"]


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("stream", [sync_stream, async_stream, events])
async def test_the_agents_own_model_rates_memories_out_of_the_users_sight(model, stream, background):
    model.replies, seen = ["Noted.", RATING], []
    with Camer(":memory:", llm=model) as camer:
        memory = CamerMiddleware(camer, "ana", background=background, observer=lambda _, result: seen.append(result))
        assert "".join(await stream(create_agent(model, middleware=[memory]))) == "Noted."
    assert [(decision.text, decision.scorer) for decision in seen[-1].decisions[:1]] == [(HOME, "llm")]
    assert seen[-1].usage == Usage(calls=1, prompt_tokens=200, completion_tokens=4)


def test_langchain_embeddings_serve_as_the_embedder(tmp_path, embeddings):
    with Camer(tmp_path / "memory.db", embedder=embeddings) as camer:
        camer.remember(HOME, user_id="ana")
    assert embeddings.threads
    with Camer(tmp_path / "memory.db") as camer:  # the same model, run by Camer
        assert [hit.memory.text for hit in camer.search(WHERE, user_id="ana").hits] == [HOME]


@pytest.fixture
def working_threads(fragile, embeddings):
    """Every thread that runs the embedder, reads memories or commits to the store."""
    embeddings.threads.clear()
    for part, method in ((fragile._runtime.indexes, "write"), (fragile._runtime.indexes, "reading")):

        def watched(*args, real=getattr(part, method), **kwargs):  # noqa: B008
            embeddings.threads.add(threading.current_thread())
            return real(*args, **kwargs)

        setattr(part, method, watched)
    return embeddings.threads


@pytest.mark.parametrize("background", [False, True])
async def test_fifty_conversations_neither_cross_nor_block_the_loop(fragile, working_threads, model, background):
    memory = CamerMiddleware(fragile, background=background)
    agent = create_agent(model, middleware=[memory], checkpointer=InMemorySaver())
    homes = {f"user{n}": f"I live at {n + 100} Mill Road." for n in range(50)}

    async def converse(user):
        await agent.ainvoke(says(homes[user]), thread(f"{user} first"), context={"user_id": user})
        result = await agent.ainvoke(says(WHERE), thread(f"{user} second"), context={"user_id": user})
        return result["messages"][0].id

    question_ids = await asyncio.gather(*map(converse, homes))
    assert len(working_threads) > 1 and threading.current_thread() not in working_threads
    prompts = {prompt[0].id: prompt[0].text for prompt in model.prompts}
    for user, question_id in zip(homes, question_ids, strict=True):
        assert [home for home in homes.values() if home in prompts[question_id]] == [homes[user]]
        assert texts(fragile, user) == [homes[user]]


async def test_slow_admissions_do_not_queue_behind_each_other(model):
    all_asking, scorers = threading.Barrier(50), []

    def llm(prompt):
        all_asking.wait(15)
        return A_FACT

    def observer(user_id, result):
        scorers.extend(decision.scorer for decision in getattr(result, "decisions", [])[:1])

    with Camer(":memory:", llm=llm) as camer:
        agent = create_agent(model, middleware=[CamerMiddleware(camer, observer=observer)])
        await asyncio.gather(*(agent.ainvoke(says(HOME), context={"user_id": f"user{n}"}) for n in range(50)))
    assert scorers == ["llm"] * 50


async def test_the_retriever_and_the_tools_stay_off_the_loop(fragile, working_threads, model):
    model.replies = [calls("save_memory", text=HOME)]
    await create_agent(model, memory_tools(fragile, "ana")).ainvoke(says("Hi!"))
    assert len(await CamerRetriever(camer=fragile, user_id="ana").ainvoke(WHERE)) == 1
    assert working_threads and threading.current_thread() not in working_threads
