import pytest

from tests.services import Postgres


@pytest.fixture(params=["postgres", "chroma"])
def url(request, tmp_path):
    if request.param == "chroma":
        yield f"chroma://{tmp_path}/chroma"
    else:
        with Postgres() as server:
            yield server.new_store()


def test_the_commands_work_on_other_stores(cli, samples, url, monkeypatch):
    monkeypatch.setenv("CAMER_STORE", url)
    assert cli.json("import", samples / "claude.json")["kept"] == 2
    assert cli.json("import", samples / "claude.json")["skipped"] == 2
    assert cli.json("search", "Where do I live?")["hits"][0]["memory"]["text"] == "I live in Ghent."
    assert cli.json("report")["memories"] == 2
    cli.ok("export", "-o", "ana.jsonl")
    cli.ok("erase", "--yes")
    assert cli.json("users") == []
    cli.ok("load", "ana.jsonl")
    assert cli.texts() == ["I live in Ghent.", "I work as a nurse."]
    assert cli.json("import", samples / "MEMORY.md")["kept"] == 4
    cli.ok("forget", cli.json("list")[-1]["id"])
    assert cli.json("import", samples / "MEMORY.md")["skipped"] == 4
