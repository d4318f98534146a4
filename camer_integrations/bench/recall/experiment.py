"""Replay each dialogue as a live chat, then ask its questions."""

from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np

from camer_integrations.bench import locomo, output
from camer_integrations.bench.estimates import average, estimate
from camer_integrations.bench.locomo import Dialogue, Question
from camer_integrations.bench.memoised import USER, MemoisedStack
from camer_integrations.bench.recall import baselines
from camer_integrations.bench.recall.eviction import Export, compare_evictions
from camer_integrations.bench.recall.evidence import DEPTH, ask, evidence_recall, first_turns
from camer_integrations.errors import InputError
from camer_integrations.language.quoting import quoted
from camer_integrations.records import Memory
from camer_integrations.settings import Settings

Figures = dict[str, float | None]

DEFAULT, PAPER, COSINE, BM25 = "Camer's default", "Paper preset", "Cosine alone", "BM25 alone"
KS = (1, 3, 5, 10)
_PROCESSES = 2
# Each preset's memories and weights are also searched in other ways, to tell which difference matters.
_SEARCHES = {
    DEFAULT: {
        DEFAULT: Settings(),
        "Default, weights ignored": Settings(weight_share=0),
        "Default, the paper's ranking": Settings.paper(),
    },
    PAPER: {
        PAPER: Settings.paper(),
        "Paper preset, the default ranking": Settings(),
    },
}


@dataclass(slots=True)
class Measured:
    """One dialogue's figures."""

    history_tokens: int
    answers: dict[str, list[Figures]]
    stores: dict[str, Figures] = field(default_factory=dict)
    evictions: dict[str, Figures] = field(default_factory=dict)


def run(dialogues: list[Dialogue], seeds: range) -> dict[str, Any]:
    dialogues = [dialogue for dialogue in dialogues if dialogue.questions]
    if not dialogues:
        raise InputError("No question has both an answer and evidence among the turns that were read.")
    # Most of the work is Python's, on one core, so the dialogues are shared between processes.
    with ProcessPoolExecutor(_PROCESSES, get_context("spawn"), initializer=_start_worker) as pool:
        results = pool.map(partial(measure, seeds=seeds), dialogues, range(len(dialogues)))
        measured = []
        for _ in output.track(dialogues, "Replaying and questioning each dialogue"):
            measured.append(next(results))
    evictions = {rule: [result.evictions[rule] for result in measured] for rule in measured[0].evictions}
    names = [*(name for searches in _SEARCHES.values() for name in searches), COSINE, BM25]
    return {
        "data": locomo.summary(dialogues),
        "seeds": list(seeds),
        "search": {name: _means([row for result in measured for row in result.answers[name]]) for name in names},
        "tokens of a whole dialogue": average(result.history_tokens for result in measured),
        "stores": {preset: _means([result.stores[preset] for result in measured]) for preset in _SEARCHES},
        "eviction": {
            rule: {name: estimate(row[name] for row in rows) for name in rows[0]} for rule, rows in evictions.items()
        },
        "eviction by dialogue": evictions,
    }


def _start_worker() -> None:
    import torch
    from transformers.utils import logging

    torch.set_num_threads(1)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]  # its bars would overwrite the command's


def measure(dialogue: Dialogue, number: int, seeds: range) -> Measured:
    """Replay one dialogue under both presets, then score every search and eviction rule on it."""
    stacks = {DEFAULT: MemoisedStack(Settings()), PAPER: MemoisedStack(Settings.paper())}
    stacks[PAPER].expect([turn.text for turn in dialogue.turns] + [q.text for q in dialogue.questions])
    measured = Measured(_count_tokens(baselines.whole_turns(dialogue)), _plain_searches(dialogue, stacks[DEFAULT]))
    exports = {}
    for preset, searches in _SEARCHES.items():
        exports[preset], measured.stores[preset] = _replay(dialogue, searches[preset], stacks[preset])
        for name, settings in searches.items():
            with stacks[preset].open(settings) as camer:
                camer.load(exports[preset])
                measured.answers[name] = [_score_question(q, ask(camer, dialogue, q)) for q in dialogue.questions]
    trials = [
        compare_evictions(dialogue, exports[DEFAULT], stacks[DEFAULT], np.random.default_rng([seed, number]))
        for seed in seeds
    ]
    measured.evictions = {rule: _means([trial[rule] for trial in trials]) for rule in trials[0]}
    return measured


def _replay(dialogue: Dialogue, settings: Settings, stack: MemoisedStack) -> tuple[Export, Figures]:
    """Recall and then remember each turn. Return the store's export, and figures on what it holds."""
    with stack.open(settings) as camer:
        for place, turn in enumerate(dialogue.turns):
            camer.recall(turn.text, user_id=USER, at=turn.at)
            dialogue.remember(place, camer)
        memories = camer.memories(user_id=USER)
        kept = {source for memory in memories for source in memory.source_ids}
        return camer.export(user_id=USER), {
            "memories": len(memories),
            "turns kept": len(kept) / len(dialogue.turns),
            "evidence kept": average(turn in kept for turn in dialogue.cited),
            "reinforced a round": sum(memory.activations for memory in memories) / len(dialogue.turns),
            "mean weight": average(memory.weight for memory in memories),
            "weights above 0.9": average(memory.weight > 0.9 for memory in memories),
        }


def _plain_searches(dialogue: Dialogue, stack: MemoisedStack) -> dict[str, list[Figures]]:
    memories = baselines.whole_turns(dialogue)
    texts, queries = [f"{turn.speaker}: {turn.text}" for turn in dialogue.turns], [q.text for q in dialogue.questions]
    scores = {COSINE: baselines.cosine_scores(texts, queries, stack), BM25: baselines.bm25_scores(texts, queries)}
    return {
        name: [
            _score_question(question, [memories[place] for place in np.argsort(-row, kind="stable")[:DEPTH]])
            for question, row in zip(dialogue.questions, rows, strict=True)
        ]
        for name, rows in scores.items()
    }


def _score_question(question: Question, ranked: list[Memory]) -> Figures:
    figures: Figures = {}
    for k in KS:
        figures[f"recall@{k}"] = evidence_recall(question, ranked, k)
        figures[f"tokens@{k}"] = _count_tokens(first_turns(ranked, k)[1])
    return figures


def _count_tokens(memories: Iterable[Memory]) -> int:
    """Count the tokens with each memory on its own line, so that whole turns and sentences are counted alike."""
    lines = (f"- {m.said_at:%d %B %Y}, {m.speaker}: {quoted(m.text)} {m.time_note or ''}\n" for m in memories)
    return Settings().count_tokens("".join(lines))


def _means(rows: list[Figures]) -> Figures:
    return {name: average(row[name] for row in rows) for name in rows[0]}
