import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camer_integrations import InputError, inputs
from camer_integrations.cli import files
from camer_integrations.cli.chatlogs import fields, read_log
from camer_integrations.cli.chatlogs.times import read_time

MOMENT = datetime(2024, 3, 14, 9, 30, tzinfo=UTC)
HELLO = {"role": "user", "content": "Hello", "timestamp": "2024-03-14T09:30:00Z"}
REPLY = {"role": "assistant", "content": "Hi"}


def read(log):
    data = log if isinstance(log, bytes) else (log if isinstance(log, str) else json.dumps(log)).encode()
    with TemporaryDirectory() as folder:
        (path := Path(folder, "log")).write_bytes(data)
        return read_log([("log", files.read_values(path))], None).conversations


def said(log):
    return [[(m.role, m.content, m.at and f"{m.at:%d %H:%M}") for m in c.messages] for c in read(log)]


def lines(*values):
    return "\n".join(map(json.dumps, values))


@pytest.mark.parametrize(
    "log",
    [
        {"messages": [HELLO, REPLY]},
        [{"messages": [HELLO, REPLY]}],
        [[HELLO, REPLY]],
        {"conversations": [{"messages": [HELLO, REPLY]}]},
        lines(HELLO, REPLY),
        f"\ufeff\r\n{json.dumps(HELLO, indent=2)}\r\n \r\n\ufeff{json.dumps(REPLY)}\r\n",
        [{"Role": " USER", "Content": "Hello ", "createdAt": 1710408600000}, REPLY | {"role": "AI"}],
        [{"role": "human", "content": "Hello", "date": "14 March 2024", "time": "9:30", "name": ""}, REPLY],
        [HELLO | {"content": [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "Hello"}]}, REPLY],
        [{"role": "system", "content": "Be brief."}, HELLO, {"type": "function_call"}, {"role": "assistant"}, REPLY],
    ],
)
def test_every_shape_gives_the_same_messages_and_ids(log):
    assert said(log) == [[("user", "Hello", "14 09:30"), ("assistant", "Hi", "14 09:30")]]
    assert read(log) == read([HELLO, REPLY])


def test_accents_and_line_ends_have_one_spelling():
    assert read([HELLO | {"content": "Zoe\u0308\r\nhere"}]) == read([HELLO | {"content": "Zoë\nhere"}])


def test_ids_never_change():
    [conversation] = read([HELLO])
    assert (conversation.id, conversation.messages[0].id) == (
        "import-f60c1b9616aa29825d7467ce",
        "import-952894dd42c49e498863b8da",
    )


def test_lines_that_name_their_conversation_are_grouped():
    log = lines(HELLO | {"session_id": 1}, HELLO | {"session_id": 2}, REPLY | {"session_id": 1})
    assert [len(conversation) for conversation in said(log)] == [2, 1]


def test_the_same_words_said_again_are_another_message():
    yes = {"role": "user", "content": "Yes.", "id": 1}
    log = [[REPLY, yes, REPLY, yes], [REPLY, yes], [HELLO], [HELLO | {"timestamp": "2025-01-01"}]]
    ids = [message.id for conversation in read(log) for message in conversation.messages]
    assert len(set(ids)) == len(ids) == 8


def test_chatgpt_gives_what_was_on_screen_oldest_first(samples):
    assert said((samples / "chatgpt.json").read_bytes()) == [
        [
            ("user", "I live in Ghent.", "14 09:31"),
            ("assistant", "What do you do for a living?", "14 09:31"),
            ("user", "I work as a nurse.", "14 09:32"),
        ],
        [("user", "", "24 09:30"), ("user", "I have a beagle named Luna.", "24 09:30")],
    ]


def test_chatgpt_with_no_current_node_gives_the_newest_branch(samples):
    conversation = json.loads((samples / "chatgpt.json").read_bytes())[1]
    assert said(conversation | {"current_node": None}) == [[("user", "I live in Trieste.", "14 09:40")]]


