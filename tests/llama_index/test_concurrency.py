import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from llama_index.core.agent.workflow import FunctionAgent

from camer_integrations import Camer
from camer_integrations.llama_index import CamerRetriever
from camer_integrations.stores.sqlite import SQLiteStore
from tests.helpers import A_FACT
from tests.llama_index.scripted import FACT, assistant, stored, text_of, user

USERS = range(100, 150)


@pytest.fixture
def store_threads(monkeypatch):
    """The threads on which any method of the real store ran."""
    threads = set()

    def noting(method):
        return lambda *args, **kwargs: threads.add(threading.current_thread()) or method(*args, **kwargs)

    for name, method in vars(SQLiteStore).items():
        if callable(method) and not name.startswith("_"):
            monkeypatch.setattr(SQLiteStore, name, noting(method))
    return threads


@pytest.mark.parametrize("background", [False, True])
async def test_fifty_conversations_at_once_cross_nothing_and_leave_the_loop_free(
    store_threads, watched, embedder, llm, new_memory, background
):
    agent = FunctionAgent(llm=llm)

    async def converse(n):
        options = {"user_id": f"user-{n}", "camer": watched, "background": background}
        await agent.run(f"I live at {n} Harbour Street.", memory=new_memory(**options))
        await agent.run(f"This is caller {n}. Which street do I live at?", memory=new_memory(**options))
        return await CamerRetriever(camer=watched, user_id=f"user-{n}").aretrieve("Which street do I live at?")

    embedder.threads.clear()
    store_threads.clear()
    retrieved = await asyncio.gather(*map(converse, USERS))
    for threads in (embedder.threads, store_threads):
        assert threads
        assert threading.current_thread() not in threads

    prompts = [text_of(prompt) for prompt in agent.llm.prompts if "caller" in text_of(prompt)]
    assert sorted(re.findall(r"\b1\d\d\b", prompt) for prompt in prompts) == [[str(n), str(n)] for n in USERS]
    for n, nodes in zip(USERS, retrieved, strict=True):
        assert any(node.text.startswith(f"I live at {n} Harbour Street.") for node in nodes)
        assert set(re.findall(r"\d+", " ".join(stored(watched, f"user-{n}")))) == {str(n)}


async def test_slow_admissions_do_not_queue_in_the_loops_default_pool(new_memory):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    together = threading.Barrier(8, timeout=15)

    def judge(prompt):
        together.wait()
        return A_FACT

    with Camer(":memory:", llm=judge) as camer:
        memories = [new_memory(f"user-{n}", camer=camer) for n in range(8)]
        await asyncio.gather(*(memory.aput_messages([user(FACT), assistant("Noted.")]) for memory in memories))
        assert all(camer.memories(user_id=memory.user_id)[0].factors.utility > 0.9 for memory in memories)
    assert not together.broken
