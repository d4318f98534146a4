import pytest

from camer_integrations import Camer, Settings
from tests.helpers import actions, assistant, day, left_to_see, stored, tell, user

FACTS = [
    "My salary is 52000 a year.",
    "My sister's salary is 80000 a year.",
    "I'm allergic to walnuts.",
    "I live in Tromsø.",
    "My cat is called Misha.",
]


@pytest.mark.parametrize(
    ("request_", "gone"),
    [
        ("Forget my salary.", 0),
        ("Could you please delete what I told you about my salary?", 0),
        ("Forget my sister's salary, it was private.", 1),
        ("please forget about my walnut allergy", 2),
        ("Please forget my salary. Which laptop is the best?", 0),
        ("Forget my salary. I shouldn't have told you.", 0),
        ("Forget where I live.", 3),
        ("Forget that I live in Tromsø.", 3),
        ("Remove my cat's name from your memory.", 4),
    ],
)
def test_a_plain_request_deletes_what_it_names_and_says_so(camer, request_, gone):
    decision = tell(camer, *FACTS, request_)[len(FACTS)]
    assert (decision.action, decision.text) == ("forgot", FACTS[gone])
    assert stored(camer) == FACTS[:gone] + FACTS[gone + 1 :]


@pytest.mark.parametrize(
    "message",
    [
        "I have epilepsy. Please don't remember that.",
        "I have epilepsy, but don't save that.",
        "Don't remember this. I have epilepsy.",
        "I have epilepsy. Forget what I just said.",
        "Off the record, I have epilepsy.",
    ],
)
def test_what_is_said_off_the_record_is_not_kept_and_deletes_nothing(camer, message):
    tell(camer, FACTS[0], [user(FACTS[0]), user(message)])
    assert stored(camer) == FACTS[:1]


@pytest.mark.parametrize("request_", ["Don't save that", "Please don't remember that."])
def test_the_last_message_can_be_taken_back(camer, request_):
    tell(camer, FACTS[0])
    camer.remember(request_, context=[user(FACTS[0])], user_id="ana")
    assert stored(camer) == []


def test_a_request_is_never_stored_itself(camer):
    tell(camer, "Please forget that I have epilepsy.")
    assert stored(camer) == []


def test_the_same_request_works_a_second_time(camer):
    tell(camer, "My salary is 52000.", "Forget my salary.", "My salary is 54000.", "Forget my salary.")
    assert stored(camer) == []


def test_it_reaches_only_what_the_same_speaker_said_earlier(camer):
    camer.remember([user(FACTS[0], name="Ana")], user_id="ana", at=day(5))
    camer.remember([user("Forget my salary.", name="Bo")], user_id="ana", at=day(6))
    camer.remember([user("Forget my salary.", name="Ana")], user_id="ana", at=day(4))
    assert stored(camer) == FACTS[:1]


@pytest.mark.parametrize(("setting", "session", "left"), [("ignore", "a", 1), ("session", "b", 1), ("session", "a", 0)])
def test_a_setting_narrows_it(setting, session, left):
    with Camer(":memory:", settings=Settings(forget_requests=setting)) as camer:
        camer.remember(FACTS[0], user_id="ana", session_id="a")
        camer.remember("Forget my salary.", user_id="ana", session_id=session)
        assert len(stored(camer)) == left


def test_a_fact_said_beside_the_request_is_kept(camer):
    tell(camer, "I live in Ghent.", "Forget that I live in Ghent, I live in Oulu now.")
    assert stored(camer) == ["I live in Oulu now."]


@pytest.mark.parametrize("by_request", [True, False])
def test_forgotten_words_leave_the_question_that_another_memory_answers(camer, by_request):
    asked = user("I have diabetes, do you know a good doctor?", name="Ana")
    tell(camer, [asked, user("My cousin Maud runs a clinic in Lille.", name="Bo")])
    hers, his = camer.memories(user_id="ana")
    assert "diabetes" in his.context
    if by_request:
        chat = [user("Can you forget that I have diabetes?", name="Ana"), user("I moved to Arras in May.", name="Bo")]
        camer.remember(chat, user_id="ana")
    else:
        camer.forget(hers.id, user_id="ana")
    assert his.text in stored(camer)
    assert "diabet" not in (left_to_see(camer) if by_request else repr(camer.export(user_id="ana")))


def test_a_request_reaches_an_earlier_version(camer):
    [decision] = tell(camer, "I live in Ghent.")
    camer.update(decision.memory_id, "I live in Oulu.", user_id="ana")
    assert actions(camer.remember("Forget everything about Ghent.", user_id="ana").decisions) == ["forgot"]
    assert stored(camer) == ["I live in Oulu."]
    assert "ghent" not in repr(camer.export(user_id="ana")).lower()


def test_a_resent_window_that_starts_at_a_forgotten_message_does_not_revive_it(camer):
    chat = [user("Hi"), assistant("Hello!"), user("I have diabetes."), assistant("Noted."), user("I keep bees.")]
    camer.forget(tell(camer, chat[:3])[-1].memory_id, user_id="ana")
    tell(camer, chat[2:])
    assert stored(camer) == ["I keep bees."]


def test_a_request_within_a_session_spares_another_session_s_history():
    settings = Settings(forget_requests="session")
    with Camer(":memory:", settings=settings) as camer:
        [decision] = camer.remember("I live in Ghent.", user_id="ana", session_id="a").decisions
        camer.update(decision.memory_id, "I live in Oulu.", user_id="ana")
        camer.remember("Forget that I live in Oulu.", user_id="ana", session_id="b")
        assert [old.text for old in camer.history(decision.memory_id, user_id="ana")] == ["I live in Ghent."]
