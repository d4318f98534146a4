"""What an LLM may do."""

import json
from pathlib import Path

import pytest

from camer_integrations import Camer, Policy, Settings, Usage
from tests.helpers import actions, assistant, chat, codes, day, found, item, reply, stored, tell, user


def test_one_call_reads_every_message_and_reports_its_tokens(camer, openai_server, script):
    script(reply(item(), item("preference"), item("event")))
    said = [user("I keep bees. I am a vet."), assistant("Nice."), user("I own a tuba.")]
    result = camer.remember(said, user_id="ana")
    assert [(d.scorer, d.kind) for d in result.decisions if d.code != "role"] == [
        ("llm", "fact"),
        ("llm", "preference"),
        ("llm", "event"),
    ]
    assert result.usage == Usage(calls=1, prompt_tokens=100, completion_tokens=7)
    [request] = openai_server.requests
    assert request["response_format"]["json_schema"]["strict"]


@pytest.mark.parametrize("text", ["Thank you!", "What is the capital of Chad?", "```\nx = 1\n```", ""])
def test_no_call_is_made_when_nothing_is_there(camer, openai_server, text):
    assert (camer.remember(text, user_id="ana").usage, openai_server.requests) == (Usage(), [])


def test_the_same_input_gives_the_same_prompt():
    prompts = []
    for _ in range(2):
        with Camer(":memory:", llm=prompts.append) as camer:
            tell(camer, "I live in Oslo. I keep bees.", "I have moved to Bergen.")
    assert prompts[:2] == prompts[2:] and "Oslo" in prompts[1]


def test_it_rescues_what_the_reader_would_refuse(camer):
    text = "The garden floods a lot."
    choosy = Settings(policy=Policy(threshold=camer.assess(text, user_id="ana").decisions[0].score + 0.01))
    for llm, action in [(None, "rejected"), (lambda prompt: reply(item()), "admitted")]:
        with Camer(":memory:", llm=llm, settings=choosy) as memory:
            assert actions(tell(memory, text)) == [action]


def test_a_rewrite_stands_beside_the_words_and_both_are_found(camer, script):
    said, meant = "I started teaching there in 2019.", "I started teaching at the Lyceum in 2019."
    script(reply(item(words=meant)))
    camer.remember(said, context="I work at the Lyceum.", user_id="ana")
    [memory] = camer.memories(user_id="ana")
    assert (memory.text, memory.rewrite) == (said, meant)
    assert f'"{said}" (meaning "{meant}"' in camer.search("When did I join the Lyceum?", user_id="ana").text


def test_a_change_keeps_both_and_puts_the_newer_first(camer, openai_server, script):
    script(reply(item()), reply(item(link="changes", to=["M1"])))
    assert codes(tell(camer, "I drive a Skoda.", "I sold the car and cycle everywhere now.")) == ["new", "change"]
    assert 'M1 2025-03-05 "I drive a Skoda."' in openai_server.prompt
    assert found(camer, "What car do I drive?") == ["I sold the car and cycle everywhere now.", "I drive a Skoda."]


def test_an_addition_outdates_nothing(camer, script):
    script(reply(item()), reply(item(link="new")))
    assert codes(tell(camer, "I work as a nurse.", "I work as a piano teacher now too.")) == ["new", "new"]


def test_a_reworded_repeat_merges_and_its_words_stay_in_the_history(camer, script):
    script(reply(item()), reply(item(link="repeats", to=["M1"])))
    first, again = tell(camer, "I hate coriander.", "I really cannot stand the taste of coriander.")
    assert (again.action, stored(camer)) == ("merged", ["I hate coriander."])
    assert [old.text for old in camer.history(first.memory_id, user_id="ana")] == [again.text]


def test_it_says_what_a_request_to_forget_means(camer, script):
    camer.add(["I owe my uncle 4000 euros.", "I keep bees."], user_id="ana", at=day(-1))
    script(reply(item("forget", to=["M1"], words="forget the debt thing")))
    [decision] = chat(camer, "please forget the debt thing")
    assert (decision.action, decision.scorer, stored(camer)) == ("forgot", "llm", ["I keep bees."])


def test_it_gives_the_topics_the_core_label_and_the_profile_s_wording(camer, script):
    script(reply(item(words="I live in Conisbrough.") | {"topics": ["Home"], "core": True}))
    tell(camer, "what day is bins in Conisbrough, just moved in")
    profile = camer.profile(user_id="ana")
    assert (profile.memories[0].topics, profile.text.splitlines()[2]) == (
        ("home",),
        '- 5 March 2025: "I live in Conisbrough."',
    )


def test_it_sees_the_nearest_memories_and_the_profile(camer, openai_server, script):
    camer.add(["My name is Ana.", *(f"I have visited lighthouse number {n}." for n in range(40))], user_id="ana")
    tell(camer, "I saw another lighthouse today.")
    assert (openai_server.prompt.count("lighthouse number"), "My name is Ana." in openai_server.prompt) == (26, True)


def test_a_secret_that_only_it_sees_reaches_no_prompt(camer, script):
    script(reply(item("secret")))
    tell(camer, "I keep bees, and the word for the shed is marzipan.")
    assert stored(camer) == []


def test_a_long_message_still_makes_one_bounded_call(camer, openai_server, script):
    script(reply(*[item()] * 40))
    decisions = tell(camer, " ".join(f"I own locker {1000 + i}." for i in range(45)))
    assert [d.scorer for d in decisions] == ["llm"] * 40 + ["fallback"] * 5
    assert (len(openai_server.requests), len(stored(camer))) == (1, 45)


RECORDED = json.loads(Path(__file__).with_name("replies.json").read_bytes())["chats"]


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_a_strong_model_s_recorded_replies(case):
    """A reply is found by the last line of its prompt, so that the wording of the task may change."""
    with Camer(":memory:", llm=lambda prompt: case["replies"][prompt.splitlines()[-1]]) as camer:
        *_, last = (chat(camer, *said, at=day(number)) for number, said in enumerate(case["days"]))
        assert "fallback" not in {decision.scorer for decision in last}
        assert [[decision.code, decision.kind] for decision in last] == case["outcome"]
        assert stored(camer) == case["stored"]
