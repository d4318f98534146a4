"""Expiry, retention, hiding for a time, and the sweep."""

from datetime import UTC, datetime, timedelta

import pytest

from camer_integrations import Camer, NotFoundError, Settings
from camer_integrations.retention import sweeping
from camer_integrations.state import removal
from tests.helpers import assistant, chat, found, stored, user

BEES, CODE = "I keep bees.", "My door code is on the fridge."


def in_days(number):
    return datetime.now(UTC) + timedelta(days=number)


def on_disk(camer, user_id="ana"):
    return sorted(row.text for row in camer._runtime.store.read(user_id, None).rows)


def test_a_write_dated_ahead_deletes_nothing_that_has_not_expired(open_camer, target):
    camer = open_camer(target)
    code, bees = camer.add([CODE, BEES], user_id="ana", expires_at=in_days(7))
    camer.add("I start at the mill.", user_id="ana", at=in_days(30))
    camer.remember("I play the tuba.", user_id="ana", at=in_days(30))
    camer.update(bees.id, "I keep wasps.", user_id="ana", at=in_days(30))
    assert camer.get([code.id], user_id="ana") == [code]


def test_a_call_dated_back_revives_nothing(camer, clock):
    [code] = camer.add(CODE, user_id="ana", expires_at=in_days(7))
    clock.shift(timedelta(days=8))
    assert (found(camer, CODE, at=in_days(-5)), camer.render([code.id], user_id="ana", at=in_days(-5))) == ([], "")
    with pytest.raises(NotFoundError):
        camer.update(code.id, user_id="ana", expires_at=False, at=in_days(-5))
    camer.remember(CODE, user_id="ana", at=in_days(-5))
    assert camer.get([code.id], user_id="ana") == []


@pytest.mark.parametrize("admission", ["camer", "paper"])
def test_a_correction_that_expires_takes_no_lasting_memory_with_it(open_camer, clock, admission):
    camer, allergy = open_camer(":memory:", settings=Settings(admission=admission)), "I am allergic to peanuts."
    [kept] = camer.remember(allergy, user_id="ana").decisions
    for said in ("Sorry, I meant walnuts.", "I am allergic to peanuts and I always have been."):
        camer.remember(said, context=[user(allergy)], user_id="ana", expires_at=in_days(1))
    clock.shift(timedelta(days=2))
    camer.sweep()
    assert [(m.id, m.outdated_by) for m in camer.memories(user_id="ana")] == [(kept.memory_id, None)]


def test_expiry_takes_copies_from_the_archive_and_leaves_what_is_only_on_the_subject(open_camer, clock):
    camer, trams = open_camer(":memory:", settings=Settings(archive=True)), "The trams of Lisbon run until midnight."
    camer.add("I am staying in Lisbon.", user_id="ana", expires_at=in_days(1))
    camer.remember([assistant(trams), assistant("Since you are staying in Lisbon, take a coat.")], user_id="ana")
    clock.shift(timedelta(days=2))
    assert (camer.sweep(), on_disk(camer)) == (2, [trams])


def test_expiry_takes_the_words_out_of_other_memories_and_keeps_a_chain_whole(camer, clock):
    first, second, third = camer.add(["I live in Oslo.", "I live in Bergen.", "I live in Tromsø."], user_id="ana")
    camer.update(first.id, user_id="ana", outdated_by=second.id)
    camer.update(second.id, user_id="ana", outdated_by=third.id, expires_at=in_days(1))
    records = camer.export(user_id="ana")
    records[3]["context"] = second.text
    camer.load(records, user_id="bo")
    clock.shift(timedelta(days=2))
    camer.sweep()
    assert "Bergen" not in repr(camer.export(user_id="bo"))
    assert [memory.outdated_by for memory in camer.memories(user_id="bo")] == [third.id, None]


