"""Print the benchmark's results as two tables, of help and of harm."""

from camer_integrations.bench import output
from camer_integrations.bench.lives.experiment import HARM, HELP, Observation


def show(found: dict[str, list[Observation]]) -> None:
    for title, figures in (("Help", HELP), ("Harm", HARM)):
        rows = []
        for figure, meaning in figures.items():
            if cases := found.get(figure):
                total = sum(case.value for case in cases)
                rows.append([meaning, total / len(cases), f"{total:.0f} of {len(cases):,}"])
        output.table(title, ["", "Share", "Cases"], rows)
