"""Delete only when sure; hide when likely."""

from datetime import timedelta

import pytest

from camer_integrations import Camer, InputError, Settings
from camer_integrations.admission import decide
from camer_integrations.models.thresholds import load_thresholds
from tests.helpers import assistant, chat, codes, day, stored, tell, user


def hidden(camer):
    return [memory.text for memory in camer.memories(user_id="ana", hidden=True)]


def test_the_surer_the_request_the_more_is_done_and_an_llm_alone_only_hides():
    table = load_thresholds()
    assert 0.5 <= table.hide < table.delete
    locally = [decide.removal_for(p, None, table) for p in (table.hide - 0.01, table.hide, table.delete)]
    assert locally == [None, "hide", "delete"]
    assert [decide.removal_for(*pair, table) for pair in ((0, 1), (1, 1), (1, 0))] == ["hide", "delete", None]


def test_a_hidden_memory_reaches_no_prompt_or_listing_and_comes_back_whole():
    with Camer(":memory:", settings=Settings(archive=True)) as camer:
        tell(
            camer,
            [
                user("I have diabetes, do you know a good doctor?", name="Ana"),
                user("My cousin Maud runs a clinic in Lille.", name="Bo"),
            ],
            [assistant("With diabetes, a yearly eye test is wise.")],
        )
        secret, before = camer.memories(user_id="ana")[0], camer.export(user_id="ana")
        assert camer.update(secret.id, user_id="ana", hidden=True).hidden_at

        shown = [
            camer.search("Do I have diabetes? Which doctor or clinic did you suggest?", user_id="ana", k=None),
            camer.profile(user_id="ana"),
            camer.render([record["id"] for record in before if record["type"] == "memory"], user_id="ana"),
            camer.get([secret.id], user_id="ana"),
            *(camer.memories(user_id="ana", archived=archived) for archived in (False, True)),
        ]
        assert "Maud" in repr(shown) and "diabet" not in repr(shown)
        assert (hidden(camer), camer.count(user_id="ana", hidden=True)) == ([secret.text], 1)
        assert secret.text in repr(camer.export(user_id="ana"))

        camer.update(secret.id, user_id="ana", hidden=False)
        assert camer.export(user_id="ana") == before


def test_what_is_hidden_is_deleted_once_it_has_been_kept_long_enough():
    with Camer(":memory:", settings=Settings(keep_hidden=timedelta(microseconds=1))) as camer:
        [memory] = camer.add("I owe my uncle 4000 euros.", user_id="ana")
        camer.update(memory.id, user_id="ana", hidden=True)
        camer.remember("I play the tuba.", user_id="ana")
        assert (hidden(camer), "uncle" in repr(camer.export(user_id="ana"))) == ([], False)


def test_a_message_s_date_is_not_the_clock(camer):
    [memory] = camer.add("I owe my uncle 4000 euros.", user_id="ana")
    camer.update(memory.id, user_id="ana", hidden=True)
    camer.remember("I keep bees.", user_id="ana", at=day(9000))
    assert hidden(camer) == [memory.text]


def test_with_no_time_to_restore_hiding_deletes():
    with Camer(":memory:", settings=Settings(keep_hidden=timedelta(0))) as camer:
        [memory] = camer.add("I owe my uncle 4000 euros.", user_id="ana")
        camer.update(memory.id, user_id="ana", hidden=True)
        assert "uncle" not in repr(camer.export(user_id="ana"))


@pytest.mark.parametrize("value", [30, timedelta(days=-1), None])
def test_keep_hidden_must_be_a_length_of_time(value):
    with pytest.raises(InputError, match="keep_hidden"):
        Settings(keep_hidden=value)


def test_a_hidden_memory_is_not_evicted_and_takes_no_room():
    with Camer(":memory:", settings=Settings(capacity=2)) as camer:
        [memory] = camer.add("I keep bees.", user_id="ana")
        camer.update(memory.id, user_id="ana", hidden=True)
        assert camer.add(["I play the tuba.", "I collect stamps."], user_id="ana").evicted == []


def test_a_request_reaches_the_fact_that_was_just_shown(camer):
    tell(camer, "I live in Leeds.", "I keep bees.")
    chat(camer, "Where do I live?", assistant("You live in Leeds."), "Please forget that.", at=day(5))
    assert stored(camer) == ["I keep bees."]


def test_a_request_reaches_a_changed_fact_s_whole_chain(camer):
    old, new, _ = camer.add(
        ["I live in Leeds.", "We unpacked the last box in York.", "I keep bees."], user_id="ana", at=day(-9)
    )
    camer.update(old.id, user_id="ana", outdated_by=new.id)
    tell(camer, "Please forget where I live.")
    assert stored(camer) == ["I keep bees."]


def test_a_request_for_the_old_value_leaves_the_new_one(camer):
    old, new = camer.add(["I work at Initech.", "I work as a vet now."], user_id="ana", at=day(-9))
    camer.update(old.id, user_id="ana", outdated_by=new.id)
    tell(camer, "Please forget about Initech.")
    assert stored(camer) == [new.text]


@pytest.mark.parametrize(
    ("text", "request_", "left"),
    [
        ("I live in Leeds, I take warfarin.", "Forget where I live.", "… I take warfarin."),
        ("I take warfarin and I live in Leeds.", "Forget that I live in Leeds.", "I take warfarin …"),
        (
            "I'm allergic to nuts, my boyfriend is called Tom, and I live in Leeds.",
            "forget everything about tom",
            "I'm allergic to nuts, … and I live in Leeds.",
        ),
    ],
)
def test_the_other_facts_of_a_sentence_stay_and_the_gap_shows(camer, text, request_, left):
    camer.add(text, user_id="ana", at=day(-1), kind="health")
    tell(camer, request_)
    assert [(memory.text, memory.pinned) for memory in camer.memories(user_id="ana")] == [(left, True)]


def test_restoring_a_partly_hidden_memory_takes_back_its_rest():
    def forgets_a_part(prompt):
        return '{"s": "S1", "is": "forget", "to": ["M1"], "words": "I live in Leeds,"}'

    with Camer(":memory:", llm=forgets_a_part) as camer:
        [memory] = camer.add("I live in Leeds, I take warfarin.", user_id="ana", at=day(-1))
        assert "hidden" in codes(tell(camer, "I would like my whereabouts to be less well known to you."))
        assert stored(camer) == ["… I take warfarin."]
        camer.update(memory.id, user_id="ana", hidden=False)
        assert stored(camer) == [memory.text]


def test_an_edited_message_hides_what_it_no_longer_says(camer):
    for text in ("I keep bees. I play the tuba.", "I keep bees. I play the oboe."):
        camer.remember([user(text, id="m1")], user_id="ana", session_id="chat")
    assert (stored(camer), hidden(camer)) == (["I keep bees.", "I play the oboe."], ["I play the tuba."])


def test_the_same_id_in_another_session_is_no_edit(camer):
    for session_id, text in (("a", "I keep bees."), ("b", "I play the oboe.")):
        camer.remember([user(text, id="1")], user_id="ana", session_id=session_id)
    assert len(stored(camer)) == 2


def test_an_unclear_request_names_what_it_may_have_meant(camer):
    tell(camer, "I keep bees.")
    [decision] = camer.remember("Please forget my shoe size.", user_id="ana").decisions
    assert (decision.code, stored(camer)) == ("forget_unclear", ["I keep bees."])
    assert set(decision.related_ids) <= {memory.id for memory in camer.memories(user_id="ana")}
