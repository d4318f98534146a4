"""Shared scopes, and the filters that keep a user's projects apart."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camer_integrations import Camer, InputError, NotFoundError, Settings
from camer_integrations.testing import FakeEmbedder
from tests.helpers import assistant, day, found, stored, tell, user

IDS = ["ana", "ben", "team", "org"]
STEPS = st.tuples(
    st.sampled_from(["add", "remember", "later", "rule", "ask to forget", "recall", "forget", "update", "erase"]),
    st.sampled_from(IDS),
    st.lists(st.sampled_from(IDS), max_size=2),
)


def step(camer, verb, who, shared, number, ids):
    text = f"I keep bees at plot {who}plot{number}."
    if verb in ("add", "rule"):
        camer.add(text, user_id=who, kind="instruction" if verb == "rule" else None)
    elif verb in ("remember", "later"):
        said = [user(text), assistant(f"Bees do well at {who}plot{number} in summer.")]
        (camer.remember if verb == "remember" else camer.remember_later)(said, user_id=who)
    elif verb == "ask to forget":
        camer.remember("Forget everything about my bees.", user_id=who)
    elif verb == "recall":
        camer.recall("Where do I keep bees?", user_id=who, shared=shared)
    elif verb == "erase":
        camer.erase(user_id=who)
    else:
        for memory_id in {one for other in shared if other != who for one in ids[other]}:
            with pytest.raises(NotFoundError):
                camer.forget(memory_id, user_id=who) if verb == "forget" else camer.update(memory_id, text, user_id=who)


@given(st.lists(STEPS, min_size=4, max_size=10))
def test_no_memory_reaches_a_reader_without_its_scope_and_no_one_changes_another_s(steps):
    with Camer(":memory:", embedder=FakeEmbedder(), settings=Settings(archive=True)) as camer:
        for number, (verb, who, shared) in enumerate([*(("add", who, []) for who in IDS), *steps]):
            before = {other: camer.export(user_id=other) for other in IDS}
            ids = {other: [record["id"] for record in before[other] if "id" in record] for other in IDS}
            step(camer, verb, who, shared, number, ids)
            assert all(camer.export(user_id=other) == before[other] for other in IDS if other != who)

            every_id, allowed = [one for own in ids.values() for one in own], {who, *shared}
            pooled = camer.search("Where do I keep bees?", user_id=who, shared=shared, k=100)
            rendered = camer.render(every_id, user_id=who, shared=shared)
            alone = [
                camer.get(every_id, user_id=who),
                camer.memories(user_id=who, archived=True),
                camer.export(user_id=who),
            ]
            assert set(re.findall(r"(\w+)plot\d", repr([pooled, rendered]))) <= allowed
            assert set(re.findall(r"(\w+)plot\d", repr(alone))) <= {who}
            assert {hit.user_id for hit in pooled.hits} >= {one for one in allowed if camer.count(user_id=one)}


def test_a_user_s_own_fact_outranks_a_shared_one_and_the_block_says_whose_each_is(camer):
    camer.add("I work from the Porto office.", user_id="ana", at=day(0))
    camer.add("Everyone works from the Lisbon office.", user_id="team", at=day(5))
    result = camer.search("Which office does everyone work from?", user_id="ana", shared=["team"])
    assert [hit.user_id for hit in result.hits] == ["ana", "team"]
    assert '- 10 March 2025, from "team": "Everyone works' in result.text


def test_shared_must_be_a_list_of_ids(camer):
    with pytest.raises(InputError, match="shared"):
        camer.search("Hello", user_id="ana", shared=["team", None])


def test_an_untagged_instruction_holds_in_every_project_and_a_tagged_one_in_its_own(camer):
    tell(camer, "Always reply in French.")
    tell(camer, "Never use emojis.", metadata={"project": "a"})
    standing = (camer.search("Hello", user_id="ana", where={"project": name}).standing for name in "ab")
    assert [len(rules) for rules in standing] == [2, 1]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"year": {"$gte": 2024}}, ["moths", "wasps"]),
        ({"year": {"$gt": 2023, "$lt": 2025}}, ["moths"]),
        ({"year": {"$in": [2023, 2025]}}, ["ants", "wasps"]),
        ({"year": {"$nin": [2023]}}, ["moths", "wasps", "snails"]),
        ({"year": {"$ne": 2024}, "tags": {"$contains": "small"}}, ["ants"]),
        ({"tags": ["small"]}, ["moths"]),
        ({"year": None}, ["snails"]),
    ],
)
def test_where_has_membership_and_comparisons(camer, where, kept):
    tagged = {"ants": (2023, ["small", "red"]), "moths": (2024, ["small"]), "wasps": (2025, "small")}
    for name, (year, tags) in tagged.items():
        camer.add(f"I keep {name}.", user_id="ana", metadata={"year": year, "tags": tags})
    camer.add("I keep snails.", user_id="ana")
    texts = [f"I keep {name}." for name in kept]
    assert [memory.text for memory in camer.memories(user_id="ana", where=where)] == texts
    assert sorted(found(camer, "What animals do I keep?", where=where)) == sorted(texts)
    assert len(stored(camer)) == 4


@pytest.mark.parametrize("where", [{"a": {"$regex": "x"}}, {"$or": []}, {"a": {"$in": 3}}, {"a": {"$gt": [1]}}])
def test_a_filter_that_cannot_be_honoured_is_an_error_in_an_empty_store_too(camer, where):
    for verb in (camer.count, lambda **given: camer.search("Hello", **given)):
        with pytest.raises(InputError, match="where"):
            verb(user_id="ana", where=where)
