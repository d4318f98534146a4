"""Test whether the weights help eviction: after uneven use, which rule keeps the best quarter of the memories?"""

from dataclasses import replace
from typing import Any

import numpy as np

from camer_integrations.bench.estimates import average
from camer_integrations.bench.locomo import Dialogue
from camer_integrations.bench.memoised import USER, MemoisedStack
from camer_integrations.bench.recall.evidence import ask, evidence_recall
from camer_integrations.engine.camer import Camer
from camer_integrations.settings import Settings
from camer_integrations.state.weights import fresh

Export = list[dict[str, Any]]

ROUNDS = 300  # how many questions are asked before eviction
_K = 5  # the k of recall@k


def compare_evictions(
    dialogue: Dialogue, stored: Export, stack: MemoisedStack, chance: np.random.Generator
) -> dict[str, dict[str, float | None]]:
    """Every rule starts from the same memories and is judged by the default search, so only eviction differs."""
    popularity = 1 / (1 + chance.permutation(len(dialogue.questions)))  # Zipf's law
    asked = chance.choice(len(popularity), ROUNDS, p=popularity / popularity.sum())
    queries, reset = [dialogue.questions[i].text for i in asked], _reset_weights(stored)
    ours, papers = (
        _export_after_queries(reset, queries, dialogue, stack.open(s)) for s in (Settings(), Settings.paper())
    )

    ids = [record["id"] for record in stored if record["type"] == "memory"]
    room = max(len(ids) // 4, 1)
    survivors = {
        "Camer's rule": _survivors(ours, Settings(), room, stack),
        "Camer's weights alone": _survivors(ours, Settings(eviction_weight_share=1), room, stack),
        "Admission score alone": _survivors(ours, Settings(eviction_weight_share=0), room, stack),
        "The paper's weights": _survivors(papers, Settings(eviction_weight_share=1), room, stack),
        "Newest first": set(ids[-room:]),
        "Random": {ids[place] for place in chance.permutation(len(ids))[:room]},
        "No eviction": set(ids),
    }
    results = {}
    for rule, kept in survivors.items():
        with stack.open(Settings()) as camer:
            camer.load(_filter_export(reset, kept))
            recalls = np.array([evidence_recall(q, ask(camer, dialogue, q), _K) for q in dialogue.questions])
        results[rule] = {
            "as often as asked": float(np.average(recalls, weights=popularity)),
            "each question once": average(recalls),
            "never asked before": average(np.delete(recalls, asked)),
        }
    return results


def _reset_weights(stored: Export) -> Export:
    """Return the export with every weight reset. The replay's weights come from one rule, and would favour it."""
    return [
        record | {"strength": fresh(stored[0]["round"], record.get("pinned", False), Settings())._asdict()}
        if record["type"] == "memory"
        else record
        for record in stored
    ]


def _export_after_queries(stored: Export, queries: list[str], dialogue: Dialogue, camer: Camer) -> Export:
    """Load the export, recall each query so that the weights change, and export the result."""
    with camer:
        camer.load(stored)
        for query in queries:
            camer.recall(query, user_id=USER, k=_K, at=dialogue.asked_at)
        return camer.export(user_id=USER)


def _survivors(stored: Export, settings: Settings, room: int, stack: MemoisedStack) -> set[str]:
    """Return the ids of the `room` memories that eviction keeps.

    The engine evicts only when it stores something. So one pinned memory is added, with one extra place for it.
    """
    with stack.open(replace(settings, capacity=room + 1)) as camer:
        camer.load(stored)
        [extra] = camer.add("One more.", user_id=USER, pinned=True)
        return {memory.id for memory in camer.memories(user_id=USER)} - {extra.id}


def _filter_export(stored: Export, ids: set[str]) -> Export:
    """Return the export's header and only the memories with these ids."""
    return [stored[0] | {"memories": len(ids)}, *(record for record in stored if record.get("id") in ids)]
