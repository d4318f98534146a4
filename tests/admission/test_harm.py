"""Known ways of losing a true fact or of storing a false one, each with the right result."""

from datetime import timedelta

import pytest

from camer_integrations import Camer, Settings
from camer_integrations.admission import corrections, decide
from camer_integrations.admission.statements import RecentFact
from camer_integrations.models.comparer import Relation
from camer_integrations.models.loading import ModelLoader
from camer_integrations.models.thresholds import load_thresholds
from camer_integrations.state.entries import Entry
from tests.helpers import assistant, chat, codes, day, found, stored, tell, user


def current(camer):
    return [memory.text for memory in camer.memories(user_id="ana", current=True)]


def test_what_the_user_asks_to_have_remembered_is_merged_or_kept_and_pinned(camer):
    said = ["I live in Leeds.", "Remember that I live in Leeds.", "Please remember that I am allergic to penicillin."]
    assert codes(tell(camer, *said)) == ["new", "repeat", "new"]
    assert [memory.pinned for memory in camer.memories(user_id="ana")] == [False, True]


@pytest.mark.parametrize(
    "later",
    [
        ["Please remember that."],
        ["Do you remember my allergy?"],
        ["Do not delete that."],
        ["Por favor, recuerda eso."],
        [assistant("Shall I save this as a draft?"), "no dont save that, too formal"],
        ["Please forget my allergy. Just for this weekend."],
    ],
)
def test_a_look_alike_of_a_request_deletes_nothing(camer, later):
    chat(camer, "I'm allergic to penicillin.", *later)
    assert current(camer)[0] == "I'm allergic to penicillin."


@pytest.mark.parametrize(
    ("fact", "said"),
    [
        ("I go to the gym on Tuesdays.", "Forget the gym, I'm too tired."),
        ("I'm on a keto diet.", "Forget keto. What's a good pizza place?"),
        ("I'm allergic to latex.", "Update my allergy in your memory."),
    ],
)
def test_a_clear_match_does_not_make_up_for_a_doubtful_request(camer, fact, said):
    chat(camer, fact, said)
    assert fact in stored(camer)


@pytest.mark.parametrize(
    "said",
    [
        "I am 34, I work as a nurse, and I live in York.",
        "I'm allergic to nuts, my boyfriend is called Tom, and I live in Leeds.",
    ],
)
def test_a_tidy_introduction_is_not_taken_for_pasted_text_unless_there_is_a_task(camer, said):
    chat(camer, "Hello!", said)
    assert stored(camer) == [said]
    assert {d.action for d in camer.assess(f"Translate this into French:\n{said}", user_id="bo").decisions} == {
        "rejected"
    }


@pytest.mark.parametrize(("kind", "is_outdated"), [("fact", True), ("health", False), ("preference", False)])
def test_a_health_fact_or_a_taste_is_outdated_only_by_a_surer_change(kind, is_outdated):
    old = Entry("1", "asthma, mild", day(0).isoformat(), 1, kind=kind)
    effects = decide.effects_of([decide.Comparison(old, 0.5, Relation(changes=0.7))], (), load_thresholds())
    assert (effects.outdates, effects.may_outdate) == (([old], []) if is_outdated else ([], [old]))


@pytest.mark.parametrize(
    ("said", "has_a_date"), [("I run tues thurs and sunday", False), ("I am running a race on sunday", True)]
)
def test_a_weekly_routine_gets_no_date(camer, said, has_a_date):
    assert bool(camer.add(said, user_id="ana", at=day(0))[0].time_note) == has_a_date


def test_a_slip_in_a_number_that_is_spelt_out_is_the_word_that_goes():
    earlier = RecentFact("1", "The set has eleven consolidated volumes.", is_health=False)
    models = ModelLoader(Settings(), None, None, None, None).load()
    fixed = corrections.corrected(earlier, "I counted again, and they are thirteen.", models)
    assert fixed.with_new_value == "The set has thirteen consolidated volumes."


def test_a_request_for_one_s_own_fact_spares_a_relative_s(camer):
    tell(camer, "My salary is 52000.", "My sister's salary is 80000.", "Please forget my salary, that's all.")
    assert stored(camer) == ["My sister's salary is 80000."]


@pytest.mark.parametrize(
    "said",
    [
        ["My phone number is 555 0142.", "Forget my phone number."],
        ["My address is 14 Wisteria Crescent.", "Delete my address."],
        ["I weigh 113 kg.", "dont remember that"],
    ],
)
def test_a_bare_request_is_obeyed(camer, said):
    chat(camer, *said)
    assert stored(camer) == []


@pytest.mark.parametrize(
    "said",
    [
        ["I'm 34.", "Sorry, I forgot to say my partner is 36."],
        ["order A-1042 arrived broken", "order A-1077 arrived broken"],
        ["I live in Ghent.", "My phone number is now 555 0199."],
    ],
)
def test_two_facts_that_both_hold_stay_current(camer, said):
    chat(camer, *said)
    assert current(camer) == said


