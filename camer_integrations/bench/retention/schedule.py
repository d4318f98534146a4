"""Which memories arrive and which query is asked in each round. A round is one recall."""

import random
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

ROUNDS = {"large": 100, "small": 20}
_ARRIVAL_CHANCE = 0.35  # the chance that a cluster's next memory arrives, in each round of the cluster's window


@dataclass(frozen=True, slots=True, eq=False)
class Cluster:
    """The memories and queries of one topic. clusters.toml explains `share` and `window`."""

    name: str
    share: int
    memories: Sequence[str]
    queries: Sequence[str]
    window: Sequence[int] | None = None


class Round(NamedTuple):
    arrivals: list[tuple[str, Cluster]]
    query: str
    topic: Cluster


@cache
def clusters_of(size: str) -> list[Cluster]:
    sets = tomllib.loads(files(__package__).joinpath("clusters.toml").read_text(encoding="utf-8"))
    return [Cluster(**fields) for fields in sets[size]]


def schedule(size: str, seed: int) -> list[Round]:
    """Draw the rounds at random. A memory that has not arrived by the end of its cluster's window never arrives."""
    chance, clusters = random.Random(seed), clusters_of(size)
    waiting = {cluster: chance.sample(cluster.memories, len(cluster.memories)) for cluster in clusters}
    rounds = []
    for number in range(1, ROUNDS[size] + 1):
        arrivals = []
        for cluster, texts in waiting.items():
            if cluster.window is None:
                arrivals += [(text, cluster) for text in texts if number == 1]
            elif texts and cluster.window[0] <= number <= cluster.window[1] and chance.random() < _ARRIVAL_CHANCE:
                arrivals.append((texts.pop(), cluster))
        [topic] = chance.choices(clusters, [cluster.share for cluster in clusters])
        rounds.append(Round(arrivals, chance.choice(topic.queries), topic))
    return rounds
