from datetime import UTC, datetime

import numpy as np
import pytest

from camer_integrations import InputError, Policy, Settings
from camer_integrations.common import validation as limits
from camer_integrations.state import pending
from tests.helpers import assistant, stored, user


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


FACT = user("I play the tuba.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"user_id": None}, "user_id must be a non-empty string"),
        ({"user_id": " "}, "user_id must be a non-empty string"),
        ({"user_id": 7}, "user_id must be a non-empty string"),
        ({"user_id": "a\x00b"}, "NUL"),
        ({"user_id": "a" * 513}, "limit is 512"),
        ({"messages": None}, "string or a list"),
        ({"messages": FACT}, "string or a list"),
        ({"messages": [FACT, "text"]}, r"messages\[1\] must be a dict"),
        ({"messages": [FACT, {"role": "robot", "content": "x"}]}, r"messages\[1\] has the role 'robot'; use one of"),
        ({"messages": [FACT, user(5)]}, r"messages\[1\]\['content'\] must be a string"),
        ({"messages": [FACT, user(None)]}, "must be a string"),
        ({"messages": [user("x", id=5)]}, r"\['id'\]"),
        ({"messages": "x" * (limits.MAX_TEXT + 1)}, "limit is 2,000,000"),
        ({"messages": [FACT] * (limits.MAX_MESSAGES + 1)}, "more than 10,000"),
        ({"messages": [user("x" * limits.MAX_TEXT)] * 11}, "limit for one call"),
        ({"context": [{"content": "x"}]}, r"context\[0\] has the role None"),
        ({"at": "2025-01-01"}, "at must be a datetime"),
        ({"at": datetime.min.replace(tzinfo=UTC)}, "years"),
        ({"session_id": ""}, "session_id"),
        ({"metadata": []}, "must be a dict"),
        ({"metadata": {"a": {1: 2}}}, "strings for keys"),
        ({"metadata": {"a": float("nan")}}, "JSON"),
        ({"metadata": {"a": {1, 2}}}, "JSON"),
        ({"metadata": {"a": "x" * 1_100_000}}, "limit is 1,048,576"),
        ({"metadata": nested(17)}, "nested more than 16"),
    ],
)
def test_bad_input_to_remember_is_named_and_changes_nothing(camer, arguments, cause):
    with pytest.raises(InputError, match=cause):
        camer.remember(**{"messages": [FACT], "user_id": "ana"} | arguments)
    assert camer.users() == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": None}, "query must be a string"),
        ({"query": "x" * (limits.MAX_TEXT + 1)}, "limit"),
        ({"k": -1}, "k cannot be -1. Expected `int` >= 0"),
        ({"k": True}, "k cannot be True. Expected `int`"),
        ({"k": 10_001}, "<= 10000"),
        ({"max_tokens": 1.5}, "max_tokens"),
        ({"where": "a"}, "where must be a dict"),
        ({"exclude_sources": [1]}, r"exclude_sources\[0\]"),
        ({"user_id": ""}, "user_id"),
    ],
)
def test_bad_input_to_recall_is_named_and_runs_no_round(camer, arguments, cause):
    camer.add("I play the tuba.", user_id="ana")
    with pytest.raises(InputError, match=cause):
        camer.recall(**{"query": "tuba", "user_id": "ana"} | arguments)
    assert camer.export(user_id="ana")[0]["round"] == 0


def test_there_is_no_default_user(camer):
    with pytest.raises(TypeError, match="user_id"):
        camer.remember("I play the tuba.")


@pytest.mark.parametrize("texts", [["fine", ""], ["fine", 3], {"a": "b"}, b"bytes"])
def test_add_stores_all_or_nothing(camer, texts):
    with pytest.raises(InputError, match="texts"):
        camer.add(texts, user_id="ana")
    assert camer.users() == []


def test_input_at_the_limits_is_accepted(camer):
    camer.remember([FACT, assistant(None)], user_id="a" * 512, metadata=nested(16))
    assert stored(camer, "a" * 512) == ["I play the tuba."]
    assert camer.search("Do I play the tuba? " * (limits.MAX_TEXT // 20), user_id="a" * 512).hits


@pytest.mark.parametrize("text", ["", " \n", "???", "😀", "\x00", "\ud800", "x" * 100_000, "a. " * 3000, '"' * 9000])
def test_odd_text_is_no_error(camer, text):
    camer.add("I play the tuba.", user_id="ana")
    camer.remember([assistant("What is your name?"), user(text)], user_id="ana")
    assert camer.recall(text, user_id="ana").standing == []
    assert "I play the tuba." in stored(camer)


def test_a_user_has_a_limit_on_memories(camer, monkeypatch):
    monkeypatch.setattr(pending, "MAX_MEMORIES", 2)
    camer.add(["one", "two"], user_id="ana")
    with pytest.raises(InputError, match="capacity"):
        camer.add("three", user_id="ana")
    assert stored(camer) == ["one", "two"]


@pytest.mark.parametrize(
    "changes",
    [
        {"decay": 0},
        {"decay": 1.1},
        {"decay": float("nan")},
        {"decay": "0.9"},
        {"decay": None},
        {"capacity": 0},
        {"capacity": 2.5},
        {"capacity": True},
        {"ranking": "best"},
        {"pin_health": 1},
        {"policy": {}},
        {"count_tokens": 4},
        {"learned_decay": "mlp"},
    ],
)
def test_invalid_settings_are_named(changes):
    with pytest.raises(InputError, match=f"Settings.{next(iter(changes))} (must|cannot) be"):
        Settings(**changes)


def test_a_setting_may_be_a_numpy_float():
    assert Settings(decay=np.float64(0.9)).decay == 0.9


def test_a_policy_s_weights_add_up_to_one():
    with pytest.raises(InputError, match="add up to 1"):
        Policy(utility=0.9)
