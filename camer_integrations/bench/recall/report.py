"""The tables, and the plot of recall and eviction."""

from pathlib import Path
from typing import Any

from camer_integrations.bench import output
from camer_integrations.bench.estimates import shown
from camer_integrations.bench.recall.eviction import ROUNDS
from camer_integrations.bench.recall.experiment import BM25, COSINE, DEFAULT, KS, PAPER


def show(results: dict[str, Any]) -> None:
    output.counts(results["data"])
    output.table(
        "A question's evidence among the first turns found, and the tokens of their prompt block",
        ["", "recall@5", "recall@10", "tokens@5", "tokens@10"],
        [
            [name, figures["recall@5"], figures["recall@10"], round(figures["tokens@5"]), round(figures["tokens@10"])]
            for name, figures in results["search"].items()
        ],
    )
    output.note(f"A whole dialogue takes {results['tokens of a whole dialogue']:,.0f} tokens on average.\n")
    output.records("The store at the end of a dialogue", results["stores"])
    count = results["data"]["dialogues"]
    output.records(
        f"Recall@5 with a quarter of the memories, after {ROUNDS} questions of uneven popularity "
        "(± a 95% interval over dialogues)",
        {
            rule: {name: shown(value, count) for name, value in figures.items()}
            for rule, figures in results["eviction"].items()
        },
    )


def draw(results: dict[str, Any], out: Path) -> None:
    with output.figure(out / "recall.png", width=10) as figure:
        left, right = figure.subplots(1, 2)
        for name in (DEFAULT, PAPER, COSINE, BM25):
            figures = results["search"][name]
            left.plot(
                [figures[f"tokens@{k}"] for k in KS], [figures[f"recall@{k}"] for k in KS], marker="o", label=name
            )
        left.set(title=f"The first {', '.join(map(str, KS))} turns", xlabel="Prompt tokens", ylabel="Evidence recall")
        left.legend()
        recalls = [figures["as often as asked"] for figures in results["eviction"].values()]
        right.barh(list(results["eviction"]), [r["mean"] for r in recalls], xerr=[r["margin"] or 0 for r in recalls])
        right.invert_yaxis()
        right.set(title="Room for a quarter of the memories", xlabel="Recall@5, questions as often as asked")
