"""What an application needs for a page of its own: near misses, what is coming up, and news of changes."""

from datetime import UTC, date, datetime

import pytest

from camer_integrations import InputError

TOWN, BEES = "I live in Ghent.", "I keep bees."


def test_a_near_miss_is_given_only_on_request_and_changes_no_hit(camer):
    camer.add([TOWN, BEES], user_id="ana")
    plain, explained = (camer.search("Where do I live?", user_id="ana", near_miss=flag) for flag in (False, True))
    assert (plain.near_miss, plain.hits, plain.text) == (None, explained.hits, explained.text)
    with pytest.raises(InputError, match="near_miss"):
        camer.search("Where do I live?", user_id="ana", near_miss="yes")


@pytest.mark.parametrize(
    ("query", "limits", "code"),
    [
        ("Write a Python function that sorts a list.", {}, "unrelated"),
        ("What pets do I have?", {"k": 1}, "outranked"),
        ("What pets do I have?", {"max_tokens": 1}, "no_room"),
    ],
)
def test_a_near_miss_says_what_stopped_it(camer, query, limits, code):
    camer.add(["I have a dog called Rex.", "I have a cat called Miso."], user_id="ana")
    found = camer.search(query, user_id="ana", near_miss=True, **limits)
    assert found.near_miss.code == code
    assert found.near_miss.hit.memory.text not in found.text


def test_a_near_miss_is_never_hidden_filtered_out_or_in_the_prompt(camer):
    [bees] = camer.add(BEES, user_id="ana", metadata={"project": "a"})
    camer.update(bees.id, user_id="ana", hidden=True)
    camer.add(TOWN, user_id="ana", metadata={"project": "b"})
    camer.add("Always answer in French.", user_id="ana", kind="instruction", metadata={"project": "a"})
    assert camer.search("Do I keep bees?", user_id="ana", where={"project": "a"}, near_miss=True).near_miss is None


def test_only_what_was_still_ahead_is_due(camer):
    texts = ["I see the dentist tomorrow.", "I saw the dentist yesterday.", TOWN]
    added = camer.add(texts, user_id="ana", at=datetime(2024, 3, 1, tzinfo=UTC))
    assert [memory.due for memory in added] == [date(2024, 3, 2), None, None]


def test_the_revision_and_the_count_of_versions_follow_the_writes(camer):
    assert camer.revision(user_id="ana") is None
    [town] = camer.add(TOWN, user_id="ana")
    first = camer.revision(user_id="ana")
    camer.search("Where do I live?", user_id="ana")
    camer.add(BEES, user_id="ben")
    assert camer.revision(user_id="ana") == first
    assert (town.earlier_versions, camer.update(town.id, "I live in Oulu.", user_id="ana").earlier_versions) == (0, 1)
    assert camer.revision(user_id="ana") not in (first, None)
    camer.erase(user_id="ana")
    assert camer.revision(user_id="ana") is None
