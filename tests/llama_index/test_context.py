"""A workflow `Context` copies and serializes what it holds, the memory included."""

import json

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent, JsonPickleSerializer

from camer_integrations import InputError
from tests.llama_index.scripted import FACT, QUESTION, ScriptedLLM, call, stored, text_of

pytestmark = pytest.mark.filterwarnings("ignore:Skipping serialization of known unserializable key")

BOBS_FACT = "I work as a nurse."


def as_it_is(agent, ctx):
    return ctx


def through_json(agent, ctx):
    return Context.from_dict(agent, json.loads(json.dumps(ctx.to_dict())))


def through_pickle(agent, ctx):
    serializer = JsonPickleSerializer()
    return Context.from_dict(agent, ctx.to_dict(serializer=serializer), serializer=serializer)


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
@pytest.mark.parametrize("reuse", [as_it_is, through_json, through_pickle])
async def test_a_reused_context_carries_nothing_to_the_next_user(camer, new_memory, kind, reuse):
    agent = kind(llm=ScriptedLLM(usual="Thought: Easy.\nAnswer: Noted."))
    ctx, anas, bobs = Context(agent), new_memory("ana"), new_memory("bob")
    await agent.run(FACT, ctx=ctx, memory=anas)
    await agent.run(f"{BOBS_FACT} {QUESTION}", ctx=reuse(agent, ctx), memory=bobs)

    assert FACT not in text_of(agent.llm.prompts[1])
    assert (stored(camer, "ana"), stored(camer, "bob")) == ([FACT], [BOBS_FACT])
    assert len(anas.get_all()) == len(bobs.get_all()) == 2


async def test_a_context_reused_after_a_failed_run_carries_nothing_to_the_next_user(camer, new_memory):
    camer.add(FACT, user_id="ana")
    agent = FunctionAgent(llm=ScriptedLLM(replies=[ConnectionError()]))
    ctx = Context(agent)
    with pytest.raises(ConnectionError):
        await agent.run(QUESTION, ctx=ctx, memory=new_memory("ana"))
    await agent.run(BOBS_FACT, ctx=ctx, memory=new_memory("bob"))

    assert [text_of(prompt) for prompt in agent.llm.prompts[1:]] == [BOBS_FACT]
    assert (stored(camer, "ana"), stored(camer, "bob")) == ([FACT], [BOBS_FACT])


async def test_one_user_can_continue_in_a_reused_context(llm, new_memory):
    agent, memory = FunctionAgent(llm=llm), new_memory()
    ctx = Context(agent)
    await agent.run(FACT, ctx=ctx, memory=memory)
    await agent.run(QUESTION, ctx=ctx, memory=memory)
    assert [message.content for message in agent.llm.prompts[1]] == [FACT, llm.usual, QUESTION]


async def test_a_run_that_leaves_out_the_memory_has_none(camer, llm, new_memory):
    agent = FunctionAgent(llm=llm)
    ctx = Context(agent)
    await agent.run(FACT, ctx=ctx, memory=new_memory())
    await agent.run(BOBS_FACT, ctx=ctx)
    assert text_of(agent.llm.prompts[1]) == BOBS_FACT
    assert stored(camer) == [FACT]


async def test_a_tool_that_edits_the_state_does_not_split_the_memory(camer, new_memory):
    async def count(ctx: Context) -> str:
        """Count a visit."""
        async with ctx.store.edit_state() as state:
            state["visits"] = 1
        return "Counted."

    memory = new_memory()
    handler = FunctionAgent(llm=ScriptedLLM(replies=[call("count")]), tools=[count]).run(FACT, memory=memory)
    await handler
    assert await handler.ctx.store.get("memory") is memory
    assert [message.role for message in memory.get_all()] == ["user", "assistant", "tool", "assistant"]
    assert stored(camer) == [FACT]


async def confirm(ctx: Context) -> str:
    """Ask a person."""
    answer = await ctx.wait_for_event(HumanResponseEvent, waiter_id="sure", waiter_event=InputRequiredEvent())
    return answer.response


@pytest.mark.parametrize("in_another_process", [False, True])
async def test_a_paused_run_resumes_once_the_memory_is_put_back(camer, new_memory, in_another_process):
    camer.add(FACT, user_id="ana")
    agent, memory = FunctionAgent(llm=ScriptedLLM(replies=[call("confirm")]), tools=[confirm]), new_memory()
    handler = agent.run(f"{BOBS_FACT} {QUESTION}", memory=memory)
    async for event in handler.stream_events():
        if isinstance(event, InputRequiredEvent):
            break
    saved = json.dumps(handler.ctx.to_dict())
    await handler.cancel_run()
    assert FACT not in saved

    if in_another_process:
        memory = new_memory(chat_history=memory.get_all())
    handler = agent.run(ctx=Context.from_dict(agent, json.loads(saved)))
    await handler.ctx.store.set("memory", memory)
    handler.ctx.send_event(HumanResponseEvent(response="Yes."))
    await handler
    assert FACT in text_of(agent.llm.prompts[-1])
    assert stored(camer) == [FACT, BOBS_FACT]


def test_a_memory_cannot_be_given_to_another_user(new_memory):
    memory = new_memory()
    with pytest.raises(InputError, match="from_defaults"):
        memory.model_copy(update={"user_id": "bob"}, deep=True)
    with pytest.raises(ValueError, match="frozen"):
        memory.user_id = "bob"
    assert memory.user_id == "ana"
