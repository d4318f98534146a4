"""`camer bench speed` from end to end, at a tiny size. No test asserts how long anything takes."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from camer_integrations import Camer, StoreError
from camer_integrations.bench.speed.corpus import Corpus
from camer_integrations.bench.speed.schema import throwaway_schema, throwaway_tables
from camer_integrations.bench.speed.texts import Texts
from camer_integrations.cli import main
from tests.services import HOST, PgBouncer, Postgres, free_port, sql

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from camer_integrations.cli import main; main()"


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


def schemas(postgres):
    return sql(postgres.url(), "SELECT nspname FROM pg_namespace ORDER BY nspname")


def test_a_tiny_run_gives_every_figure_and_leaves_the_database_as_it_was(postgres, tmp_path):
    url = postgres.new_store()
    with Camer(url) as camer, PgBouncer(postgres) as pooler:
        pooled = pooler.new_store()
        camer.add("I keep bees.", user_id="bench")
        before = schemas(postgres), camer.export(user_id="bench")
        arguments = ["bench", "speed", "--scale", "0.01", "--postgres", url, "--pooler", pooled, "--out", tmp_path]
        run = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        assert (schemas(postgres), camer.export(user_id="bench"), camer.users()) == (*before, ["bench"])
        assert sql(pooled, "SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    written = (tmp_path / "speed.json").read_text()
    assert postgres.PASSWORD not in written + run.stdout + run.stderr
    assert (tmp_path / "speed.png").read_bytes()[:4] == b"\x89PNG"
    results = json.loads(written)
    assert list(results["stores"]) == ["SQLite", "PostgreSQL", "Chroma"]
    assert len({store["hits a query"] for store in results["stores"].values()}) == 1
    for store in results["stores"].values():
        assert store["hits a query"] > 0
        assert store["calls"].keys() == {
            "recall",
            "recall, few",
            "search",
            "profile",
            "remember",
            "turn",
            "first recall",
        }
        assert all(call["x floor"] == call["ms"] / call["floor ms"] for call in store["calls"].values())
    assert [rival.get("hits a query") for rival in results["rivals"].values()] == [None, 5, 5, 5]
    assert all(name in run.stdout for name in [*results["stores"], *results["rivals"], *results["long messages"]])
    assert [list(rates) for rates in results["workers"].values()] == [["1", "2", "4"]] * 2
    assert list(results["many users"])[-1] == "100"
    assert results["huge user"]["peak MB"] > 0 and results["huge user"]["same top ten"] == 1
    assert results["fleet"]["calls"].keys() == {"first recall", "later recall", "turn"}
    assert len(results["growth"]) == 5 and all(name in run.stdout for name in results["growth"])
    assert "on one core" in run.stdout
    assert "three scopes" in run.stdout and "ms locked a statement" in run.stdout
    assert [list(by_length) for by_length in results["long messages"].values()] == [["1000", "10000"]] * 2


def test_a_database_that_holds_a_store_is_never_taken_for_the_pooler_s(postgres):
    with Camer(url := postgres.new_store()) as camer:
        camer.add("I keep bees.", user_id="ana")
        with pytest.raises(StoreError, match="holds a Camer store already"), throwaway_tables(url):
            pass
        assert camer.count(user_id="ana") == 1


def test_the_schema_goes_when_a_run_is_interrupted(postgres):
    before = schemas(postgres)
    with pytest.raises(KeyboardInterrupt), throwaway_schema(postgres.url()) as url:
        Camer(url).close()
        assert len(schemas(postgres)) == len(before) + 1
        raise KeyboardInterrupt
    assert schemas(postgres) == before


def test_a_seed_repeats_the_texts():
    first, again, other = ([t.message(), t.question(), t.long_messages(5000)] for t in map(Texts, (1, 1, 2)))
    assert first == again != other
    shapes = [(len(text.encode()), " " in text, "." in text) for text in first[2].values()]
    assert shapes == [(5000, True, True), (5000, False, False)]


def test_a_user_may_be_larger_than_the_corpus(camer):
    Corpus(3, seed=0).fill(camer, "ana", 1100)
    _, *records = camer.export(user_id="ana")
    assert [len({record[field] for record in records}) for field in ("text", "vector")] == [1100, 1100]


def test_bad_input_is_one_line_with_no_password():
    for arguments, status, message in [
        (["--postgres", "password=hunter2"], 1, "must be a URL"),
        (["--postgres", f"postgresql://u:hunter2@{HOST}:{free_port()}/db"], 1, "server is running"),
        (["--scale", "0"], 2, "--scale"),
        (["--scale", "nan"], 2, "--scale"),
    ]:
        run = CliRunner().invoke(main, ["bench", "speed", *arguments])
        assert (run.exit_code, run.stdout, run.stderr.count("\n")) == (status, "", 1)
        assert message in run.stderr and "hunter2" not in run.stderr


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "chromadb", None)
    run = CliRunner().invoke(main, ["bench", "speed"])
    assert run.exit_code == 1
    assert "pip install '.[bench,chroma,langchain,llama-index]'" in run.stderr
