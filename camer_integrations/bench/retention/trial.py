"""One condition on one schedule, and the figures of that run."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import fmean

import numpy as np
from scipy import stats

from camer_integrations.bench.estimates import average, difference
from camer_integrations.bench.memoised import USER, MemoisedStack
from camer_integrations.bench.retention.conditions import Condition, Ebbinghaus
from camer_integrations.bench.retention.schedule import Cluster, Round
from camer_integrations.records import Memory
from camer_integrations.settings import estimate_tokens

_NOW = datetime(2026, 1, 1, tzinfo=UTC)  # fixed, because the dates in a prompt affect its token count


@dataclass(slots=True)
class Trial:
    rounds: list[Round]
    pools: list[list[Memory]] = field(default_factory=list)
    """All memories, after each round."""
    found: list[list[str]] = field(default_factory=list)
    found_by_cosine: list[list[str]] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    cluster_of: dict[str, Cluster] = field(default_factory=dict)

    def activated(self) -> list[list[str]]:
        """The texts that each round reinforced."""
        counts = [{}, *({memory.text: memory.activations for memory in pool} for pool in self.pools)]
        return [
            [text for text, n in counts[i + 1].items() if n > counts[i].get(text, 0)] for i in range(len(self.pools))
        ]

    def states(self) -> list[tuple[float, float, int]]:
        """Return the inputs of learned decay (weight, activations per round, idle rounds) for each memory and round.

        This assumes that every memory is present from the first round.
        """
        states, activated = [], self.activated()
        for place, memory in enumerate(self.pools[0]):
            weight, activations, last_active = 1.0, 0, 0
            for number, pool in enumerate(self.pools, 1):
                states.append((weight, activations / number, number - last_active))
                weight, activations = pool[place].weight, pool[place].activations
                last_active = number if memory.text in activated[number - 1] else last_active
        return states

    def weight_of(self, *clusters: Cluster) -> float | None:
        return average(memory.weight for memory in self.pools[-1] if self.cluster_of[memory.text] in clusters)

    def on_topic(self, texts_by_round: list[list[str]]) -> list[list[bool]]:
        """Return, for each round, whether each text belongs to the cluster that the round's query is about."""
        rounds = zip(self.rounds, texts_by_round, strict=True)
        return [[self.cluster_of[text] is round_.topic for text in texts] for round_, texts in rounds]


def run_trial(condition: Condition, rounds: list[Round], stack: MemoisedStack) -> Trial:
    trial = Trial(rounds)
    with stack.open(condition.settings) as camer:
        for round_ in rounds:
            if condition.stores:
                camer.add([text for text, _ in round_.arrivals], user_id=USER, at=_NOW)
                trial.cluster_of.update(round_.arrivals)
            if isinstance(condition.settings.learned_decay, Ebbinghaus):
                # The engine counts only the rounds in which the user has memories.
                condition.settings.learned_decay.round = 1 + sum(map(bool, trial.pools))
            recalled = camer.recall(round_.query, user_id=USER, k=condition.k, at=_NOW)
            pool = camer.memories(user_id=USER)
            for memory in pool:
                if memory.weight < condition.delete_below:
                    camer.forget(memory.id, user_id=USER)
            trial.pools.append([memory for memory in pool if memory.weight >= condition.delete_below])
            trial.found.append([hit.memory.text for hit in recalled.hits])
            trial.found_by_cosine.append(_rank_by_cosine(round_.query, [m.text for m in pool], stack)[: condition.k])
            trial.tokens.append(estimate_tokens(round_.query) + recalled.tokens)
    return trial


def _rank_by_cosine(query: str, texts: list[str], stack: MemoisedStack) -> list[str]:
    vectors = np.array(stack.encode([query, *texts]))
    return [texts[place] for place in np.argsort(-np.vecdot(vectors[1:], vectors[0]), kind="stable")]


def figures(trial: Trial, clusters: list[Cluster]) -> dict[str, float | None]:
    """None for a figure that is undefined, such as a gap when every memory was activated."""
    final, weights = trial.pools[-1], [trial.weight_of(cluster) for cluster in clusters]
    asked, background = ([c for c in clusters if bool(c.share) == wanted] for wanted in (True, False))
    # Precision is divided by the number of hits that cosine ranking returns, so that returning fewer hits cannot raise
    # it.
    denominators = [max(len(texts), 1) for texts in trial.found_by_cosine]
    precision, cosine_precision = (
        fmean(sum(marks) / size for marks, size in zip(trial.on_topic(found), denominators, strict=True))
        for found in (trial.found, trial.found_by_cosine)
    )
    return {
        "memories": len(final),
        "mean weight": average(memory.weight for memory in final),
        "activated weight": average(memory.weight for memory in final if memory.activations),
        "never activated weight": average(memory.weight for memory in final if not memory.activations),
        "scissors gap": _scissors_gap(final),
        "gap by cluster": difference(trial.weight_of(*asked), trial.weight_of(*background)),
        "decay divergence": average(map(_scissors_gap, trial.pools)),
        "rho": _spearman([cluster.share for cluster in clusters], weights),
        "gate precision": average(mark for marks in trial.on_topic(trial.activated()) for mark in marks),
        "activations a round": fmean(map(len, trial.activated())),
        "long-term memories": sum(memory.long_term for memory in final),
        "returned": fmean(map(len, trial.found)),
        "of those, on topic": average(mark for marks in trial.on_topic(trial.found) for mark in marks),
        "precision": precision,
        "precision gain": precision - cosine_precision,
        "tokens": sum(trial.tokens),
    } | {f"weight of {cluster.name}": weight for cluster, weight in zip(clusters, weights, strict=True)}


def _scissors_gap(pool: list[Memory]) -> float | None:
    """Return the paper's "scissors gap": the mean weight of activated memories minus that of the rest."""
    activated, never = ([m.weight for m in pool if bool(m.activations) == wanted] for wanted in (True, False))
    return fmean(activated) - fmean(never) if activated and never else None


def _spearman(shares: list[int], weights: list[float | None]) -> float | None:
    # The weights are rounded, or floating-point noise would give equal means different ranks.
    pairs = [(share, round(weight, 12)) for share, weight in zip(shares, weights, strict=True) if weight is not None]
    if len({weight for _, weight in pairs}) < 2:
        return None
    return float(stats.spearmanr(*zip(*pairs, strict=True)).statistic)
