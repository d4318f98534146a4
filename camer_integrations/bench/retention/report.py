"""The tables, and the paper's three result figures."""

from pathlib import Path
from typing import Any

import numpy as np

from camer_integrations.bench import output
from camer_integrations.bench.estimates import Estimate, shown
from camer_integrations.bench.retention import conditions as named
from camer_integrations.bench.retention.schedule import clusters_of

_WEIGHT_FIGURES = ("mean weight", "scissors gap", "gap by cluster", "decay divergence", "rho")
_RETRIEVAL_FIGURES = (
    "gate precision",
    "returned",
    "of those, on topic",
    "precision",
    "precision gain",
    "token savings",
)
_DRAWN = (named.PRIMARY, named.EMBEDDING_ONLY, named.DEFAULT, named.DECAY_ONLY)


def show(results: dict[str, Any]) -> None:
    runs, large = len(results["seeds"]), results["large"]

    def table(title: str, rows: dict[str, dict[str, Estimate]], names: tuple[str, ...]) -> None:
        output.table(
            title, ["", *names], [[row, *(shown(estimates[n], runs) for n in names)] for row, estimates in rows.items()]
        )

    output.note(f"Means over {runs} seeds, ± a 95% interval. In brackets: the seeds in which a figure is defined.\n")
    table("14 memories, 20 rounds", results["small"], _WEIGHT_FIGURES[:4])
    pool = large[named.PRIMARY]["memories"]["mean"]
    table(f"CAMeR-Bench: weights after 100 rounds, when {pool:.1f} of 76 memories have arrived", large, _WEIGHT_FIGURES)
    table("CAMeR-Bench: retrieval", large, _RETRIEVAL_FIGURES)
    by_cluster = {
        f"{cluster.name} ({cluster.share})": {name: large[name][f"weight of {cluster.name}"] for name in _DRAWN}
        for cluster in clusters_of("large")
    }
    table("CAMeR-Bench: final weight by cluster (and share of queries)", by_cluster, _DRAWN)
    paired = {"Difference": results["hybrid minus embedding-only"]}
    table("The hybrid gate minus the embedding-only gate, seed by seed", paired, (*_WEIGHT_FIGURES[1:], "precision"))
    output.table("Pairs of a memory and a query", ["", "share"], results["pairs"].items())


def draw(results: dict[str, Any], out: Path) -> None:
    _draw_clusters(results["large"], out / "retention-clusters.png")
    _draw_tokens(results, out / "retention-tokens.png")
    _draw_trajectories(results["trajectories"], results["seeds"][0], out / "retention-weights.png")


def _means_and_margins(figures: list[Estimate]) -> tuple[list[float], list[float]]:
    return [figure["mean"] or 0 for figure in figures], [figure["margin"] or 0 for figure in figures]


def _draw_clusters(large: dict[str, dict[str, Estimate]], path: Path) -> None:
    clusters = clusters_of("large")
    places = np.arange(len(clusters))
    with output.figure(path) as figure:
        axes = figure.subplots()
        for i, name in enumerate(_DRAWN):
            means, margins = _means_and_margins([large[name][f"weight of {cluster.name}"] for cluster in clusters])
            axes.bar(places + 0.2 * i - 0.3, means, 0.2, yerr=margins, label=name)
        axes.set_xticks(places, [f"{cluster.name}\n({cluster.share})" for cluster in clusters])
        axes.set(title="Final weight by cluster, with 95% intervals", xlabel="Cluster (share of queries)")
        axes.set(ylabel="Mean weight after 100 rounds", ylim=(0, 1))
        figure.legend(loc="outside lower center", ncols=len(_DRAWN))


def _draw_tokens(results: dict[str, Any], path: Path) -> None:
    with output.figure(path, width=10) as figure:
        left, right = figure.subplots(1, 2)
        for name in (named.FULL_HISTORY, named.PRIMARY, named.DEFAULT, named.NO_MEMORY):
            tokens = results["cumulative tokens"][name]
            left.plot(range(1, len(tokens) + 1), tokens, label=name)
        left.set(title="Prompt tokens", xlabel="Round", ylabel="Cumulative tokens")
        left.legend()
        ranked = [named.DEFAULT, named.NO_GATE, named.EMBEDDING_ONLY, named.PRIMARY]
        means, margins = _means_and_margins([results["large"][name]["precision gain"] for name in ranked])
        # A ranking that leaves places empty loses precision by that, so the label says how many it filled.
        labels = [f"{name}\n(returns {results['large'][name]['returned']['mean']:.1f})" for name in ranked]
        right.use_sticky_edges = False
        right.bar_label(right.barh(labels, means, xerr=margins), fmt="{:+.3f}", padding=3)
        right.margins(x=0.25)
        right.locator_params(axis="x", nbins=5)
        right.axvline(0, color="black", linewidth=0.8)
        right.set(title="Precision gain, with 95% intervals", xlabel="Precision at 5, minus that of cosine ranking")


def _draw_trajectories(trajectories: list[dict[str, Any]], seed: int, path: Path) -> None:
    with output.figure(path) as figure:
        axes = figure.subplots()
        for i, cluster in enumerate(clusters_of("small")):
            weights = np.array(
                [trajectory["weights"] for trajectory in trajectories if trajectory["cluster"] == cluster.name]
            )
            # The background cluster, which is never asked about, follows the curve of pure decay. It is drawn wide so
            # that the curve does not hide it.
            style: dict[str, Any] = (
                {"color": f"C{i}"} if cluster.share else {"color": "lightgrey", "lw": 6, "zorder": 1}
            )
            lines = axes.plot(weights.T, **style)
            lines[0].set_label(cluster.name)
        rounds = np.arange(weights.shape[1])
        axes.plot(0.99**rounds, color="black", linestyle=":", label="$0.99^t$")
        axes.set(title=f"Weights of 14 memories, seed {seed}", xlabel="Round", ylabel="Weight", xticks=rounds[::5])
        figure.legend(loc="outside right upper")
