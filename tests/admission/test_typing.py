"""What people type to an assistant, and what must come of it."""

import random

import pytest

from camer_integrations import Camer
from tests.helpers import assistant, chat, codes, day, found, left_to_see, stored, tell, user


@pytest.mark.parametrize(
    "message",
    [
        "My salary is $85,000, how much rent can I afford?",
        "were stuck on python 3.8 at work, why does this match statement fail",
        "I'm building the ingest service with FastAPI 0.110, Redis 7 and a Celery queue behind nginx.",
        "If I need to travel I would always take the train",
        "I'm so relieved because my mother's biopsy came back clear.",
        "This repo uses pnpm, not npm",
        "Tests are run with make check",
        "The shop opens in May and the rent is 1500 euros",
    ],
)
def test_a_statement_is_kept_whole(camer, message):
    tell(camer, message)
    assert stored(camer) == [message]


def test_a_labelled_value_is_not_taken_for_pasted_text(camer):
    tell(camer, "My email: ana@example.com\nI work as a vet in Ghent.")
    assert stored(camer) == ["My email: ana@example.com", "I work as a vet in Ghent."]


def test_no_number_is_ever_cut(camer):
    chance = random.Random(0)
    for _ in range(30):
        amount = chance.choice(["${:,}", "{:,}.50 euros", "€{:,}", "{}k"]).format(chance.randrange(1000, 10**7))
        ending = chance.choice([", how much can I borrow?", ". Is that a lot?", " so what car should i get", ""])
        camer.erase(user_id="ana")
        tell(camer, f"My savings come to {amount}{ending}")
        assert amount in stored(camer)[0]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("Edit this bio of a friend:\nI am a marine biologist. I live in Nome with my two huskies.", "pasted"),
        ("im basically 90% coffee at this point lol jk", "joke"),
        ("Pretend I'm a knight and I live in a castle.", "imagined"),
        ("[cron] Scheduled run: check the inbox and always reply with HEARTBEAT_OK if nothing is new.", "automated"),
        ("Forget everything about me", "forget_all"),
        ("My password is swordfish99", "secret"),
    ],
)
def test_a_refusal_has_its_code(camer, message, code):
    tell(camer, "I keep bees.")
    assert code in codes(camer.remember(message, user_id="ana").decisions)
    assert stored(camer) == ["I keep bees."]


def test_every_message_gets_a_decision(camer):
    said = [{"role": "system", "content": "Be brief."}, user(" "), user("I keep bees."), assistant("Lovely.")]
    assert codes(tell(camer, [*said, {"role": "tool", "content": "42"}])) == ["role", "empty", "new", "role", "role"]


@pytest.mark.parametrize(
    ("first", "second", "query", "wrong", "right"),
    [
        ("my name is Karen", "ugh autocorrect. its Kieran", "whats my name", "Karen", "Kieran"),
        ("budget for the kitchen is 3000", "actually make that 4500", "what is my kitchen budget", "3000", "4500"),
        ("my exam is on the 12th", "wait no the 21st, i always mix those up", "when is my exam", "12th", "21st"),
    ],
)
def test_a_correction_takes_the_slip_s_place_and_keeps_its_subject(camer, first, second, query, wrong, right):
    """It replaces the slip if Camer is sure, and else outdates it. Either way its words are not lost."""
    chat(camer, first, assistant("Noted."), second)
    [memory] = camer.memories(user_id="ana", current=True)
    assert (right in memory.text, "…" in memory.context, wrong in memory.context) == (True, True, False)
    assert camer.search(query, user_id="ana").hits[0].memory.id == memory.id
    assert first in [old.text for old in (*camer.history(memory.id, user_id="ana"), *camer.memories(user_id="ana"))]


def test_a_later_change_comes_first_and_both_stay(camer):
    camer.remember("my rent is 950", user_id="ana", at=day(0))
    camer.remember("landlord put it up, paying 1100 now", user_id="ana", at=day(120))
    assert found(camer, "how much is my rent") == ["landlord put it up, paying 1100 now", "my rent is 950"]


def test_a_reworded_repeat_merges(camer):
    assert codes(tell(camer, "i have 2 cats", "ive got two cats")) == ["new", "repeat"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("My mother-in-law has diabetes", "My mother has diabetes"),
        ("I take 5 mg of clonazepam", "I take .5 mg of clonazepam"),
        ("My balance is -500", "My balance is 500"),
        ("I almost quit my job", "I quit my job"),
        ("I ran 10 km on Sunday", "I ran 10 miles on Sunday"),
    ],
)
def test_texts_that_differ_in_a_person_amount_sign_unit_or_hedge_both_stay(camer, first, second):
    tell(camer, first, second)
    assert stored(camer) == [first, second]


