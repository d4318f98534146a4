import json
from datetime import UTC, datetime
from functools import reduce
from operator import getitem

import pytest

from camer_integrations import InputError
from camer_integrations.bench.locomo import read_dialogues


def test_turns_questions_and_labels(samples, file_of):
    garden, harbour = read_dialogues(file_of(samples))
    assert (garden.name, len(garden.turns), len(harbour.turns)) == ("garden", 8, 8)
    assert garden.turns[1].text == "I adopted a greyhound called Pepper last month. [photo: a thin dog on a sofa]"
    assert garden.turns[6].at == datetime(2024, 4, 21, 18, 40, 30, tzinfo=UTC)
    assert [turn.id for turn in garden.earlier(6)] == ["D2:1"]
    assert [question.evidence for question in garden.questions] == [{"D1:2"}, {"D1:5"}]
    assert garden.cited == {"D1:2", "D1:5", "D2:2"}  # the adversarial question labels a turn, but is not asked


def test_sessions_are_in_numeric_order(samples, file_of):
    conversation = samples[0]["conversation"]
    for suffix in ("", "_date_time"):
        conversation[f"session_10{suffix}"] = conversation.pop(f"session_1{suffix}")
    assert read_dialogues(file_of(samples))[0].turns[0].id == "D2:1"


def test_joined_and_misspelt_citations_are_read_and_stray_ones_counted(samples, file_of):
    samples[0]["qa"][0]["evidence"] = ["D1:2; D2:03", "D:1:4", "D9:9", "D"]
    garden = read_dialogues(file_of(samples))[0]
    assert (garden.questions[0].evidence, garden.stray_citations) == ({"D1:2", "D2:3", "D1:4"}, 2)


def test_spaces_around_a_name_make_no_new_speaker_or_turn(samples, file_of):
    samples[0]["conversation"]["session_1"][1] |= {"speaker": " Tomas ", "dia_id": "dog "}
    samples[0]["qa"][0]["evidence"] = [" dog"]
    garden = read_dialogues(file_of(samples))[0]
    assert (garden.turns[1].speaker, garden.questions[0].evidence) == ("Tomas", {"dog"})


def test_a_cut_drops_questions_that_need_later_turns(samples, file_of):
    samples[0]["qa"][1]["evidence"] = ["D1:1", "D1:5"]
    garden = read_dialogues(file_of(samples), max_turns=3)[0]
    assert garden.labels == [True, True, False]
    assert [question.evidence for question in garden.questions] == [{"D1:2"}]
    assert garden.stray_citations == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(samples, file_of, encoding):
    samples[0]["sample_id"] = "jardín"
    assert read_dialogues(file_of(json.dumps(samples, ensure_ascii=False).encode(encoding)))[0].name == "jardín"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is not JSON"),
        (b"speaker,text\n", "is not JSON"),
        (b'["\xe9"]', "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
        ({"qa": []}, "its content must be a list"),
        (["hello"], "dialogue 1 must be an object"),
        ([], "nothing to measure"),
    ],
    ids=range(7),
)
def test_other_files_are_refused(file_of, content, message):
    with pytest.raises(InputError, match=message):
        read_dialogues(file_of(content))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_dialogues(path)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["conversation"], None, "dialogue 2 has no 'conversation'"),
        (["conversation"], {}, "dialogue 2 has no turns"),
        (["qa"], {}, "'qa' of dialogue 2 must be a list"),
        (["qa", 0, "evidence"], "D1:2", "'evidence' of question 1 of dialogue 2 must be a list"),
        (["qa", 0, "evidence"], [2], "the evidence of question 1 of dialogue 2 must be a string, not 2"),
        (["qa", 1, "category"], "5", "'category' of question 2 of dialogue 2 must be a whole number"),
        (["conversation", "session_1_date_time"], None, "has no 'session_1_date_time'"),
        (["conversation", "session_1_date_time"], "01/02/2024", "session_1 of dialogue 2 is dated '01/02/2024'"),
        (["conversation", "session_1_date_time"], "11:59 pm on 31 December, 9999", "must lie in the years"),
        (["conversation", "session_1", 2, "text"], None, "turn 3 of session_1 of dialogue 2 has no 'text'"),
        (["conversation", "session_1", 2, "speaker"], " ", "'speaker' of turn 3 .* must be a non-empty string"),
        (["conversation", "session_1", 2, "dia_id"], "D1:1", "two turns with the 'dia_id' 'D1:1'"),
    ],
)
def test_an_error_names_its_place(samples, file_of, path, value, message):
    reduce(getitem, path[:-1], samples[1])[path[-1]] = value
    with pytest.raises(InputError, match=message):
        read_dialogues(file_of(samples))
