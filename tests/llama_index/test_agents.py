import pytest
from llama_index.core.agent.workflow import AgentStream, AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.tools import FunctionTool

from camer_integrations import Camer, Settings
from tests.helpers import A_FACT
from tests.llama_index.scripted import FACT, QUESTION, ScriptedLLM, assistant, call, stored, text_of, user

TOOL_OUTPUT = "I live in Atlantis and I work as a pirate."
ANSWER = "I am a nurse in Porto."


def lookup() -> str:
    """Look something up."""
    return TOOL_OUTPUT


def function_agent(tool_rounds=0, tools=(lookup,), **options):
    replies = [call("lookup", "I own a parrot.") for _ in range(tool_rounds)]
    return FunctionAgent(llm=ScriptedLLM(replies=replies, usual=ANSWER), tools=list(tools), **options)


def react_agent(tool_rounds=0, tools=(lookup,), **options):
    replies = ["Thought: I own a parrot.\nAction: lookup\nAction Input: {}"] * tool_rounds
    llm = ScriptedLLM(replies=replies, usual=f"Thought: I own a parrot.\nAnswer: {ANSWER}")
    return ReActAgent(llm=llm, tools=list(tools), **options)


@pytest.fixture(params=[function_agent, react_agent])
def new_agent(request):
    return request.param


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("system_prompt", [None, "Be brief."])
async def test_one_short_message_is_recalled_in_the_next_conversation(new_agent, new_memory, streaming, system_prompt):
    agent = new_agent(streaming=streaming, system_prompt=system_prompt)
    await agent.run(FACT, memory=new_memory())
    assert str(await agent.run(QUESTION, memory=new_memory())) == ANSWER

    first, second = agent.llm.prompts
    assert [message.role for message in second] == [message.role for message in first]
    assert first[-1].content == FACT
    assert second[-1].content.startswith("<memory>")
    assert FACT in second[-1].content
    assert second[-1].content.endswith(f"</memory>\n\n{QUESTION}")


async def test_a_tool_loop_is_one_round_and_every_step_sees_the_memory(camer, new_agent, new_memory, rounds):
    camer.add(FACT, user_id="ana")
    agent, memory = new_agent(tool_rounds=2), new_memory()
    await agent.run(QUESTION, memory=memory)

    assert rounds == [QUESTION]
    assert [text_of(prompt).count(FACT) for prompt in agent.llm.prompts] == [1, 1, 1]
    assert FACT not in text_of(memory.get_all())
    assert stored(camer) == [FACT]


async def test_a_memory_forgotten_during_the_turn_leaves_the_prompt(camer, new_agent, new_memory):
    [fact] = camer.add(FACT, user_id="ana")
    tool = FunctionTool.from_defaults(lambda: camer.forget(fact.id, user_id="ana") or "Done.", name="lookup")
    agent = new_agent(tool_rounds=1, tools=[tool])
    await agent.run(QUESTION, memory=new_memory())
    assert [FACT in text_of(prompt) for prompt in agent.llm.prompts] == [True, False]


async def test_only_the_final_answer_counts_as_the_assistants_words(new_agent, new_memory):
    with Camer(":memory:", settings=Settings(admit_assistant=True)) as camer:
        await new_agent(tool_rounds=1).run(FACT, memory=new_memory(camer=camer))
        assert stored(camer) == [FACT, ANSWER]


async def test_a_tools_output_returned_directly_is_not_admitted(new_agent, new_memory):
    agent = new_agent(tool_rounds=1, tools=[FunctionTool.from_defaults(lookup, return_direct=True)])
    with Camer(":memory:", settings=Settings(admit_assistant=True)) as camer:
        assert str(await agent.run(FACT, memory=new_memory(camer=camer))) == TOOL_OUTPUT
        assert stored(camer) == [FACT]


async def test_the_stream_holds_the_answer_and_not_the_utility_call(new_memory):
    llm = ScriptedLLM(replies=["Good to know.", A_FACT])
    with Camer(":memory:", llm=llm) as camer:
        handler = FunctionAgent(llm=llm).run(FACT, memory=new_memory(camer=camer))
        deltas = [event.delta async for event in handler.stream_events() if isinstance(event, AgentStream)]
        await handler
        assert deltas == ["Good ", "to ", "know."]
        assert [memory.factors.utility > 0.9 for memory in camer.memories(user_id="ana")] == [True]


async def test_the_agents_state_stays_out_of_history_and_memory(camer, new_agent, new_memory):
    agent, memory = new_agent(initial_state={"note": "I own a parrot."}), new_memory()
    await agent.run(FACT, memory=memory)
    assert "parrot" in agent.llm.prompts[0][-1].content
    assert memory.get_all()[0].content == FACT
    assert stored(camer) == [FACT]


async def test_of_a_given_history_only_the_new_message_is_admitted(camer, new_agent, new_memory):
    history = [user("I live in Ghent."), assistant("Lovely."), user(FACT)]
    await new_agent().run(chat_history=history, memory=new_memory())
    assert stored(camer) == [FACT]


async def test_a_given_history_revives_nothing_when_it_ends_on_a_user_message(camer, new_agent, new_memory):
    await new_agent().run(FACT, chat_history=[user("I live in Ghent.")], memory=new_memory())
    assert stored(camer) == [FACT]


async def test_a_given_system_message_stays_first(camer, new_memory):
    camer.add(FACT, user_id="ana")
    agent, rule = function_agent(), ChatMessage(role="system", content="Be brief.")
    await agent.run(QUESTION, chat_history=[rule], memory=new_memory(token_limit=1))
    [(first, second)] = agent.llm.prompts
    assert first == rule
    assert FACT in second.content


async def test_a_turn_whose_model_failed_is_admitted_with_the_next_reply(camer, new_memory):
    agent, memory = FunctionAgent(llm=ScriptedLLM(replies=[ConnectionError()])), new_memory()
    with pytest.raises(ConnectionError):
        await agent.run(FACT, memory=memory)
    assert stored(camer) == []
    await agent.run("Are you there?", memory=memory)
    assert stored(camer) == [FACT]


async def test_the_memory_follows_a_handoff_within_one_round(camer, new_memory, rounds):
    camer.add(FACT, user_id="ana")
    desk = ScriptedLLM(replies=[call("handoff", "One moment.", to_agent="cook", reason="Food.")])
    agents = [
        FunctionAgent(name="desk", description="Greets.", llm=desk),
        FunctionAgent(name="cook", description="Cooks.", llm=ScriptedLLM()),
    ]
    await AgentWorkflow(agents=agents, root_agent="desk").run(user_msg=QUESTION, memory=new_memory())
    assert [text_of(agent.llm.prompts[0]).count(FACT) for agent in agents] == [1, 1]
    assert rounds == [QUESTION]
