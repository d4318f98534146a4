"""Ways of speaking that each once misled admission."""

import pytest

from camer_integrations import Camer
from tests.helpers import A_FACT, actions, assistant, found, stored, tell, user


@pytest.mark.parametrize(
    "message",
    [
        "Suppose I had three children and lived in Oslo.",
        "If I were a pilot I would live in Lisbon.",
        "Hypothetically, my salary is 90000.",
        "Reply to this\nFrom: Bo\nI keep bees. I live in Tromsø.",
        "Sum up <note>I keep bees and live in Tromsø.</note>",
        "Who is right?\n[10:02] Bo: I keep bees.\n[10:03] Eli: I live in Tromsø.",
        "User prefers window seats.",
        "please give the stages of kidney disease",
    ],
)
def test_what_is_not_the_speaker_s_own_claim_is_not_kept(camer, message):
    tell(camer, message)
    assert stored(camer) == []


@pytest.mark.parametrize(
    ("message", "word"),
    [
        ("I code in Elixir.", "Elixir"),
        ("fyi im diabetic", "diabetic"),
        ("Remember that the spare key is with Odile.", "Odile"),
        ("What can I cook, given that I don't own an oven?", "oven"),
        ('"I keep bees."', "bees"),
        ("My ticket TS-88120 is about the roof.", "TS-88120"),
        ("Ich wohne in Kassel.", "Kassel"),
        ("У меня аллергия на орехи.", "орехи"),
        ("我住在成都。", "成都"),
    ],
)
def test_a_fact_is_kept_however_it_is_put(camer, message, word):
    tell(camer, message)
    assert word in " ".join(stored(camer))


def test_a_question_that_was_evaded_is_not_stored(camer):
    tell(camer, [assistant("Are you a pilot?"), user("Based in Tromsø.")])
    assert "pilot" not in repr(camer.export(user_id="ana"))


@pytest.mark.parametrize(
    ("first", "second"),
    [("I'm allergic to walnuts.", "I have a walnut allergy."), ("I speak Dutch and Thai.", "I speak Thai and Dutch.")],
)
def test_a_set_paraphrase_merges(camer, first, second):
    assert actions(tell(camer, first, second)) == ["admitted", "merged"]


def test_forgetting_one_vehicle_leaves_another(camer):
    tell(camer, "I drive a Mazda.", "Forget my boat.")
    assert stored(camer) == ["I drive a Mazda."]


def test_what_was_just_said_can_be_taken_back(camer):
    tell(camer, "I keep bees.", "I owe my uncle 4000 euros.")
    context = [user("I owe my uncle 4000 euros."), assistant("I see.")]
    camer.remember("Forget what I just told you.", context=context, user_id="ana")
    assert stored(camer) == ["I keep bees."]


def test_what_people_tell_each_other_is_no_standing_instruction(camer):
    tell(camer, [user("I keep bees.", name="Bo"), user("Always call me before you come over.", name="Eli")])
    camer.add("Good luck! Never let them tell you what you can do.", user_id="ana")
    assert camer.search("Who wrote Middlemarch?", user_id="ana").standing == []


@pytest.mark.parametrize(
    "remark", ["Never mind, fixed it", "Never seen that error before", "Never works", "Never again lol"]
)
def test_a_remark_is_no_standing_instruction(camer, remark):
    tell(camer, "Always answer in French.", remark)
    assert [memory.text for memory in camer.search("hi", user_id="ana").standing] == ["Always answer in French."]


def test_a_passing_ailment_is_not_pinned(camer):
    tell(camer, "I have a headache today")
    assert not any(memory.pinned for memory in camer.memories(user_id="ana"))


@pytest.mark.parametrize("text", ["My wife Anna and I live in Ghent.", "I have a dog and I walk him every day."])
def test_clauses_that_need_each_other_stay_together(camer, text):
    tell(camer, text)
    assert stored(camer) == [text]


def test_a_statement_about_the_past_does_not_outdate_the_present(camer):
    tell(camer, "I live in Bergen.", "I used to live in Oslo.")
    assert found(camer, "Where do I live?")[0] == "I live in Bergen."


def test_a_newer_memory_does_not_pass_the_one_with_the_identifier(camer):
    tell(camer, "My laptop runs build 7.20.3.", "My tablet runs build 7.3.20.")
    assert found(camer, "7.20.3")[0] == "My laptop runs build 7.20.3."


def test_a_text_gets_the_same_score_alone_and_among_others(camer):
    alone = camer.assess("I keep bees.", user_id="ana").decisions[0]
    among = camer.assess([user("I keep bees."), user("Why is the sky blue on a clear winter day?")], user_id="ana")
    assert among.decisions[0].factors == alone.factors


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("Hello.", "I have a new wifi password. It is zq4821x."),
        ("Please tell me your PIN:", "Mine is 4821"),
        ("What's your password?", "I always use zq4821x because my very first dog was called that way"),
        ("What's your password?", "Sure. It's zq4821x."),
        ("What's your password? I won't tell.", "zqzq. By the way I live in Ghent and I have lived there all my life."),
    ],
)
def test_a_secret_named_earlier_is_neither_stored_nor_sent(before, message):
    prompts = []
    with Camer(":memory:", llm=lambda prompt: prompts.append(prompt) or A_FACT) as camer:
        chat = [assistant(before), user(message)]
        tell(camer, chat)
        camer.remember("I keep bees.", context=chat, user_id="ana")
        texts = [f"{memory.context} {memory.text}" for memory in camer.memories(user_id="ana")]
    assert prompts
    assert not any(part in text for text in prompts + texts for part in ("4821", "zq"))


@pytest.mark.parametrize("space", "\u00a0\u2009\u202f\u3000\u2003")
def test_any_space_is_a_space(camer, space):
    tell(camer, f"So do I{space}. My dog is called Rex.")
    camer.add(f"So do I{space}. I keep bees.", user_id="ana")
    assert "Rex" in stored(camer)[-2]
