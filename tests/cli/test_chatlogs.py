import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camer_integrations import InputError
from camer_integrations.cli.chatlogs import fields, read_log, read_sources
from camer_integrations.cli.chatlogs.formats import READABLE
from camer_integrations.cli.chatlogs.sources import Source
from camer_integrations.cli.chatlogs.times import read_time
from camer_integrations.common import validation
from camer_integrations.common.messages import checked_messages

MOMENT = datetime(2024, 3, 14, 9, 30, tzinfo=UTC)
HELLO = {"role": "user", "content": "Hello", "timestamp": "2024-03-14T09:30:00Z"}
REPLY = {"role": "assistant", "content": "Hi"}


def read(log):
    data = log if isinstance(log, bytes) else (log if isinstance(log, str) else json.dumps(log)).encode()
    with TemporaryDirectory() as folder:
        (path := Path(folder, "log")).write_bytes(data)
        return read_log([source._replace(name="log") for source in read_sources([path])], "ana", None).conversations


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


SPOKEN = [
    ("user", "I live in Ghent.", "14 09:30"),
    ("assistant", "What do you do for a living?", "14 09:31"),
    ("user", "I work as a nurse.", "14 09:32"),
]


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("name", ["open_webui.json", "ai_studio.json", "claude_code.jsonl", "codex.jsonl"])
def test_only_what_was_said_on_screen_is_read(samples, name):
    assert said((samples / name).read_bytes()) == [SPOKEN]


@pytest.mark.parametrize("name", ["claude_code.jsonl", "codex.jsonl"])
def test_a_transcript_keeps_its_ids_as_it_grows(samples, name):
    [start], [whole] = read(lines(*rows(samples / name)[:7])), read(rows(samples / name))
    assert (start.id, start.messages) == (whole.id, whole.messages[:1])


def test_open_webui_s_older_shapes(samples):
    [export] = json.loads((samples / "open_webui.json").read_bytes())
    assert said(export["chat"]) == [SPOKEN]
    assert said(export | {"chat": export["chat"] | {"history": {}}}) == [SPOKEN[:2]]


def test_of_an_administrator_s_export_only_the_user_s_chats_are_read():
    ana, ben, cy = ({"user_id": id, "chat": {"messages": [HELLO | {"content": id}]}} for id in ("ana", "ben", "cy"))
    assert said([ben, ana]) == [[("user", "ana", "14 09:30")]]
    with pytest.raises(InputError, match="2 users, and none is 'ana'"):
        read([ben, cy])


def test_codex_with_no_events_or_no_payloads(samples):
    header, *rest = rows(samples / "codex.jsonl")
    items = [line for line in rest if line["type"] == "response_item"]
    assert said(lines(header, *items)) == [SPOKEN]
    bare = [header["payload"] | {"instructions": None}, {"record_type": "state"}, *(i["payload"] for i in items)]
    assert said(lines(*bare)) == [[(role, text, "14 09:30") for role, text, _ in SPOKEN]]


def test_a_codex_subagent_is_not_the_person_even_with_a_copy_of_its_parent(samples):
    parent = rows(samples / "codex.jsonl")
    origin = {"id": "child", "forked_from_id": parent[0]["payload"]["id"], "source": {"subagent": "review"}}
    task = {"type": "event_msg", "payload": {"type": "user_message", "message": "I want a review."}}
    assert said(lines(parent[0] | {"payload": origin}, *parent, task, *parent)) == [SPOKEN]


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("<user-memory-input>I use tabs.</user-memory-input>", "I use tabs."),
        ("<my-button> is mine, as is <b>this</b>", "<my-button> is mine, as is <b>this</b>"),
        ([{"text": "<new-notice>I am new.</new-notice>"}, {"text": "I use tabs."}], "I use tabs."),
        ('<pasted_content id="1">I am Odile.</pasted_content id="1"> I use tabs.', "I use tabs."),
    ],
)
def test_a_transcript_s_markup_is_told_from_the_person_s(content, typed):
    assert said({"type": "user", "parentUuid": None, "message": {"content": content}}) == [[("user", typed, None)]]


UNDATED = {"role": "user", "content": "Hello"}
NODES = {"a": {"message": {"author": {"role": "user"}, "content": {"parts": ["Hello"]}}}}


@pytest.mark.parametrize(
    "log",
    [
        {"mapping": NODES, "create_time": None, "update_time": 1710408600},
        {"chat_messages": [{"sender": "human", "text": "Hello"}], "updated_at": "2024-03-14T09:30:00Z"},
        {"chat": {"messages": [UNDATED]}, "updated_at": 1710408600},
        {"messages": [UNDATED], "updatedAt": 1710408600},
        [UNDATED | {"updated_at": 1710408600}],
        {"messages": [HELLO | {"updated_at": "2025-01-01"}], "updated_at": "2025-01-01"},
    ],
)
def test_the_time_of_the_last_change_dates_what_has_no_other(log):
    [conversation] = read(log)
    assert conversation.at == conversation.messages[0].at == MOMENT