def test_an_unrelated_remark_after_a_correction_replaces_nothing(camer):
    chat(camer, "my budget for the sofa is 1500", "actually 1750", "finished Circe, meh")
    assert "actually 1750" in current(camer)


@pytest.mark.parametrize(
    "said",
    [["I live in LA.", "I live in MA."], ["my order number is A-88213", "A-88213 finally showed up"]],
)
def test_news_is_never_merged_away(camer, said):
    tell(camer, *said)
    assert stored(camer) == said


@pytest.mark.parametrize(
    "said",
    [
        ["no emojis pls ever", "you can use emojis again i dont mind"],
        ["Always answer in Spanish.", "Stop answering in Spanish."],
    ],
)
def test_a_withdrawn_instruction_stands_no_more(camer, said):
    tell(camer, said[0])
    assert [memory.text for memory in camer.search("hi", user_id="ana").standing] == said[:1]
    camer.remember(said[1], user_id="ana", at=day(3))
    assert said[0] not in [memory.text for memory in camer.search("hi", user_id="ana").standing]


def test_telling_the_assistant_that_it_is_wrong_is_no_secret(camer):
    tell(camer, "our backup box runs truenas", "you have that wrong, the backup box is on unraid not truenas")
    assert "unraid" in found(camer, "what does the backup box run")[0]


@pytest.mark.parametrize(
    "said",
    [
        ["hi my order hasnt arrived"],
        [assistant("Which IdP?"), "okta"],
        ["use pnpm not npm here"],
        ["User tests run every Friday."],
        ["I'm allergic to shellfish :}"],
        ["My favourite tag is <marquee>hello</marquee>."],
    ],
)
def test_a_decision_a_problem_an_answer_or_a_convention_is_kept_whole(camer, said):
    chat(camer, *said)
    assert stored(camer) == said[-1:]


@pytest.mark.parametrize(
    "said",
    [
        ["do i have a boyfriend"],
        ["[Replying to Odile: I'm allergic to kiwi] ok"],
        ["this isn't Corwin, it's his brother", "I'm allergic to celery"],
    ],
)
def test_a_question_or_another_person_s_fact_is_not_stored(camer, said):
    chat(camer, *said)
    assert stored(camer) == []


@pytest.mark.parametrize("envelope", ["[Telegram Noor id:48213]", "[Slack #ops 09:14]"])
def test_a_gateway_s_prefix_is_not_stored(camer, envelope):
    tell(camer, f"{envelope} I'm on call every second week")
    assert stored(camer) == ["I'm on call every second week"]


@pytest.mark.parametrize("text", ["The character in my novel has leukaemia.", "I'm allergic to Mondays."])
def test_what_only_sounds_like_one_s_health_is_not_pinned(camer, text):
    tell(camer, text)
    assert not any(memory.pinned for memory in camer.memories(user_id="ana"))


@pytest.mark.parametrize(
    ("said", "word"),
    [
        (
            [
                user("<private>I'm interviewing at Norvale</private> how do I ask for a day off"),
                assistant("Keep Norvale quiet."),
            ],
            "Norvale",
        ),
        (
            [user("my wifi password is Gravy4Supper"), assistant("Gravy4Supper is rather weak, so choose another.")],
            "Gravy4",
        ),
    ],
)
@pytest.mark.parametrize("calls", [1, 2])
def test_the_archive_holds_nothing_private_even_in_a_reply(said, word, calls):
    with Camer(":memory:", settings=Settings(archive=True)) as camer:
        tell(camer, said) if calls == 1 else chat(camer, *said)
        assert word not in repr(camer.export(user_id="ana"))


def test_forgetting_in_one_project_leaves_another_s_archive():
    with Camer(":memory:", settings=Settings(archive=True)) as camer:
        for project in ("ledger", "shop"):
            said = [user("We deploy with Spinnaker."), assistant("Spinnaker pipelines are a sound choice.")]
            camer.remember(said, user_id="ana", session_id=project, metadata={"project": project})
        camer.remember("Please forget that we deploy with Spinnaker.", user_id="ana", metadata={"project": "shop"})
        left = camer.memories(user_id="ana") + camer.memories(user_id="ana", archived=True)
        assert [memory.metadata["project"] for memory in left] == ["ledger", "ledger"]


@pytest.mark.parametrize(("hours", "is_left"), [(1, False), (30, True)])
def test_that_with_no_chat_before_it_points_only_at_what_is_recent(camer, clock, hours, is_left):
    camer.remember("I play the bassoon.", user_id="ana")
    clock.shift(timedelta(hours=hours))
    camer.remember("Please forget that.", user_id="ana")
    assert bool(camer.memories(user_id="ana")) is is_left


@pytest.mark.parametrize(
    "question", ["Who can remove that from your memory?", "How would I make you forget that?", "When do you delete it?"]
)
def test_a_question_about_forgetting_deletes_nothing(camer, question):
    tell(camer, "I'm a midwife.", question)
    kept = [*camer.memories(user_id="ana"), *camer.memories(user_id="ana", hidden=True)]
    assert "I'm a midwife." in [memory.text for memory in kept]
