"""Score a search's results by whether they came from the turns that hold a question's answer (its evidence)."""

from collections.abc import Iterable

from camer_integrations.bench.locomo import Dialogue, Question
from camer_integrations.bench.memoised import USER
from camer_integrations.engine.camer import Camer
from camer_integrations.records import Memory

DEPTH = 30  # how many memories to fetch: enough to cover ten turns


def ask(camer: Camer, dialogue: Dialogue, question: Question) -> list[Memory]:
    return [hit.memory for hit in camer.search(question.text, user_id=USER, k=DEPTH, at=dialogue.asked_at).hits]


def first_turns(ranked: Iterable[Memory], k: int) -> tuple[list[str], list[Memory]]:
    """Return the first `k` distinct turns that the memories came from, and the memories needed to reach them.

    Counting turns puts a system that stores sentences on the same footing as one that stores whole turns.
    """
    turns: dict[str, None] = {}
    used = []
    for memory in ranked:
        if len(turns) >= k:
            break
        turns |= dict.fromkeys(memory.source_ids)
        used.append(memory)
    return list(turns)[:k], used


def evidence_recall(question: Question, ranked: Iterable[Memory], k: int) -> float:
    """Return the share of the question's evidence that is among the first `k` turns found."""
    return len(question.evidence.intersection(first_turns(ranked, k)[0])) / len(question.evidence)
