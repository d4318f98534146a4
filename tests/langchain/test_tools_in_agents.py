import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from camer_integrations.langchain import CamerMiddleware, memory_tools
from tests.langchain.scripted import HOME, WHERE, calls, says, texts, thread


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("given", [{"context": {"user_id": "ana"}}, {"config": {"configurable": {"user_id": "ana"}}}])
def test_the_run_chooses_the_user(camer, model, run, given):
    camer.add("I live in Oslo.", user_id="bob")
    model.replies = [calls("save_memory", text=HOME, user_id="bob"), calls("search_memory", query=WHERE)]
    result = run(create_agent(model, memory_tools(camer)), says("Hi!"), **given)
    found = result["messages"][-2].text
    assert HOME in found and "Oslo" not in found
    assert texts(camer) == [HOME]


def test_an_approved_call_acts_for_the_user_whose_turn_was_paused(camer, model):
    [memory] = camer.add(HOME, user_id="ana")
    model.replies = [calls("forget_memory", memory_id=memory.id)]
    middleware = [CamerMiddleware(camer), HumanInTheLoopMiddleware({"forget_memory": True})]
    agent = create_agent(model, memory_tools(camer), middleware=middleware, checkpointer=InMemorySaver())
    agent.invoke(says("Thanks!"), thread(), context={"user_id": "ana"})
    assert texts(camer) == [HOME]
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread())
    assert texts(camer) == []


def test_a_fact_both_saved_and_admitted_is_stored_once(camer, model):
    model.replies = [calls("save_memory", text=HOME)]
    create_agent(model, memory_tools(camer), middleware=[CamerMiddleware(camer, "ana")]).invoke(says(HOME))
    assert texts(camer) == [HOME]
