import io
import json
import os
import shutil
import zipfile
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
        *(
            (name, ["I live in Ghent.", "I work as a nurse."])
            for name in ("claude.json", "open_webui.json", "ai_studio.json", "claude_code.jsonl", "codex.jsonl")
        ),
    ],
)
def test_exports(cli, samples, name, texts):
    assert cli.json("import", samples / name)["kept"] == len(texts)
    assert cli.texts() == texts
    assert cli.json("import", samples / name)["kept"] == 0


def test_a_short_answer_keeps_its_question(cli):
    imported(cli, [{"role": "assistant", "content": "Where do you live?"}, user("In Kuopio.")])
    assert [(m["context"], m["text"]) for m in cli.json("list")] == [("Where do you live?", "In Kuopio.")]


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


@pytest.mark.parametrize("packing", ["zip", "folder", "files"])
@pytest.mark.parametrize("name", ["chatgpt.json", "claude.json"])
def test_an_export_imports_as_a_zip_a_folder_or_its_parts(cli, samples, name, packing):
    cli.ok("import", samples / name, "--user", "whole")
    Path("export/inner").mkdir(parents=True)
    Path("export/user.json").write_text('{"email": "ana@example.com"}')
    parts = [Path(f"export/inner/conversations-{n:03}.json") for n in range(2)]
    for start, part in enumerate(parts):
        part.write_text(json.dumps(json.loads((samples / name).read_bytes())[start::2]))
    given = {"zip": [shutil.make_archive("export", "zip", "export")], "folder": ["export"], "files": parts}[packing]
    cli.ok("import", *given)
    assert cli.texts() == cli.texts("--user", "whole") != []


def test_a_cut_zip_or_one_with_no_conversations_is_a_clear_error(cli):
    Path("export").mkdir()
    Path("export/user.json").write_text("{}")
    packed = Path(shutil.make_archive("export", "zip", "export"))
    assert "no conversations.json" in cli.error("import", packed)
    packed.write_bytes(packed.read_bytes()[:-30])
    assert "ZIP" in cli.error("import", packed)


def test_a_conversation_that_is_not_to_be_remembered_is_left_out_and_counted(cli, samples):
    chats = [chat | {"is_do_not_remember": True} for chat in json.loads((samples / "chatgpt.json").read_bytes())]
    assert imported(cli, chats) == {"withheld": len(chats)}


def dumps_of_a_chat():
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict
    from llama_index.core.llms import ChatMessage

    asked, answer = "Where do you live?", "In Kuopio."
    langchain = [AIMessage(asked), HumanMessage(answer)]
    llama_index = [ChatMessage(asked, role="assistant"), ChatMessage(answer)]
    return [
        messages_to_dict(langchain),
        dumpd(langchain),
        [message.model_dump() for message in langchain],
        [message.model_dump(mode="json") for message in llama_index],
        {"store": {"chat": [message.model_dump(mode="json") for message in llama_index]}},
        [{"id": "s1", "conversations": [{"from": "gpt", "value": asked}, {"from": "human", "value": answer}]}],
    ]


def test_the_frameworks_own_dumps_and_sharegpt_import(cli):
    for number, log in enumerate(dumps_of_a_chat()):
        imported(cli, log, "--user", number)
        assert [(m["context"], m["text"]) for m in cli.json("list", "--user", number)] == [
            ("Where do you live?", "In Kuopio.")
        ]


def test_mem0_s_memories_are_stored_once_and_only_the_user_s_own(cli):
    rows = [("ana", "Is vegetarian"), ("ben", "Lives in Oslo")]
    log = {
        "results": [
            {"id": who, "user_id": who, "memory": text, "created_at": "2024-07-20T01:30:36-07:00"} for who, text in rows
        ]
    }
    read = {"memories": 1, "of_other_users": 1}
    assert [imported(cli, log) for _ in range(2)] == [read | {"kept": 1}, read | {"skipped": 1}]
    assert [(m["text"], m["said_at"][:10]) for m in cli.json("list")] == [("Is vegetarian", "2024-07-20")]
    assert "none is 'cy'" in cli.error("import", "log.json", "--user", "cy")


def test_mem0_s_role_update_and_expiry_are_honoured(cli, samples):
    rows = json.loads((samples / "mem0.json").read_bytes())["results"]
    rows += [
        {"id": "3", "user_id": "ana", "memory": "I am a language model", "role": "assistant"},
        {"id": "4", "user_id": "ana", "memory": "Has a cold", "expiration_date": "2024-04-01"},
    ]
    assert imported(cli, rows) == {"memories": 4, "kept": 2, "rejected": 2}
    assert [(m["text"], m["said_at"], m["expires_at"]) for m in cli.json("list")] == [
        ("Lives in Ghent", "2024-05-02T18:00:00+00:00", None),
        ("Is on a trial plan", "2024-03-14T09:31:00+00:00", "2099-02-01T00:00:00+00:00"),
    ]


@pytest.mark.parametrize(
    ("pages", "warning"),
    [
        ([(0, 2, {"count": 3, "next": "?page=2"})], "only 2 of mem0's 3 memories"),
        ([(2, 3, {"count": 3, "next": None})], "only 1 of mem0's 3 memories"),
        ([(0, 2, {"next": "?page=2"})], "a further page"),
        ([(0, 20, {})], "top_k"),
        ([(0, 2, {"count": 3, "next": "?page=2"}), (2, 3, {"count": 3, "next": None})], None),
        ([(0, 20, {"count": 20, "next": None})], None),
    ],
)
def test_a_part_of_mem0_s_memories_is_reported(cli, pages, warning):
    log = [more | {"results": [{"id": n, "memory": f"Fact {n}"} for n in range(*span)]} for *span, more in pages]
    result = cli("import", "-", "--json", input=json.dumps(log))
    assert (warning in result.stderr) if warning else not result.stderr
    assert json.loads(result.stdout).get("partial", False) is bool(warning)


