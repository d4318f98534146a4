"""`camer bench`. Each command imports its experiment when it runs, so that `camer --help` stays quick."""

import math
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from camer_integrations.errors import needs_extra

_PAPER_PACKAGES = ("matplotlib", "scipy", "keybert")

_file = click.argument("file", type=click.Path(path_type=Path))
_out = click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Write JSON and plots here.")
_seed = click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="The first seed.")
_turns = click.option("--turns", type=click.IntRange(1), help="Read only this many turns of each dialogue.")
_seeds = partial(click.option, "--seeds", type=click.IntRange(1, 1000), show_default=True, help="How many to run.")


@click.group()
def bench() -> None:
    """Measure recall and speed, and reproduce the papers' experiments."""


@bench.command()
@click.option("--llm", metavar="openai:MODEL", help="Admit with this LLM.")
@click.option("--first", type=click.IntRange(1), metavar="N", help="Use only the first N lives.")
@_out
def lives(llm: str | None, first: int | None, out: Path | None) -> None:
    """Replay months of labelled messages, and count help beside harm."""
    from camer_integrations.bench import output
    from camer_integrations.bench.lives import experiment, files, report

    chosen = files.read_folder(files.REPORT_FOLDER)[:first]
    output.prepare(out)
    found = experiment.run(output.track(chosen, "Replaying lives"), llm)
    output.counts({"lives": len(chosen), "sentences": sum(len(life.sentences) for life in chosen)})
    report.show(found)
    if out is not None:
        cases = {figure: [[case.value, case.text] for case in figure_cases] for figure, figure_cases in found.items()}
        output.write_json(out / "lives.json", {"rates": experiment.rates(found), "cases": cases})
        output.note(f"Wrote lives.json to {out}")


@bench.command()
@_seeds(default=20)
@_seed
@_out
def retention(seeds: int, seed: int, out: Path | None) -> None:
    """Run CAMeR's benchmark, ablations and baselines."""
    _check_prerequisites(out)
    from camer_integrations.bench.retention import experiment, report

    _report_results("retention", experiment.run(range(seed, seed + seeds)), report, out)


@bench.command()
@_file
@click.option("--llm", metavar="openai:MODEL", help="Rate utility with this LLM, and add the LLM-only judge.")
@_turns
@_seed
@_out
def admission(file: Path, llm: str | None, turns: int | None, seed: int, out: Path | None) -> None:
    """Run A-MAC's experiments on FILE, which holds dialogues in LoCoMo's format."""
    from camer_integrations.bench.locomo import read_dialogues

    dialogues = read_dialogues(file, turns)
    _check_prerequisites(out)
    from camer_integrations.bench.admission import experiment, report

    _report_results("admission", experiment.run(dialogues, llm, seed), report, out)


@bench.command()
@_file
@_turns
@click.option("--pool", type=click.IntRange(1), help="LongMemEval: join this many questions' chats into one history.")
@click.option("--sample", is_flag=True, help="LongMemEval: only the 97 questions of the README, in two histories.")
@_seeds(default=3)
@_seed
@_out
def recall(
    file: Path, turns: int | None, pool: int | None, sample: bool, seeds: int, seed: int, out: Path | None
) -> None:
    """Measure evidence recall and prompt tokens beside plain searches. FILE is LongMemEval's or LoCoMo's."""
    from camer_integrations.bench import files, locomo
    from camer_integrations.bench.histories import longmemeval

    content = files.read_json(file)
    if longmemeval.is_longmemeval(content):
        if turns or (pool and sample):
            raise click.UsageError("For LongMemEval, give --pool or --sample, and no --turns.")
        _run_longmemeval(longmemeval.histories_in(content, file, pool or 1, sample=sample), out)
        return
    dialogues = locomo.dialogues_in(content, file, turns)
    if pool or sample:
        raise click.UsageError("--pool and --sample are for LongMemEval's files.")
    _check_prerequisites(out)
    from camer_integrations.bench.recall import experiment, report

    _report_results("recall", experiment.run(dialogues, range(seed, seed + seeds)), report, out)


def _run_longmemeval(histories: list[Any], out: Path | None) -> None:
    _check_prerequisites(out, "bench", ("matplotlib", "scipy"))
    from camer_integrations.bench.histories import experiment, report

    _report_results("recall", experiment.run(histories), report, out)


@bench.command()
@click.option(
    "--postgres",
    metavar="URL",
    envvar="CAMER_BENCH_POSTGRES",
    help="Measure PostgreSQL too, in a schema that is dropped afterwards. [env: CAMER_BENCH_POSTGRES]",
)
@click.option(
    "--pooler",
    metavar="URL",
    envvar="CAMER_BENCH_POOLER",
    help="Measure many users on this PostgreSQL database, as behind PgBouncer. It must hold no Camer store, and needs "
    "7 GB. [env: CAMER_BENCH_POOLER]",
)
@click.option("--scale", type=click.FloatRange(0.001, 1), default=1.0, help="Multiply every size, for a quick trial.")
@_seed
@_out
def speed(postgres: str | None, pooler: str | None, scale: float, seed: int, out: Path | None) -> None:
    """Measure time and memory on each store, beside Chroma, LangGraph and LlamaIndex."""
    if math.isnan(scale):  # click.FloatRange accepts nan
        raise click.BadParameter("nan is not a number.", param_hint="'--scale'")
    _check_prerequisites(
        out, "bench,chroma,langchain,llama-index", ("matplotlib", "psutil", "chromadb", "langgraph", "llama_index.core")
    )
    from camer_integrations.bench.speed import experiment, report

    _report_results("speed", experiment.run(postgres, pooler, scale, seed), report, out)


def _check_prerequisites(
    out: Path | None, extras: str = "bench,paper", packages: tuple[str, ...] = _PAPER_PACKAGES
) -> None:
    """Check that the packages are installed and `out` is writable, so that a run does not fail minutes later."""
    from camer_integrations.bench import output

    with needs_extra(extras):
        for package in packages:
            __import__(package)
    output.prepare(out)


def _report_results(name: str, results: dict[str, Any], report: ModuleType, out: Path | None) -> None:
    """Print the results' tables and, if there is an `out` folder, write the JSON and plots to it."""
    from camer_integrations.bench import output

    report.show(results)
    if out is not None:
        output.write_json(out / f"{name}.json", results)
        report.draw(results, out)
        output.note(f"Wrote {name}.json and the plots to {out}")
