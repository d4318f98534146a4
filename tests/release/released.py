"""What each released format must still give. Its files in format-N/ are never changed or made again."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).with_name("format-1")
FORMAT_2 = Path(__file__).with_name("format-2")
FORMAT_3 = Path(__file__).with_name("format-3")


def check_format_1(camer):
    """The user in the format 1 files comes back whole, and can go on."""
    allergy, town, trip, rule, note = camer.memories(user_id="ana")
    assert (allergy.text, allergy.kind, allergy.pinned) == ("I'm allergic to shellfish.", "health", True)
    assert (allergy.weight, allergy.source_ids, allergy.session_id) == (1.0, ("m1", "m7"), "first")
    assert (allergy.factors.novelty, allergy.score) == (1.0, pytest.approx(0.88, abs=0.05))
    assert (town.text, town.context, town.speaker) == ("Kuopio.", "Which town do you live in?", "Ana")
    assert (town.weight, town.activations) == (pytest.approx(0.99**3), 0)
    assert (trip.time_note, trip.activations) == ("yesterday = 4 March 2025", 3)
    assert trip.said_at == datetime(2025, 3, 5, 9, 30, tzinfo=timezone(timedelta(hours=2)))
    assert (note.text, note.metadata, note.score) == ("我的猫叫 Misha 🐈", {"app": "pets", "tags": [1, None]}, None)
    assert [old.text for old in camer.history(note.id, user_id="ana")] == ["My cat is called Mischa."]

    found = camer.search("Which town do I live in?", user_id="ana")
    assert (found.hits[0].memory.id, [memory.id for memory in found.standing]) == (town.id, [rule.id])
    assert (allergy.topics, town.topics) == ((), ())
    check_labelled(camer, town, "home")
    forgotten = [{"role": "user", "content": "I owe my uncle 4000 euros.", "id": "m6"}]
    assert camer.remember(forgotten, user_id="ana").decisions[0].action == "rejected"
    assert camer.remember("I keep bees.", user_id="ana", at=datetime(2025, 4, 1, tzinfo=UTC)).decisions[0].memory_id
    assert len(camer.memories(user_id="ana")) == 6


def check_format_2(camer, *, has_inbox=True):
    """The fields that format 2 added. A store also has a call of `remember_later` that a kill left behind."""
    old, new, stay, *posted = camer.memories(user_id="ana")
    assert (old.text, new.text, new.rewrite) == ("I live in Oslo.", "I moved there.", "I moved to Bergen.")
    assert (bool(old.topics), bool(old.outdated_by)) == (has_inbox, has_inbox)  # admitting the call needs a model
    assert (stay.kind, stay.expires_at) == ("plan", datetime(8000, 1, 1, tzinfo=UTC))
    [output] = camer.memories(user_id="ana", archived=True)
    assert (output.text, output.role) == ("41 tests passed, and the coupon test failed.", "tool")
    assert [memory.text for memory in posted] == ["I keep bees."] * has_inbox

    camer.search("Where do I live?", user_id="ana")
    check_labelled(camer, old, "home")
    assert camer.get([old.id], user_id="ana")[0].outdated_by == new.id


def check_labelled(camer, before, topic):
    """Once a model has been at hand, every old memory has its labels, and is otherwise as it was."""
    [after] = camer.get([before.id], user_id="ana")
    assert topic in after.topics
    assert replace(after, topics=before.topics, outdated_by=before.outdated_by) == before
    records = [r for r in camer.export(user_id="ana") if r["type"] == "memory" and not r.get("archived")]
    assert all("core" in record and "updates" not in record for record in records)


def check_format_3(camer):
    """The fields that format 3 added, and a call that waits beside one that was set aside."""
    old, new, van, bus, rest, reply, posted = camer.memories(user_id="ana")
    assert (old.text, old.topics, old.outdated_by, posted.text) == (
        "I live in Oslo.",
        ("home",),
        new.id,
        "I keep bees.",
    )
    assert camer.profile(user_id="ana").memories[0].id == new.id
    records = {record.get("id") or record.get("key"): record for record in camer.export(user_id="ana")}
    assert (records[old.id]["core"], records[van.id]["traits"]) == (0.95, ["temporary"])
    assert (records[van.id]["maybe_outdated_by"], records["set-aside-1"]["call"]) == (bus.id, "{")

    [hidden] = camer.memories(user_id="ana", hidden=True)
    assert (hidden.text, hidden.hidden_at) == ("I earn 52000, I play the tuba.", datetime(2025, 3, 9, tzinfo=UTC))
    assert (rest.text, reply.context, camer.count(user_id="ana", archived=True)) == ("… I play the tuba.", None, 0)
    camer.update(hidden.id, user_id="ana", hidden=False)
    assert [memory.context for memory in camer.get([rest.id, reply.id], user_id="ana")] == [hidden.text]
    assert [memory.text for memory in camer.memories(user_id="ana", archived=True)] == ["So you earn 52000."]


CHECKS = {FORMAT_1: check_format_1, FORMAT_2: check_format_2, FORMAT_3: check_format_3}