@pytest.mark.parametrize("name", ["mem0.json", "MEMORY.md"])
def test_what_was_forgotten_stays_forgotten_even_in_another_store(cli, samples, name):
    cli.ok("import", samples / name)
    first, *rest = cli.json("list")
    cli.ok("forget", first["id"])
    cli.ok("load", "-", "--store", "moved.db", input=cli.ok("export"))
    for store in ("memory.db", "moved.db"):
        assert cli.json("import", samples / name, "--store", store)["skipped"] == len(rest) + 1
        assert cli.texts("--store", store) == [memory["text"] for memory in rest]


def test_notes_are_added_without_secrets_at_the_file_s_time(cli, samples):
    path = Path(shutil.copy(samples / "MEMORY.md", "MEMORY.md"))
    os.utime(path, (1710408600, 1710408600))
    assert cli.ok("import", path) == "Read 4 notes: 4 kept, 0 merged, 0 rejected, 0 skipped.\n"
    home, job, wifi, allergy = cli.texts()
    assert (home, job) == ("I live in Ghent, and have done since 2019.", "Works as a nurse in Liège")
    assert (allergy, "hunter2" in wifi) == ("Allergies: peanuts", False)
    assert {m["said_at"] for m in cli.json("list")} == {"2024-03-14T09:30:00+00:00"}
    path.write_bytes(path.read_bytes() + b"2. kiwi\n")
    assert cli.ok("import", path).endswith("1 kept, 0 merged, 0 rejected, 4 skipped.\n")


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def chat(text):
    return json.dumps([{"messages": [user(text)]}]).encode()


GHENT, NURSE, UPLOADED = chat("I live in Ghent."), chat("I work as a nurse."), chat("I have a beagle named Luna.")
EXPORT = zipped({"conversations-000.json": GHENT, "conversations-001.json": NURSE})
UPLOAD = zipped({"conversations.json": UPLOADED})


@pytest.mark.parametrize("packing", ["zip", "folder"])
@pytest.mark.parametrize(
    "files",
    [
        {"Activity/Conversations_1-chatgpt-0001.zip": EXPORT, "Activity/Files_1-files-0001.zip": UPLOAD},
        {"conversations.json": GHENT, "conversations (1).json": NURSE, "file-1.zip": UPLOAD},
        {"conversations-000 (2).json": GHENT, "conversations - Copy.json": NURSE, "._conversations.json": b"\xff"},
        {"conversations-000.zip": EXPORT, "manifest-1.json": b"{}"},
    ],
    ids=["portal", "downloaded twice", "copied", "beside its manifest"],
)
def test_every_part_of_an_export_is_found_and_no_upload(cli, files, packing):
    Path("export.zip").write_bytes(zipped(files))
    shutil.unpack_archive("export.zip", "export")
    cli.ok("import", "export.zip" if packing == "zip" else "export")
    assert sorted(cli.texts()) == ["I live in Ghent.", "I work as a nurse."]


def test_a_zip_may_wrap_an_export_of_any_name_but_only_once(cli):
    Path("export.zip").write_bytes(wrapped := zipped({"2024.zip": EXPORT, "photos.zip": zipped({"a.png": "x"})}))
    assert cli.json("import", "export.zip")["kept"] == 2
    Path("export.zip").write_bytes(zipped({"again.zip": wrapped}))
    assert "no conversations.json" in cli.error("import", "export.zip")


def test_a_folder_of_transcripts(cli, samples):
    Path("sessions/subagents").mkdir(parents=True)
    shutil.copy(samples / "claude_code.jsonl", f"sessions/{UUID}.jsonl")
    shutil.copy(samples / "codex.jsonl", f"sessions/rollout-2024-03-14T09-30-00-{UUID}.jsonl")
    Path(f"sessions/{UUID.replace('64', '65')}.jsonl").touch()
    Path("sessions/subagents/agent-1.jsonl").write_bytes(UPLOADED)
    assert cli.ok("import", "sessions").startswith("Read 4 user messages in 2 conversations")


@pytest.mark.parametrize("given", ["export", "export/manifest-1.json"])
def test_claude_s_manifest_says_what_to_download_and_shows_no_link(cli, given):
    names = ["projects-000.zip", "conversations-000.zip"]
    manifest = {"data_files": [{"filename": name, "export_url": "https://example.invalid/1"} for name in names]}
    Path("export").mkdir()
    Path("export/manifest-1.json").write_text(json.dumps(manifest))
    error = cli.error("import", given)
    assert "Download conversations-000.zip from" in error
    assert "example.invalid" not in error


@pytest.mark.parametrize("nested", [False, True])
def test_a_zip_that_swells_is_refused_unread(cli, nested):
    packed = zipped({"conversations.json": b"{}\n" * 7_000_000})
    Path("export.zip").write_bytes(zipped({"inner.zip": packed}) if nested else packed)
    assert "over 200 times its size" in cli.error("import", "export.zip")


def test_camer_s_own_export_is_sent_to_load(cli):
    cli.ok("remember", "I live in Ghent.")
    assert "Use 'camer load'" in cli.error("import", "-", input=cli.ok("export"))
