"""The conformance suite: what every store must do."""

from collections.abc import Callable, Iterator
from contextlib import closing

import pytest

from camer_integrations import Batch, Changes, InputError, Store, StoreError, Strength
from camer_integrations.testing.store_steps import at_once, commit, count_up, row, rows_of

# Awkward numbers, which a store with 32-bit or unsigned columns would not give back exactly.
USED = Strength(0.1 + 0.2, 0.995, 2**53, 7, -3)


class StoreSuite:
    """Subclass it as `TestMyStore`, with a fixture `open_store` that returns a function.

    Each call of that function opens the same store again, and each test starts with an empty one.
    """

    @pytest.fixture
    def store(self, open_store: Callable[[], Store]) -> Iterator[Store]:
        with closing(open_store()) as opened:
            yield opened

    def test_a_new_store_is_empty_and_a_plan_of_none_leaves_it_so(self, store: Store) -> None:
        assert store.write("ana", None, lambda *_: None) is None
        store.erase("ana")
        assert store.read("ana", None) == Changes(None)
        assert (store.users(), store.ledger("ana"), store.seen("ana", ["a"]), store.embedder()) == ([], [], set(), None)

    def test_everything_comes_back_bit_for_bit_after_reopening(self, open_store: Callable[[], Store]) -> None:
        rows = [
            row("a:1", 'Zoë 🦔 said "it\'s 100% \\ {fine}"\r\n', USED),
            row("b", "NULL", Strength(5e-324, 1.0, 0, 0, 0)),
            row("c", "long " * 40_000),
        ]
        with closing(open_store()) as store:
            revision = commit(store, state='{"round":3}', rows=rows, digests=["d2", "d1"])
            assert (store.embedder("first"), store.embedder("second")) == ("first", "first")
        with closing(open_store()) as store:
            changes = store.read("ana", None)
            assert (changes.revision, changes.state, sorted(changes.rows)) == (revision, '{"round":3}', rows)
            assert (store.ledger("ana"), store.embedder()) == (["d1", "d2"], "first")

    def test_a_read_gives_only_what_changed(self, store: Store) -> None:
        first = commit(store, rows=[row(name) for name in "abcd"])
        second = commit(store, state="2", rows=[row("a", "Reworded."), row("e")], strengths={"b": USED})
        assert second == (first.epoch, first.counter + 1)
        assert rows_of(store, since=first) == [row("a", "Reworded."), row("b", strength=USED), row("e")]
        assert store.read("ana", first).live_ids is None
        assert store.read("ana", second) == Changes(second, "2")

    def test_a_replacement_brings_its_own_strength(self, store: Store) -> None:
        commit(store, rows=[row("a")])
        commit(store, strengths={"a": USED})
        commit(store, rows=[row("a", "Reworded.")])
        assert rows_of(store) == [row("a", "Reworded.")]

    def test_a_deletion_reaches_every_reader_from_before_it(self, store: Store) -> None:
        before = commit(store, rows=[row("a"), row("b")])
        deletion = commit(store, deleted=["a"])
        commit(store, rows=[row("c")])
        assert set(store.read("ana", before).live_ids or ()) == {"b", "c"}
        assert store.read("ana", deletion).live_ids is None
        commit(store, deleted=["b", "c"])
        left = store.read("ana", deletion).live_ids
        assert left is not None and not left
        assert store.users() == []

    def test_a_plan_sees_the_changes_and_the_ledger(self, store: Store) -> None:
        first = commit(store, rows=[row("a")], digests=["d1", "d1"])
        second = commit(store, state="2", rows=[row("b")], digests=["d1", "d2"])
        shown: list[object] = []
        store.write("ana", first, lambda changes, seen: shown.extend([changes, seen(["d1", "d1", "d3"]), seen([])]))
        assert shown == [Changes(second, "2", [row("b")]), {"d1"}, set()]
        assert store.ledger("ana") == ["d1", "d2"]

    @pytest.mark.parametrize("error", [InputError("too many"), KeyboardInterrupt()])
    def test_a_failing_plan_writes_nothing_and_frees_the_user(self, store: Store, error: BaseException) -> None:
        def plan(*_: object) -> None:
            raise error

        first = commit(store, rows=[row("a")])
        with pytest.raises(type(error)) as raised:
            store.write("ana", first, plan)
        assert raised.value is error
        assert commit(store).counter == first.counter + 1

    def test_erase_ends_the_epoch_of_one_user(self, store: Store) -> None:
        old = commit(store, rows=[row("a")], digests=["d1"])
        commit(store, "ben", rows=[row("a")], digests=["d1"])
        store.erase("ana")
        assert (store.read("ana", old), store.ledger("ana"), store.users()) == (Changes(None), [], ["ben"])
        assert commit(store, rows=[row("b")]).epoch != old.epoch
        assert rows_of(store, since=old) == [row("b")]
        assert (rows_of(store, "ben"), store.ledger("ben")) == ([row("a")], ["d1"])

    def test_odd_user_ids_stay_apart_and_sort_as_in_python(self, store: Store) -> None:
        wide = "".join(chr(0x20000 + i * 7919 % 40_000) for i in range(512))
        patterns, paths = ["%", "_", "a%", "ab", "Ab", "ab ", "o'x\"", "$in"], ["a/../b", "a\\b", "a:1"]
        ids = [*patterns, *paths, "é", "e\u0301", "\uffee", "🦔", wide]
        for number, user_id in enumerate(ids):
            commit(store, user_id, rows=[row("a", f"Text {number}.")], digests=[f"d{number}"])
        assert store.users() == sorted(ids)
        store.erase("%")
        for number, user_id in enumerate(ids[1:], 1):
            assert (rows_of(store, user_id), store.ledger(user_id)) == ([row("a", f"Text {number}.")], [f"d{number}"])

    def test_users_are_those_with_a_row_or_a_digest(self, store: Store) -> None:
        commit(store, "enrolled")
        commit(store, "rejected", digests=["d1"])
        commit(store, "stored", rows=[row("a")])
        assert store.users() == ["rejected", "stored"]

    def test_batches_larger_than_one_statement_or_call(self, store: Store) -> None:
        ids = [f"{i:04}" for i in range(1100)]
        first = commit(store, rows=[row(i) for i in ids], digests=ids)
        commit(store, strengths=dict.fromkeys(ids[:700], USED), deleted=ids[800:])
        assert rows_of(store, since=first) == [row(i, strength=USED) for i in ids[:700]]
        assert set(store.read("ana", first).live_ids or ()) == set(ids[:800])
        assert store.seen("ana", [*ids, "other"]) == set(ids)

    def test_stores_opened_at_once_take_turns_to_write(self, open_store: Callable[[], Store]) -> None:
        def work(number: int) -> str | None:
            with closing(open_store()) as store:
                claimed = store.embedder(f"model {number}")
                for _ in range(10):
                    store.write("ana", None, count_up)
                return claimed

        assert len(set(at_once(6, work))) == 1
        with closing(open_store()) as store:
            assert store.read("ana", None).state == "60"

    def test_a_closed_store_says_so(self, store: Store) -> None:
        store.close()
        with pytest.raises(StoreError, match="closed"):
            store.write("ana", None, lambda *_: Batch("{}"))

    def test_posting_a_call_keeps_an_earlier_one_with_its_key_and_changes_no_revision(self, store: Store) -> None:
        revision = commit(store, rows=[row("a")])
        for call in ('"first"', '"second"'):
            store.post("ana", "1", call)
        assert (store.inbox("ana"), store.read("ana", None).revision) == ({"1": '"first"'}, revision)

    def test_the_embedder_s_identity_outlives_erase(self, store: Store) -> None:
        store.embedder("model")
        commit(store, rows=[row("a")])
        store.erase("ana")
        assert store.embedder() == "model"

    def test_a_call_waits_until_a_batch_handles_it_or_the_user_is_erased(self, store: Store) -> None:
        for user_id, key in (("ana", "2"), ("ana", "1"), ("bo", "1")):
            store.post(user_id, key, f'"{user_id} {key}"')
        assert list(store.inbox("ana").items()) == [("1", '"ana 1"'), ("2", '"ana 2"')]
        commit(store, handled=["1", "absent"])
        assert list(store.inbox("ana")) == ["2"]
        store.erase("ana")
        assert (store.inbox("ana"), list(store.inbox("bo")), store.users()) == ({}, ["1"], ["bo"])
