"""Whether the weights earn their place: after uneven use, which quarter of the memories is best kept?"""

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

ROUNDS = 300
_K = 5


def compare_evictions(
    dialogue: Dialogue, stored: Export, stack: MemoisedStack, chance: np.random.Generator
) -> dict[str, dict[str, float | None]]:
    """Every rule starts from the same memories and is judged by the default search, so only eviction differs."""
    popularity = 1 / (1 + chance.permutation(len(dialogue.questions)))  # Zipf's law
    asked = chance.choice(len(popularity), ROUNDS, p=popularity / popularity.sum())
    queries, unused = [dialogue.questions[i].text for i in asked], _unused(stored)
    ours, papers = (_used(unused, queries, dialogue, stack.open(s)) for s in (Settings(), Settings.paper()))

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
            camer.load(_only(unused, kept))
            recalls = np.array([evidence_recall(q, ask(camer, dialogue, q), _K) for q in dialogue.questions])
        results[rule] = {
            "as often as asked": float(np.average(recalls, weights=popularity)),
            "each question once": average(recalls),
            "never asked before": average(np.delete(recalls, asked)),
        }
    return results


def _unused(stored: Export) -> Export:
    """With the weights that the replay left wiped, since only one of the rules made them."""
    return [
        record | {"strength": fresh(stored[0]["round"], record.get("pinned", False), Settings())._asdict()}
        if record["type"] == "memory"
        else record
        for record in stored
    ]


def _used(stored: Export, queries: list[str], dialogue: Dialogue, camer: Camer) -> Export:
    with camer:
        camer.load(stored)
        for query in queries:
            camer.recall(query, user_id=USER, k=_K, at=dialogue.asked_at)
        return camer.export(user_id=USER)


def _survivors(stored: Export, settings: Settings, room: int, stack: MemoisedStack) -> set[str]:
    """The engine evicts when it stores, so it is given one more memory and one more place."""
    with stack.open(replace(settings, capacity=room + 1)) as camer:
        camer.load(stored)
        [extra] = camer.add("One more.", user_id=USER, pinned=True)
        return {memory.id for memory in camer.memories(user_id=USER)} - {extra.id}


def _only(stored: Export, ids: set[str]) -> Export:
    return [stored[0] | {"memories": len(ids)}, *(record for record in stored if record.get("id") in ids)]
