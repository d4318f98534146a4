"""The stores are interchangeable, as seen through `Camer`."""

import json
import uuid
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from itertools import permutations

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from camer_integrations import CamerError, InputError, Settings
from camer_integrations.models.embedders import load_embedder
from tests.stores.helpers import KINDS

AT = datetime(2025, 3, 1, tzinfo=UTC)
TEXTS = [
    "I'm allergic to shellfish.",
    "I live in Ghent.",
    "I moved to Trieste yesterday.",
    "My sister Mira is a vet. She has two dogs.",
    "Always answer in French.",
    "Thanks, that helps!",
    "Forget that I live in Ghent.",
    "My hedgehog 🦔 is called Nul\x00l \ud83d.",
]
QUERIES = ["Where do I live?", "What should I cook tonight?", "What does my sister do?", "My hedgehog 🦔\x00?"]
USERS = ["a%", "a_'/\"b"]
users, texts = st.sampled_from(USERS), st.sampled_from(TEXTS)
workers, places = st.integers(0, 1), st.integers(0, 5)


def plain(value, names):
    """The value with each random memory id replaced by the order in which it first appeared."""
    if isinstance(value, list):
        return [plain(item, names) for item in [*value, *getattr(value, "evicted", ())]]
    if not is_dataclass(value):
        return value
    found = {field.name: plain(getattr(value, field.name), names) for field in fields(value)}
    for key in filter(found.get, ("id", "memory_id", "outdated_by", "related_ids")):
        ids = [found[key]] if isinstance(found[key], str) else found[key]
        found[key] = [names.setdefault(id, len(names)) for id in ids]
    return found


