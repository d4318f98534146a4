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

_K1, _B = 1.2, 0.75  # BM25's usual parameters, for term saturation and length normalisation


def whole_turns(dialogue: Dialogue) -> list[Memory]:
    """Return each turn as a `Memory`, so that a baseline's prompt is laid out and counted like Camer's."""
    entries = (Entry(t.id, t.text, t.at.isoformat(), 0, speaker=t.speaker, source_ids=[t.id]) for t in dialogue.turns)
    return [entry.to_memory(1.0, 0, False) for entry in entries]


def cosine_scores(texts: list[str], queries: list[str], stack: MemoisedStack) -> Floats:
    """Return the cosines, with a row for each query and a column for each text."""
    return np.array(stack.encode(queries), np.float64) @ np.array(stack.encode(texts), np.float64).T


def bm25_scores(texts: list[str], queries: list[str]) -> Floats:
    """Return BM25 scores, with a row for each query. This is Lucene's variant, on stems, without function words."""
    stem_counts = [Counter(content_stems(text)) for text in texts]
    mean_length = max(sum(counts.total() for counts in stem_counts), 1) / len(texts)
    postings: dict[str, dict[int, float]] = defaultdict(dict)
    for place, counts in enumerate(stem_counts):
        for term, count in counts.items():
            postings[term][place] = count / (count + _K1 * (1 - _B + _B * counts.total() / mean_length))
    scores = np.zeros((len(queries), len(texts)))
    for row, query in zip(scores, queries, strict=True):
        for term_scores in (postings[term] for term in sorted(set(content_stems(query)))):
            idf = math.log(1 + (len(texts) - len(term_scores) + 0.5) / (len(term_scores) + 0.5))
            row[list(term_scores)] += idf * np.array(list(term_scores.values()))
    return scores
