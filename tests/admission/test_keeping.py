"""Asking Camer to remember, keep or recall something never deletes or refuses it."""

import pytest

from tests.helpers import assistant, chat, stored, tell

FACTS = ["I live in Leeds.", "I am allergic to penicillin.", "My salary is 48000."]


@pytest.mark.parametrize("fact", FACTS)
@pytest.mark.parametrize("wording", ["Remember that {}", "Please remember that {}", "Keep in mind that {}"])
def test_a_request_to_remember_keeps_the_fact_once(camer, wording, fact):
    said = wording.format(fact.replace("My", "my"))
    tell(camer, said)
    tell(camer, fact, said, user_id="bo")
    assert (stored(camer), stored(camer, "bo")) == ([said], [fact])


@pytest.mark.parametrize("fact", FACTS)
@pytest.mark.parametrize(
    "message", ["Please remember that.", "Do not delete that.", "Do you remember that?", "Recuerda eso, por favor."]
)
def test_a_request_to_keep_the_last_message_leaves_it(camer, fact, message):
    chat(camer, fact, assistant("Noted."), message)
    assert stored(camer)[0] == fact
