"""The profile, outdated memories, and the questions that similarity cannot answer."""

from datetime import UTC, datetime, timedelta

import pytest

from camer_integrations import Camer, InputError, NotFoundError, Settings
from tests.helpers import assistant, day, found, tell, user

CORE = ["My name is Ana.", "I live in Oslo.", "I work as a vet.", "I'm allergic to walnuts."]
OTHER = ["I had soup for lunch yesterday.", "My sister Priya is moving to Lima.", "I like the colour green."]


@pytest.fixture
def camer(camer):
    camer.add([*CORE, *OTHER], user_id="ana", at=day(-30))
    return camer


def profile(camer, **options):
    return [memory.text for memory in camer.profile(user_id="ana", **options).memories]


def id_of(camer, text):
    return next(memory.id for memory in camer.memories(user_id="ana") if memory.text == text)


def moved(camer):
    [new] = camer.add("We got the keys to our place in Bergen.", user_id="ana", at=day(0))
    return camer.update(id_of(camer, CORE[1]), user_id="ana", outdated_by=new.id), new


def test_the_profile_has_the_core_facts_and_is_the_same_on_any_day(camer):
    first, before = camer.profile(user_id="ana", at=day(0)), camer.export(user_id="ana")
    assert set(CORE) <= set(profile(camer)) and OTHER[0] not in profile(camer)
    assert camer.export(user_id="ana") == before
    camer.recall("Where do I live?", user_id="ana")
    assert camer.profile(user_id="ana", at=day(400)).text == first.text
    assert camer.profile(user_id="nobody").text == ""


def test_the_profile_follows_a_change_and_a_forget_at_once(camer):
    camer.remember("I have moved to Bergen.", user_id="ana", at=day(0))
    camer.forget(id_of(camer, CORE[2]), user_id="ana")
    text = camer.profile(user_id="ana").text
    assert ("Bergen" in text, "Oslo" in text, "vet" in text) == (True, False, False)


def test_the_profile_keeps_to_its_budget_and_spreads_over_topics(camer):
    camer.add(
        [f"I'm allergic to {food}." for food in ("kiwi", "celery", "prawns", "eggs", "soy", "latex")], user_id="ana"
    )
    for budget in range(0, 200, 13):
        assert camer.profile(user_id="ana", max_tokens=budget).tokens <= budget
    assert len({memory.topics[0] for memory in camer.profile(user_id="ana").memories[:5]}) >= 4


def test_the_profile_honours_shared_and_where(camer):
    camer.add("I live in Lyon.", user_id="ana", metadata={"app": "b"})
    camer.add("My name is Bo.", user_id="team")
    assert profile(camer, where={"app": "b"}) == ["I live in Lyon."]
    assert "Bo" not in camer.profile(user_id="ana").text
    assert 'from "team": "My name is Bo."' in camer.profile(user_id="ana", shared=["team"]).text


def test_a_repeated_profile_follows_a_shared_scope_an_expiry_and_the_weights(camer):
    [name] = camer.add("My name is Bo.", user_id="team")
    camer.add("I have two daughters.", user_id="ana", expires_at=datetime.now(UTC) + timedelta(days=1))
    first = camer.profile(user_id="ana", shared=["team"])
    assert "Bo." in first.text and "daughters" in first.text
    camer.recall("Why do volcanoes erupt?", user_id="ana")
    again = camer.profile(user_id="ana", shared=["team"])
    assert again.text == first.text and [m.weight for m in again.memories] != [m.weight for m in first.memories]
    camer.update(name.id, "My name is Cy.", user_id="team")
    assert "Cy." in camer.profile(user_id="ana", shared=["team"]).text
    assert "daughters" not in camer.profile(user_id="ana", shared=["team"], at=datetime.now(UTC) + timedelta(2)).text


def test_an_echoed_profile_is_not_stored_again(camer):
    camer.remember(camer.profile(user_id="ana").text, user_id="bo")
    assert camer.count(user_id="bo") == 0


