import json
import shutil

from camer_integrations import Camer, Policy
from camer_integrations.state.entries import Entry
from tests.release.released import FORMAT_1, FORMAT_2, FORMAT_3, check_format_1, check_format_2, check_format_3


def test_a_format_1_sqlite_store_opens_whole(tmp_path):
    with Camer(shutil.copy(FORMAT_1 / "memory.sqlite", tmp_path)) as camer:
        assert camer.users() == ["ana"]
        check_format_1(camer)


def test_a_format_1_export_loads_whole(camer):
    assert camer.load(map(json.loads, (FORMAT_1 / "export.jsonl").read_bytes().splitlines())) == 5
    check_format_1(camer)


def test_a_format_2_export_loads_whole(camer):
    assert camer.load(map(json.loads, (FORMAT_2 / "export.jsonl").read_bytes().splitlines())) == 4
    check_format_2(camer, has_inbox=False)


def test_a_format_3_export_loads_whole_and_has_every_new_field(camer):
    records = list(map(json.loads, (FORMAT_3 / "export.jsonl").read_bytes().splitlines()))
    new = Entry._fields[Entry._fields.index("topics") : Entry._fields.index("rest_of") + 1]
    assert set(new) <= {name for record in records for name in record}
    assert camer.load(records) == 8
    check_format_3(camer)


def test_a_false_link_of_format_2_is_dropped(camer):
    header, *records = map(json.loads, (FORMAT_2 / "export.jsonl").read_bytes().splitlines())
    records[1] |= {"text": "I have taken up the tuba.", "rewrite": "I have taken up the tuba."}
    camer.load([header | {"embedder": None}, *records])
    camer.profile(user_id="ana")
    assert [memory.outdated_by for memory in camer.memories(user_id="ana")] == [None] * 3


def test_a_format_1_policy_loads():
    assert Policy.load(FORMAT_1 / "policy.json") == Policy(
        utility=0.4, confidence=0.1, novelty=0.15, recency=0.05, type_prior=0.3, threshold=0.45
    )
