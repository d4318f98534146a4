"""When memory fails, and when admission runs in the background."""

import threading

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from camer_integrations import Camer, CamerError, ModelError, Remembered
from camer_integrations.langchain import CamerMiddleware
from tests.helpers import A_FACT
from tests.langchain.scripted import ALLERGY, DINNER, HOME, WHERE, calls, says, texts, thread, weather


def agent_with(model, camer, **options):
    middleware = CamerMiddleware(camer, "ana", **options)
    return create_agent(model, [weather], middleware=[middleware], checkpointer=InMemorySaver())


def outage(embeddings):
    """A reply that arrives just as the embedder goes down."""

    def reply(prompt):
        embeddings.is_down = True
        return "OK."

    return reply


def test_a_failed_recall_raises_and_loses_nothing(fragile, embeddings, model, run):
    fragile.add(ALLERGY, user_id="ana")
    agent, embeddings.is_down = agent_with(model, fragile), True
    with pytest.raises(ModelError):
        run(agent, says(HOME), thread())
    assert model.prompts == []
    embeddings.is_down = False
    run(agent, says("Thanks!"), thread())
    assert texts(fragile) == [ALLERGY, HOME]


def test_a_failed_admission_raises_and_is_tried_again(fragile, embeddings, model, run):
    model.replies, agent = [outage(embeddings)], agent_with(model, fragile)
    with pytest.raises(ModelError):
        run(agent, says(HOME), thread())
    embeddings.is_down = False
    run(agent, says(ALLERGY), thread())
    assert texts(fragile) == [HOME, ALLERGY]


def test_ignore_answers_without_memory_and_catches_up_later(fragile, embeddings, model, run, caplog):
    fragile.add(ALLERGY, user_id="ana")
    agent, embeddings.is_down = agent_with(model, fragile, on_error="ignore"), True
    assert run(agent, says(HOME), thread())["messages"][-1].text == "OK."
    assert model.sent() == HOME
    assert [(record.levelname, record.getMessage()) for record in caplog.records] == [
        ("WARNING", "Going on without memory: recall failed with ModelError."),
        ("WARNING", "Going on without memory: looking for a request to forget failed with ModelError."),
        ("WARNING", "Going on without memory: remember failed with ModelError."),
    ]
    assert "Ghent" not in caplog.text
    embeddings.is_down = False
    run(agent, says("Thanks!"), thread())
    assert texts(fragile) == [ALLERGY, HOME]


def test_ignore_covers_a_store_lost_in_the_middle_of_a_turn(camer, model):
    camer.add(ALLERGY, user_id="ana")
    model.replies = [lambda prompt: camer.close() or calls()]
    agent_with(model, camer, on_error="ignore").invoke(says(DINNER), thread())
    assert [ALLERGY in model.sent(call) for call in (0, 1)] == [True, False]


def test_ignore_leaves_the_models_errors_alone(camer, model):
    model.replies = [TimeoutError()]
    with pytest.raises(TimeoutError):
        agent_with(model, camer, on_error="ignore").invoke(says(HOME), thread())


def test_a_message_past_the_limit_does_not_hold_up_later_ones(camer, model):
    agent = agent_with(model, camer, on_error="ignore")
    agent.invoke(says("a" * 2_000_001), thread())
    agent.invoke(says(HOME), thread())
    assert texts(camer) == [HOME]


def test_in_the_background_the_reply_does_not_wait_but_the_next_recall_does(model, run):
    replied, seen = threading.Event(), []

    def slow_llm(prompt):
        assert replied.wait(15)
        return A_FACT

    with Camer(":memory:", llm=slow_llm) as camer:
        agent = agent_with(model, camer, background=True, observer=lambda user_id, result: seen.append(result))
        run(agent, says(HOME), thread("first"))
        assert not any(isinstance(result, Remembered) for result in seen)
        replied.set()
        run(agent, says(WHERE), thread("second"))
        assert HOME in model.sent()
    admitted = next(result for result in seen if isinstance(result, Remembered))
    assert [(decision.text, decision.scorer) for decision in admitted.decisions[:1]] == [(HOME, "llm")]


def test_a_failure_in_the_background_is_raised_by_the_next_turn(fragile, embeddings, model):
    model.replies, agent = [outage(embeddings)], agent_with(model, fragile, background=True)
    agent.invoke(says(HOME), thread())
    with pytest.raises(CamerError, match="are not stored yet"):
        agent.invoke(says(WHERE), thread())
