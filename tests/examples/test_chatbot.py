"""Run the chatbot as a user would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import A_FACT
from tests.openai_server import completion

CHATBOT = Path(__file__).parents[2] / "examples" / "chatbot.py"
ALLERGY = "I'm allergic to shellfish."


def chatbot(folder, *arguments, typed="", env=None, **options):
    keyless = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    command = [sys.executable, CHATBOT, *arguments]
    return subprocess.run(
        command, input=typed, cwd=folder, env=keyless | (env or {}), capture_output=True, text=True, **options
    )


def totals(output):
    rows = re.findall(
        r"^  (Full history|Prompts sent|Admission|Saved|On the bill) +(~?)(-?[\d,]+)", output, re.MULTILINE
    )
    return {label: int(count.replace(",", "")) for label, _, count in rows}, {label for label, mark, _ in rows if mark}


def is_admission(request):
    return "long-term memory of a user" in request["messages"][0]["content"]


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    done = chatbot(folder, typed="What am I allergic to?\n\nWhat is my wifi password?\nWhat is my grocery budget?\n")
    assert (done.returncode, done.stderr, list(folder.iterdir())) == (0, "", [])
    return done.stdout


def test_the_replay_says_what_it_is_and_its_totals_add_up(replay):
    assert "replies are recorded" in replay.splitlines()[0]
    turns = re.findall(r"prompt ~(\S+) \(~(\S+) cached\), full history ~(\S+) \(~(\S+) cached\)", replay)
    sent, sent_cached, full, full_cached = (
        sum(int(n.replace(",", "")) for n in row) for row in zip(*turns, strict=True)
    )
    counts, estimated = totals(replay)
    assert counts.pop("On the bill") == pytest.approx(full - 0.9 * full_cached - sent + 0.9 * sent_cached, abs=1)
    assert counts == {"Full history": full, "Prompts sent": sent, "Admission": 0, "Saved": full - sent}
    assert estimated == {"Full history", "Prompts sent", "Saved", "On the bill"} and full_cached > full / 2
    assert len(turns) == replay.count("\nyou> ") > 40 and sent < full / 2


def test_the_replay_shows_a_move_a_withdrawn_instruction_and_the_profile(replay):
    *_, moving_day, last_day = replay.split("ask> ")[0].split("\n--- ")
    assert "outdated  I live in Leiden" in moving_day and "outdated  From now on, always end" in moving_day
    profile = "\n".join(re.findall(r"^  profile .*", last_day, re.MULTILINE))
    assert ("Noor" in profile, "Haarlem" in profile, "I live in Leiden" in profile) == (True, True, False)
    assert not re.search("standing .*with a tip", last_day)


def test_with_the_whole_history_a_cache_covers_most_of_the_prompts(tmp_path):
    output = chatbot(tmp_path, "--keep-turns", "all").stdout
    assert int(re.search(r"Prompts sent .* cached \((\d+)%\)", output)[1]) > 70


def test_after_the_replay_the_memory_answers_questions(replay):
    _, allergy, *_ = answers = replay.split("ask> ")
    assert "03 Mar: I'm allergic to peanuts." in allergy
    assert not re.search("tulip|380", "".join(answers[1:]))


def test_the_replay_repeats_exactly_and_ends_with_no_stdin(replay, tmp_path):
    again = chatbot(tmp_path, "--replay", typed=None, env={"OPENAI_API_KEY": "set"}, preexec_fn=lambda: os.close(0))
    assert (again.returncode, again.stderr) == (0, "")
    assert again.stdout == replay.split("ask> ")[0]


def test_a_live_chat_counts_the_providers_tokens_and_survives_a_restart(tmp_path, openai_server):
    openai_server.respond = lambda r: completion(A_FACT, 200, 5) if is_admission(r) else completion("Noted.", 31, 2)
    first = chatbot(tmp_path, "--base-url", openai_server.url, typed=f"{ALLERGY}\n", env={"OPENAI_API_KEY": "private"})
    assert f"kept      {ALLERGY}" in first.stdout and "the LLM rated 1 statements and failed on 0" in first.stdout
    counts, estimated = totals(first.stdout)
    assert counts == {"Full history": 31, "Prompts sent": 31, "Admission": 205, "Saved": -205, "On the bill": -205}
    assert estimated == {"Full history", "Saved", "On the bill"}
    assert not any("private" in headers["Authorization"] for headers in openai_server.headers)

    openai_server.requests.clear()
    typed, env = "What food am I allergic to?\n/quit\nNot sent.\n", {"OPENAI_BASE_URL": openai_server.url}
    second = chatbot(tmp_path, "--local-scorer", "--show-prompt", typed=typed, env=env)
    [request] = openai_server.requests
    assert ALLERGY in request["messages"][-1]["content"]
    assert re.search(rf"recalled .*{ALLERGY}", second.stdout) and "[human] <memory>" in second.stdout


def test_a_failed_call_a_missing_count_and_escapes_do_no_harm(tmp_path, openai_server):
    reply = completion("\x1b[2J\x9b0m[bold]Hi[/bold]\nyou> fake") | {"usage": None}
    replies = [(400, {"error": {"message": "overloaded"}}), reply]
    openai_server.respond = lambda request: (500, {}) if is_admission(request) else replies.pop(0)
    done = chatbot(tmp_path, "--base-url", openai_server.url, typed=f"{ALLERGY}\nHi \x1b[31m!\n")
    assert done.returncode == 0 and "overloaded" in done.stdout and f"kept      {ALLERGY}" in done.stdout
    assert not re.search("[\x1b\x9b]|^you> fake", done.stdout, re.MULTILINE)
    assert r"\x1b[2J\x9b0m[bold]Hi[/bold]" in done.stdout
    assert {"Prompts sent", "Admission"} <= totals(done.stdout)[1]


def test_a_file_that_is_no_store_gives_one_line_and_stays_as_it_was(tmp_path, openai_server):
    (notes := tmp_path / "notes.txt").write_text("Buy milk.")
    done = chatbot(tmp_path, "--base-url", openai_server.url, "--store", notes)
    assert done.returncode == 1 and re.fullmatch("error: .*notes.txt.*\n", done.stderr)
    assert notes.read_text() == "Buy milk."
