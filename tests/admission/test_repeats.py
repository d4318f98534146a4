import pytest

from tests.helpers import actions, assistant, day, found, stored, tell, user


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I keep bees.", "i keep bees"),
        ("I am a vet.", "I'm a vet, by the way."),
        ("I swim on Fridays.", "On Fridays I swim."),
        ("My visa expires in June.", "Don't forget that my visa expires in June."),
    ],
)
def test_a_repeat_adds_its_source_and_moves_the_date(camer, first, second):
    assert actions(tell(camer, [user(first, id="a")], [user(second, id="b")])) == ["admitted", "merged"]
    [memory] = camer.memories(user_id="ana")
    assert (memory.text, memory.source_ids, memory.said_at) == (first, ("a", "b"), day(1))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("My rent is 900 euros.", "My rent is 950 euros."),
        ("My rent is 900 €.", "My rent is 900 £."),
        ("My son is called Jon.", "My son is called John."),
        ("I eat fish.", "I don't eat fish."),
        ("I prefer tea to coffee.", "I prefer coffee to tea."),
        ("My sister lives in Ghent.", "I live in Ghent."),
        ("I used to live in Ghent.", "I live in Ghent."),
        ("I lived in Ghent.", "I live in Ghent."),
        ("i swim on mondays", "i swim on tuesdays"),
        ("I program in C.", "I program in C++."),
        ("My blood type is A.", "My blood type is O."),
        ("I flew from Oslo to Rome.", "I flew to Oslo from Rome."),
        ("I went skiing yesterday.", "I went skiing yesterday!"),
        ("I keep bees.", "I keep bees and chickens."),
    ],
)
def test_different_claims_both_stay(camer, first, second):
    tell(camer, first, second)
    assert stored(camer) == [first, second]


def test_speakers_and_metadata_keep_repeats_apart(camer):
    tell(camer, [user("I keep bees.", name="Ana")], [user("I keep bees.", name="Bo")])
    camer.remember([user("I keep bees.", name="Bo", id="x")], user_id="ana", metadata={"app": 2})
    assert len(stored(camer)) == 3


def test_an_older_repeat_leaves_the_date(camer):
    camer.remember([user("I keep bees.", id="new")], user_id="ana", at=day(5))
    camer.remember([user("I keep bees.", id="old")], user_id="ana", at=day(1))
    assert [memory.said_at for memory in camer.memories(user_id="ana")] == [day(5)]


def test_a_fact_that_changes_back_is_current_again(camer):
    tell(camer, "I live in Oslo.", "I live in Bergen.", "I live in Oslo.")
    assert found(camer, "Where do I live?") == ["I live in Oslo.", "I live in Bergen."]


@pytest.mark.parametrize("fields", [{}, {"id": "m1"}])
def test_a_message_given_twice_is_a_no_op_even_after_forget_but_not_after_erase(camer, fields):
    message = [user("I keep bees.", **fields)]
    [first] = camer.remember(message, user_id="ana").decisions
    before = camer.export(user_id="ana")
    assert "given before" in camer.remember(message, user_id="ana").decisions[0].reason
    assert camer.export(user_id="ana") == before
    camer.forget(first.memory_id, user_id="ana")
    camer.remember(message, user_id="ana")
    assert stored(camer) == []
    camer.erase(user_id="ana")
    camer.remember(message, user_id="ana")
    assert stored(camer) == ["I keep bees."]


def test_a_resent_history_revives_nothing(camer):
    turns = [[user(text), assistant("Noted.")] for text in ("I keep bees.", "I am a vet.", "I play the tuba.")]
    tell(camer, turns[0], turns[1])
    camer.forget(camer.memories(user_id="ana")[1].id, user_id="ana")
    tell(camer, [message for turn in turns for message in turn])
    assert stored(camer) == ["I keep bees.", "I play the tuba."]


def test_an_edited_message_with_the_same_id_is_new(camer):
    tell(camer, [user("I keep bees.", id="m")], [user("I play the tuba.", id="m")])
    assert len(stored(camer)) == 2


def test_the_same_message_has_different_digests_for_different_users(camer):
    for name in ("ana", "bo"):
        tell(camer, "Hello!", user_id=name)
    assert camer.export(user_id="ana")[-1]["digests"] != camer.export(user_id="bo")[-1]["digests"]
