"""Fit the ranking's weights and floors to the probes of the project's lives, and write `common/ranking_weights.py`."""

from collections import defaultdict
from dataclasses import fields
from pathlib import Path
from statistics import mean

from camer_integrations import Camer, Settings
from camer_integrations.bench.lives.experiment import USER, Replay
from camer_integrations.common import ranking_weights
from camer_integrations.common.ranking_weights import FITTED
from camer_integrations.stores import open_store
from training import examples

# The values to try. Each weight starts at its first value, which was tuned on public chats, and zero drops a signal.
_TRIED = {
    "bm25_weight": (0.02, 0.015, 0.03, 0.04),
    "need_weight": (0.2, 0.0, 0.3, 0.4),
    "topic_weight": (0.25, 0.0, 0.15, 0.35, 0.45),
    "personal_floor": (0.15, 0.1, 0.2, 0.25),
    "general_floor": (0.52, 0.45, 0.6),
    "share_of_best": (0.5, 0.3, 0.4, 0.6),
}
_FIGURES = ("newest", "need", "ask", "quiet")
_TOKENS_A_POINT = 40  # a block that is this much longer on average must raise the figures' mean by 0.01
_LEAST_GAIN = 0.005  # a smaller gain is taken for noise


def main() -> None:
    lives = [life for life in examples.lives("tune") if life.probes]
    stores = [open_store(":memory:") for _ in lives]
    replays = [Replay(life, Camer(store)) for life, store in zip(lives, stores, strict=True)]

    def merit(weights: dict[str, float]) -> float:
        FITTED.update(weights)
        settings = Settings(**{f.name: weights[f.name] for f in fields(Settings) if f.name in weights})  # type: ignore[arg-type]
        values = defaultdict(list)
        for replay, store in zip(replays, stores, strict=True):
            camer = Camer(store, settings=settings)
            for figure, value, _ in replay.score_probes(camer, camer.profile(user_id=USER).memories):
                values[figure].append(value)
        return mean(mean(values[figure]) for figure in _FIGURES) - mean(values["tokens"]) / _TOKENS_A_POINT / 100

    best = {name: values[0] for name, values in _TRIED.items()}
    highest = merit(best)
    for name, values in _TRIED.items():
        tried = {value: merit(best | {name: value}) for value in values[1:]} | {values[0]: highest}
        print(name, {value: round(own, 3) for value, own in sorted(tried.items())}, flush=True)
        earns_nothing = 0.0 in tried and max(tried.values()) < tried[0.0] + _LEAST_GAIN
        value = 0.0 if earns_nothing else max(tried, key=lambda one: tried[one] + _LEAST_GAIN * (one == values[0]))
        best, highest = best | {name: value}, tried[value]
    lines = "".join(f'    "{name}": {value},\n' for name, value in best.items())
    source = f'"""{ranking_weights.__doc__}"""\n\nFITTED = {{\n{lines}}}\n'
    Path(ranking_weights.__file__).write_text(source, encoding="utf-8")
