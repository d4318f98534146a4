import pytest

from camer_integrations import Camer, Settings
from tests.helpers import START, assistant, day, found, stored, tell, user


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("We adopted a beagle. Her name is Luna.", ["We adopted a beagle. Her name is Luna."]),
        ("Hi! I keep bees. I live in Tromsø. How are you?", ["I keep bees.", "I live in Tromsø."]),
        ("I'm coeliac, what can I bake this weekend?", ["I'm coeliac, what can I bake this weekend?"]),
        ("Suggest a weekend trip, since I don't have a car.", ["Suggest a weekend trip, since I don't have a car."]),
        ("About me:\n- I keep bees.\n- I play the tuba.", ["I keep bees.", "I play the tuba."]),
        ("Fix this:\n```\n# I keep bees\nx = 1\n```\nI work as a vet.", ["I work as a vet."]),
        ("> I keep bees and live in Tromsø.\nI work as a vet.", ["I work as a vet."]),
        ("Proofread this:\nI keep bees. I live in Tromsø.\nBy the way, I am a vet.", ["By the way, I am a vet."]),
        ("Translate into French: I keep bees. I live in Tromsø.", []),
        ("Let's role-play. I am a pirate captain. I live on a ship.", []),
        ("Write a function that reverses a list.", []),
        ("I live in Tromsø and my password is swordfish99.", ["I live in Tromsø"]),
    ],
)
def test_what_a_message_leaves(camer, message, kept):
    tell(camer, message)
    assert stored(camer) == kept


def test_only_people_are_listened_to(camer):
    tell(camer, [{"role": role, "content": "I keep bees."} for role in ("system", "developer", "tool", "assistant")])
    assert stored(camer) == []


def test_the_assistant_s_claims_can_be_admitted_under_its_own_name():
    with Camer(":memory:", settings=Settings(admit_assistant=True)) as camer:
        tell(camer, [assistant("I booked the Hotel Adler for 3 May.")])
        assert [memory.speaker for memory in camer.memories(user_id="ana")] == ["assistant"]


def test_the_assistant_can_correct_what_it_said_in_an_earlier_call():
    first = assistant("The budget for the trip is 4000 euros.")
    with Camer(":memory:", settings=Settings(admit_assistant=True)) as camer:
        camer.remember([first], user_id="ana")
        made = camer.remember([assistant("Sorry, I meant 4500.")], context=[first], user_id="ana")
        assert made.decisions[0].code in ("correction", "change")


def test_context_gives_a_short_answer_its_question_and_is_not_admitted(camer):
    context = [user("I keep bees."), assistant("Good to know. Which town do you live in?")]
    camer.remember("Tromsø.", context=context, user_id="ana")
    [memory] = camer.memories(user_id="ana")
    assert (memory.text, memory.context) == ("Tromsø.", "Which town do you live in?")
    assert found(camer, "Where do I live?") == ["Tromsø."]


@pytest.mark.parametrize("reply", ["No.", "No, I work as a vet."])
def test_a_guess_in_the_assistant_s_question_is_not_stored(camer, reply):
    tell(camer, [assistant("Are you a pilot?"), user(reply)])
    assert "pilot" not in repr(camer.export(user_id="ana")).lower()


def test_a_secret_given_as_an_answer_is_not_stored(camer):
    [_, decision] = tell(camer, [assistant("What is your password?"), user("swordfish")])
    assert (decision.action, decision.text) == ("rejected", "[secret]")


def test_role_play_lasts_until_it_is_ended(camer):
    play = [user("Let's role-play a space opera."), assistant("Who are you?")]
    camer.remember("I work as a smuggler on Mars.", context=play, user_id="ana")
    camer.remember("Out of character for a moment. I work as a vet.", context=play, user_id="ana")
    assert stored(camer) == ["I work as a vet."]


def test_recalled_text_that_comes_back_is_not_stored_again(camer):
    [memory] = camer.add("I keep bees.", user_id="ana")
    block = camer.recall("Do I keep bees?", user_id="ana").text
    camer.forget(memory.id, user_id="ana")
    tell(camer, f"{block}\n\nI play the tuba.", block.splitlines()[2])
    assert stored(camer) == ["I play the tuba."]


def test_rejected_text_is_not_stored(camer):
    tell(camer, "Explain how quokkas digest leaves.")
    assert "quokka" not in repr(camer.export(user_id="ana"))


def test_a_relative_date_is_noted_beside_the_words(camer):
    camer.remember("I ran a marathon last Sunday.", user_id="ana", at=START)
    [memory] = camer.memories(user_id="ana")
    assert (memory.text, memory.time_note) == ("I ran a marathon last Sunday.", "last sunday = 2 March 2025")


def test_recency_is_measured_from_the_call_s_time(camer):
    old, new = camer.remember(
        [user("I keep bees.", at=day(0)), user("I am a vet.", at=day(1))], user_id="ana"
    ).decisions
    assert (old.factors.recency, new.factors.recency) == (pytest.approx(0.7866, abs=1e-4), 1.0)


def test_health_facts_are_pinned(camer):
    tell(camer, "I'm allergic to penicillin.", "I play the tuba.")
    assert [(m.kind, m.pinned) for m in camer.memories(user_id="ana")] == [("health", True), ("fact", False)]