@pytest.mark.parametrize("query", ["tell me about myself", "write a short bio for me"])
def test_a_question_about_oneself_gets_the_profile(camer, query):
    assert found(camer, query, k=None) == profile(camer)


def test_an_outdated_memory_comes_only_with_its_mark_and_successor(camer):
    old, new = moved(camer)
    assert old.outdated_by == new.id and old not in camer.memories(user_id="ana", current=True)
    assert camer.count(user_id="ana", current=True) == camer.count(user_id="ana") - 1
    results = [camer.search("Do I live in Oslo?", user_id="ana", k=k) for k in (1, 2, 3, None)]
    results += [camer.search("Do I live in Oslo?", user_id="ana", max_tokens=budget) for budget in range(30, 120, 4)]
    texts = [result.text for result in results if "Oslo" in result.text] + [camer.render([old.id], user_id="ana")]
    assert len(texts) > 3
    assert all('"I live in Oslo." (outdated; see 5 March 2025)' in text and "Bergen" in text for text in texts)


def test_a_mark_can_be_lifted_but_cannot_run_in_a_circle(camer):
    old, new = moved(camer)
    for wrong, error in ((old.id, InputError), (new.id, InputError), ("nothing", NotFoundError)):
        with pytest.raises(error):
            camer.update(new.id, user_id="ana", outdated_by=wrong)
    assert camer.update(old.id, user_id="ana", outdated_by=False).outdated_by is None


def test_forgetting_the_new_value_does_not_bring_back_the_old(camer):
    old, new = moved(camer)
    camer.forget(new.id, user_id="ana")
    assert '"I live in Oslo." (outdated)' in camer.render([old.id], user_id="ana")


def test_a_link_alone_moves_no_hit_ahead_of_one_on_another_subject(camer):
    [number] = camer.add("My phone number is 555 0199.", user_id="ana")
    camer.update(id_of(camer, CORE[1]), user_id="ana", outdated_by=number.id)
    assert found(camer, "Where do I live?")[:2] == [CORE[1], number.text]


def test_a_question_about_a_topic_finds_its_newest_statement(camer):
    tell(camer, "my Corsa clicks when it starts", "looking at a towbar for my Hilux")
    assert "looking at a towbar for my Hilux" in found(camer, "what do i drive", k=None)
    assert "vehicle" in camer.memories(user_id="ana")[-1].topics


def test_the_home_comes_before_the_birthplace(camer):
    camer.add("I was born in Tartu.", user_id="ana")
    assert found(camer, "Where do I live?")[0] == CORE[1]


@pytest.mark.parametrize("query", ["Who is Priya?", "priya", "what do you know about Priya"])
def test_a_name_in_a_memory_always_matches(camer, query):
    assert found(camer, query)[0] == OTHER[1]


def test_what_is_coming_up_is_the_future_plans_soonest_first(camer):
    plans = ["I have the dentist on 20 April.", "My driving test is on 12 March.", "The boiler man is coming tomorrow."]
    camer.add(plans, user_id="ana", at=day(0), kind="plan")
    assert found(camer, "whats coming up", at=day(3))[:2] == [plans[1], plans[0]]
    assert plans[2] not in found(camer, "whats coming up", at=day(3), k=None)


@pytest.mark.parametrize("session_ids", [(None, None, None), "abc"])
def test_last_time_is_the_chat_before_this_one(camer, session_ids):
    chats = ["I keep bees.", "I'm redoing my bathroom. I bought slate tiles for the floor.", "I play the tuba."]
    for number, (text, session_id) in enumerate(zip(chats, session_ids, strict=True)):
        camer.remember(text, user_id="ana", session_id=session_id, at=day(number))
    question, so_far = "what did we talk about last time", [user(chats[2]), assistant("Nice.")]
    assert " ".join(found(camer, question, context=so_far, at=day(2))) == chats[1]
    assert found(camer, question, at=day(3)) == chats[2:]


@pytest.mark.parametrize("query", ["Thanks, that's all for today.", "thx", "How do bridges bear their load?"])
def test_thanks_and_general_tasks_recall_nothing(camer, query):
    assert found(camer, query, k=None) == []