def test_the_time_of_the_last_change_is_no_part_of_an_id():
    assert read([UNDATED | {"updated_at": 1710408600}])[0].messages[0].id == read([UNDATED])[0].messages[0].id


def notes(text):
    return read_log([Source("MEMORY.md", text)], "ana", None).notes[0].texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I live in\nGhent.\n\n    I use __init__.", ["I live in Ghent.", "I use __init__."]),
        ("Lives in Ghent\nHas a beagle", ["Lives in Ghent", "Has a beagle"]),
        ("• tea\n• jazz", ["tea", "jazz"]),
        ("[[Priya]] is my sister.\n\n[home]: Ghent", ["[[Priya]] is my sister.", "[home]: Ghent"]),
        ("# Priya\n## Home\n- Oslo\n## Job\n- vet\n# Notes\nTea.", ["Priya: Home: Oslo", "Priya: Job: vet", "Tea."]),
        ("**Allergies:**\n- nuts\n- kiwi\n\nTea.", ["Allergies: nuts", "Allergies: kiwi", "Tea."]),
        ("- Has a beagle\n  - named Luna\n- Tea", ["Has a beagle", "Has a beagle: named Luna", "Tea"]),
        ("Test with:\n```sh\nmake test\n```", ["Test with: make test"]),
        ("| Name | Is |\n|---|---|\n| Luna | a beagle |", ["Name: Luna; Is: a beagle"]),
        ("> I live in Ghent.\n\n---\n-\n", ["I live in Ghent."]),
    ],
)
def test_each_item_or_paragraph_is_a_note(text, expected):
    assert notes(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no notes"),
        ("# Memory\n", "holds no notes"),
        ("**You:** Hi\n\n**ChatGPT:** I am a model.\n\n" * 2, "looks like a chat"),
        ("T\0e\0a\0", "not UTF-8"),
        pytest.param("x" * (validation.MAX_TEXT + 1), "Split it", id="long"),
    ],
)
def test_what_is_not_notes_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        notes(text)


@given(st.lists(st.sampled_from([*"#->|:*` \na", "- ", "\n\n", "```", "<!--", "|-|\n", "1. "])).map("".join))
def test_any_notes_are_refused_or_fit_for_add(text):
    with suppress(InputError):
        assert all(note.strip() for note in notes(text))


def test_json_is_read_as_json_whatever_its_name():
    assert read_log([Source("log.txt", lines(HELLO))], "ana", None).conversations == read([HELLO])


@pytest.mark.parametrize("log", ["role,content", "<html>", b"%PDF\xff", "{}", "[]", "[1]", '{"title": "x"}'])
def test_a_file_of_another_kind_gets_the_list_of_formats(log):
    with pytest.raises(InputError, match=re.escape(READABLE)):
        read(log)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (" \n", "log is empty"),
        ("[]", "log holds no messages"),
        ("Hello".encode("utf-16"), "log is not UTF-8"),
        (lines(HELLO) + '\n\n{"role": "user",\n' + lines(HELLO), "log, line 3: the JSON that starts here"),
        ("{}\n{}\n{ never reached", "log, line 1: it has no 'role'"),
        (lines(HELLO, 7), "log, line 2: expected a JSON object"),
        ([HELLO, {"content": "x"}], "log, item 2: it has no 'role'"),
        ([{"messages": [HELLO, {"role": "user", "text": "x"}]}], "log, item 1, message 2: it has no 'content'"),
        ({"messages": [HELLO | {"role": "usr"}]}, "log, message 1: its role is 'usr'"),
        ({"messages": "Hello"}, "log: 'messages' must be a list"),
        ([HELLO | {"content": {"body": "x"}}], "log, item 1: a content part needs"),
        ([HELLO | {"name": "a\x00"}], "log, item 1: 'name' must be plain text"),
        ({"mapping": {"a": {"parent": "b"}, "b": {"parent": "a"}}}, "is among its own parents"),
        pytest.param([HELLO | {"content": "x" * (validation.MAX_TEXT + 1)}], "item 1: it has 2,000,001", id="long"),
        pytest.param("[" * 100_000, "log, line 1: the JSON that starts here", id="deep"),
    ],
)
def test_a_fault_is_named_by_its_place(log, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(log)


def test_the_limits_are_the_engines():
    assert (fields.MAX_TEXT, fields.MAX_NAME) == (validation.MAX_TEXT, validation.MAX_NAME)


MESSAGE_KEYS = ["role", "content", "name", "id", "at", "type", "text", "parts", "author", "sender", "uuid"]
OTHER_KEYS = ["chat", "history", "chunkedPrompt", "chunks", "parentUuid", "payload", "memory", "results", "data_files"]
KEYS = st.sampled_from([*MESSAGE_KEYS, "messages", "chat_messages", "mapping", "message", "parent", *OTHER_KEYS])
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
        validation.name(conversation.id, "session_id")
        checked_messages([{name: getattr(m, name) for name in m.__slots__} for m in conversation.messages], "messages")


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
        assert moment is None or (moment.utcoffset() is not None and moment.year in validation.YEARS)
