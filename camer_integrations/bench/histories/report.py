"""The table and its plot."""

from pathlib import Path
from typing import Any

from camer_integrations.bench import output
from camer_integrations.bench.estimates import shown
from camer_integrations.bench.histories.experiment import CAMER, PLAIN


def show(results: dict[str, Any]) -> None:
    output.counts(results["data"])
    count, stored = results["data"]["questions"], results["share of the user's text stored"]
    output.records(
        "A question's evidence among the first messages found, and in the block (± a 95% interval over questions)",
        {
            system: {name: shown(value, count) for name, value in figures.items()}
            for system, figures in results["search"].items()
        },
    )
    output.note(
        f"Camer's block takes {results['tokens of a block']:,.0f} tokens on average, and the plain search is given as "
        f"many. Camer stores {stored:.0%} of what the user wrote, and the plain search all of it."
    )


def draw(results: dict[str, Any], out: Path) -> None:
    with output.figure(out / "recall.png") as figure:
        axes = figure.subplots()
        for shift, system in ((-0.2, CAMER), (0.2, PLAIN)):
            figures = results["search"][system]
            means, margins = ([value[key] or 0 for value in figures.values()] for key in ("mean", "margin"))
            axes.bar([place + shift for place in range(len(figures))], means, 0.4, yerr=margins, label=system)
        axes.set(xticks=range(len(figures)), xticklabels=list(figures), ylabel="Share of the evidence")
        axes.legend()
