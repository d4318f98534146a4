"""What a settings page needs: paging, filters, expiry and edits."""

from datetime import UTC, datetime, timedelta

import pytest

from camer_integrations import InputError, NotFoundError
from tests.helpers import day, found, stored


def test_paging_misses_and_doubles_nothing_while_memories_come_and_go(camer):
    added = camer.add([f"I own locker {number}." for number in range(10)], user_id="ana")
    seen, after = [], None
    while page := camer.memories(user_id="ana", limit=3, after=after):
        seen += page
        after = page[-1].id
        camer.forget(after, user_id="ana")
        if len(seen) == 3:
            added += camer.add("I own a tuba.", user_id="ana")
    assert [memory.id for memory in seen] == [memory.id for memory in added]


def test_count_and_memories_take_the_same_filters(camer):
    for number, kind in enumerate(["fact", "plan", "plan", "health"]):
        camer.add(f"Note {number}.", user_id="ana", kind=kind, at=day(number))
    for filters, numbers in [({"kind": "plan"}, [1, 2]), ({"since": day(1), "until": day(2)}, [1]), ({}, range(4))]:
        assert [memory.text for memory in camer.memories(user_id="ana", **filters)] == [f"Note {n}." for n in numbers]
        assert camer.count(user_id="ana", **filters) == len(numbers)
    with pytest.raises(InputError, match="kind must be one of"):
        camer.count(user_id="ana", kind="plans")


def test_no_verb_returns_what_has_expired_and_the_next_write_deletes_it(camer):
    past = datetime.now(UTC) - timedelta(seconds=1)
    [code] = camer.add("My door code is on the fridge.", user_id="ana", at=day(0), expires_at=past)
    camer.remember("I am staying in Lisbon.", user_id="ana", at=day(0), expires_at=past)
    assert found(camer, "Where is my door code?", at=day(1))[0] == code.text
    assert (stored(camer), found(camer, "Where is my door code?"), camer.get([code.id], user_id="ana")) == ([], [], [])
    assert (camer.render([code.id], user_id="ana"), "fridge" in repr(camer.export(user_id="ana"))) == ("", False)
    with pytest.raises(NotFoundError):
        camer.update(code.id, user_id="ana", expires_at=False)
    camer.add("I keep bees.", user_id="ana")
    assert [row.text for row in camer._backend.store.read("ana", None).rows] == ["I keep bees."]


def test_update_sets_and_lifts_an_expiry_and_changes_one_key(camer):
    [memory], later = camer.add("I keep bees.", user_id="ana", metadata={"a": 1, "b": 2}), day(9000)
    changed = camer.update(memory.id, user_id="ana", expires_at=later, merge_metadata={"a": None, "c": 3})
    assert (changed.expires_at, changed.metadata) == (later, {"b": 2, "c": 3})
    assert camer.update(memory.id, user_id="ana", expires_at=False).expires_at is None
