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
    """Reproduce the papers' experiments, and measure speed."""


@bench.command()
@_seeds(default=20)
@_seed
@_out
def retention(seeds: int, seed: int, out: Path | None) -> None:
    """Run CAMeR's benchmark, ablations and baselines."""
    _prepare(out)
    from camer_integrations.bench.retention import experiment, report

    _deliver("retention", experiment.run(range(seed, seed + seeds)), report, out)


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
    _prepare(out)
    from camer_integrations.bench.admission import experiment, report

    _deliver("admission", experiment.run(dialogues, llm, seed), report, out)


@bench.command()
@_file
@_turns
@_seeds(default=3)
@_seed
@_out
def recall(file: Path, turns: int | None, seeds: int, seed: int, out: Path | None) -> None:
    """Measure evidence recall, prompt tokens and eviction on FILE, which holds dialogues in LoCoMo's format."""
    from camer_integrations.bench.locomo import read_dialogues

    dialogues = read_dialogues(file, turns)
    _prepare(out)
    from camer_integrations.bench.recall import experiment, report

    _deliver("recall", experiment.run(dialogues, range(seed, seed + seeds)), report, out)


@bench.command()
@click.option(
    "--postgres",
    metavar="URL",
    envvar="CAMER_BENCH_POSTGRES",
    help="Measure PostgreSQL too, in a schema that is dropped afterwards. [env: CAMER_BENCH_POSTGRES]",
)
@click.option("--scale", type=click.FloatRange(0.001, 1), default=1.0, help="Multiply every size, for a quick trial.")
@_seed
@_out
def speed(postgres: str | None, scale: float, seed: int, out: Path | None) -> None:
    """Measure time and memory on each store, beside Chroma, LangGraph and LlamaIndex."""
    if math.isnan(scale):  # which FloatRange lets through
        raise click.BadParameter("nan is not a number.", param_hint="'--scale'")
    _prepare(out, "bench,chroma,langchain,llama-index", ("matplotlib", "chromadb", "langgraph", "llama_index.core"))
    from camer_integrations.bench.speed import experiment, report

    _deliver("speed", experiment.run(postgres, scale, seed), report, out)


def _prepare(out: Path | None, extras: str = "bench,paper", packages: tuple[str, ...] = _PAPER_PACKAGES) -> None:
    """Fail now for what would otherwise fail minutes into a run."""
    from camer_integrations.bench import output

    with needs_extra(extras):
        for package in packages:
            __import__(package)
    output.prepare(out)


def _deliver(name: str, results: dict[str, Any], report: ModuleType, out: Path | None) -> None:
    from camer_integrations.bench import output

    report.show(results)
    if out is not None:
        output.write_json(out / f"{name}.json", results)
        report.draw(results, out)
        output.note(f"Wrote {name}.json and the plots to {out}")
