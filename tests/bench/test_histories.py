"""`camer bench recall` on a tiny model-written file in LongMemEval's format."""

import json

import pytest
from click.testing import CliRunner

from camer_integrations.cli import main


def question(name, asked, said, kind="single-session-user"):
    turns = [{"role": "user", "content": said, "has_answer": True}, {"role": "assistant", "content": "I see."}]
    return {
        "question_id": name,
        "question_type": kind,
        "question": asked,
        "question_date": "2023/05/30 (Tue) 23:40",
        "haystack_session_ids": [name],
        "haystack_dates": ["2023/05/20 (Sat) 02:21"],
        "haystack_sessions": [turns],
    }


QUESTIONS = [
    question("a", "What instrument do I play?", "I play the tuba. Any tips on breathing?"),
    question("b", "What did I say?", "Thanks!"),
    question("c_abs", "What is my cat called?", "My dog is called Rex."),
    question("d", "Which novel did you suggest?", "Suggest a novel.", "single-session-assistant"),
]


def recall(path, *arguments):
    return CliRunner().invoke(main, ["bench", "recall", str(path), *map(str, arguments)], catch_exceptions=False)


def test_what_admission_refused_counts_against_camer(file_of, tmp_path):
    assert "±" in recall(file_of(QUESTIONS), "--pool", 4, "--out", tmp_path).stdout
    results = json.loads((tmp_path / "recall.json").read_bytes())
    assert results["data"] == {"histories": 1, "messages": 8, "questions": 2}
    assert [of["recall@10"]["mean"] for of in results["search"].values()] == [0.5, 1, -0.5]


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"haystack_dates": []}, [], "question 1 must have as many"),
        ({"question_date": "May"}, [], "write it like"),
        ({"haystack_sessions": [[{"role": "user"}]]}, [], "session 1 of question 1 has no 'content'"),
        ({"question_id": "a_abs"}, [], "nothing to measure"),
        ({}, ["--sample"], "lacks 97 of the sample's questions"),
        ({}, ["--turns", 3], "no --turns"),
    ],
)
def test_a_fault_is_named(file_of, changes, arguments, message):
    assert message in recall(file_of([QUESTIONS[0] | changes]), *arguments).stderr
