"""The tables, and the plot of thresholds and ablations."""

from pathlib import Path
from typing import Any

import numpy as np

from camer_integrations.bench import output
from camer_integrations.bench.admission.experiment import DEFAULT, PAPER

_BY_DIALOGUE = (PAPER, f"{PAPER}, refitted", DEFAULT, f"{DEFAULT}, refitted", "Admit all")


def show(results: dict[str, Any]) -> None:
    output.counts(results["data"])
    output.records(
        "Admission of evidence turns. Whatever is fitted is judged on held-out dialogues", results["methods"]
    )
    if results["llm"]:
        title = "LLM replies with no usable answer. For the presets, the local scorer stood in"
        output.table(title, ["", "count"], results["unusable LLM replies"].items())
    else:
        output.note("With no --llm, utility is Camer's local estimate, and the LLM-only judge is left out.\n")
    for name, policies in results["policies"].items():
        output.records(f"{name}: the policy fitted for each fold", dict(enumerate(policies, 1)))
        output.records(f"{name}: each factor", results["ablations"][name])
    curves = results["F1 by threshold"]
    thresholds = results["thresholds"]
    peaks = [["best", *map(max, curves.values())], ["at", *(thresholds[np.argmax(f1)] for f1 in curves.values())]]
    steps = list(zip(thresholds, *curves.values(), strict=True))[35:80:5]
    output.table("F1 by threshold", ["", *curves], [*steps, *peaks])
    rows = [
        [dialogue["name"], dialogue["fold"], *(dialogue[name]["F1"] for name in _BY_DIALOGUE)]
        for dialogue in results["dialogues"]
    ]
    output.table("F1 by dialogue", ["", "fold", *_BY_DIALOGUE], rows)


def draw(results: dict[str, Any], out: Path) -> None:
    with output.figure(out / "admission.png", width=10) as figure:
        left, right = figure.subplots(1, 2)
        for i, (name, ablations) in enumerate(results["ablations"].items()):
            left.plot(results["thresholds"], results["F1 by threshold"][name], label=name)
            places, changes = np.arange(len(ablations)), [a["F1 change, refitted without"] for a in ablations.values()]
            right.bar(places + 0.4 * i - 0.2, changes, 0.4, label=name)
            right.set_xticks(places, [factor.replace("_", " ") for factor in ablations])
        left.axhline(results["methods"]["Admit all"]["F1"], color="black", linestyle=":", label="Admit all")
        left.set(title="Each preset's own weights, by threshold", xlabel="Threshold", ylabel="F1")
        left.legend()
        right.axhline(0, color="black", linewidth=0.8)
        right.set(title="Refitted without one factor", ylabel="Change in held-out F1")
        right.legend()
