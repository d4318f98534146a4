"""Any sequence of verbs, by two workers, with a moving clock and kills, agrees with a plain model of the store."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from camer_integrations import Camer, CamerError, NotFoundError, Settings, StoreError
from camer_integrations.stores import open_store
from tests.helpers import assistant, user

# Every span ends in half a day and the clock moves by whole days, so nothing is due during a step.
SETTINGS = Settings(keep_hidden=timedelta(days=10.5), retention=timedelta(days=60.5), archive=True)
USERS = ("ana", "bo")
users, workers, picks = st.sampled_from(USERS), st.integers(0, 1), st.integers(0, 99)
lifetimes, offsets = st.sampled_from([None, None, 2.5, 20.5]), st.sampled_from([0, 0, -30, 30])


def in_days(number):
    return None if number is None else datetime.now(UTC) + timedelta(days=number)


@dataclass
class Fact:
    user_id: str
    number: int
    text: str
    expires_at: datetime
    message: dict | None = None
    id: str | None = None
    hidden_until: datetime | None = None
    is_deleted: bool = False
    history: list = field(default_factory=list)

    @property
    def is_there(self):
        return not self.is_deleted and in_days(0) < min(self.expires_at, self.hidden_until or self.expires_at)


class Worker:
    """A kill is a store that stops answering, just before a commit or just after it."""

    def __init__(self, target):
        self._store = open_store(target)
        self.camer = Camer(self._store, settings=SETTINGS)

    def die_at_next_change(self, *, commits):
        write = self._store.write

        def last_write(user_id, since, plan):
            def checked(changes, seen):
                batch = plan(changes, seen)
                if batch and (batch.rows or batch.digests):
                    self._store.write = dead
                    if not commits:
                        dead()
                return batch

            revision = write(user_id, since, checked)
            return dead() if self._store.write is dead else revision

        def dead(*_):
            raise StoreError("killed")

        self._store.write = last_write

    def bury(self):
        with suppress(CamerError):  # that its calls still wait
            self.camer.close()


class Machine(RuleBasedStateMachine):
    def __init__(self, target, clock):
        super().__init__()
        self.target, self.clock, self.numbers = target, clock, count(1000)
        self.workers, self.facts = [Worker(target), Worker(target)], []

    def teardown(self):
        try:
            self.compare(0)
            self.compare(1)
        finally:
            for worker in self.workers:
                worker.bury()

    def new_fact(self, user_id, lifetime=None, offset=0, *, said=False):
        """Its number is in its metadata too, so that admission merges it with no other."""
        number = next(self.numbers)
        text = f"I keep bees in hive {number}."
        expiry = in_days(lifetime) or in_days(offset) + SETTINGS.retention
        self.facts.append(fact := Fact(user_id, number, text, expiry, user(text, id=str(number)) if said else None))
        options = {"user_id": user_id, "metadata": {"n": number}, "at": in_days(offset)}
        return fact, options | {"expires_at": in_days(lifetime)}

    def known(self, pick):
        facts = [fact for fact in self.facts if fact.id]
        return facts[pick % len(facts)]

    def attempt(self, fact, verb, *arguments, **options):
        """True if it was done. It must be refused exactly when the memory is gone."""
        if not fact.is_there:
            with pytest.raises(NotFoundError):
                verb(fact.id, *arguments, user_id=fact.user_id, **options)
            return False
        verb(fact.id, *arguments, user_id=fact.user_id, **options)
        return True

    has_facts = precondition(lambda self: any(fact.id for fact in self.facts))

    @rule(worker=workers, user_id=users, lifetime=lifetimes, offset=offsets)
    def add(self, worker, user_id, lifetime, offset):
        fact, options = self.new_fact(user_id, lifetime, offset)
        fact.id = self.workers[worker].camer.add(fact.text, **options)[0].id

    @rule(worker=workers, user_id=users, lifetime=lifetimes, offset=offsets, later=st.booleans())
    def remember(self, worker, user_id, lifetime, offset, later):
        fact, options = self.new_fact(user_id, lifetime, offset, said=True)
        camer, reply = self.workers[worker].camer, assistant(f"So you keep bees in hive {fact.number}.")
        (camer.remember_later if later else camer.remember)([fact.message, reply], **options)

    @rule(worker=workers, user_id=users, calls=st.integers(1, 3), commits=st.booleans())
    def queue_and_be_killed(self, worker, user_id, calls, commits):
        self.workers[worker].camer.users()
        self.workers[worker].die_at_next_change(commits=commits)
        for fact, options in [self.new_fact(user_id, said=True) for _ in range(calls)]:
            self.workers[worker].camer.remember_later([fact.message], **options)
        self.replace(worker)

    @rule(worker=workers, user_id=users, commits=st.booleans())
    def add_and_be_killed(self, worker, user_id, commits):
        self.compare(worker)
        self.workers[worker].die_at_next_change(commits=commits)
        fact, options = self.new_fact(user_id)
        with pytest.raises(StoreError):
            self.workers[worker].camer.add(fact.text, **options)
        fact.is_deleted = not commits
        self.replace(worker)

    def replace(self, worker):
        self.workers[worker].bury()
        self.workers[worker] = Worker(self.target)

    @rule(days=st.sampled_from([1, 3, 11, 40]))
    def wait(self, days):
        self.clock.shift(timedelta(days=days))

    @has_facts
    @rule(worker=workers, pick=picks)
    def resend(self, worker, pick):
        if (fact := self.known(pick)).message:
            self.workers[worker].camer.remember([fact.message], user_id=fact.user_id, metadata={"n": fact.number})

    @has_facts
    @rule(worker=workers, pick=picks)
    def forget(self, worker, pick):
        fact = self.known(pick)
        fact.is_deleted |= self.attempt(fact, self.workers[worker].camer.forget)

    @has_facts
    @rule(worker=workers, pick=picks, hidden=st.booleans())
    def hide_or_restore(self, worker, pick, hidden):
        if self.attempt(fact := self.known(pick), self.workers[worker].camer.update, hidden=hidden):
            fact.hidden_until = (fact.hidden_until or in_days(0) + SETTINGS.keep_hidden) if hidden else None

    @has_facts
    @rule(worker=workers, pick=picks)
    def hiding_then_restoring_changes_nothing(self, worker, pick):
        if (fact := self.known(pick)).is_there and not fact.hidden_until:
            camer, other = self.workers[worker].camer, self.workers[1 - worker].camer
            other.users()
            camer.sweep()
            before = camer.export(user_id=fact.user_id)
            camer.update(fact.id, user_id=fact.user_id, hidden=True)
            assert fact.text not in other.search(fact.text, user_id=fact.user_id).text
            other.update(fact.id, user_id=fact.user_id, hidden=False)
            assert camer.export(user_id=fact.user_id) == before

    @has_facts
    @rule(worker=workers, pick=picks, lifetime=st.sampled_from([2.5, 20.5]), reworded=st.booleans())
    def update(self, worker, pick, lifetime, reworded):
        fact, text, expiry = self.known(pick), f"I keep bees in hive {next(self.numbers)}.", in_days(lifetime)
        if self.attempt(fact, self.workers[worker].camer.update, text, expires_at=expiry, reworded=reworded):
            fact.history, fact.text, fact.expires_at = [*fact.history, fact.text], text, expiry

    @rule(worker=workers, user_id=users)
    def erase(self, worker, user_id):
        self.workers[worker].camer.erase(user_id=user_id)
        for fact in self.facts:
            if fact.user_id == user_id:
                fact.is_deleted, fact.message = True, None  # an erased user's message would be new again

    @rule(worker=workers, user_id=users)
    def move_out_and_back(self, worker, user_id):
        records = self.workers[worker].camer.export(user_id=user_id)
        self.workers[worker].camer.erase(user_id=user_id)
        self.workers[1 - worker].camer.load(records)

    @rule(worker=workers)
    def sweep(self, worker):
        self.workers[1 - worker].camer.users()
        self.workers[worker].camer.sweep()
        self.workers[worker].camer.sweep()  # for calls that waited, and had expired when the first admitted them
        for user_id in USERS:
            rows = self.workers[worker].camer._runtime.store.read(user_id, None).rows
            assert {row.text for row in rows if '"archived"' not in row.details} == self.texts(user_id, True, False)

    @rule(worker=workers, user_id=users, offset=offsets)
    def read(self, worker, user_id, offset):
        camer, query, options = self.workers[worker].camer, "Where do I keep bees?", {"user_id": user_id}
        self.compare(worker)
        assert camer.assess("I play the tuba.", **options).decisions
        ids, options = [fact.id for fact in self.facts if fact.id], options | {"at": in_days(offset)}
        shown = [verb(query, k=50, **options).text for verb in (camer.recall, camer.search)]
        shown += [camer.profile(**options).text, camer.render(ids, **options)]
        absent = {fact.text for fact in self.facts} - self.texts(user_id, False)
        assert not [text for text in absent for block in shown if text in block]

    def texts(self, user_id, *hidden):
        facts = (fact for fact in self.facts if fact.user_id == user_id and fact.is_there)
        return {fact.text for fact in facts if bool(fact.hidden_until) in hidden}

    @rule(worker=workers)
    def compare(self, worker):
        """Not after every step, since a read would finish the calls that wait."""
        camer = self.workers[worker].camer
        for user_id, hidden in ((user_id, hidden) for user_id in USERS for hidden in (False, True)):
            listed = camer.memories(user_id=user_id, hidden=hidden)
            assert sorted(memory.text for memory in listed) == sorted(self.texts(user_id, hidden))
            assert camer.count(user_id=user_id, hidden=hidden) == len(listed)
            assert camer.get([memory.id for memory in listed], user_id=user_id) == ([] if hidden else listed)
            for memory in listed:
                [fact] = (fact for fact in self.facts if fact.number == memory.metadata["n"])
                fact.id = fact.id or memory.id
                versions = [version.text for version in camer.history(memory.id, user_id=user_id)]
                assert (memory.id, versions) == (fact.id, fact.history)


@pytest.mark.parametrize(("kind", "examples"), [("sqlite", 30), ("postgres", 6), ("chroma-server", 2)])
def test_nothing_accepted_is_lost_and_nothing_deleted_returns(new_target, clock, kind, examples):
    options = settings(max_examples=examples, stateful_step_count=40, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Machine(new_target(kind), clock), settings=options)
