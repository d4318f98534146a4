"""The two tables."""

from camer_integrations.bench import output
from camer_integrations.bench.lives.experiment import HARM, HELP, Observation


def show(found: dict[str, list[Observation]]) -> None:
    for title, figures in (("Help", HELP), ("Harm", HARM)):
        rows = []
        for figure, meaning in figures.items():
            if some := found.get(figure):
                total = sum(one.value for one in some)
                rows.append([meaning, total / len(some), f"{total:.0f} of {len(some):,}"])
        output.table(title, ["", "Share", "Cases"], rows)
