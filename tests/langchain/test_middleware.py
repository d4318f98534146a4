"""What reaches the model and the store in an ordinary run."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from camer_integrations import Camer, InputError, Recalled, Remembered, Settings
from camer_integrations.langchain import CamerMiddleware
from tests.langchain.scripted import ALLERGY, DINNER, HOME, WHERE, calls, says, texts, thread, weather


@dataclass
class Context:
    user_id: str


def test_a_fact_reaches_the_prompt_after_a_restart(tmp_path, model, run):
    for text in (ALLERGY, DINNER):
        with Camer(tmp_path / "memory.db") as camer:
            agent = create_agent(model, system_prompt="Be brief.", middleware=[CamerMiddleware(camer, "ana")])
            result = run(agent, says(text))
    system, user = model.prompts[-1]
    assert system.content == "Be brief."
    assert user.content.startswith("<memory>") and ALLERGY in user.content
    assert user.content.endswith(f"</memory>\n\n{DINNER}")
    assert list(result) == ["messages"]
    assert [message.content for message in result["messages"]] == [DINNER, "OK."]


def test_with_nothing_to_recall_the_prompt_is_unchanged(camer, model):
    create_agent(model, middleware=[CamerMiddleware(camer, "ana")]).invoke(says(DINNER))
    assert model.sent() == DINNER


@pytest.mark.parametrize(
    "given",
    [
        lambda user: {"context": {"user_id": user}},
        lambda user: {"context": Context(user)},
        lambda user: {"config": {"configurable": {"user_id": user}}},
        lambda user: {"context": {"user_id": user}, "config": {"configurable": {"user_id": "ana"}}},
        lambda user: {"context": {"plan": "free"}, "config": {"configurable": {"user_id": user}}},
    ],
)
def test_one_instance_serves_many_users(camer, model, run, given):
    agent = create_agent(model, middleware=[CamerMiddleware(camer)])
    run(agent, says(HOME), **given("ana"))
    run(agent, says(WHERE), **given("bob"))
    run(agent, says(WHERE), **given("ana"))
    assert [HOME in model.sent(call) for call in (1, 2)] == [False, True]


def test_the_constructors_user_comes_first(camer, model):
    create_agent(model, middleware=[CamerMiddleware(camer, "ana")]).invoke(says(HOME), context={"user_id": "bob"})
    assert camer.users() == ["ana"]


@pytest.mark.parametrize("on_error", ["raise", "ignore"])
@pytest.mark.parametrize("context", [None, {}, {"user_id": ""}, {"user_id": 7}])
def test_no_usable_user_id_is_always_an_error(camer, model, on_error, context):
    agent = create_agent(model, middleware=[CamerMiddleware(camer, on_error=on_error)])
    with pytest.raises(InputError, match="user_id"):
        agent.invoke(says(HOME), context=context)
    assert (model.prompts, camer.users()) == ([], [])


@pytest.mark.parametrize(
    "option",
    [
        {"camer": "memory.db"},
        {"user_id": " "},
        {"k": -1},
        {"where": "team"},
        {"max_tokens": 1.5},
        {"keep_turns": True},
        {"background": "yes"},
        {"profile": 500},
        {"remember": None},
        {"on_error": "warn"},
        {"observer": []},
        {"clock": "now"},
    ],
)
def test_a_bad_option_is_refused_at_once(camer, option):
    with pytest.raises(InputError, match=f"^{next(iter(option))} (must|cannot) be"):
        CamerMiddleware(**{"camer": camer} | option)


def test_a_tool_loop_is_one_round_with_the_memory_at_every_step(camer, model, run):
    camer.add(ALLERGY, user_id="ana")
    model.replies, seen = [calls(), calls(), "I live in a data centre."], []
    middleware = CamerMiddleware(camer, "ana", observer=lambda user_id, result: seen.append((user_id, type(result))))
    run(create_agent(model, [weather], middleware=[middleware]), says(f"{HOME} Which food am I allergic to?"))
    assert seen == [("ana", Recalled), ("ana", Remembered)]
    assert [model.sent(call).count(ALLERGY) for call in range(3)] == [1, 1, 1]
    assert texts(camer) == [ALLERGY, HOME]
    assert camer.memories(user_id="ana")[0].activations == 1


def test_standing_instructions_and_limits(camer, model):
    french = "From now on, always answer in French."
    camer.add([french, HOME, "I live near the station in Ghent.", "I live on the third floor."], user_id="ana")
    for options in ({"k": 1}, {"max_tokens": 45}):
        create_agent(model, middleware=[CamerMiddleware(camer, "ana", profile=False, **options)]).invoke(says(WHERE))
    by_count, by_tokens = (model.sent(call).removesuffix(f"\n\n{WHERE}") for call in (0, 1))
    assert french in by_count and by_count.count("I live") == 1
    assert french in by_tokens and camer.settings.count_tokens(by_tokens) <= 45


def test_content_blocks_keep_their_attachments_and_word_breaks(camer, model):
    camer.add(ALLERGY, user_id="ana")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    blocks = [{"type": "text", "text": "I live in Ghent"}, image, DINNER]
    create_agent(model, middleware=[CamerMiddleware(camer, "ana")]).invoke(says(HumanMessage(blocks)))
    block, *rest = model.prompts[0][0].content
    assert ALLERGY in block["text"] and rest == blocks
    assert texts(camer)[:2] == [ALLERGY, "I live in Ghent"]


def test_a_message_with_no_text_still_gets_standing_instructions(camer, model):
    camer.add("From now on, always answer in French.", user_id="ana")
    image = HumanMessage([{"type": "image", "base64": "AAAA", "mime_type": "image/png"}])
    create_agent(model, middleware=[CamerMiddleware(camer, "ana")]).invoke(says(image))
    assert "French" in model.sent() and len(texts(camer)) == 1


def test_several_messages_in_one_turn_are_all_remembered(camer, model):
    create_agent(model, middleware=[CamerMiddleware(camer, "ana")]).invoke(says(HOME, ALLERGY))
    assert texts(camer) == [HOME, ALLERGY]


def test_a_memory_records_its_message_thread_speaker_and_time(camer, model):
    then = datetime(2024, 5, 1, tzinfo=UTC)
    middleware = CamerMiddleware(camer, "ana", clock=lambda: then)
    agent = create_agent(model, middleware=[middleware], checkpointer=InMemorySaver())
    agent.invoke(says(HumanMessage(HOME, id="m1", name="Ana")), thread(7))
    [memory] = camer.memories(user_id="ana")
    assert (memory.source_ids, memory.session_id, memory.speaker, memory.said_at) == (("m1",), "7", "Ana", then)


def test_a_short_answer_is_stored_with_its_question(camer, model):
    agent = create_agent(model, middleware=[CamerMiddleware(camer, "ana", keep_turns=0)])
    agent.invoke(says("Hi!", AIMessage("Which town do you live in?"), "Leeds."))
    assert [(m.context, m.text) for m in camer.memories(user_id="ana")] == [("Which town do you live in?", "Leeds.")]


def test_role_play_begun_in_an_earlier_turn_is_not_remembered(camer, model):
    agent = create_agent(model, middleware=[CamerMiddleware(camer, "ana")], checkpointer=InMemorySaver())
    for text in (
        "Let's role-play. You are an innkeeper and I am a knight.",
        "I have lived in the castle for ten years.",
    ):
        agent.invoke(says(text), thread())
    assert texts(camer) == []


def test_the_final_reply_is_offered_when_the_settings_admit_it(model):
    model.replies = [calls(), ALLERGY]
    with Camer(":memory:", settings=Settings(admit_assistant=True)) as camer:
        create_agent(model, [weather], middleware=[CamerMiddleware(camer, "ana")]).invoke(says(HOME))
        assert texts(camer) == [HOME, ALLERGY]


@pytest.mark.parametrize(("keep_turns", "is_recalled"), [(None, False), (1, False), (0, True)])
def test_only_what_the_prompt_lacks_is_recalled(camer, model, keep_turns, is_recalled):
    middleware = CamerMiddleware(camer, "ana", keep_turns=keep_turns)
    agent = create_agent(model, middleware=[middleware], checkpointer=InMemorySaver())
    agent.invoke(says(HOME), thread())
    result = agent.invoke(says(WHERE), thread())
    assert model.sent().count(HOME) == 1
    assert ("<memory>" in model.sent()) == is_recalled
    assert len(result["messages"]) == 4


def test_a_resent_history_is_not_recalled_and_revives_nothing(camer, model):
    camer.add("I live on the third floor.", user_id="ana")
    agent = create_agent(model, middleware=[CamerMiddleware(camer, "ana", k=1)])
    agent.invoke(says(HOME))
    agent.invoke(says(HOME, AIMessage("OK."), "Do I live in Ghent?"))
    assert model.sent().count(HOME) == 1 and "third floor" in model.sent()
    camer.erase(user_id="ana")
    agent.invoke(says(HOME, AIMessage("OK."), WHERE))
    assert texts(camer) == []


def test_two_instances_need_two_names_and_then_keep_apart(camer, model):
    class TeamMemory(CamerMiddleware):
        pass

    with pytest.raises(AssertionError, match="duplicate"):
        create_agent(model, middleware=[CamerMiddleware(camer, "ana"), CamerMiddleware(camer, "team")])
    camer.add(HOME, user_id="ana")
    camer.add("I live in Oslo.", user_id="team")
    create_agent(model, middleware=[CamerMiddleware(camer, "ana"), TeamMemory(camer, "team")]).invoke(says(WHERE))
    assert HOME in model.sent() and "Oslo" in model.sent()
    assert (texts(camer), texts(camer, "team")) == ([HOME], ["I live in Oslo."])