def test_claude_gives_the_current_branch_or_all_of_an_older_export(samples):
    conversation = json.loads((samples / "claude.json").read_bytes())[0]
    messages = conversation["chat_messages"]
    start = [("user", "I live in Ghent.", "14 09:30"), ("assistant", "What do you do for a living?", "14 09:31")]
    pilot, nurse = ("user", "I work as a pilot.", "14 09:32"), ("user", "I work as a nurse.", "14 09:33")
    assert said(conversation) == [[*start, nurse]]
    assert said(conversation | {"current_leaf_message_uuid": messages[2]["uuid"]}) == [[*start, pilot]]
    for message in messages:
        del message["parent_message_uuid"]
    assert said(conversation) == [[*start, pilot, nurse]]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (" \n", "log is empty"),
        ("[]", "log holds no messages"),
        ("Hello".encode("utf-16"), "log is not UTF-8"),
        (lines(HELLO) + '\n\n{"role": "user",\n' + lines(HELLO), "log, line 3: the JSON that starts here"),
        (lines(HELLO, 7), "log, line 2: expected a JSON object"),
        ([HELLO, {"content": "x"}], "log, item 2: it has no 'role'"),
        ([{"messages": [HELLO, {"role": "user", "text": "x"}]}], "log, item 1, message 2: it has no 'content'"),
        ({"messages": [HELLO | {"role": "usr"}]}, "log, message 1: its role is 'usr'"),
        ({"messages": "Hello"}, "log: 'messages' must be a list"),
        ([HELLO | {"content": {"body": "x"}}], "log, item 1: a content part needs"),
        ([HELLO | {"name": "a\x00"}], "log, item 1: 'name' must be plain text"),
        ({"mapping": {"a": {"parent": "b"}, "b": {"parent": "a"}}}, "is among its own parents"),
        pytest.param([HELLO | {"content": "x" * (inputs.MAX_TEXT + 1)}], "item 1: it has 2,000,001", id="long"),
        pytest.param("[" * 100_000, "log, line 1: the JSON that starts here", id="deep"),
    ],
)
def test_a_fault_is_named_by_its_place(log, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(log)


def test_the_limits_are_the_engines():
    assert (fields.MAX_TEXT, fields.MAX_NAME) == (inputs.MAX_TEXT, inputs.MAX_NAME)


MESSAGE_KEYS = ["role", "content", "name", "id", "at", "type", "text", "parts", "author", "sender", "uuid"]
KEYS = st.sampled_from([*MESSAGE_KEYS, "messages", "chat_messages", "mapping", "message", "parent"])
SCALARS = (
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["user", "text", "1 May 2024"])
)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@settings(max_examples=200)
@given(VALUES | st.dictionaries(KEYS, VALUES, max_size=2).map(lambda changes: HELLO | changes))
def test_any_json_is_refused_or_fit_for_remember(value):
    try:
        conversations = read(json.dumps(value))
    except InputError:
        return
    for conversation in conversations:
        inputs.name(conversation.id, "session_id")
        inputs.messages([{name: getattr(m, name) for name in m.__slots__} for m in conversation.messages], "messages")


@pytest.mark.parametrize(
    "spelling",
    [
        *(1710408600, 1710408600.0, "1710408600", 1710408600 * 10**3, 1710408600 * 10**6, 1710408600 * 10**9),
        *("2024-03-14 09:30", "2024-03-14t09:30:00z", "2024-03-14T10:30+01:00", "20240314T093000Z", "202403140930"),
        *("2024/3/14 9:30", "14.03.2024 09:30", "3/14/2024 9:30 AM", "14-Mar-2024 09:30", "March 14th, 2024 at 9:30"),
        *("Thu, 14 Mar 2024 09:30:00 GMT", "2024-03-14 11:30 UTC+2", "2024-03-14 10:30:00 +0100 CET"),
        "Thu Mar 14 2024 10:30:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_spellings_of_one_time(spelling):
    assert read_time(spelling, None) == MOMENT


@pytest.mark.parametrize(
    "spelling",
    [
        "01/02/2024",
        "14/03/24",
        "March 14",
        "March 2024",
        "09:30",
        "2024-03-14 09:30 CST",
        "2024-02-30",
        45365,
        True,
        -1,
    ],
)
def test_a_time_is_never_guessed(spelling):
    with pytest.raises(ValueError, match=r"--date-order|Write it like"):
        read_time(spelling, None)


@pytest.mark.parametrize(("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")])
def test_the_date_order_settles_only_what_is_open(order, day):
    assert str(read_time("01/02/03", order).date()) == day
    assert str(read_time("2024/01/02", order).date()) == "2024-01-02"


def test_an_order_that_does_not_fit_settles_nothing():
    with pytest.raises(ValueError, match="could be"):
        read_time("01/02/2024", "ymd")


@settings(max_examples=200)
@given(st.text("0123456789/-.: TZ+", max_size=30))
def test_any_time_is_refused_or_fit_for_remember(text):
    with suppress(ValueError):
        moment = read_time(text, "dmy")
        assert moment is None or (moment.utcoffset() is not None and moment.year in inputs.YEARS)
