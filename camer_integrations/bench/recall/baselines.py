"""Plain search over every whole turn, with no admission and no weights."""

import math
from collections import Counter, defaultdict

import numpy as np

from camer_integrations.bench.locomo import Dialogue
from camer_integrations.bench.memoised import MemoisedStack
from camer_integrations.language.words import content_stems
from camer_integrations.records import Memory
from camer_integrations.state.entries import Entry
from camer_integrations.state.weights import Floats

_K1, _B = 1.2, 0.75


def whole_turns(dialogue: Dialogue) -> list[Memory]:
    """As memories, so that their prompt is laid out and counted like Camer's."""
    entries = (Entry(t.id, t.text, t.at.isoformat(), 0, speaker=t.speaker, source_ids=[t.id]) for t in dialogue.turns)
    return [entry.to_memory(1.0, 0, False) for entry in entries]


def cosine_scores(texts: list[str], queries: list[str], stack: MemoisedStack) -> Floats:
    """A row for each query."""
    return np.array(stack.encode(queries), np.float64) @ np.array(stack.encode(texts), np.float64).T


def bm25_scores(texts: list[str], queries: list[str]) -> Floats:
    """A row for each query. Lucene's variant, on stems, without function words."""
    counted = [Counter(content_stems(text)) for text in texts]
    mean_length = max(sum(counts.total() for counts in counted), 1) / len(texts)
    holders: dict[str, dict[int, float]] = defaultdict(dict)
    for place, counts in enumerate(counted):
        for term, count in counts.items():
            holders[term][place] = count / (count + _K1 * (1 - _B + _B * counts.total() / mean_length))
    scores = np.zeros((len(queries), len(texts)))
    for row, query in zip(scores, queries, strict=True):
        for found in (holders[term] for term in sorted(set(content_stems(query)))):
            rarity = math.log(1 + (len(texts) - len(found) + 0.5) / (len(found) + 0.5))
            row[list(found)] += rarity * np.array(list(found.values()))
    return scores
