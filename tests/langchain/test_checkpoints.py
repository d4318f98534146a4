"""Threads, interrupts and the middleware that runs beside Camer's."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware, SummarizationMiddleware, before_model
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from camer_integrations import InputError, Remembered
from camer_integrations.langchain import CamerMiddleware
from tests.langchain.scripted import ALLERGY, DINNER, HOME, WHERE, Scripted, calls, says, texts, thread, weather

ANA = thread(user_id="ana")
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


@pytest.fixture
def seen():
    return []


@pytest.fixture
def memory(camer, seen):
    return CamerMiddleware(camer, observer=lambda user_id, result: seen.append(result))


def agent_with(model, *middleware):
    return create_agent(model, [weather], middleware=middleware, checkpointer=InMemorySaver())


def decisions(seen):
    made = [d for result in seen if isinstance(result, Remembered) for d in result.decisions]
    return [(d.action, d.text) for d in made if d.code != "role"]


def guard(reply):
    @before_model(can_jump_to=["end"])
    def refuse_oslo(state, runtime):
        return {"jump_to": "end", "messages": reply} if "Oslo" in state["messages"][-1].text else None

    return refuse_oslo


def test_recalled_text_reaches_no_checkpoint_or_stream(camer, model, memory):
    [stored] = camer.add(ALLERGY, user_id="ana")
    model.replies = [calls()]
    agent = agent_with(model, memory)
    streamed = list(agent.stream(says(DINNER), ANA, stream_mode=["values", "updates", "messages", "debug"]))
    saved = repr(list(agent.checkpointer.list(None)))
    assert ALLERGY in model.sent() and stored.id in saved
    assert "shellfish" not in saved + repr(streamed)
    assert texts(camer) == [ALLERGY]


def test_the_input_cannot_set_the_private_state(camer, model, memory):
    [secret] = camer.add(ALLERGY, user_id="bob")
    agent = agent_with(model, memory, HumanInTheLoopMiddleware({"weather": True}))
    model.replies = [calls()]
    agent.invoke(says(DINNER), thread(user_id="bob"))
    notes = agent.get_state(thread()).values["camer"][memory.name]
    assert secret.id in notes["block"]
    needs_no_recall = HumanMessage("A summary.", additional_kwargs={"lc_source": "summarization"})
    agent_with(model, memory).invoke(says(needs_no_recall) | {"camer": {memory.name: notes}}, ANA)
    assert "shellfish" not in model.sent()


def test_a_resume_without_the_user_id_finishes_the_turn_once(camer, model, memory, seen, run):
    camer.add(ALLERGY, user_id="ana")
    model.replies = [calls()]
    agent = agent_with(model, memory, HumanInTheLoopMiddleware({"weather": True}))
    paused = run(agent, says(f"{HOME} Which food am I allergic to?"), thread(), context={"user_id": "ana"})
    assert paused["__interrupt__"] and texts(camer) == [ALLERGY]
    run(agent, APPROVE, thread())
    assert ALLERGY in model.sent(1)
    assert texts(camer) == [ALLERGY, HOME] and len(seen) == 2


def test_a_memory_forgotten_during_a_pause_is_not_shown_again(camer, model, memory):
    [stored] = camer.add(ALLERGY, user_id="ana")
    model.replies = [calls()]
    agent = agent_with(model, memory, HumanInTheLoopMiddleware({"weather": True}))
    agent.invoke(says(DINNER), ANA)
    camer.forget(stored.id, user_id="ana")
    agent.invoke(APPROVE, ANA)
    assert [ALLERGY in model.sent(call) for call in (0, 1)] == [True, False]


def test_a_failed_turn_is_admitted_with_the_next(camer, model, memory, seen, run):
    model.replies = [TimeoutError()]
    agent = agent_with(model, memory)
    with pytest.raises(TimeoutError):
        run(agent, says(HOME), ANA)
    run(agent, says(ALLERGY), ANA)
    assert decisions(seen) == [("admitted", HOME), ("admitted", ALLERGY)]


def test_a_failed_turn_that_is_retried_is_one_round(model, memory, seen):
    model.replies = [TimeoutError()]
    agent = agent_with(model, memory)
    with pytest.raises(TimeoutError):
        agent.invoke(says(HOME), ANA)
    agent.invoke(None, thread())
    assert decisions(seen) == [("admitted", HOME)] and len(seen) == 2


def test_a_failed_turn_stays_its_own_users(camer, model, memory):
    model.replies = [TimeoutError()]
    agent = agent_with(model, memory)
    with pytest.raises(TimeoutError):
        agent.invoke(says(HOME), ANA)
    agent.invoke(says(ALLERGY), thread(user_id="bob"))
    assert (texts(camer), texts(camer, "bob")) == ([HOME], [ALLERGY])


def test_a_thread_does_not_lend_its_last_user_to_a_new_message(model, memory):
    agent = agent_with(model, memory)
    agent.invoke(says(HOME), ANA)
    with pytest.raises(ValueError, match="user_id"):
        agent.invoke(says(WHERE), thread())


def test_replaying_a_checkpoint_doubles_and_revives_nothing(camer, model, memory):
    agent = agent_with(model, memory)
    agent.invoke(says(HOME), ANA)
    before_the_model = next(state for state in agent.get_state_history(ANA) if state.next == ("model",))
    agent.invoke(None, before_the_model.config)
    [stored] = camer.memories(user_id="ana")
    camer.forget(stored.id, user_id="ana")
    agent.invoke(None, before_the_model.config)
    assert len(model.prompts) == 3 and texts(camer) == []


def test_an_edited_message_gets_a_new_recall(camer, model):
    camer.add([HOME, ALLERGY], user_id="ana")
    agent = agent_with(model, CamerMiddleware(camer, profile=False))
    for text in ("What is 17 times 23?", DINNER):
        agent.invoke(says(HumanMessage(text, id="m1")), ANA)
    assert [ALLERGY in model.sent(call) for call in (0, 1)] == [False, True]


@pytest.mark.parametrize("reply", [[AIMessage("I can't help with that.")], []], ids=["with a reply", "silent"])
@pytest.mark.parametrize("guard_first", [True, False])
def test_a_guard_drops_the_refused_turn_and_no_other(model, memory, seen, reply, guard_first):
    model.replies = [TimeoutError()]
    agent = agent_with(model, *([guard(reply), memory] if guard_first else [memory, guard(reply)]))
    with pytest.raises(TimeoutError):
        agent.invoke(says(HOME), ANA)
    agent.invoke(says("My brother lives in Oslo."), ANA)
    agent.invoke(says(ALLERGY), ANA)
    assert decisions(seen) == [("admitted", HOME), ("admitted", ALLERGY)]


@pytest.mark.parametrize("replies", [[], [calls()]], ids=["no tool", "tool loop"])
@pytest.mark.parametrize("pii_first", [True, False])
def test_what_is_stored_is_redacted_in_either_order(model, memory, seen, pii_first, replies):
    model.replies, pii = list(replies), PIIMiddleware("email")
    agent = agent_with(model, *([pii, memory] if pii_first else [memory, pii]))
    agent.invoke(says("I work as a nurse and my email is ana@example.com."), ANA)
    assert decisions(seen) == [("admitted", "I work as a nurse and my email is [REDACTED_EMAIL].")]


@pytest.mark.parametrize("summary_first", [True, False])
def test_a_turn_summarized_away_keeps_its_memory_and_is_admitted(camer, model, memory, seen, summary_first, run):
    camer.add(ALLERGY, user_id="ana")
    model.replies = [calls(), calls()]
    summarizer = Scripted(replies=["I own a red bicycle."] * 3)
    summary = SummarizationMiddleware(summarizer, trigger=("messages", 3), keep=("messages", 2))
    agent = agent_with(model, *([summary, memory] if summary_first else [memory, summary]))
    run(agent, says(f"{HOME} Which food am I allergic to?"), ANA)
    assert "red bicycle" in model.sent() and HOME not in model.sent()
    assert ALLERGY in model.sent()
    assert texts(camer) == [ALLERGY, HOME] and len(seen) == 2


def test_the_block_stays_put_when_middleware_adds_a_human_message(camer, model, memory):
    @before_model
    def remind(state, runtime):
        return {"messages": [HumanMessage("Keep going.", additional_kwargs={"lc_source": "reminder"})]}

    camer.add(ALLERGY, user_id="ana")
    model.replies = [calls()]
    agent_with(model, memory, remind).invoke(says(DINNER), ANA)
    first, second = model.prompts
    assert ALLERGY in first[0].text and second[: len(first)] == first and model.sent().count(ALLERGY) == 1


def test_a_history_shows_its_blocks_only_to_their_own_user(camer, model, memory):
    camer.add(ALLERGY, user_id="ana")
    agent = create_agent(model, middleware=[memory])
    history = agent.invoke(says(DINNER), context={"user_id": "ana"})["messages"]
    for user_id in ("ana", "ben"):
        agent.invoke(says(*history, "Thanks!"), context={"user_id": user_id})
    assert [ALLERGY in prompt[0].text for prompt in model.prompts] == [True, True, False]


def test_a_damaged_note_is_named(model, memory):
    reply = AIMessage("OK.", response_metadata={"camer": {memory.name: {"turn": "", "block": "[1]"}}})
    with pytest.raises(InputError, match="note on a message is damaged"):
        agent_with(model, memory).invoke(says("Hi!", reply, WHERE), ANA)


def test_a_request_to_forget_that_a_later_guard_refuses_is_not_obeyed(camer, model, memory):
    camer.add("My brother lives in Oslo.", user_id="ana")
    agent_with(model, memory, guard([])).invoke(says("Please forget that my brother lives in Oslo."), ANA)
    assert texts(camer) == ["My brother lives in Oslo."]
