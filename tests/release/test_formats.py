import json
import shutil

from camer_integrations import Camer, Policy
from tests.release.released import FORMAT_1, FORMAT_2, check_format_1, check_format_2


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


def test_a_format_1_policy_loads():
    assert Policy.load(FORMAT_1 / "policy.json") == Policy(
        utility=0.4, confidence=0.1, novelty=0.15, recency=0.05, type_prior=0.3, threshold=0.45
    )