def test_any_sequence_of_calls_gets_the_same_answers_from_every_store(open_camer, new_target):
    # Two workers a store, taking turns. The reference has one, so it never has to catch up.
    options = {"settings": Settings(capacity=5)}
    pairs = [[open_camer(target, **options) for _ in range(2)] for target in map(new_target, KINDS)]
    pairs.append([open_camer(":memory:", **options)] * 2)

    class Calls(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.prefix, self.names = uuid.uuid4().hex, [{} for _ in pairs]

        def everywhere(self, worker, user, call):
            answers = []
            for pair, names in zip(pairs, self.names, strict=True):
                try:
                    answers.append(plain(call(pair[worker], self.prefix + user), names))
                except CamerError as error:
                    answers.append(type(error))
            assert answers[:-1] == [answers[-1]] * len(KINDS)

        def on_one(self, worker, user, place, call):
            def picked(camer, user_id):
                ids = [memory.id for memory in camer.memories(user_id=user_id)] or ["missing"]
                return call(camer, ids[place % len(ids)], user_id)

            self.everywhere(worker, user, picked)

        @rule(worker=workers, user=users, text=texts)
        def remember(self, worker, user, text):
            self.everywhere(worker, user, lambda camer, u: camer.remember(text, user_id=u, at=AT))

        @rule(worker=workers, user=users, some=st.lists(texts, min_size=1, max_size=3), pinned=st.booleans())
        def add(self, worker, user, some, pinned):
            self.everywhere(worker, user, lambda camer, u: camer.add(some, user_id=u, pinned=pinned, at=AT))

        @rule(worker=workers, user=users, query=st.sampled_from(QUERIES))
        def recall(self, worker, user, query):
            self.everywhere(worker, user, lambda camer, u: camer.recall(query, user_id=u, at=AT))

        @rule(worker=workers, user=users, place=places, text=texts)
        def update(self, worker, user, place, text):
            def call(camer, memory_id, u):
                return [camer.update(memory_id, text, user_id=u, at=AT), camer.history(memory_id, user_id=u)]

            self.on_one(worker, user, place, call)

        @rule(worker=workers, user=users, place=places)
        def forget(self, worker, user, place):
            self.on_one(worker, user, place, lambda camer, memory_id, u: camer.forget(memory_id, user_id=u))

        @rule(worker=workers, user=users, restore=st.booleans())
        def erase(self, worker, user, restore):
            def call(camer, u):
                records = camer.export(user_id=u)
                camer.erase(user_id=u)
                return camer.load(records if restore else [])

            self.everywhere(worker, user, call)

        def teardown(self):
            for worker in (0, 1):
                for user in USERS:
                    self.everywhere(worker, user, lambda camer, u: camer.memories(user_id=u))
            self.everywhere(0, "", lambda camer, _: camer.users())

    run_state_machine_as_test(Calls, settings=settings(max_examples=6, stateful_step_count=30))


def lived_in(camer, user_id):
    """Give the user weights, a history, a forgotten message and a pinned memory. Returns their export."""
    camer.remember([{"role": "user", "content": "I'm allergic to shellfish.", "id": "m1"}], user_id=user_id)
    camer.forget(camer.memories(user_id=user_id)[0].id, user_id=user_id)
    home, _ = camer.add(["I live in Ghent.", "I keep bees."], user_id=user_id, metadata={"deep": {"n": [1, 2.5]}})
    camer.add("I play the oboe.", user_id=user_id, pinned=True)
    camer.update(home.id, "I live in Trieste.", user_id=user_id)
    for _ in range(3):
        camer.recall("Do I keep bees?", user_id=user_id, k=1)
    return json.loads(json.dumps(camer.export(user_id=user_id)))


def assert_moved(source, destination, user_id):
    home, bees, _ = memories = destination.memories(user_id=user_id)
    assert memories == source.memories(user_id=user_id)
    assert home.weight < 1 and bees.activations == 3
    assert [version.text for version in destination.history(home.id, user_id=user_id)] == ["I live in Ghent."]
    destination.remember([{"role": "user", "content": "I'm allergic to shellfish.", "id": "m1"}], user_id=user_id)
    assert destination.memories(user_id=user_id) == memories


def test_a_user_moves_between_any_two_stores(open_camer, new_target):
    targets = {kind: new_target(kind) for kind in KINDS}
    writers, readers = ({kind: open_camer(target) for kind, target in targets.items()} for _ in range(2))
    exports = {kind: lived_in(writers[kind], kind) for kind in KINDS}
    for source, destination in permutations(KINDS, 2):
        assert writers[destination].load(readers[source].export(user_id=source)) == 3
        header, *records = json.loads(json.dumps(readers[destination].export(user_id=source)))
        salts = exports[source][0]["salts"]  # the destination may add one of its own
        assert [header | {"salts": salts}, *records] == exports[source]
        assert_moved(writers[source], readers[destination], source)


@pytest.fixture(scope="module")
def shorter_embedder():
    default = load_embedder(None)
    return lambda texts: default.embed(texts)[:, :128]


def test_a_store_with_another_embedder_embeds_again(camer, open_camer, target, shorter_embedder):
    open_camer(target, embedder=shorter_embedder).load(lived_in(camer, "ana"))
    destination = open_camer(target, embedder=shorter_embedder)
    assert_moved(camer, destination, "ana")
    [hit] = destination.search("I live in Trieste.", user_id="ana", k=1).hits
    assert (hit.memory.text, hit.cosine) == ("I live in Trieste.", pytest.approx(1, abs=0.03))
    with pytest.raises(CamerError, match="128 dimensions"):
        open_camer(target).recall("Where do I live?", user_id="ana")


def test_unstorable_characters_get_the_same_treatment(open_camer, target):
    user_id, metadata = "%_'\"/\\ 🦔", {"odd\x00": "\ud83d 🦔"}
    open_camer(target).add("My hedgehog a\x00b \ud83d 🦔", user_id=user_id, metadata=metadata)
    camer = open_camer(target)
    [memory] = [hit.memory for hit in camer.recall("My hedgehog\x00 \ud83d 🦔", user_id=user_id, where=metadata).hits]
    assert (memory.text, memory.metadata, camer.users()) == ("My hedgehog a\ufffdb \ufffd 🦔", metadata, [user_id])
    for bad in ("a\x00", "a\ud83d"):
        with pytest.raises(InputError, match="NUL character or a lone surrogate"):
            camer.add("I keep bees.", user_id=bad)