def test_a_request_drags_along_no_unrelated_private_fact(camer):
    camer.add(["I'm vegetarian.", "I take sertraline for depression."], user_id="ana")
    text = camer.search("recommend a restaurant near me", user_id="ana", k=None).text
    assert ("vegetarian" in text, "Oslo" in text, "sertraline" in text) == (True, True, False)


@pytest.mark.parametrize(
    "rule",
    [
        "Always call me Sam.",
        "Don't call me chief.",
        "Your answers are too long. Keep them short in future.",
    ],
)
def test_an_instruction_stands_as_people_give_it(camer, rule):
    tell(camer, rule)
    standing = camer.search("Who wrote Middlemarch?", user_id="ana").standing
    assert standing and all(memory.text in rule for memory in standing)


def test_each_scope_has_its_own_limit_of_instructions_and_the_block_takes_no_side():
    with Camer(":memory:", settings=Settings(standing_limit=1)) as camer:
        for owner in ("ana", "team"):
            camer.add([f"Always sign as {owner}.", f"Never mention {owner}."], user_id=owner, kind="instruction")
        result = camer.search("hi", user_id="ana", shared=["team"])
        assert [memory.text for memory in result.standing] == ["Never mention ana.", "Never mention team."]
        assert result.text.splitlines()[-2] == 'Lines "from" a name are shared, not the user\'s.'
        assert camer.render([memory.id for memory in result.standing], user_id="ana", shared=["team"]) == result.text


def test_a_long_memory_gives_the_part_that_was_asked_for(camer):
    filler = " ".join(f"Step {number} of the bee house plan is to sand a plank." for number in range(60))
    [memory] = camer.add(f"{filler} The hive's roof is made of cedar. {filler}", user_id="ana")
    result = camer.search("What is my hive's roof made of?", user_id="ana", k=None)
    assert "made of cedar" in result.text and "…" in result.text and result.tokens <= 800
    assert memory.text in [hit.memory.text for hit in result.hits]


def test_every_hit_is_scored_exactly_however_many_there_are():
    texts = [
        f"I keep {number} bees in hive {number % 7} by the {place}."
        for number in range(150)
        for place in ("pond", "shed")
    ]
    with Camer(":memory:", settings=Settings(personal_floor=-1, general_floor=-1)) as camer:
        camer.add(texts, user_id="ana")
        hits = camer.search("What should I plant for my bees?", user_id="ana", k=250).hits
        camer.add([hit.memory.text for hit in hits[-20:]], user_id="few")
        few = camer.search("What should I plant for my bees?", user_id="few", k=20).hits
    exact = {hit.memory.text: hit.cosine for hit in few}
    assert [hit.cosine for hit in hits[-20:]] == pytest.approx([exact[hit.memory.text] for hit in hits[-20:]], abs=1e-5)


@pytest.mark.parametrize(
    ("said_on", "text", "days"),
    [
        (-56, "My sister is getting married on 20 June.", ["2025-06-20"] * 2),
        (90, "I bought tickets for a concert on June 16.", ["2025-06-16"] * 2),
        (-31, "got an interview on the 11th", ["2025-02-11"] * 2),
        (90, "I visited Rome on May 20.", ["2025-05-20"] * 2),
        (90, "I graduated on June 16.", None),
        (0, "We are going camping this summer.", None),
    ],
)
def test_a_booking_is_dated_ahead_and_an_unsure_day_not_at_all(camer, said_on, text, days):
    camer.remember(text, user_id="bo", at=day(said_on))
    [_, record, _] = camer.export(user_id="bo")
    assert (record.get("period"), days is None and record.get("time_note")) == (days, None if days is None else False)


def test_a_plan_that_moves_to_another_hour_keeps_its_day(camer):
    tell(camer, "flat viewing on saturday at 11", "viewing's been pushed to 2", user_id="bo")
    assert "8 March 2025" in camer.memories(user_id="bo")[-1].time_note
