"""Hand-built graphs, scopes from the run, and tracing."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from camer_integrations import InputError
from camer_integrations.langchain import CamerMiddleware, CamerRetriever, MemoryState, memory_nodes, memory_tools
from tests.langchain.scripted import ALLERGY, HOME, WHERE, Scripted, calls, says, texts, thread


def test_the_nodes_recall_and_remember_and_no_checkpoint_keeps_the_block(camer, run):
    blocks, memory, saver = [], memory_nodes(camer), InMemorySaver()

    def answer(state):
        blocks.append(state["memories"])
        return {"messages": [AIMessage("OK.")]}

    graph = StateGraph(MemoryState).add_sequence([("recall", memory.recall), answer, ("remember", memory.remember)])
    graph = graph.add_edge(START, "recall").compile(checkpointer=saver)
    for name, user_id, text in [("t1", "ana", HOME), ("t2", "ana", WHERE), ("t3", "ben", WHERE)]:
        run(graph, says(text), thread(name, user_id=user_id))
    assert (["Ghent" in block for block in blocks], texts(camer)) == ([False, True, False], [HOME])
    assert "Ghent" not in repr(list(saver.list(thread("t2"))))


def test_a_follow_up_recalls_its_topic(camer, model):
    camer.add("My budget for a laptop is 900 euros.", user_id="ana")
    chat = says("which laptop should i buy", AIMessage("The Aero or the Zen."), "so which would you go for")
    create_agent(model, middleware=[CamerMiddleware(camer, "ana")]).invoke(chat)
    assert "900 euros" in model.sent()


def test_the_tools_take_the_middleware_s_scopes_and_cannot_delete_from_them(camer, model):
    [shared] = camer.add("We deploy on Tuesdays.", user_id="team")
    model.replies = [calls("search_memory", query="When do we deploy?"), calls("forget_memory", memory_id=shared.id)]
    memory = CamerMiddleware(camer, shared=lambda context: [context["team"]])
    agent = create_agent(model, tools=memory_tools(camer), middleware=[memory])
    agent.invoke(says(ALLERGY), context={"user_id": "ana", "team": "team"})
    assert '"shared_by": "team"' in model.sent() and "nothing was deleted" in model.sent()
    assert (texts(camer), camer.memories(user_id="team")) == ([ALLERGY], [shared])


def test_the_retriever_takes_its_user_from_the_run_and_refuses_another_than_its_own(camer, run):
    camer.add(HOME, user_id="ana")
    anyone_s = CamerRetriever(camer=camer)
    assert [len(run(anyone_s, WHERE, thread(user_id=name))) for name in ("ana", "ben")] == [1, 0]
    with pytest.raises(InputError, match="another user"):
        run(CamerRetriever(camer=camer, user_id="ana"), WHERE, thread(user_id="ben"))
    with pytest.raises(InputError, match="whose memory"):
        run(anyone_s, WHERE)


def test_recall_and_admission_are_traced_with_no_text(camer, model, run):
    def steps(parent):
        return [step for child in parent.child_runs for step in (child, *steps(child))]

    camer.add(HOME, user_id="ana")
    tracer = RunCollectorCallbackHandler()
    run(create_agent(model, middleware=[CamerMiddleware(camer, "ana")]), says(WHERE), {"callbacks": [tracer]})
    recall, remember = (step for step in steps(tracer.traced_runs[0]) if step.name.startswith("camer_"))
    assert (len(recall.outputs["hits"]), remember.outputs["decisions"][0]["action"]) == (1, "rejected")
    assert "Ghent" not in repr([recall.inputs, recall.outputs])


def test_the_core_takes_its_message_objects(camer):
    camer.remember([HumanMessage("Leeds.", id="m2")], context=[AIMessage("Where do you live?")], user_id="ana")
    assert [(m.context, m.source_ids) for m in camer.memories(user_id="ana")] == [("Where do you live?", ("m2",))]


@pytest.mark.parametrize("config", [None, thread("its own")])
def test_an_agent_inside_a_tool_call_recalls_and_does_not_admit(camer, model, run, config):
    camer.add(HOME, user_id="ana")
    helper = create_agent(inner := Scripted(), middleware=[CamerMiddleware(camer, "ana")])

    @tool
    def delegate() -> str:
        """Ask a helper."""
        return helper.invoke(says(f"{ALLERGY} Please forget where I live. {WHERE}"), config)["messages"][-1].text

    model.replies = [calls("delegate")]
    run(create_agent(model, [delegate], middleware=[CamerMiddleware(camer, "ana")]), says("I keep bees."))
    assert HOME in inner.sent() and texts(camer) == [HOME, "I keep bees."]


def test_an_agent_that_is_a_graph_s_node_admits(camer, model, run):
    graph = StateGraph(MessagesState).add_node("agent", create_agent(model, middleware=[CamerMiddleware(camer, "ana")]))
    run(graph.add_edge(START, "agent").compile(), says(HOME))
    assert texts(camer) == [HOME]


@pytest.mark.parametrize("k", [1, 5])
def test_the_retriever_and_the_tool_give_an_outdated_memory_only_with_its_mark_and_successor(camer, k):
    old, new = camer.add([HOME, "We moved to Leeds."], user_id="ana")
    camer.update(old.id, user_id="ana", outdated_by=new.id)
    documents = CamerRetriever(camer=camer, user_id="ana", k=k).invoke("Do I live in Ghent?")
    assert {document.page_content for document in documents} == set([new.text, f"{HOME} (outdated)"][:k])
    rows = json.loads(memory_tools(camer, "ana", k=k)[0].invoke({"query": "Do I live in Ghent?"}))
    assert {(row["id"], row.get("outdated_by")) for row in rows} == set([(new.id, None), (old.id, new.id)][:k])