def test_expiry_compares_each_memory_with_few_others(camer, clock, monkeypatch):
    camer.add([f"Parcel {n} is in locker {n}." for n in range(200)], user_id="ana", expires_at=in_days(1))
    camer.add([f"Crate {n} is on shelf {n}." for n in range(200)], user_id="ana")
    records = camer.export(user_id="ana")
    for record, gone in zip(records[201:401], records[1:201], strict=True):
        record["context"] = gone["text"]
    camer.load(records, user_id="bo")
    compared, remove = [], removal.remove_words
    monkeypatch.setattr(removal, "remove_words", lambda *given: compared.append(remove(*given)))
    clock.shift(timedelta(days=2))
    camer.add(BEES, user_id="bo")
    assert (len(compared), "Parcel" in repr(camer.export(user_id="bo"))) == (200, False)


def test_retention_counts_from_when_a_memory_was_last_said(open_camer, clock):
    camer = open_camer(":memory:", settings=Settings(retention=timedelta(days=10)))
    chat(camer, BEES, "I play the tuba.", at=in_days(0))
    _, lasting, edited = camer.add([CODE, "I own a kayak.", "I drive a van."], user_id="ana")
    camer.update(lasting.id, user_id="ana", expires_at=False)
    camer.add("I am on leave.", user_id="ana", expires_at=in_days(20))
    clock.shift(timedelta(days=6))
    camer.remember("I keep bees!", user_id="ana")
    camer.update(lasting.id, user_id="ana", pinned=True)
    camer.update(edited.id, "I drive a bus.", user_id="ana")
    camer.recall("Do I play the tuba?", user_id="ana")
    clock.shift(timedelta(days=6))
    assert stored(camer) == [BEES, lasting.text, "I drive a bus.", "I am on leave."]
    clock.shift(timedelta(days=30))
    assert stored(camer) == [lasting.text]


def test_a_hidden_memory_past_its_time_is_neither_listed_nor_restorable(open_camer, target, clock):
    camer = open_camer(target, settings=Settings(keep_hidden=timedelta(days=90)))
    [code] = camer.add(CODE, user_id="ana")
    camer.update(code.id, user_id="ana", hidden=True)
    clock.shift(timedelta(days=89))
    assert open_camer(target).sweep() == 0  # a worker with the default of 30 days
    assert camer.count(user_id="ana", hidden=True) == 1
    clock.shift(timedelta(days=2))
    assert (camer.memories(user_id="ana", hidden=True), camer.export(user_id="ana")) == ([], [])
    with pytest.raises(NotFoundError):
        camer.update(code.id, user_id="ana", hidden=False)
    assert (camer.sweep(), on_disk(camer)) == (1, [])


def test_a_sweep_reaches_every_user_in_batches(open_camer, target, clock, monkeypatch):
    camer, sizes = open_camer(target), []
    for user_id in ("ana", "bo"):
        camer.add([f"Parcel {n} is late." for n in range(5)], user_id=user_id, expires_at=in_days(1))
        camer.add(BEES, user_id=user_id)
    clock.shift(timedelta(days=2))
    write = camer._runtime.store.write

    def counting_write(user_id, since, plan):
        return write(user_id, since, lambda *given: sizes.append(len((batch := plan(*given)).deleted)) or batch)

    monkeypatch.setattr(sweeping, "BATCH", 2)
    monkeypatch.setattr(camer._runtime.store, "write", counting_write)
    assert (camer.sweep(), camer.sweep(), sizes) == (10, 0, [2, 2, 1] * 2)
    assert on_disk(camer) == on_disk(camer, "bo") == stored(camer) == [BEES]


def test_a_sweep_leaves_no_expired_text_in_the_files(tmp_path, clock):
    with Camer(tmp_path / "m.db") as camer:
        camer.add("I make quokkaberry jam.", user_id="ana", expires_at=in_days(1))
        clock.shift(timedelta(days=2))
        camer.sweep()
        assert not any(b"quokka" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_nested_erase_takes_the_ids_under_one_and_no_neighbour(open_camer, target):
    camer = open_camer(target)
    for user_id in ("store:users.ana", "store:users.ana.notes", "store:users.ana.a.b", "store:users.anabel"):
        camer.add(BEES, user_id=user_id)
    camer.erase(user_id="store:users.ana", nested=True)
    assert camer.users() == ["store:users.anabel"]
