"""What a settings page needs: paging, filters, expiry and edits."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from camer_integrations import Camer, InputError, NotFoundError, Settings
from camer_integrations.state import where
from tests.helpers import assistant, chat, day, found, stored, user
from tests.release.released import FORMAT_1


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
    assert found(camer, "Where is my door code?", at=day(1)) == []
    assert (stored(camer), found(camer, "Where is my door code?"), camer.get([code.id], user_id="ana")) == ([], [], [])
    assert (camer.render([code.id], user_id="ana"), "fridge" in repr(camer.export(user_id="ana"))) == ("", False)
    with pytest.raises(NotFoundError):
        camer.update(code.id, user_id="ana", expires_at=False)
    camer.add("I keep bees.", user_id="ana")
    assert [row.text for row in camer._runtime.store.read("ana", None).rows] == ["I keep bees."]


def test_update_sets_and_lifts_an_expiry_and_changes_one_key(camer):
    [memory], later = camer.add("I keep bees.", user_id="ana", metadata={"a": 1, "b": 2}), day(9000)
    changed = camer.update(memory.id, user_id="ana", expires_at=later, merge_metadata={"a": None, "c": 3})
    assert (changed.expires_at, changed.metadata) == (later, {"b": 2, "c": 3})
    assert camer.update(memory.id, user_id="ana", expires_at=False).expires_at is None


def test_paging_goes_on_after_a_deleted_memory_that_was_loaded(camer):
    camer.add(["I keep bees.", "I keep hens."], user_id="bo")
    camer.add(["I own a tuba.", "I own a kayak."], user_id="ana")
    camer.load(camer.export(user_id="bo"), user_id="ana")
    camer.load(map(json.loads, (FORMAT_1 / "export.jsonl").read_bytes().splitlines()))
    camer.add("I own a van.", user_id="ana")
    expected, seen, after = stored(camer), [], None
    while page := camer.memories(user_id="ana", limit=1, after=after):
        seen.append(page[0].text)
        camer.forget(after := page[0].id, user_id="ana")
    assert (seen, len(seen)) == (expected, 10)


def test_paging_goes_on_after_a_memory_that_was_deleted_long_ago(camer):
    *gone, last = (camer.add(f"I own locker {number}.", user_id="ana")[0] for number in range(40))
    for memory in gone:
        camer.forget(memory.id, user_id="ana")
    assert camer.memories(user_id="ana", after=gone[0].id) == [last]


def test_load_keeps_to_the_capacity(camer):
    camer.add([f"I own locker {number}." for number in range(5)], user_id="ana")
    with Camer(":memory:", settings=Settings(capacity=3)) as small:
        assert small.load(camer.export(user_id="ana")) == small.count(user_id="ana") == 3


def test_a_filter_reads_each_value_once_however_many_pages_there_are(camer, monkeypatch):
    for number in range(50):
        camer.add(f"I own locker {number}.", user_id="ana", metadata={"n": number})
    read, canonical = [], where.canonical
    monkeypatch.setattr(where, "canonical", lambda value: read.append(value) or canonical(value))
    conditions, seen = {"n": {"$in": list(range(10, 110)), "$ne": 20}}, []
    while page := camer.memories(user_id="ana", where=conditions, limit=5, after=seen[-1].id if seen else None):
        seen += page
    assert (len(seen), len(read) < 110) == (39, True)
    camer.update(seen[0].id, user_id="ana", metadata={"n": 20})
    assert camer.count(user_id="ana", where=conditions) == 38


def test_a_new_text_keeps_the_kind_and_is_pinned_as_add_would(camer):
    [rule] = camer.add("Always answer in French.", user_id="ana", kind="instruction")
    assert camer.update(rule.id, "French, with English terms.", user_id="ana").kind == "instruction"
    first, second = camer.add(["I like peanuts.", "I like prawns."], user_id="ana")
    allergy = camer.update(first.id, "I am allergic to peanuts.", user_id="ana")
    assert (allergy.kind, allergy.pinned) == (first.kind, True)
    assert not camer.update(second.id, "I am allergic to prawns.", user_id="ana", pinned=False).pinned
    assert camer.update(second.id, user_id="ana", kind="health").pinned


def test_rewording_changes_only_the_words(camer):
    chat(camer, assistant("Where do you live?"), user("In Leds.", id="m1"))
    [old] = camer.memories(user_id="ana")
    new = camer.update(old.id, "In Leeds.", user_id="ana", reworded=True)
    kept = ("said_at", "context", "factors", "score", "source_ids", "kind")
    assert all(getattr(old, name) and getattr(new, name) == getattr(old, name) for name in kept)
    assert found(camer, "Which town do I live in?") == ["In Leeds."]
    assert [version.text for version in camer.history(old.id, user_id="ana")] == ["In Leds."]
    with pytest.raises(InputError, match="keeps its date"):
        camer.update(old.id, "Oslo.", user_id="ana", reworded=True, at=day(1))
