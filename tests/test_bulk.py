"""Bulk work gives the same results on any number of cores."""

import json
import threading

import pytest
from click.testing import CliRunner

from camer_integrations import Camer
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.cli import main
from camer_integrations.models import onnx, reader
from tests.helpers import START, user

SOURCE = Texts(1)
TEXTS = [SOURCE.statement() for _ in range(60)]
COMPARED = ("text", "vector", "kind", "topics", "traits", "core", "keywords", "score", "turn", "period")


def add(camer, *_):
    camer.add(TEXTS, user_id="ana", at=START)


@pytest.fixture(scope="module")
def records():
    with Camer(":memory:") as camer:
        add(camer)
        return camer.export(user_id="ana")


def load_with_another_embedder(camer, _, records):
    header, *memories = records
    camer.load([header | {"embedder": None}, *memories])


def relabel(camer, _, records):
    camer.load([{k: v for k, v in record.items() if k not in ("topics", "traits", "core")} for record in records])
    camer.profile(user_id="ana")


def import_log(_, path, __):
    log = json.dumps([user(text, at=START.isoformat()) for text in TEXTS])
    run = CliRunner().invoke(main, ["--store", str(path), "--user", "ana", "import", "-"], input=log)
    assert run.exit_code == 0, run.output


@pytest.mark.parametrize("work", [add, load_with_another_embedder, relabel, import_log])
def test_several_cores_give_what_one_does(work, records, tmp_path, monkeypatch):
    results, threads, run = [], set(), onnx.OnnxEncoder._run
    monkeypatch.setattr(onnx.OnnxEncoder, "_run", lambda *given: threads.add(threading.get_ident()) or run(*given))
    for count in (1, 3):
        for module in (onnx, reader):
            monkeypatch.setattr(module, "cores", lambda count=count: count)
        with Camer(path := tmp_path / f"{count}.db") as camer:
            threads.clear()
            work(camer, path, records)
            memories = [record for record in camer.export(user_id="ana") if record["type"] == "memory"]
        results.append([{name: memory.get(name) for name in COMPARED} for memory in memories])
    assert len(threads - {threading.get_ident()}) > 1
    assert results[0] == results[1] and len(results[0]) > 30