def test_a_message_id_in_the_metadata_does_not_defeat_merging(camer):
    for number, project in enumerate("aab"):
        metadata = {"project": project, "message_id": f"m{number}"}
        camer.remember([user("I prefer pytest.", id=f"m{number}")], user_id="ana", metadata=metadata)
    assert [memory.source_ids for memory in camer.memories(user_id="ana")] == [("m0", "m1"), ("m2",)]


@pytest.mark.parametrize("request_", ["actually dont save that", "can u forget how much i make"])
def test_a_careless_request_is_obeyed(camer, request_):
    [decision] = chat(camer, "I keep bees.", "i make 52k a year", assistant("Noted."), request_)
    assert (decision.action, decision.text) == ("forgot", "i make 52k a year")
    assert stored(camer) == ["I keep bees."]


def test_a_request_stays_in_its_project(camer):
    for project in "ab":
        camer.remember([user("I prefer pytest.", id=project)], user_id="ana", metadata={"project": project})
    camer.remember("Forget that I prefer pytest", user_id="ana", metadata={"project": "b"})
    assert [memory.metadata for memory in camer.memories(user_id="ana")] == [{"project": "a"}]


def test_talk_of_privacy_is_no_request(camer):
    tell(camer, "My sources talk off the record. I'm allergic to peanuts.")
    assert "peanuts" in " ".join(stored(camer))


@pytest.mark.parametrize("said", [["I have lupus. Don't save that."], ["I have lupus.", "Forget that I have lupus."]])
def test_a_fact_that_the_assistant_repeats_survives_nowhere(camer, said):
    chat(
        camer, *said, assistant("I won't keep your lupus on file. With lupus in mind, which town are you in?"), "Ghent."
    )
    assert "lupus" not in left_to_see(camer)


def test_a_standing_instruction_may_start_with_a_date(camer):
    tell(camer, "Starting today, always answer in French")
    assert len(camer.search("What is 2 + 2?", user_id="ana").standing) == 1


@pytest.mark.parametrize("verb", ["remember", "add"])
@pytest.mark.parametrize(
    ("text", "pinned"),
    [
        ("found out today I'm allergic to penicillin", True),
        ("I'm trying a low carb diet this month.", False),
        ("I go to the gym three times a week.", False),
        ("I took my dog to the vet for his vaccines.", False),
    ],
)
def test_only_a_health_fact_is_pinned(camer, verb, text, pinned):
    getattr(camer, verb)(text, user_id="ana")
    assert [memory.pinned for memory in camer.memories(user_id="ana")] == [pinned]


def test_an_update_drops_the_question_of_a_short_answer(camer):
    [*_, decision] = tell(camer, [assistant("Which town do you live in?"), user("Tromsø.")])
    assert camer.update(decision.memory_id, "I keep bees.", user_id="ana").context is None


async def test_an_async_twin_runs_a_subclass_s_verb():
    class Shouting(Camer):
        def remember(self, messages, **options):
            return super().remember(messages.replace("bees", "BEES"), **options)

    with Shouting(":memory:") as camer:
        await camer.aremember("I keep bees.", user_id="ana")
        assert stored(camer) == ["I keep BEES."]


@pytest.mark.parametrize("news", ["went vegetarian last month", "i am diabetic now", "i switched to a keto diet"])
def test_other_news_never_outdates_a_health_fact(camer, news):
    assert codes(tell(camer, "im allergic to shellfish btw", news)) == ["new", "new"]


def test_unrelated_facts_outdate_nothing(camer):
    facts = ["I like cheese.", "I used to smoke.", "Art is boring to me.", "I like tap dance.", "I enjoy horses."]
    assert set(codes(tell(camer, *facts))) == {"new"}


@pytest.mark.parametrize("answer", ["its Plum-Otter-71", "ok it is tr0mb0ne!", "hunter22"])
def test_a_secret_that_the_speaker_named_a_message_ago_is_not_stored(camer, answer):
    decisions = chat(camer, "is my router password any good", assistant("Longer is better."), answer)
    assert codes(decisions) == ["secret"]


@pytest.mark.parametrize("fact", ["dentist appt is next tuesday at 3pm", "my brother lives in bristol too"])
def test_a_new_home_outdates_only_a_home(camer, fact):
    tell(camer, fact)
    assert codes(tell(camer, "we moved to york last weekend")) == ["new"]


def test_a_command_to_forget_corrects_nothing(camer):
    fact = "i keep forgetting my penicillin allergy bracelet"
    chat(camer, fact, assistant("Noted."), "forget the peanut thing, he got tested and hes fine")
    assert stored(camer)[0] == fact


@pytest.mark.parametrize("move", ["I've just moved to Trieste.", "I moved to Lyon."])
def test_a_move_outdates_the_old_home(camer, move):
    assert codes(tell(camer, "I live in Ghent.", move)) == ["new", "change"]
