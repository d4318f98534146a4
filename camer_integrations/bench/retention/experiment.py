"""Run every condition on the small and the large set of memories, for each seed."""

from collections import defaultdict
from typing import Any

import numpy as np

from camer_integrations.bench import output
from camer_integrations.bench.estimates import Estimate, difference, estimate
from camer_integrations.bench.memoised import MemoisedStack
from camer_integrations.bench.retention.conditions import EMBEDDING_ONLY, FULL_HISTORY, PRIMARY, Condition, conditions
from camer_integrations.bench.retention.schedule import ROUNDS, clusters_of, schedule
from camer_integrations.bench.retention.trial import Trial, figures, run_trial
from camer_integrations.retention.learned import LearnedDecay
from camer_integrations.settings import Settings

Figures = dict[str, float | None]


def run(seeds: range) -> dict[str, Any]:
    stacks = {settings.stack: MemoisedStack(settings) for settings in (Settings.paper(), Settings())}
    runs: dict[str, dict[str, list[Figures]]] = {size: defaultdict(list) for size in ROUNDS}
    tokens: dict[str, list[list[int]]] = defaultdict(list)
    first_trial = None
    for seed in output.track(seeds, "Running every condition for each seed"):
        # As in the paper, the network learns from the small set's trajectories under fixed decay.
        teacher = run_trial(Condition(Settings.paper()), schedule("small", seed), stacks["paper"])
        first_trial = first_trial or teacher
        networks = (LearnedDecay(teacher.states(), per_memory=per_memory, seed=seed) for per_memory in (True, False))
        compared = conditions(*networks)
        for size in ROUNDS:
            rounds = schedule(size, seed)
            trials = {name: run_trial(c, rounds, stacks[c.settings.stack]) for name, c in compared.items()}
            for name, trial in trials.items():
                savings = 1 - sum(trial.tokens) / sum(trials[FULL_HISTORY].tokens)
                runs[size][name].append(figures(trial, clusters_of(size)) | {"token savings": savings})
                if size == "large":
                    tokens[name].append(trial.tokens)
    assert first_trial is not None
    return {
        "seeds": list(seeds),
        **{size: {name: _summarise_runs(each) for name, each in runs[size].items()} for size in ROUNDS},
        "hybrid minus embedding-only": _summarise_runs(
            _paired_differences(runs["large"][PRIMARY], runs["large"][EMBEDDING_ONLY])
        ),
        "pairs": _pair_statistics(stacks["paper"]),
        "cumulative tokens": {name: np.mean(each, axis=0).cumsum().tolist() for name, each in tokens.items()},
        "trajectories": _trajectories(first_trial),
        "runs": runs,
    }


def _summarise_runs(runs: list[Figures]) -> dict[str, Estimate]:
    return {name: estimate(each[name] for each in runs) for name in runs[0]}


def _paired_differences(first: list[Figures], second: list[Figures]) -> list[Figures]:
    return [{name: difference(a[name], b[name]) for name in a} for a, b in zip(first, second, strict=True)]


def _pair_statistics(stack: MemoisedStack) -> dict[str, float]:
    """Check the paper's section 6.1: how often a memory and a query share a keyword, or are far apart."""
    memories = [text for cluster in clusters_of("large") for text in cluster.memories]
    queries = [text for cluster in clusters_of("large") for text in cluster.queries]
    shared = [bool(stack.keywords(memory) & stack.keywords(query)) for memory in memories for query in queries]
    cosines = np.array(stack.encode(memories)) @ np.array(stack.encode(queries)).T
    return {"share a keyword": float(np.mean(shared)), "cosine below 0.2": float(np.mean(cosines < 0.2))}


def _trajectories(trial: Trial) -> list[dict[str, Any]]:
    return [
        {"cluster": trial.cluster_of[memory.text].name, "weights": [1.0, *(pool[place].weight for pool in trial.pools)]}
        for place, memory in enumerate(trial.pools[0])
    ]
