"""Each command from end to end, with the real models, at a small size."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from camer_integrations.bench.locomo import read_dialogues
from camer_integrations.bench.recall.experiment import measure
from camer_integrations.cli import main


def camer_bench(*arguments):
    return CliRunner().invoke(main, ["bench", *map(str, arguments)], catch_exceptions=False)


def results_of(command, *arguments, out, plots):
    run = camer_bench(command, *arguments, "--out", out)
    assert run.exit_code == 0, run.output
    assert [path.read_bytes()[:4] for path in out.glob("*.png")] == [b"\x89PNG"] * plots
    return json.loads((out / f"{command}.json").read_bytes()), run.stdout


def test_retention(tmp_path):
    results, printed = results_of("retention", "--seeds", 1, "--seed", 3, out=tmp_path / "new" / "folder", plots=3)
    small, large = (
        {name: {key: figure["mean"] for key, figure in figures.items()} for name, figures in results[size].items()}
        for size in ("small", "large")
    )
    assert results["seeds"] == [3]
    assert all(name in printed for name in large)
    assert small["Decay only"]["mean weight"] == pytest.approx(0.99**20)
    assert small["CAMeR (-MLP)"]["never activated weight"] == pytest.approx(0.99**20)
    assert (large["Uniform+NoGate"]["mean weight"], large["Uniform+NoGate"]["scissors gap"]) == (1, None)
    assert large["Uniform+NoGate"]["precision gain"] == 0
    assert large["CAMeR (-MLP)"]["weight of Background"] <= 0.99**80
    assert large["CAMeR (-MLP)"]["gap by cluster"] > large["Decay only"]["gap by cluster"]
    savings = [large[name]["token savings"] for name in ("Full history", "CAMeR (-MLP)", "No memory")]
    assert 0 == savings[0] < savings[1] < savings[2] < 1


def test_admission(samples, file_of, tmp_path):
    samples[0]["sample_id"] = "[red]garden"
    results, printed = results_of("admission", file_of(samples), out=tmp_path, plots=1)
    methods = results["methods"]
    assert (methods["Admit all"]["precision"], methods["Admit all"]["F1"]) == (6 / 16, 12 / 22)
    assert methods["Camer's default"]["F1"] == methods["Camer's default"]["AUC"] == 1
    assert methods["A-MAC"]["ms a turn"] > 0
    assert "LLM-only judge" not in methods
    assert {each["fold"] for each in results["dialogues"]} == {1, 2}
    assert results["ablations"]["A-MAC"].keys() == {"utility", "confidence", "novelty", "recency", "type_prior"}
    assert "[red]garden" in printed


@pytest.fixture
def llm_server(openai_server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", openai_server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    return openai_server


def test_admission_with_an_llm(samples, file_of, tmp_path, llm_server):
    def respond(request):
        prompt = request["messages"][-1]["content"]
        if "KEEP or DROP" not in prompt:
            ratings = "\n".join(f"{number}: personal" for number in range(1, prompt.count(": <label>") + 1))
            return "A note." if prompt.startswith("Write a short note") else ratings
        return "Keep." if "houseboat" in prompt else "Perhaps." if "Good morning" in prompt else "DROP"

    llm_server.respond = respond
    results, _ = results_of("admission", file_of(samples), "--llm", "openai:small", "--turns", 4, out=tmp_path, plots=1)
    judge = results["methods"]["LLM-only judge"]
    assert (judge["precision"], judge["recall"]) == (1, 1 / 3)
    assert results["unusable LLM replies"]["LLM-only judge"] == 1
    assert results["unusable LLM replies"]["A-MAC"] == 0
    prompts = [request["messages"][-1]["content"] for request in llm_server.requests]
    notes, verdicts = (sum(mark in prompt for prompt in prompts) for mark in ("Write a short note", "KEEP or DROP"))
    assert (notes, verdicts) == (8, 8)
    assert len(prompts) > notes + verdicts  # the presets asked too


def test_an_llm_that_refuses_stops_the_run(samples, file_of, llm_server):
    llm_server.respond = lambda request: (401, {"error": {"message": "no"}})
    run = camer_bench("admission", file_of(samples), "--llm", "openai:small")
    assert run.exit_code == 1
    *_, bar, error = run.stderr.splitlines()
    assert bar.startswith("Asking the LLM alone ") and "0%" in bar  # closed before the error is shown
    assert "The LLM failed with AuthenticationError" in error


def test_recall_and_that_a_seed_repeats_it(samples, file_of, tmp_path):
    file = file_of(samples)
    first, _ = results_of("recall", file, "--seeds", 2, "--seed", 7, out=tmp_path, plots=1)
    again = measure(read_dialogues(file)[1], 1, range(7, 9))
    assert again.evictions == {rule: rows[1] for rule, rows in first["eviction by dialogue"].items()}
    for name in ("Camer's default", "Paper preset", "Cosine alone", "BM25 alone"):
        assert first["search"][name]["recall@3"] == 1
        assert 0 < first["search"][name]["tokens@1"] < first["tokens of a whole dialogue"]
    recall = {rule: figures["as often as asked"]["mean"] for rule, figures in first["eviction"].items()}
    assert recall["No eviction"] == 1 > recall["Camer's rule"] > 0


def test_bad_input_is_one_line(samples, file_of, tmp_path):
    file = file_of(samples[:1])
    for arguments, message in [
        (["admission", file], "needs at least two"),
        (["recall", file, "--turns", 1], "Raise --turns"),
        (["recall", tmp_path / "absent.json"], "Cannot read"),
        (["retention", "--out", file], "Choose another --out"),
    ]:
        run = camer_bench(*arguments)
        assert (run.exit_code, run.stdout, run.stderr.count("\n")) == (1, "", 1), run.stderr
        assert message in run.stderr


@pytest.mark.parametrize("command", ["retention", "admission", "recall"])
def test_a_missing_extra_gives_the_install_command(command, samples, file_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    run = camer_bench(command, *([] if command == "retention" else [file_of(samples)]))
    assert run.exit_code == 1
    assert "pip install '.[bench,paper]'" in run.stderr


def test_nothing_heavy_is_imported_before_the_extras_are_checked():
    code = (
        "import sys, camer_integrations.cli.bench, camer_integrations.bench.locomo;"
        "print(sys.modules.keys() & {'torch', 'scipy', 'matplotlib'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_lives(tmp_path):
    results, printed = results_of("lives", "--first", 1, out=tmp_path, plots=0)
    kept = [value for value, _ in results["cases"]["kept"]]
    assert results["rates"]["kept"] == pytest.approx(sum(kept) / len(kept))
    assert results["rates"]["kept"] > 0.8
    assert "True facts that are stored" in printed
