import pytest

from camer_integrations import Camer, Settings
from tests.helpers import actions, day, stored, tell, user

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
        ("Forget where I live.", 3),
        ("Forget that I live in Tromsø.", 3),
        ("Remove my cat's name from your memory.", 4),
    ],
)
def test_a_plain_request_deletes_what_it_names_and_says_so(camer, request_, gone):
    decision = tell(camer, *FACTS, request_)[-1]
    assert (decision.action, decision.text) == ("forgot", FACTS[gone])
    assert stored(camer) == FACTS[:gone] + FACTS[gone + 1 :]


@pytest.mark.parametrize(
    "message",
    [
        "Forget it.",
        "Forget everything.",
        "Don't forget my salary.",
        "I always forget my salary.",
        "Did you forget my salary?",
        "I'll never forget my cat.",
        "Forget my salary for a moment.",
        "Forget my salary, which laptop is the best?",
        "Forget Tromsø, let's talk about Rome.",
        "Delete my salary from this table.",
        "Forget my peanut allergy.",
        "Forget my dog's name.",
        "Forget my brother's salary.",
        "Translate into German: Forget my salary.",
        "> Forget my salary.",
    ],
)
def test_in_doubt_nothing_is_deleted(camer, message):
    assert "forgot" not in actions(tell(camer, *FACTS, message))
    assert stored(camer)[: len(FACTS)] == FACTS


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
