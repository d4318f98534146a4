import pytest

from camer_integrations import Camer, Settings
from tests.helpers import stored, tell


def test_what_is_recalled_is_reinforced_and_the_rest_decays_unless_pinned(camer):
    camer.add(["I keep bees.", "I play the tuba."], user_id="ana")
    camer.add("I'm allergic to walnuts.", user_id="ana", pinned=True)
    for _ in range(50):
        camer.recall("Do I keep bees?", user_id="ana")
    assert [(m.weight, m.activations, m.long_term) for m in camer.memories(user_id="ana")] == [
        (1.0, 50, True),
        (pytest.approx(0.99**50), 0, False),
        (1.0, 0, False),
    ]


def test_only_what_is_returned_is_reinforced(camer):
    camer.add(["I keep bees.", "I keep bees on the roof."], user_id="ana")
    camer.recall("Do I keep bees?", user_id="ana", k=1)
    assert sorted(memory.activations for memory in camer.memories(user_id="ana")) == [0, 1]


def test_the_least_used_goes_first_and_is_reported():
    with Camer(":memory:", settings=Settings(capacity=3)) as camer:
        tell(camer, "I'm allergic to walnuts.", "I keep bees.", "I play the tuba.")
        for _ in range(40):
            camer.recall("Do I keep bees?", user_id="ana")
        evicted = camer.remember("I work as a vet.", user_id="ana").evicted
        assert [memory.text for memory in evicted] == ["I play the tuba."]
        assert stored(camer) == ["I'm allergic to walnuts.", "I keep bees.", "I work as a vet."]


def test_at_equal_weight_the_lowest_admission_score_goes():
    with Camer(":memory:", settings=Settings(capacity=1)) as camer:
        tell(camer, "I keep bees.")
        assert [memory.text for memory in camer.add("A note.", user_id="ana").evicted] == ["I keep bees."]


def test_pinned_memories_stay_even_past_capacity():
    with Camer(":memory:", settings=Settings(capacity=1)) as camer:
        assert camer.add(["one", "two"], user_id="ana", pinned=True).evicted == []
        assert [memory.text for memory in camer.add("three", user_id="ana").evicted] == ["three"]
        assert stored(camer) == ["one", "two"]
