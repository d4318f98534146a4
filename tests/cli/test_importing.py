import json
from pathlib import Path

import pytest

UUID = "00000064-1111-4222-8333-444444444444"


def user(content, **more):
    return {"role": "user", "content": content, **more}


def imported(cli, log, *args):
    Path("log.json").write_text(json.dumps(log))
    return {name: count for name, count in cli.json("import", "log.json", *args).items() if count}


def test_each_message_is_weighed_at_its_own_time_and_only_once(cli, samples):
    log = samples / "messages.jsonl"
    assert cli.ok("import", log).endswith(
        "4 user messages in 1 conversation: 2 kept, 1 merged, 1 rejected, 0 skipped.\n"
    )
    memories = cli.json("list")
    assert [(m["text"], m["said_at"], m["factors"]["recency"]) for m in memories] == [
        ("I'm allergic to shellfish.", "2024-05-02T18:00:00+00:00", 1),
        ("I live in Jyväskylä.", "2024-03-14T09:31:00+00:00", 1),
    ]
    cli.ok("forget", memories[1]["id"])
    assert cli.ok("import", "-", input=log.read_bytes()).endswith("0 kept, 0 merged, 0 rejected, 4 skipped.\n")
    assert cli.json("list") == memories[:1]


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("chatgpt.json", ["I live in Ghent.", "I work as a nurse.", "I have a beagle named Luna."]),
        ("claude.json", ["I live in Ghent.", "I work as a nurse."]),
    ],
)
def test_exports(cli, samples, name, texts):
    assert cli.json("import", samples / name)["kept"] == len(texts)
    assert cli.texts() == texts


def test_a_short_answer_keeps_its_question(cli):
    imported(cli, [{"role": "assistant", "content": "Which town do you live in?"}, user("Kuopio.")])
    assert [(m["context"], m["text"]) for m in cli.json("list")] == [("Which town do you live in?", "Kuopio.")]


def test_a_grown_log_adds_only_what_is_new(cli):
    old = [user("I live in Ghent.")]
    imported(cli, [{"messages": old}])
    grown = [{"messages": [user("I work as a nurse.")]}, {"messages": [*old, user("I have a beagle named Luna.")]}]
    assert imported(cli, grown) == {"conversations": 2, "messages": 3, "kept": 2, "skipped": 1}


@pytest.mark.parametrize("id", [None, 1, "conversation_0001"])
def test_a_request_to_forget_reaches_only_its_own_conversation(cli, id):
    cli.ok("remember", "I have a beagle named Luna.")
    imported(cli, {"id": id, "messages": [user("Hi"), user("I work as a nurse.")]})
    requests = ["Forget that I have a beagle.", "Forget that I work as a nurse.", "Forget that I live in Ghent."]
    counts = imported(cli, {"id": id, "messages": [user(text) for text in ("Hi", "I live in Ghent.", *requests)]})
    assert counts["forgotten"] == 1
    assert cli.texts() == ["I have a beagle named Luna.", "I work as a nurse."]


def test_a_conversation_with_a_uuid_stays_one_session_as_it_grows(cli):
    messages = [user("I live in Ghent."), user("Forget that I live in Ghent.")]
    assert imported(cli, {"id": UUID, "messages": messages[:1]})["kept"] == 1
    assert imported(cli, {"id": UUID, "messages": messages})["forgotten"] == 1


def test_a_bad_record_stops_the_import_before_anything_is_stored(cli):
    lines = [user("I live in Ghent."), user("I work as a nurse.", date="01/02/2024")]
    Path("log.jsonl").write_text("\n\n".join(map(json.dumps, lines)))
    assert cli.error("import", "log.jsonl") == (
        "Error: log.jsonl, line 3: the time '01/02/2024' could be 2024-01-02 or 2024-02-01. "
        "Pass --date-order dmy, mdy or ymd."
    )
    assert not Path("memory.db").exists()
    cli.ok("import", "log.jsonl", "--date-order", "dmy")
    assert cli.json("list")[1]["said_at"] == "2024-02-01T00:00:00+00:00"


def test_a_failing_llm_is_reported(cli, openai_server, samples):
    openai_server.respond = lambda _: (401, {"error": {"message": "bad key"}})
    env = {"OPENAI_BASE_URL": openai_server.url, "OPENAI_API_KEY": "test"}
    result = cli("import", samples / "claude.json", "--llm", "openai:judge", **env)
    assert "the LLM failed for 2 messages" in result.stderr
    assert "2 kept" in result.stdout
