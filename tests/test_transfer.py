import json

import pytest

from camer_integrations import InputError
from tests.helpers import actions, assistant, stored, tell, user


@pytest.fixture
def records(camer):
    tell(camer, "I keep bees.", [assistant("Where do you live?"), user("In Tromsø.")], "I flew home yesterday.")
    camer.update(camer.memories(user_id="ana")[0].id, "I keep wasps.", user_id="ana")
    for _ in range(5):
        camer.recall("Do I keep wasps?", user_id="ana")
    return json.loads(json.dumps(camer.export(user_id="ana")))


def test_loading_twice_doubles_nothing(camer, records):
    assert [camer.load(records, user_id="bo") for _ in range(2)] == [3, 0]
    assert camer.memories(user_id="bo") == camer.memories(user_id="ana")


def test_loading_into_an_existing_user_keeps_both_sets_of_weights_and_ledgers(camer, records):
    tell(camer, [user("I play the tuba.", id="m")], user_id="bo")
    camer.recall("What is the boiling point of lead?", user_id="bo")
    own = camer.memories(user_id="bo")
    camer.load(records, user_id="bo")
    assert camer.memories(user_id="bo") == own + camer.memories(user_id="ana")
    again = tell(camer, [user("I play the tuba.", id="m")], "I keep bees.", user_id="bo")
    assert actions(again) == ["rejected", "rejected"]


@pytest.mark.parametrize(
    ("place", "changes", "cause"),
    [
        (0, {"format": 99}, "Record 1.*Upgrade Camer"),
        (0, {"type": "memory"}, "starts with"),
        (0, {"memories": 4}, "cut short"),
        (1, {"text": 5}, "Record 2.*Expected `str`, got `int` - at `..text`"),
        (1, {"said_at": "soon"}, "Record 2"),
        (1, {"vector": "AAAAAA=="}, "does not fit"),
        (1, {"vector": "?"}, "Record 2"),
        (1, {"colour": "red"}, "unknown field `colour`"),
        (1, {"history": [{"text": "x"}]}, "missing required field `id`"),
        (2, {"strength": {"weight": 2, "gamma": 1, "round": 0, "activations": 0, "last_active": 0}}, "weight"),
        (2, {"strength": {"weight": 1, "gamma": 1, "round": 99, "activations": 0, "last_active": 0}}, "round"),
        (4, {"digests": ["x"]}, "Record 5.*digests"),
    ],
)
def test_a_bad_record_is_named_and_nothing_is_loaded(camer, records, place, changes, cause):
    records[place] |= changes
    with pytest.raises(InputError, match=cause):
        camer.load(records, user_id="bo")
    assert stored(camer, "bo") == []
